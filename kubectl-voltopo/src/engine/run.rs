//! One journal entry being carried out: its record, and what it tells.

use std::collections::BTreeSet;

use tokio::sync::OnceCell;
use voltopo::objects::Ref;
use voltopo::procedure::Record;

use super::api::{FIX_EVENT, UNDO_EVENT};
use super::journal::{self, Entry, Lock, State};
use super::limits::Retry;
use super::outcome::Listener;
use super::{Engine, Error, Progress};

pub(super) struct Run<'a> {
    pub engine: &'a Engine,
    pub lock: &'a Lock<'a>,
    pub entry: Entry,
    pub listener: Listener<'a>,
    /// Read before the first step. No other run can add to them while we have the lock.
    open_entries: OnceCell<Vec<Entry>>,
    last_wait: String,
    warnings: BTreeSet<String>,
}

impl<'a> Run<'a> {
    pub fn new(
        engine: &'a Engine,
        lock: &'a Lock<'a>,
        entry: Entry,
        listener: Listener<'a>,
    ) -> Self {
        let (open_entries, last_wait, warnings) = Default::default();
        Self { engine, lock, entry, listener, open_entries, last_wait, warnings }
    }

    /// Records a step, which may begin only if this succeeds.
    pub async fn begin(&mut self, record: Record) -> Result<(), Error> {
        self.engine.limits.check()?;
        // An object that an interrupted run left half changed is no original to start from.
        let object = &record.step.object;
        let is_its = |entry: &&Entry| entry.in_flight().is_some_and(|it| it.step.object == *object);
        let open = self.open_entries.get_or_try_init(|| self.lock.journal.open_entries()).await?;
        if let Some(Entry { id, .. }) = open.iter().filter(is_its).find(|it| it.id != self.entry.id)
        {
            return Err(journal::Error::HalfMade { id: id.clone(), object: object.clone() }.into());
        }
        self.entry.writes.push(record);
        self.save().await.map(drop).inspect_err(|_| _ = self.entry.writes.pop())
    }

    /// Returns whether the cluster has the entry too.
    pub async fn save(&mut self) -> Result<bool, Error> {
        let saved = self.lock.save(&mut self.entry).await?;
        saved.warning.into_iter().for_each(|warning| self.warn(warning));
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
            return self.engine.limits.with_retries(self.listener, || lock.remove(entry)).await;
        }
        self.save_patiently().await
    }

    pub async fn save_patiently(&mut self) -> Result<(), Error> {
        let mut retry = Retry::default();
        while let Err(error) = self.save().await {
            retry.wait_if_transient(error, &self.engine.limits, self.listener).await?;
        }
        Ok(())
    }

    /// Reports a write, and leaves its Event.
    pub async fn wrote(&mut self, object: &Ref, uid: &str, what: &str) {
        (self.listener)(Progress::Wrote(what.into()));
        if object.known_kind().is_none() {
            return;
        }
        let reason = if self.entry.undoes.is_some() { UNDO_EVENT } else { FIX_EVENT };
        let message = format!("{what} (journal entry {})", self.entry.id);
        if let Err(error) = self.engine.api.record(object, uid, reason, &message).await {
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
