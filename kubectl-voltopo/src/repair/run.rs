//! One journal entry being carried out: each step is recorded, then made, then marked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use voltopo::objects::{Kind, Ref};
use voltopo::repair::{Action, Step};

use super::journal::{Entry, Journal, Lock, Stage, State, Write};
use super::{Api, Error, Progress, api, class, volume};

const POLL: Duration = Duration::from_millis(200);
/// The scheduler hears of classes and claims separately, and must hear of a class first.
const HEAD_START: Duration = Duration::from_millis(500);
/// How often in a row a step that must be finished may fail.
const ATTEMPTS: u32 = 4;
const TOUCHED: &str = "voltopo.dev/touched";

/// Where progress is reported.
pub type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

/// When to stop waiting.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For each wait.
    pub timeout: Duration,
    interrupted: Arc<AtomicBool>,
}

/// Which object to create where one was deleted and its successor is still missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Back,
}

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

/// What one look at a half-made step leads to.
pub(super) enum Turn {
    /// Something was written, so look again.
    Again,
    Await(String),
    End(Stage),
}

impl Limits {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, interrupted: Arc::default() }
    }

    /// Makes every clone stop at the next point where that leaves no object missing.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub async fn interruption(&self) {
        while !self.is_interrupted() {
            sleep(POLL).await;
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// One pause of a wait that began at `since`.
    pub(super) async fn pause(&self, since: Instant, what: &str) -> Result<(), Error> {
        self.check()?;
        if since.elapsed() >= self.timeout {
            return Err(Error::TimedOut(what.to_owned()));
        }
        sleep(POLL).await;
        Ok(())
    }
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

    /// Brings an interrupted entry's half-made step to an end, and closes it. Steps that it had
    /// not begun are left to a new plan, since their proof is stale.
    pub async fn recover(&mut self, id: &str, direction: Direction) -> Result<Entry, Error> {
        let found = self.journal.entries()?.into_iter().find(|entry| entry.id == id);
        let gone = || Error::Declined(format!("another run has dealt with {id} meanwhile"));
        let fresh = std::mem::replace(&mut self.entry, found.ok_or_else(gone)?);
        let mut result = Ok(());
        if self.entry.is_open() {
            result = self.finish(direction).await.and_then(|_| self.close());
        }
        let recovered = std::mem::replace(&mut self.entry, fresh);
        result.map(|()| recovered)
    }

    /// Makes one step on the object as it was just read.
    pub(super) async fn make(&mut self, step: &Step, original: Value) -> Result<(), Error> {
        self.limits.check()?;
        self.ensure_untangled(&step.object)?;
        let step = Step { assumes: Vec::new(), ..step.clone() };
        let write = Write { step, stage: Stage::Begun, original };
        self.entry.writes.push(write.clone());
        if let Err(error) = self.journal.save(&self.entry) {
            self.entry.writes.pop();
            return Err(error);
        }
        let Write { step, original, .. } = &write;
        let begun = match &step.action {
            Action::Patch(patch) | Action::PatchForGood(patch) => {
                self.api.patch(&step.object, original, patch).await.map(drop)
            }
            Action::RestartPod => self.api.delete(&step.object, original).await,
            Action::RecreateClass(_) => self.delete(&step.object, original).await,
            Action::ReplaceVolume(_) => volume::retire(self, &write).await,
        };
        let is_swap = matches!(step.action, Action::RecreateClass(_) | Action::ReplaceVolume(_));
        match begun {
            Ok(()) if !is_swap => {
                self.mark(Stage::Made);
                self.wrote(&step.object, original, &step.summary).await;
            }
            Err(error)
                if !error.leaves_doubt() && !matches!(step.action, Action::ReplaceVolume(_)) =>
            {
                self.entry.writes.pop();
                return Err(error);
            }
            begun => self.see_through(step, begun).await?,
        }
        if step.object.known_kind() == Some(Kind::StorageClass) {
            sleep(HEAD_START).await;
        }
        Ok(())
    }

    /// Finishes a step that takes more than one write, or whose write ended in doubt.
    async fn see_through(&mut self, step: &Step, begun: Result<(), Error>) -> Result<(), Error> {
        let stage = self.entry.in_flight().map(|write| write.stage);
        match (self.finish(Direction::Forward).await?, begun) {
            (Stage::Made, _) => Ok(()),
            (_, Ok(())) => Err(Error::Declined(format!("{} did not get its change", step.object))),
            (_, Err(error)) => {
                // The write may still be on its way, so the next run must look again.
                stage.filter(|_| error.leaves_doubt()).into_iter().for_each(|it| self.mark(it));
                Err(error)
            }
        }
    }

    /// Drives the half-made step to an end from whatever state the cluster shows.
    async fn finish(&mut self, mut direction: Direction) -> Result<Stage, Error> {
        let (since, mut failures) = (Instant::now(), 0);
        while let Some(write) = self.entry.in_flight().cloned() {
            let turn = match &write.step.action {
                Action::RecreateClass(patch) => class::turn(self, &write, patch, direction).await,
                Action::ReplaceVolume(patch) => volume::turn(self, &write, patch, direction).await,
                _ => self.look(&write).await,
            };
            match turn {
                Ok(Turn::Again) => {}
                Ok(Turn::Await(what)) => {
                    failures = 0;
                    self.wait(since, &what).await?;
                }
                Ok(Turn::End(stage)) => {
                    self.mark(stage);
                    return Ok(stage);
                }
                Err(error @ Error::Refused { verb: "create", .. })
                    if direction == Direction::Forward =>
                {
                    self.warn(format!("{error}; putting the original back"));
                    direction = Direction::Back;
                }
                Err(error) if failures == ATTEMPTS => return Err(error),
                Err(_) => {
                    sleep(POLL * failures).await;
                    failures += 1;
                }
            }
        }
        Ok(Stage::Made)
    }

    /// Whether a single write arrived.
    async fn look(&mut self, write: &Write) -> Result<Turn, Error> {
        let Write { step, original, .. } = write;
        let found = self.api.find(&step.object).await?;
        let found = found.filter(|found| api::uid(found) == api::uid(original));
        let arrived = match step.action.patch() {
            Some(patch) => found.is_some_and(|found| api::shows(&found, patch)),
            None => found.is_none_or(|found| api::is_terminating(&found)),
        };
        if arrived {
            self.wrote(&step.object, original, &step.summary).await;
        }
        Ok(Turn::End(if arrived { Stage::Made } else { Stage::Abandoned }))
    }

    /// Deletes an object that is to be made again, once the journal says so.
    pub(super) async fn delete(&mut self, object: &Ref, read: &Value) -> Result<(), Error> {
        self.set_stage(Stage::Deleting);
        self.journal.save(&self.entry)?;
        self.api.delete(object, read).await
    }

    /// Notes a stage that the cluster can also tell, so a full disk need not stop the step.
    pub(super) fn mark(&mut self, stage: Stage) {
        self.set_stage(stage);
        if let Err(error) = self.journal.save(&self.entry) {
            self.warn(error.to_string());
        }
    }

    fn set_stage(&mut self, stage: Stage) {
        self.entry.writes.last_mut().into_iter().for_each(|write| write.stage = stage);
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
        let is_left_open = |entry: &Entry| entry.is_open() && entry.id != self.entry.id;
        match self.journal.entries()?.into_iter().filter(is_left_open).find(tangled) {
            Some(Entry { id, .. }) => Err(Error::Declined(format!(
                "{id} was interrupted while it changed {object}; `kubectl voltopo fix` finishes it"
            ))),
            None => Ok(()),
        }
    }

    /// Reports a write, and leaves its Event.
    pub(super) async fn wrote(&mut self, object: &Ref, written: &Value, what: &str) {
        (self.listener)(Progress::Wrote(what.into()));
        let reason = if self.entry.undoes.is_some() { "VoltopoUndo" } else { "VoltopoFix" };
        let message = format!("{what} (journal entry {})", self.entry.id);
        if let Err(error) = self.api.record(object, api::uid(written), reason, &message).await {
            self.warn(format!("no Event was left on {object}: {error}"));
        }
    }

    pub(super) fn warn(&mut self, warning: String) {
        (self.listener)(Progress::Warning(warning.into()));
    }

    pub(super) async fn wait(&mut self, since: Instant, what: &str) -> Result<(), Error> {
        if self.last_wait != what {
            what.clone_into(&mut self.last_wait);
            (self.listener)(Progress::Waiting(what.into()));
        }
        self.limits.pause(since, what).await
    }

    /// Whether the last wait was for this.
    pub(super) fn has_waited_for(&self, what: &str) -> bool {
        self.last_wait == what
    }
}

/// Wakes the scheduler and the volume controller with an annotation that is gone again at once.
pub(super) async fn touch(api: &Api, claim: &Ref) -> Result<(), Error> {
    let annotation = |value: Option<String>| json!({"metadata": {"annotations": {TOUCHED: value}}});
    let mark = annotation(Some(Timestamp::now().to_string()));
    let marked = api.patch(claim, &api.get(claim).await?, &mark).await?;
    let mut cleared = Ok(());
    // The controller that was woken writes to the claim as well.
    for _ in 0..ATTEMPTS {
        cleared = api.patch(claim, &api.get(claim).await?, &annotation(None)).await.map(drop);
        if !matches!(cleared, Err(Error::Conflict(_))) {
            break;
        }
    }
    let message = "touched the claim, so that it is looked at again";
    cleared.and(api.record(claim, api::uid(&marked), "VoltopoFix", message).await)
}
