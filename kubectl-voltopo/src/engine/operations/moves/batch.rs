//! Runs the moves of one command, from the last proof of each to its verdict.

use std::pin::pin;
use std::sync::Arc;

use futures::stream::{self, StreamExt};
use itertools::Itertools;
use tokio::sync::{Mutex, mpsc};
use tokio::time::Instant;
use voltopo::Snapshot;
use voltopo::objects::{Kind, Ref};
use voltopo::plan::moves::{self, ProvedMove};
use voltopo::procedure::Goal;
use voltopo::procedure::moves::Move;

use super::hooks::MoveHooks;
use super::{MoveSettings, preflight, record};
use crate::engine::journal::{self, Entry, Lock, State};
use crate::engine::live_cluster::off_thread;
use crate::engine::operations::prune::delete_snapshots;
use crate::engine::outcome::Listener;
use crate::engine::run::Run;
use crate::engine::runner::{End, drive};
use crate::engine::touch::touch_all;
use crate::engine::{Error, LiveCluster, Outcome, Progress, Receipt, Requests, Trace, Verdict};

pub struct Batch<'a> {
    cluster: &'a LiveCluster,
    lock: &'a Lock<'a>,
    settings: &'a MoveSettings,
    /// The last reading of the cluster, and when it was begun.
    last: Mutex<Option<(Instant, Arc<Snapshot>)>>,
}

/// Something to do in its turn.
pub enum Task<'a> {
    Begin { proposal: &'a ProvedMove, undoes: Option<&'a Entry> },
    Resume { entry: &'a Entry, goal: Goal },
}

impl<'a> Batch<'a> {
    pub fn new(cluster: &'a LiveCluster, lock: &'a Lock<'a>, settings: &'a MoveSettings) -> Self {
        Self { cluster, lock, settings, last: Mutex::default() }
    }

    /// The tasks of a chain are done in turn, and the chains side by side.
    pub async fn run(&self, chains: Vec<Vec<Task<'_>>>, listener: Listener<'_>) -> Receipt {
        let (sender, mut news) = mpsc::unbounded_channel();
        let run = |chain| {
            let sender = sender.clone();
            async move { self.run_chain(chain, &mut |it| drop(sender.send(it))).await }
        };
        let runs = chains.into_iter().map(run).collect_vec();
        let mut all =
            pin!(stream::iter(runs).buffer_unordered(self.settings.parallel.max(1)).concat());
        let mut outcomes = loop {
            tokio::select! {
                biased;
                Some(progress) = news.recv() => listener(progress),
                outcomes = &mut all => break outcomes,
            }
        };
        std::iter::from_fn(|| news.try_recv().ok()).for_each(listener);
        outcomes.sort_by(|a, b| a.subject.cmp(&b.subject));
        outcomes.into()
    }

    async fn run_chain(&self, chain: Vec<Task<'_>>, listener: Listener<'_>) -> Vec<Outcome> {
        let mut outcomes: Vec<Outcome> = Vec::new();
        for (index, task) in chain.iter().enumerate() {
            if !self.is_due(task, listener).await {
                break;
            }
            let later = chain.iter().skip(index + 1);
            let is_awaited = later.filter(|it| it.shares_a_workload(task)).any(Task::evicts);
            let earlier = chain.iter().zip(&outcomes).rfind(|(it, _)| it.shares_a_workload(task));
            let last = earlier.map(|(_, it)| it.verdict).or_else(|| self.setback_before(task));
            let is_held_up = last.is_some_and(|verdict| match verdict {
                // A replica that is down already loses nothing by going next, and a quorum may need it.
                Verdict::Unverified => task.evicts(),
                verdict => verdict != Verdict::Fixed,
            });
            let ended = match is_held_up {
                true => Err(Error::HeldUp),
                false => self.run_task(task, is_awaited, &mut task.naming(listener)).await,
            };
            outcomes.push(
                ended.unwrap_or_else(|why| Outcome::new(task.claims(), Verdict::Failed, why)),
            );
        }
        outcomes
    }

    /// How an earlier run has left the task's workload, if that was unwell.
    fn setback_before(&self, task: &Task<'_>) -> Option<Verdict> {
        let order = task.proposal()?.order();
        let mut setbacks = self.settings.setbacks.iter();
        setbacks.rfind(|(it, _)| it.shares_a_workload(&order)).map(|(_, verdict)| *verdict)
    }

    /// What a VolumeMove does not want yet is left to a later run, and holds no lock meanwhile.
    async fn is_due(&self, task: &Task<'_>, listener: Listener<'_>) -> bool {
        let Some(request) = self.settings.request().filter(|_| task.proposal().is_some()) else {
            return true;
        };
        let requests = Requests::new(&self.cluster.api);
        let found =
            self.cluster.deadline.with_retries(listener, || requests.get(&request.name)).await;
        found.is_ok_and(|it| it.identity() == *request && it.is_due(requests.now()))
    }

    /// If it `is_awaited`, another replica stops next, so its own pods must get ready.
    async fn run_task(
        &self,
        task: &Task<'_>,
        is_awaited: bool,
        listener: Listener<'_>,
    ) -> Result<Outcome, Error> {
        let (mut run, goal) = match *task {
            Task::Begin { proposal, undoes } => {
                self.cluster.deadline.check()?;
                let begin = || self.new_entry(proposal, is_awaited);
                let mut entry = self.cluster.deadline.with_retries(listener, begin).await?;
                entry.undoes = undoes.map(|undone| undone.id.clone());
                let mut run = Run::new(self.cluster, self.lock, entry, listener);
                run.ensure_not_half_made(super::objects(proposal).collect()).await?;
                (run, Goal::Make)
            }
            Task::Resume { entry, goal } => {
                let mut run = Run::open(self.cluster, self.lock, &entry.id, listener).await?;
                if let Some(record) = &mut run.entry.relocation {
                    let resumed = || self.cluster.api.ask(|seen| record.resumed(seen));
                    *record = self.cluster.deadline.with_retries(run.listener, resumed).await?.0;
                }
                (run, goal)
            }
        };
        let gone = || journal::Error::Gone(run.entry.id.clone());
        let record = run.entry.relocation.clone().ok_or_else(gone)?;
        // The deletion of a claim may still be on its way, so only the way forward is safe.
        let goal = if record.is_committed() { goal.min(Goal::Finish) } else { goal };
        run.save_patiently().await?;
        let ended = drive(&mut run, MoveHooks::default(), record.clone(), goal).await;
        if let Err(error) = run.close().await {
            run.warn(error);
        }
        let is_settled = ended.as_ref().is_ok_and(|end| end.is_made && end.setback.is_none());
        // Controllers that were refused back off for minutes.
        if ended.is_ok() && (!is_settled || goal != Goal::Make || record.expected.mounted == 0) {
            touch_all(&self.cluster.api, &record.controllers).await;
        }
        let record = run.entry.relocation.clone().unwrap_or(record);
        record.policies_kept().for_each(|notice| run.warn(notice));
        let (verdict, detail) = match ended {
            Ok(End { is_made: true, .. }) => {
                if let Err(error) = mark_undone(&mut run).await {
                    run.warn(error);
                }
                self.verdict(task, &record).await
            }
            Ok(End { setback, .. }) => {
                let why = setback.map(|error| format!("{error}. ")).unwrap_or_default();
                (Verdict::Failed, why + "It was rolled back.")
            }
            Err(error) => (Verdict::Failed, error.to_string()),
        };
        let mut outcome = Outcome::new(record.claim_names(), verdict, detail);
        (outcome.run, outcome.downtime) =
            (Some(Trace::of(&run.entry)), record.downtime.unwrap_or_default());
        Ok(outcome)
    }

    async fn verdict(&self, task: &Task<'_>, record: &Move) -> (Verdict, String) {
        if matches!(task, Task::Begin { proposal, .. } if proposal.strands) {
            return (Verdict::Fixed, "it has its old disk, and its pod no node".to_owned());
        }
        match self.cluster.api.ask(|seen| record.standing(seen)).await {
            Ok((standing, _)) if standing.is_met => (Verdict::Fixed, standing.words.to_string()),
            Ok((standing, _)) => {
                (Verdict::Unverified, format!("it has its new volume, but {}", standing.words))
            }
            Err(error) => {
                (Verdict::Unverified, format!("it has moved, but its pods cannot be read: {error}"))
            }
        }
    }

    /// Proves a move again on new lists, and has the server try its writes.
    async fn new_entry(&self, agreed: &ProvedMove, is_awaited: bool) -> Result<Entry, Error> {
        let snapshot = self.read().await?;
        let (proposal, waivers) = (agreed.clone(), self.settings.waivers);
        let prove = move || moves::prove_again(&snapshot, &proposal, waivers).map_err(Box::new);
        let fresh = off_thread(prove).await?.map_err(Error::Obstacle)?;
        let (api, mut entry) =
            (&self.cluster.api, self.lock.new_entry(self.cluster.reason.as_ref()));
        let mut record = record::record(api, &entry.id, &fresh, self.settings).await?;
        preflight::dry_run(api, &record).await?;
        if is_awaited {
            record.expected.ready = record.expected.mounted;
        }
        (entry.relocation, entry.batch) = (Some(record), self.settings.batch());
        Ok(entry)
    }

    /// A reading that began after this call. Moves that ask together share one.
    async fn read(&self) -> Result<Arc<Snapshot>, Error> {
        let asked = Instant::now();
        tokio::task::yield_now().await;
        let mut last = self.last.lock().await;
        if let Some((_, snapshot)) = last.as_ref().filter(|(began, _)| *began > asked) {
            return Ok(Arc::clone(snapshot));
        }
        let began = Instant::now();
        let snapshot = Arc::new(self.cluster.read(Kind::ALL).await?);
        *last = Some((began, Arc::clone(&snapshot)));
        Ok(snapshot)
    }
}

/// After a move back, the move that it undoes no longer stands, and its snapshots serve nothing.
async fn mark_undone(run: &mut Run<'_>) -> Result<(), Error> {
    let Some(id) = &run.entry.undoes else { return Ok(()) };
    let mut undone = run.lock.journal.entry(id).await?;
    undone.state = State::Undone;
    run.lock.save(&mut undone).await?;
    let snapshots = undone.relocation.as_ref().map(Move::kept).unwrap_or_default();
    if snapshots.is_empty() {
        return Ok(());
    }
    // The entry of a move holds no steps.
    let mut sweep = Run::fresh(run.cluster, run.lock, run.listener);
    sweep.entry.undoes = Some(undone.id);
    let deleted = delete_snapshots(&mut sweep, &snapshots).await;
    deleted.and(sweep.close().await)
}

impl Task<'_> {
    fn proposal(&self) -> Option<&ProvedMove> {
        match self {
            Self::Begin { proposal, .. } => Some(proposal),
            Self::Resume { .. } => None,
        }
    }

    fn claims(&self) -> Vec<Ref> {
        match self {
            Self::Begin { proposal, .. } => proposal.claim_names(),
            Self::Resume { entry, .. } => {
                entry.relocation.iter().flat_map(Move::claim_names).collect()
            }
        }
    }

    /// A listener that is told which claim each line is about.
    fn naming<'l>(&self, listener: Listener<'l>) -> impl FnMut(Progress) + Send + use<'l> {
        let claim = self.claims().into_iter().next().unwrap_or_default();
        move |progress| match progress {
            Progress::Standing(_) => listener(progress),
            line => listener(Progress::About(claim.clone(), line.into())),
        }
    }

    fn shares_a_workload(&self, other: &Self) -> bool {
        self.proposal()
            .zip(other.proposal())
            .is_some_and(|(one, other)| one.shares_a_workload(other))
    }

    fn evicts(&self) -> bool {
        self.proposal().is_some_and(|proposal| !proposal.evicts.is_empty())
    }
}
