//! The one loop that runs any procedure: read, ask, journal, write, and retry until the deadline.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use voltopo::objects::{Kind, Ref};
use voltopo::procedure::moves::Failure;
use voltopo::procedure::{
    Goal, Next, Notice, Procedure, Reaction, Request, Seen, Setback, Wait, Write, raw,
};

use super::deadline::{POLL, Retry};
use super::journal::{self, Entry};
use super::run::Run;
use super::touch::touch_all;
use super::{Error, dependents};

/// A wait that must not be left has at least this long, whatever the timeout.
pub(super) const LEAST_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_TOUCH: Duration = Duration::from_millis(500);
/// A garbage collector that works needs a fraction of this.
const COLLECTOR_PATIENCE: Duration = Duration::from_secs(5);
/// A deleted object is missing for about this long before its successor is made.
const QUICK_POLL: Duration = Duration::from_millis(25);
const FIRST_POLL: Duration = Duration::from_millis(100);
/// A wait rests so many times as long as it looks, so that a busy server is asked less often.
const IDLE_SHARE: u32 = 4;
/// For how long something that was read may serve further decisions.
const MEMORY: Duration = Duration::from_secs(2);
const LONGEST_POLL: Duration = Duration::from_secs(2);

/// What the runner leaves to each kind of repair.
pub(super) trait Hooks: Send {
    type Procedure: Procedure<Work: Send> + Send + Sync;
    /// What the user is told when a setback turns the goal to reverting.
    const REVERTING: &str = "putting back what was there";

    fn store(procedure: &Self::Procedure, entry: &mut Entry);

    /// Takes a procedure of which nothing can have reached the cluster out of the entry, if it is
    /// better begun anew than tried again.
    fn withdraw(_: &mut Entry) -> bool {
        false
    }

    /// What has just been read, and need not be again for the next decision.
    fn take_seen(&mut self) -> Seen {
        Seen::default()
    }

    /// Whether what was read for one step may serve the next.
    fn may_remember(_before: &Self::Procedure, _after: &Self::Procedure) -> bool {
        false
    }

    /// Whether a wait or a write that comes up again after this checkpoint is a new one.
    fn is_new_stage(_before: &Self::Procedure, _after: &Self::Procedure) -> bool {
        false
    }

    /// Whether the journal can wait for its next save to learn of this write's reply.
    fn can_wait(_: &Self::Procedure, _: &Write) -> bool {
        false
    }

    /// Works on something for a while. Returns the procedure as it is once that is done.
    fn work(
        &mut self,
        run: &mut Run<'_>,
        procedure: &Self::Procedure,
        work: <Self::Procedure as Procedure>::Work,
    ) -> impl Future<Output = Result<Option<Self::Procedure>, Error>> + Send;

    /// Notes why the goal is lowered.
    fn note_setback(_: &mut Self::Procedure, _: &Error) {}

    /// Tells the user what the step to a checkpoint means for them, if anything.
    fn tell(_: &mut Run<'_>, _before: &Self::Procedure, _after: &Self::Procedure) {}

    /// The last thing before a write.
    fn prepare(
        &mut self,
        _: &mut Run<'_>,
        _: &mut Self::Procedure,
        _: &Write,
        _: &Seen,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        async { Ok(()) }
    }
}

/// How a procedure has ended.
pub(super) struct End {
    pub is_made: bool,
    /// Why the goal was lowered, if it was.
    pub setback: Option<Error>,
}

struct Runner<'r, 'a, H: Hooks> {
    run: &'r mut Run<'a>,
    hooks: H,
    procedure: H::Procedure,
    goal: Goal,
    setback: Option<Error>,
    /// Whether anything of it can have reached the cluster.
    has_sent: bool,
    /// The write whose reply was lost.
    in_doubt: Option<Write>,
    /// The writes and waits of this stage and goal, each with when it first came up.
    writes: Vec<(Write, Instant)>,
    waits: Vec<(Wait, Instant)>,
    /// What the last step has read and written, and when the reading began.
    remembered: Option<(Seen, Instant)>,
    /// How far into a wait its objects are touched next.
    next_touch: Duration,
    /// Known once the cluster has been searched for dependents.
    may_stop_orphaning: Option<bool>,
}

/// Runs a procedure that the run's entry holds. An error leaves it half made, unless it was withdrawn.
pub(super) async fn drive<H: Hooks>(
    run: &mut Run<'_>,
    hooks: H,
    procedure: H::Procedure,
    goal: Goal,
) -> Result<End, Error> {
    let mut runner = Runner {
        run,
        hooks,
        procedure,
        goal,
        setback: None,
        has_sent: goal != Goal::Make,
        in_doubt: None,
        writes: Vec::new(),
        waits: Vec::new(),
        remembered: None,
        next_touch: Duration::ZERO,
        may_stop_orphaning: None,
    };
    let mut retry = Retry::default();
    loop {
        if let Some(is_made) = runner.procedure.outcome() {
            return Ok(End { is_made, setback: runner.setback });
        }
        match runner.turn().await {
            Ok(()) => retry = Retry::default(),
            Err(error) => runner.recover(error, &mut retry).await?,
        }
    }
}

impl<H: Hooks> Runner<'_, '_, H> {
    async fn turn(&mut self) -> Result<(), Error> {
        if self.goal == Goal::Make {
            self.run.cluster.deadline.check()?;
        }
        let (procedure, goal, began) = (&self.procedure, self.goal, Instant::now());
        let remembered = self.remembered.take().filter(|(_, since)| since.elapsed() < MEMORY);
        let (seen, since) = remembered.unwrap_or_else(|| (self.hooks.take_seen(), began));
        let api = &self.run.cluster.api;
        let (next, mut seen) = api.ask_knowing(seen, |seen| procedure.next(seen, goal)).await?;
        let before = procedure.clone();
        match next {
            Next::Write(write) => self.write(write, &mut seen).await?,
            Next::Checkpoint(procedure) => self.note(procedure).await?,
            Next::Wait(wait) => {
                seen.forget(&wait);
                self.wait(wait, began.elapsed()).await?;
            }
            Next::Work(work) => return self.work(work).await,
            Next::Fail(Failure::Overtaken) => return Err(journal::Error::TakenOver.into()),
            Next::Fail(failure) => return Err(Error::Failed(failure.into())),
            Next::Done(notice) => return self.end(true, notice).await,
            Next::Abandoned(notice) => return self.end(false, notice).await,
        }
        if H::may_remember(&before, &self.procedure) {
            self.remembered = Some((seen.into_objects(), since));
        }
        Ok(())
    }

    /// Pauses, settles for a lesser goal, or fails with the error that ends the run.
    async fn recover(&mut self, mut error: Error, retry: &mut Retry) -> Result<(), Error> {
        let deadline = &self.run.cluster.deadline;
        if matches!(error, Error::Journal(journal::Error::TakenOver))
            || !self.has_sent && H::withdraw(&mut self.run.entry)
        {
            return Err(error);
        }
        let mut reaction = self.procedure.react(self.goal, error.setback());
        if reaction == Reaction::Retry {
            let is_stopping = self.goal != Goal::Make && self.procedure.may_stop(self.goal);
            if is_stopping && deadline.is_interrupted() {
                return Err(error);
            }
            match retry.pause(error, deadline, self.run.listener).await {
                Ok(()) => return Ok(()),
                Err(last) => error = last,
            }
            reaction = self.procedure.react(self.goal, Setback::Exhausted);
        }
        let Reaction::Aim(goal) = reaction else { return Err(error) };
        if goal == Goal::Revert {
            self.run.warn(format!("{error}; {}", H::REVERTING));
        }
        H::note_setback(&mut self.procedure, &error);
        (self.goal, self.setback, *retry) = (goal, Some(error), Retry::default());
        self.restart_clocks();
        Ok(())
    }

    fn restart_clocks(&mut self) {
        self.waits.clear();
        self.writes.clear();
    }

    async fn write(&mut self, write: Write, seen: &mut Seen) -> Result<(), Error> {
        // Something that keeps undoing a write must not keep us here.
        if let Some((_, first)) = self.writes.iter().find(|(made, _)| is_alike(made, &write)) {
            if first.elapsed() > self.run.cluster.deadline.timeout() {
                return Err(Error::Contested(write.object));
            }
            sleep(POLL).await;
        }
        let before = self.procedure.clone();
        let reply = match self.send(&write, seen).await {
            Ok(reply) => reply,
            Err(error) => {
                if self.in_doubt.as_ref() != Some(&write) {
                    self.procedure = before;
                    H::store(&self.procedure, &mut self.run.entry);
                }
                if error.is_transient() {
                    self.procedure.doubt(&write);
                }
                return Err(error);
            }
        };
        let sent = self.procedure.clone();
        self.procedure.acknowledge(&write, &reply);
        if H::can_wait(&sent, &write) {
            H::store(&self.procedure, &mut self.run.entry);
        } else if self.procedure != sent || matches!(write.request, Request::Evict(_)) {
            self.checkpoint().await;
        }
        (self.has_sent, self.in_doubt) = (true, None);
        self.report(&write, raw::uid(&reply)).await;
        seen.note(&write, reply);
        self.writes.push((write, Instant::now()));
        Ok(())
    }

    async fn send(&mut self, write: &Write, seen: &Seen) -> Result<serde_json::Value, Error> {
        self.hooks.prepare(self.run, &mut self.procedure, write, seen).await?;
        self.run.lock.confirm().await?;
        let sent = self.run.cluster.api.write(write).await;
        if sent.as_ref().is_err_and(Error::leaves_doubt) {
            (self.has_sent, self.in_doubt) = (true, Some(write.clone()));
        }
        sent
    }

    async fn work(&mut self, work: <H::Procedure as Procedure>::Work) -> Result<(), Error> {
        self.run.lock.confirm().await?;
        let done = self.hooks.work(self.run, &self.procedure, work).await?;
        // What comes up again after hours of work has not been awaited for so long.
        self.restart_clocks();
        match done {
            Some(procedure) => self.note(procedure).await,
            None => Ok(()),
        }
    }

    async fn report(&mut self, write: &Write, uid: &str) {
        if let Some(summary) = &write.summary {
            let uid = write.request.version().map_or(uid, |version| &version.uid);
            self.run.wrote(&write.object, uid, summary).await;
        }
    }

    /// `cost` is how long it took to look.
    async fn wait(&mut self, wait: Wait, cost: Duration) -> Result<(), Error> {
        let (cluster, subject) = (self.run.cluster, wait.subject());
        // All is well during such a wait, so it counts against no other.
        if matches!(wait, Wait::Moment(_)) {
            self.waits.retain(|(known, _)| *known == subject);
        }
        let since = self.waits.iter().find(|(known, _)| *known == subject).map(|(_, since)| *since);
        let waited = since.map_or(Duration::ZERO, |since| since.elapsed());
        if since.is_none() {
            self.waits.push((subject, Instant::now()));
            self.next_touch = FIRST_TOUCH;
        }
        // Most waits are over before they are worth a line.
        if waited > POLL {
            self.run.announce(&wait);
        }
        // This only saves waiting for the controller's next round. A busy one can lose a race again.
        if !wait.wakes().is_empty() && waited >= self.next_touch {
            self.next_touch = waited * 3;
            touch_all(&cluster.api, wait.wakes()).await;
        }
        let mut timeout = cluster.deadline.timeout();
        match self.procedure.may_stop(self.goal) {
            true => cluster.deadline.check()?,
            false => timeout = timeout.max(LEAST_TIMEOUT),
        }
        if waited > timeout && !matches!(wait, Wait::Moment(_)) {
            return Err(Error::TimedOut(wait.into()));
        }
        let mut shortest = FIRST_POLL;
        if let Wait::Collector(object, version) = &wait {
            // A set is sure to own something, which a search might miss.
            let may_own_nothing = object.known_kind() != Some(Kind::StatefulSet);
            if may_own_nothing
                && waited >= COLLECTOR_PATIENCE
                && self.may_stop_orphaning(object, &version.uid).await
            {
                return cluster.api.stop_orphaning(object, version).await;
            }
            shortest = QUICK_POLL;
        }
        sleep((waited / 8).clamp(shortest, LONGEST_POLL).max(cost * IDLE_SHARE)).await;
        Ok(())
    }

    async fn may_stop_orphaning(&mut self, object: &Ref, uid: &str) -> bool {
        match self.may_stop_orphaning {
            Some(known) => known,
            None => {
                *self.may_stop_orphaning.insert(dependents::may_go(self.run, object, uid).await)
            }
        }
    }

    /// What a procedure has learnt may be all that makes its next write safe to recover from.
    async fn note(&mut self, procedure: H::Procedure) -> Result<(), Error> {
        H::store(&procedure, &mut self.run.entry);
        match self.run.save().await {
            Ok(_) => {
                H::tell(self.run, &self.procedure, &procedure);
                if H::is_new_stage(&self.procedure, &procedure) {
                    self.restart_clocks();
                }
                self.procedure = procedure;
            }
            Err(error) => {
                H::store(&self.procedure, &mut self.run.entry);
                return Err(error);
            }
        }
        Ok(())
    }

    async fn end(&mut self, is_made: bool, notice: Option<Notice>) -> Result<(), Error> {
        if !self.has_sent && H::withdraw(&mut self.run.entry) {
            self.procedure.conclude(false);
            return Ok(());
        }
        // The write whose reply was lost has arrived after all.
        if let Some(write) = self.in_doubt.take().filter(|_| is_made) {
            self.report(&write, "").await;
        }
        notice.into_iter().for_each(|notice| self.run.warn(notice));
        self.procedure.conclude(is_made);
        self.checkpoint().await;
        Ok(())
    }

    /// Saves a state that the cluster can also tell, so a failure need not stop anything.
    async fn checkpoint(&mut self) {
        H::store(&self.procedure, &mut self.run.entry);
        if let Err(error) = self.run.save().await
            && !error.is_transient()
        {
            self.run.warn(error);
        }
    }
}

/// Whether two writes differ in nothing but the version that they hold for.
fn is_alike(one: &Write, other: &Write) -> bool {
    one.object == other.object
        && match (&one.request, &other.request) {
            (Request::Patch(_, one), Request::Patch(_, other)) => one == other,
            (one, other) => std::mem::discriminant(one) == std::mem::discriminant(other),
        }
}
