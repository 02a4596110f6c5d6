//! Makes moves: each under a journal entry of its own, and all under one lock.

mod batch;
mod kept;
mod preflight;
mod record;

use std::pin::pin;
use std::time::Duration;

use futures::stream::{self, StreamExt};
use itertools::Itertools;
use serde::Serialize;
use tokio::sync::mpsc;
use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::plan::moves::{self, ProvedMove, Waivers};
use voltopo::procedure::Goal;
use voltopo::procedure::moves::Move;

use self::batch::Batch;
pub use self::kept::{Kept, Leftovers};
use super::engine::off_thread;
use super::journal::{self, Entry, State};
use super::outcome::Listener;
use super::run::Run;
use super::runner::{Job, drive};
use super::touch::touch_all;
use super::{Engine, Error, Verdict};

/// What holds for all moves of one command.
#[derive(Clone, Debug, Default)]
pub struct MoveSettings {
    pub waivers: Waivers,
    /// The helper pods' image.
    pub image: String,
    /// How many workloads move at a time.
    pub parallel: usize,
}

impl MoveSettings {
    pub const IMAGE: &str = "docker.io/library/debian:13-slim";
    /// For each wait.
    pub const TIMEOUT: Duration = Duration::from_secs(600);

    /// For one move that nobody has given flags.
    pub fn usual() -> Self {
        Self { image: Self::IMAGE.to_owned(), parallel: 1, ..Self::default() }
    }
}

/// How one move ended.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moved {
    pub claims: Vec<Ref>,
    pub verdict: Verdict,
    pub details: Vec<Text>,
    /// Its journal entry, if it was begun.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub can_be_undone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub half_made: Option<&'static str>,
}

/// Something to do in its turn.
enum Task<'a> {
    Begin { proposal: &'a ProvedMove, undoes: Option<&'a Entry> },
    Resume { id: &'a str, goal: Goal },
}

struct MoveJob;

impl Job for MoveJob {
    type Procedure = Move;
    const REVERTING: &str =
        "rolling the move back, or finishing it if the old claim is gone already";

    fn store(record: &Move, entry: &mut Entry) {
        entry.relocation = Some(record.clone());
    }
}

impl Engine {
    /// Moves that share a workload are made in turn, and the others side by side.
    pub async fn relocate(
        &self,
        moves: &[ProvedMove],
        settings: &MoveSettings,
        listener: Listener<'_>,
    ) -> Result<Vec<Moved>, Error> {
        let task = |proposal| Task::Begin { proposal, undoes: None };
        let chains = chains(moves).into_iter().map(|it| it.into_iter().map(task).collect());
        self.run_chains(chains.collect(), settings, listener).await
    }

    /// Finishes interrupted moves, or with [`Goal::Revert`] rolls back those that still can be.
    pub async fn resume_moves(
        &self,
        entries: &[Entry],
        goal: Goal,
        listener: Listener<'_>,
    ) -> Result<Vec<Moved>, Error> {
        let chains = entries.iter().map(|it| vec![Task::Resume { id: &it.id, goal }]).collect();
        let settings = MoveSettings { parallel: entries.len(), ..MoveSettings::default() };
        self.run_chains(chains, &settings, listener).await
    }

    /// Makes the move that [`Self::plan_move_back`] gave, and marks the entry as undone.
    pub async fn move_back(
        &self,
        entry: &Entry,
        proposal: &ProvedMove,
        listener: Listener<'_>,
    ) -> Result<Vec<Moved>, Error> {
        let chain = vec![Task::Begin { proposal, undoes: Some(entry) }];
        self.run_chains(vec![chain], &MoveSettings::default(), listener).await
    }

    async fn run_chains(
        &self,
        chains: Vec<Vec<Task<'_>>>,
        settings: &MoveSettings,
        listener: Listener<'_>,
    ) -> Result<Vec<Moved>, Error> {
        let journal = self.limits.with_retries(listener, || self.journal()).await?;
        let lock = journal.lock(&self.limits, listener).await?;
        let (sender, mut news) = mpsc::unbounded_channel();
        let outcomes = {
            let batch = &Batch::new(&lock, settings);
            let run = |chain| {
                let sender = sender.clone();
                async move { self.run_chain(batch, chain, &mut |it| drop(sender.send(it))).await }
            };
            let all = stream::iter(chains).map(run).buffer_unordered(settings.parallel.max(1));
            let mut all = pin!(all.concat());
            loop {
                tokio::select! {
                    biased;
                    Some(progress) = news.recv() => listener(progress),
                    outcomes = &mut all => break outcomes,
                }
            }
        };
        std::iter::from_fn(|| news.try_recv().ok()).for_each(listener);
        lock.release().await;
        Ok(outcomes.into_iter().sorted_by(|a, b| a.claims.cmp(&b.claims)).collect())
    }

    async fn run_chain(
        &self,
        batch: &Batch<'_>,
        chain: Vec<Task<'_>>,
        listener: Listener<'_>,
    ) -> Vec<Moved> {
        let mut outcomes: Vec<Moved> = Vec::new();
        for (index, task) in chain.iter().enumerate() {
            let later = chain.iter().skip(index + 1);
            let is_awaited = later.filter(|it| it.shares_a_workload(task)).any(Task::evicts);
            let mut earlier =
                chain.iter().zip(&outcomes).filter(|(it, _)| it.shares_a_workload(task));
            let is_held_up = earlier.next_back().is_some_and(|(_, last)| match last.verdict {
                // A replica that is down already loses nothing by going next, and a quorum may need it.
                Verdict::Unverified => task.evicts(),
                verdict => verdict != Verdict::Fixed,
            });
            let outcome = match is_held_up {
                true => Err("not begun, since the workload is not ready after the move before it"
                    .to_owned()),
                false => self
                    .run_task(batch, task, is_awaited, listener)
                    .await
                    .map_err(|it| it.to_string()),
            };
            outcomes.push(
                outcome.unwrap_or_else(|why| Moved::new(task.claims(), Verdict::Failed, why)),
            );
        }
        outcomes
    }

    /// If it `is_awaited`, another replica stops next, so its own pods must get ready.
    async fn run_task(
        &self,
        batch: &Batch<'_>,
        task: &Task<'_>,
        is_awaited: bool,
        listener: Listener<'_>,
    ) -> Result<Moved, Error> {
        let (entry, goal) = match *task {
            Task::Begin { proposal, undoes } => {
                self.limits.check()?;
                let begin = || self.new_move(batch, proposal, undoes);
                let mut entry = self.limits.with_retries(listener, begin).await?;
                if let Some(record) = entry.relocation.as_mut().filter(|_| is_awaited) {
                    record.expected.ready = record.expected.mounted;
                }
                (entry, Goal::Make)
            }
            Task::Resume { id, goal } => {
                (self.limits.with_retries(listener, || batch.lock.journal.entry(id)).await?, goal)
            }
        };
        let gone = || journal::Error::Gone(entry.id.clone());
        let record = entry.relocation.clone().ok_or_else(gone)?;
        // The deletion of a claim may still be on its way, so only the way forward is safe.
        let goal = if record.is_committed() { goal.min(Goal::Finish) } else { goal };
        let mut run = Run::new(self, batch.lock, entry, listener);
        run.save_patiently().await?;
        let ended = drive(&mut run, MoveJob, record.clone(), goal).await;
        if let Err(error) = run.close().await {
            run.warn(error);
        }
        let is_settled = ended.as_ref().is_ok_and(|end| end.is_made && end.setback.is_none());
        // Controllers that were refused back off for minutes.
        if ended.is_ok() && (!is_settled || goal != Goal::Make || record.expected.mounted == 0) {
            touch_all(&self.api, &record.controllers).await;
        }
        let claims = record.claim_names();
        let mut moved = match ended {
            Ok(end) if end.is_made => {
                self.mark_undone(&mut run).await;
                let (verdict, detail) = match task {
                    Task::Begin { proposal, .. } if proposal.strands => {
                        (Verdict::Fixed, "it has its old disk, and its pod no node".to_owned())
                    }
                    _ => self.verdict(&record).await,
                };
                Moved::new(claims, verdict, detail)
            }
            Ok(end) => {
                let why = end.setback.map(|error| format!("{error}. "));
                Moved::new(claims, Verdict::Failed, why.unwrap_or_default() + "It was rolled back.")
            }
            Err(error) => Moved::new(claims, Verdict::Failed, error),
        };
        moved.half_made = run.entry.unfinished_move().map(Move::aftermath);
        (moved.can_be_undone, moved.id) = (run.entry.can_be_undone(), Some(run.entry.id));
        Ok(moved)
    }

    async fn verdict(&self, record: &Move) -> (Verdict, String) {
        match self.api.ask(|seen| record.standing(seen)).await {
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
    async fn new_move(
        &self,
        batch: &Batch<'_>,
        agreed: &ProvedMove,
        undoes: Option<&Entry>,
    ) -> Result<Entry, Error> {
        let is_its = |it: &Move| {
            it.claims
                .iter()
                .any(|it| agreed.claims.iter().any(|own| own.claim == it.transfer.claim))
        };
        let reading = batch.read(self).await?;
        if let Some((other, claim)) = (reading.open_entries)
            .iter()
            .find(|it| it.unfinished_move().is_some_and(is_its))
            .zip(agreed.claims.first())
        {
            return Err(journal::Error::HalfMade {
                id: other.id.clone(),
                object: claim.claim.clone(),
            }
            .into());
        }
        let (proposal, waivers) = (agreed.clone(), batch.settings.waivers);
        let prove =
            move || moves::prove_again(&reading.snapshot, &proposal, waivers).map_err(Into::into);
        let fresh = off_thread(prove).await?.map_err(Error::Obstacle)?;
        let mut entry = batch.lock.journal.new_entry();
        let record = self.record(&entry.id, &fresh, &batch.settings.image).await?;
        self.rehearse_move(&record).await?;
        (entry.relocation, entry.undoes) = (Some(record), undoes.map(|it| it.id.clone()));
        Ok(entry)
    }

    /// After a move back, the move that it undoes no longer stands, and its snapshots serve nothing.
    async fn mark_undone(&self, run: &mut Run<'_>) {
        let Some(id) = run.entry.undoes.clone() else { return };
        let mark = async {
            let mut undone = run.lock.journal.entry(&id).await?;
            undone.state = State::Undone;
            run.lock.save(&mut undone).await?;
            let leftovers = undone.relocation.as_ref().map(Leftovers::of_move);
            self.delete_snapshots(run, &leftovers.unwrap_or_default()).await
        };
        if let Err(error) = mark.await {
            run.warn(error);
        }
    }
}

impl Task<'_> {
    fn claims(&self) -> Vec<Ref> {
        let Self::Begin { proposal, .. } = self else { return Vec::new() };
        proposal.claim_names()
    }

    fn shares_a_workload(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Begin { proposal: one, .. }, Self::Begin { proposal: other, .. }) => {
                one.shares_a_workload(other)
            }
            _ => false,
        }
    }

    fn evicts(&self) -> bool {
        matches!(self, Self::Begin { proposal, .. } if !proposal.evicts.is_empty())
    }
}

impl Moved {
    pub fn new(claims: Vec<Ref>, verdict: Verdict, detail: impl ToString) -> Self {
        let details = vec![detail.to_string().into()];
        Self { claims, verdict, details, id: None, can_be_undone: false, half_made: None }
    }

    pub fn succeeded(&self) -> bool {
        !matches!(self.verdict, Verdict::Failed | Verdict::Unverified)
    }
}

/// The moves in groups that share no workload and no tight quota, each in the plan's order.
fn chains(moves: &[ProvedMove]) -> Vec<Vec<&ProvedMove>> {
    let mut chains: Vec<Vec<(usize, &ProvedMove)>> = Vec::new();
    for (index, proposal) in moves.iter().enumerate() {
        let shares = |chain: &mut Vec<(usize, &ProvedMove)>| {
            chain.iter().any(|(_, other)| {
                other.shares_a_workload(proposal)
                    || other.quota.is_some() && other.quota == proposal.quota
            })
        };
        let joined = chains.extract_if(.., shares).flatten().chain([(index, proposal)]);
        let joined = joined.sorted_by_key(|(index, _)| *index).collect();
        chains.push(joined);
    }
    chains.sort_by_key(|chain| chain.first().map(|(index, _)| *index));
    chains.into_iter().map(|chain| chain.into_iter().map(|(_, it)| it).collect()).collect()
}
