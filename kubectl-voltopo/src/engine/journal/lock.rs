//! The right to write: this user's lock file, and the cluster's Lease.

use tokio::time::{Instant, sleep};
use voltopo::Text;

use super::folder::FileLock;
use super::{Author, Entry, Journal};
use crate::engine::lease::{self, Held, LeaseState, Leases};
use crate::engine::limits::{POLL, Retry};
use crate::engine::outcome::Listener;
use crate::engine::{Error, Limits, Progress};

const OWN_RUN: &str = "another fix of yours";

/// One of the two may be missing, with the reason. Its half of the journal is then not written.
pub(in crate::engine) struct Lock<'j> {
    pub journal: &'j Journal,
    file: Result<FileLock, Error>,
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
    limits: &'a Limits,
    listener: Listener<'a>,
}

impl Journal {
    /// Waits for any other run to end.
    pub(in crate::engine) async fn lock(
        &self,
        limits: &Limits,
        listener: Listener<'_>,
    ) -> Result<Lock<'_>, Error> {
        let mut queue = Queue { since: Instant::now(), announced: None, limits, listener };
        let mut file = loop {
            match self.folder.try_lock().transpose() {
                Some(file) => break file.map_err(Error::from),
                None => queue.wait(OWN_RUN.into()).await?,
            }
        };
        let holder = Leases::new_holder();
        let ours = [holder.as_str(), file.as_ref().map_or("", |it| &it.predecessor)];
        let mut retry = Retry::default();
        let lease = loop {
            let attempt = match self.leases.look(&ours).await {
                Ok(LeaseState::Free(free)) => self.leases.take(free, &holder).await,
                Ok(LeaseState::Taken { holder, .. }) => {
                    queue.wait(format!("the repair by {holder}").into()).await?;
                    continue;
                }
                Err(error) => Err(error),
            };
            match attempt {
                Ok(Some(held)) => break Ok(held),
                Ok(None) => queue.wait("another repair".into()).await?,
                Err(error) if error.is_transient() => {
                    retry.wait_if_transient(error, limits, queue.listener).await?;
                }
                Err(error) => break Err(error),
            }
        };
        match (&mut file, &lease) {
            (_, Err(error)) if self.author == Author::Controller => return Err(error.clone()),
            (Err(error), Err(_)) => return Err(error.clone()),
            // Unsigned, it costs the next run a wait if this one is killed.
            (Ok(file), Ok(_)) => drop(file.sign(&holder)),
            _ => {}
        }
        Ok(Lock { journal: self, file, lease })
    }

    pub(in crate::engine) async fn note_the_lease(&self) -> Result<(), Error> {
        self.leases.look(&[]).await.map(drop)
    }

    /// The entries that their process left open, or none while some run is alive. Telling the two
    /// apart can take as long as the Lease lasts. It writes nothing.
    pub(in crate::engine) async fn interrupted(
        &self,
        limits: &Limits,
        listener: Listener<'_>,
    ) -> Result<Vec<Entry>, Error> {
        let (open, unreadable) = self.open().await?;
        unreadable.iter().for_each(|error| listener(Progress::Warning(error.to_string().into())));
        if open.is_empty() {
            return Ok(Vec::new());
        }
        // Taking the lock creates the folder, which a dry run must not.
        let file = match self.folder.exists().then(|| self.folder.try_lock()) {
            Some(Ok(None)) => return Ok(Vec::new()),
            lock => lock.and_then(Result::ok).flatten(),
        };
        let dead = [file.as_ref().map_or("", |it| &it.predecessor)];
        let mut queue = Queue { since: Instant::now(), announced: None, limits, listener };
        loop {
            match self.leases.look(&dead).await {
                Ok(LeaseState::Taken { is_alive: true, .. }) => return Ok(Vec::new()),
                Ok(LeaseState::Taken { holder, .. }) => {
                    queue.wait(format!("the repair by {holder}").into()).await?;
                }
                Err(error) if error.is_transient() => return Err(error),
                Ok(LeaseState::Free(_)) | Err(_) => return self.open_entries().await,
            }
        }
    }
}

impl Lock<'_> {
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
            _ if *author == Author::Controller => shared.clone().map(|()| None)?,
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
        self.limits.check()?;
        // However short the timeout, the Lease of a killed run is outlasted.
        if self.since.elapsed() > self.limits.timeout.max(lease::DURATION + lease::DURATION / 4) {
            return Err(super::Error::Busy(other).into());
        }
        if self.announced.replace(other.clone()).is_none_or(|last| last != other) {
            (self.listener)(Progress::Waiting(format!("{other} to end").into()));
        }
        sleep(POLL).await;
        Ok(())
    }
}
