//! One journal entry being carried out: its lock, its record, and what it tells.

use serde_json::Value;
use tokio::time::Instant;
use voltopo::objects::Ref;

use super::api::{Dependents, FIX_EVENT, UNDO_EVENT};
use super::journal::{Entry, Journal, Lock, Stage, State, Write};
use super::outcome::Listener;
use super::{Api, Error, Limits, Progress, raw};

/// The right to write, and the record of what was written.
pub struct Run<'a> {
    pub(super) api: &'a Api,
    pub(super) limits: &'a Limits,
    pub(super) entry: Entry,
    pub(super) journal: &'a Journal,
    listener: Listener<'a>,
    last_wait: String,
    _lock: Lock,
}

impl<'a> Run<'a> {
    /// Waits for any other run of this user to end.
    pub async fn start(
        api: &'a Api,
        journal: &'a Journal,
        limits: &'a Limits,
        listener: Listener<'a>,
    ) -> Result<Self, Error> {
        let (since, other) = (Instant::now(), "another fix of yours to end");
        let mut lock = journal.try_lock()?;
        if lock.is_none() {
            listener(Progress::Waiting(other.into()));
        }
        loop {
            if let Some(_lock) = lock {
                let (entry, last_wait) = (journal.begin(None), String::new());
                return Ok(Self { api, limits, entry, journal, listener, last_wait, _lock });
            }
            limits.pause(since, other).await?;
            lock = journal.try_lock()?;
        }
    }

    /// Records a step, which may begin only if this succeeds.
    pub(super) fn begin(&mut self, write: Write) -> Result<(), Error> {
        self.limits.check()?;
        self.ensure_untangled(&write.step.object)?;
        self.entry.writes.push(write);
        self.journal.save(&self.entry).inspect_err(|_| self.withdraw())
    }

    /// Forgets the newest step, of which nothing can have reached the cluster.
    pub(super) fn withdraw(&mut self) {
        self.entry.writes.pop();
    }

    /// Deletes an object that is to be made again, once the journal says so.
    pub(super) async fn delete(&mut self, object: &Ref, read: &Value) -> Result<(), Error> {
        self.set_stage(Stage::Deleting);
        self.journal.save(&self.entry)?;
        self.api.delete(object, read, Dependents::Keep).await
    }

    /// Notes a stage that the cluster can also tell, so a full disk need not stop the step.
    pub(super) fn mark(&mut self, stage: Stage) {
        self.set_stage(stage);
        if let Err(error) = self.journal.save(&self.entry) {
            self.warn(error.to_string());
        }
    }

    fn set_stage(&mut self, stage: Stage) {
        if let Some(write) = self.entry.writes.last_mut() {
            write.stage = stage;
        }
    }

    /// Closes the entry unless a step is half made. One that changed nothing is not kept.
    pub(super) fn close(&mut self) -> Result<(), Error> {
        if self.entry.in_flight().is_some() {
            return Ok(());
        }
        self.entry.state = State::Closed;
        match self.entry.writes.is_empty() {
            true => self.journal.forget(&self.entry),
            false => self.journal.save(&self.entry),
        }
    }

    /// An object that an interrupted run left half changed is no original to start from.
    fn ensure_untangled(&self, object: &Ref) -> Result<(), Error> {
        let tangled = |entry: &Entry| entry.in_flight().is_some_and(|it| it.step.object == *object);
        let mut open = self.journal.open_entries()?.into_iter();
        match open.find(|entry| entry.id != self.entry.id && tangled(entry)) {
            Some(Entry { id, .. }) => Err(Error::Declined(format!(
                "{id} was interrupted while it changed {object}; `kubectl voltopo fix` finishes it"
            ))),
            None => Ok(()),
        }
    }

    /// Reports a write, and leaves its Event.
    pub(super) async fn wrote(&mut self, object: &Ref, written: &Value, what: &str) {
        (self.listener)(Progress::Wrote(what.into()));
        let reason = if self.entry.undoes.is_some() { UNDO_EVENT } else { FIX_EVENT };
        let message = format!("{what} (journal entry {})", self.entry.id);
        if let Err(error) = self.api.record(object, raw::uid(written), reason, &message).await {
            self.warn(format!("no Event was left on {object}: {error}"));
        }
    }

    pub(super) fn warn(&mut self, warning: String) {
        (self.listener)(Progress::Warning(warning.into()));
    }

    /// One pause of a wait that began at `since`.
    pub(super) async fn wait(&mut self, since: Instant, what: &str) -> Result<(), Error> {
        self.announce_wait(what);
        self.limits.pause(since, what).await
    }

    pub(super) fn announce_wait(&mut self, what: &str) {
        if self.last_wait != what {
            what.clone_into(&mut self.last_wait);
            (self.listener)(Progress::Waiting(what.into()));
        }
    }

    /// Whether the last wait was for this.
    pub(super) fn has_waited_for(&self, what: &str) -> bool {
        self.last_wait == what
    }
}
