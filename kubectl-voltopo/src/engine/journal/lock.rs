//! The right to change some objects: a lock on this machine, and one in the cluster's Lease.

use std::fs::File;

use http::StatusCode;
use tokio::time::{Instant, sleep};
use voltopo::Text;

use super::local_locks::Dead;
use super::{Author, Entry, Journal};
use crate::engine::deadline::POLL;
use crate::engine::lease::{self, Held, Leases, Objects, Pulse};
use crate::engine::outcome::Listener;
use crate::engine::{Deadline, Error, Progress};

const OWN_RUN: &str = "another fix of yours";

/// One of the two may be missing, with the reason. Its half of the journal is then not written.
pub(in crate::engine) struct Lock<'j> {
    pub journal: &'j Journal,
    user: Text,
    file: Result<File, Error>,
    lease: Result<Held, Error>,
}

/// An entry that has been saved in at least one place.
pub(in crate::engine) struct Saved {
    pub is_in_cluster: bool,
    /// Why it is not in the other.
    pub warning: Option<String>,
}

/// A wait for another run to end.
struct Queue<'a> {
    since: Instant,
    announced: Option<Text>,
    deadline: &'a Deadline,
    listener: Listener<'a>,
}

impl Journal {
    /// Waits for the runs to end that have any of these objects.
    pub(in crate::engine) async fn lock(
        &self,
        objects: &Objects,
        deadline: &Deadline,
        listener: Listener<'_>,
    ) -> Result<Lock<'_>, Error> {
        let mut queue = Queue { since: Instant::now(), announced: None, deadline, listener };
        let holder = Leases::new_holder();
        let (file, dead) = loop {
            match self.folder.with_locks(|locks| locks.take(&holder, objects)) {
                Ok(Some((file, dead))) => break (Ok(file), dead),
                Ok(None) => queue.wait(OWN_RUN.into()).await?,
                Err(error) => break (Err(Error::from(error)), Dead::default()),
            }
        };
        let lease = loop {
            let take = || self.leases.take(&holder, objects, &dead.holders);
            match deadline.with_retries(queue.listener, take).await {
                Ok(Ok(held)) => break Ok(held),
                Ok(Err(rival)) => queue.wait(format!("the repair by {rival}").into()).await?,
                Err(error) if error.status() == Some(StatusCode::CONFLICT) => {
                    queue.wait("another repair".into()).await?;
                }
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => break Err(error),
            }
        };
        dead.forget();
        match (&file, &lease) {
            (_, Err(error)) if self.author != Author::Person => Err(error.clone()),
            (Err(error), Err(_)) => Err(error.clone()),
            _ => Ok(Lock { journal: self, user: self.user().await, file, lease }),
        }
    }

    pub(in crate::engine) async fn note_the_locks(&self) -> Result<(), Error> {
        self.leases.holders().await.map(drop)
    }

    /// The wanted open entries whose objects no living run has locked. Telling the living from the
    /// dead can take as long as the Lease lasts. It writes nothing to the cluster.
    pub(in crate::engine) async fn interrupted(
        &self,
        is_wanted: &(dyn Fn(&Entry) -> bool + Sync),
        deadline: &Deadline,
        listener: Listener<'_>,
    ) -> Result<Vec<Entry>, Error> {
        let (mut open, unreadable) = self.open().await?;
        unreadable.iter().for_each(|error| listener(Progress::Warning(error.to_string().into())));
        open.retain(is_wanted);
        // Looking at the locks creates the folder, which a dry run must not.
        let look = || self.folder.with_locks(|locks| Ok((locks.alive, locks.dead))).ok();
        let (alive, dead) = self.folder.exists().then(look).flatten().unwrap_or_default();
        open.retain(|entry| !alive.iter().any(|objects| entry.touches(objects)));
        let mut queue = Queue { since: Instant::now(), announced: None, deadline, listener };
        while !open.is_empty() {
            let mut holders = match self.leases.holders().await {
                Err(error) if error.is_transient() => return Err(error),
                read => read.unwrap_or_default(),
            };
            holders.retain(|name, it| it.pulse != Pulse::Gone && !dead.holders.contains(name));
            for holder in holders.values().filter(|it| it.pulse == Pulse::Alive) {
                open.retain(|entry| !entry.touches(&holder.objects));
            }
            match holders.iter().find(|(_, it)| open.iter().any(|entry| entry.touches(&it.objects)))
            {
                Some((name, _)) => queue.wait(format!("the repair by {name}").into()).await?,
                None => {
                    // A holder that is no longer there may have closed its entry first.
                    let mut still = self.open_entries().await?;
                    still.retain(|entry| open.iter().any(|it| it.id == entry.id));
                    return Ok(still);
                }
            }
        }
        Ok(Vec::new())
    }
}

impl Lock<'_> {
    pub fn new_entry(&self, reason: Option<&Text>) -> Entry {
        let Journal { cluster, api, .. } = self.journal;
        let mut entry = Entry::new(cluster.clone(), api.server().clone(), self.user.clone());
        entry.reason = reason.cloned();
        entry
    }

    /// Fails if another run has taken over.
    pub async fn confirm(&self) -> Result<(), Error> {
        match &self.lease {
            Ok(lease) => lease.confirm().await,
            Err(_) => Ok(()),
        }
    }

    /// Fails if the entry is nowhere, or if the cluster would have taken it but for an outage.
    pub async fn save(&self, entry: &mut Entry) -> Result<Saved, Error> {
        let Journal { folder, config_maps, author, .. } = self.journal;
        self.confirm().await?;
        entry.revision += 1;
        let own = self.file.as_ref().map_err(Error::clone).and_then(|_| Ok(folder.save(entry)?));
        let shared = match &self.lease {
            Ok(_) => config_maps.save(entry).await,
            Err(error) => Err(error.clone()),
        };
        let warning = match (own, &shared) {
            (_, Err(error)) if error.is_transient() => return Err(error.clone()),
            (_, Err(error @ Error::Journal(super::Error::TakenOver))) => return Err(error.clone()),
            _ if *author != Author::Person => shared.clone().map(|()| None)?,
            (Err(error), Err(_)) => return Err(error),
            (Err(error), Ok(())) => Some(format!("only the cluster's journal is kept: {error}")),
            (Ok(()), Err(error)) => Some(format!(
                "only this machine can finish or undo this run, since the cluster's journal in \
                 {} cannot be written: {}. deploy/journal-role.yaml has the permissions, and \
                 --journal-namespace names another place",
                config_maps.namespace,
                error.refusal()
            )),
            (Ok(()), Ok(())) => None,
        };
        Ok(Saved { is_in_cluster: shared.is_ok(), warning })
    }

    /// Forgets an entry that changed nothing.
    pub async fn remove(&self, entry: &Entry) -> Result<(), Error> {
        if entry.revision == 0 {
            return Ok(());
        }
        self.journal.folder.remove(&entry.id)?;
        match &self.lease {
            Ok(_) => self.journal.config_maps.remove(&entry.id).await,
            Err(_) => Ok(()),
        }
    }

    pub async fn release(self) {
        if let Ok(lease) = self.lease {
            // What is not deleted now is by the next run.
            self.journal.config_maps.prune().await.ok();
            lease.release().await;
        }
    }
}

impl Queue<'_> {
    async fn wait(&mut self, other: Text) -> Result<(), Error> {
        self.deadline.check()?;
        // However short the timeout, the Lease of a killed run is outlasted.
        if self.since.elapsed() > self.deadline.timeout().max(lease::DURATION + lease::DURATION / 4)
        {
            return Err(super::Error::Busy(other).into());
        }
        if self.announced.replace(other.clone()).is_none_or(|last| last != other) {
            (self.listener)(Progress::Waiting(format!("{other} to end").into()));
        }
        sleep(POLL).await;
        Ok(())
    }
}
