//! One journal entry being carried out: its record, and what it tells.

use std::collections::BTreeSet;

use tokio::sync::OnceCell;
use voltopo::objects::Ref;
use voltopo::procedure::Record;
use voltopo::procedure::moves::manifests;

use super::api::{FIX_EVENT, UNDO_EVENT};
use super::deadline::Retry;
use super::journal::{Entry, Lock, State};
use super::outcome::Listener;
use super::{Error, LiveCluster, Objects, Progress};

pub(super) struct Run<'a> {
    pub cluster: &'a LiveCluster,
    pub lock: &'a Lock<'a>,
    pub entry: Entry,
    pub listener: Listener<'a>,
    /// Read before the first step. No other run can add one about the objects that we have locked.
    open_entries: OnceCell<Vec<Entry>>,
    last_wait: String,
    warnings: BTreeSet<String>,
}

impl<'a> Run<'a> {
    pub fn new(
        cluster: &'a LiveCluster,
        lock: &'a Lock<'a>,
        entry: Entry,
        listener: Listener<'a>,
    ) -> Self {
        Self {
            cluster,
            lock,
            entry,
            listener,
            open_entries: OnceCell::new(),
            last_wait: String::new(),
            warnings: BTreeSet::new(),
        }
    }

    pub fn fresh(cluster: &'a LiveCluster, lock: &'a Lock<'a>, listener: Listener<'a>) -> Self {
        Self::new(cluster, lock, lock.new_entry(cluster.reason.as_ref()), listener)
    }

    /// Takes up an entry as it is now. Another run may have dealt with it while we waited.
    pub async fn open(
        cluster: &'a LiveCluster,
        lock: &'a Lock<'a>,
        id: &str,
        listener: Listener<'a>,
    ) -> Result<Self, Error> {
        let entry = cluster.deadline.with_retries(listener, || lock.journal.entry(id)).await?;
        Ok(Self::new(cluster, lock, entry, listener))
    }

    /// An object that an interrupted run left half changed is no original to start from.
    pub async fn ensure_not_half_made(&mut self, objects: Objects) -> Result<(), Error> {
        let read = || self.open_entries.get_or_try_init(|| self.lock.journal.open_entries());
        let open = self.cluster.deadline.with_retries(self.listener, read).await?;
        let is_in_the_way =
            |it: &&Entry| it.id != self.entry.id && it.is_half_made() && it.touches(&objects);
        open.iter().find(is_in_the_way).map_or(Ok(()), |it| Err(self.cluster.half_made(it)))
    }

    /// Records a step, which may begin only if this succeeds.
    pub async fn begin(&mut self, record: Record) -> Result<(), Error> {
        self.cluster.deadline.check()?;
        self.ensure_not_half_made([record.step.object.clone()].into_iter().collect()).await?;
        self.entry.writes.push(record);
        self.save().await.map(drop).inspect_err(|_| _ = self.entry.writes.pop())
    }

    /// Returns whether the cluster has the entry too.
    pub async fn save(&mut self) -> Result<bool, Error> {
        let saved = self.lock.save(&mut self.entry).await?;
        saved.warning.into_iter().for_each(|warning| self.warn(warning));
        if self.entry.relocation.is_some() {
            (self.listener)(Progress::Standing(self.entry.statuses()));
        }
        Ok(saved.is_in_cluster)
    }

    /// Closes the entry unless a step is half made. One that changed nothing is not kept.
    pub async fn close(&mut self) -> Result<(), Error> {
        if self.entry.is_half_made() {
            return Ok(());
        }
        self.entry.state = self.entry.state.max(State::Closed);
        if self.entry.writes.is_empty() && self.entry.relocation.is_none() {
            let (lock, entry) = (self.lock, &self.entry);
            return self.cluster.deadline.with_retries(self.listener, || lock.remove(entry)).await;
        }
        self.save_patiently().await
    }

    pub async fn save_patiently(&mut self) -> Result<(), Error> {
        let mut retry = Retry::default();
        while let Err(error) = self.save().await {
            retry.wait_if_transient(error, &self.cluster.deadline, self.listener).await?;
        }
        Ok(())
    }

    /// Reports a write, and leaves its Event.
    pub async fn wrote(&mut self, object: &Ref, uid: &str, what: &str) {
        (self.listener)(Progress::Wrote(what.into()));
        // What a move makes for its own use is gone before anyone looks at its Events.
        if object.known_kind().is_none() || object.name.starts_with(manifests::PREFIX) {
            return;
        }
        let reason = if self.entry.undoes.is_some() { UNDO_EVENT } else { FIX_EVENT };
        let message = format!("{what} (journal entry {})", self.entry.id);
        if let Err(error) = self.cluster.api.record(object, uid, reason, &message).await {
            self.warn(format!("no Event was left on {object}: {error}"));
        }
    }

    /// Each warning is given once.
    pub fn warn(&mut self, warning: impl ToString) {
        let warning = warning.to_string();
        if self.warnings.insert(warning.clone()) {
            (self.listener)(Progress::Warning(warning.into()));
        }
    }

    /// Says what is awaited, if that is news.
    pub fn announce(&mut self, wait: impl ToString) {
        let wait = wait.to_string();
        if self.last_wait != wait {
            (self.listener)(Progress::Waiting(wait.as_str().into()));
            self.last_wait = wait;
        }
    }
}
