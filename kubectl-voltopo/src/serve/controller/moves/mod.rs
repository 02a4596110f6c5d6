//! Carries out VolumeMoves, and ends the moves that people have left past their swap.
//!
//! ```text
//! each round: list -> start a job for each that is due -> write its status -> lift its finalizer
//!                           `-> the engine -> the board -----^
//! ```
//!
//! The journal is the truth about a move, so a new leader needs nothing from the last.

mod job;

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::time::Duration;

use itertools::Itertools;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use voltopo::Text;
use voltopo::objects::volume_move::{ClaimStatus, Phase, Stage, VolumeMove};

use self::job::{Board, Job};
use super::Stats;
use crate::engine::{Engine, Error, Requests};
use crate::view::note;

const BUSY_ROUND: Duration = Duration::from_secs(1);
const IDLE_ROUND: Duration = Duration::from_secs(4);
/// After a job has failed, and between two looks for abandoned moves.
const REST: Duration = Duration::from_secs(10);

/// What this replica has moved, for the metrics.
#[derive(Clone, Default)]
pub struct MoveStats {
    /// Claims, by how their moves ended.
    pub claims: HashMap<Stage, u64>,
    pub bytes: u64,
    pub stops: u64,
    pub downtime_seconds: u64,
    pub phases: Vec<Phase>,
}

pub struct Mover {
    pub engine: Engine,
    pub image: String,
}

/// What one term of a leader knows.
struct Term<'a> {
    mover: &'a Mover,
    stats: &'a watch::Sender<Stats>,
    /// By the UID of their VolumeMove.
    boards: BTreeMap<Text, watch::Sender<Board>>,
    /// They end with the term, as they would with the process.
    jobs: JoinSet<()>,
}

impl Mover {
    /// Ends after `stop`, once no pod is held. The next leader goes on with the rest.
    pub async fn lead(&self, stats: &watch::Sender<Stats>, stop: impl Future<Output = ()>) {
        let mut term = Term { mover: self, stats, boards: BTreeMap::new(), jobs: JoinSet::new() };
        term.jobs.spawn(keep_rescuing(self.engine.clone()));
        tokio::select! {
            never = term.keep_reconciling() => match never {},
            () = stop => {}
        }
        for board in term.boards.values() {
            let is_calm = |board: &Board| board.claims.values().all(|it| !it.stage.is_a_stop());
            board.subscribe().wait_for(is_calm).await.ok();
        }
    }
}

async fn keep_rescuing(engine: Engine) {
    loop {
        if let Err(error) = job::rescue(&engine).await {
            note(&format!("warning: cannot look after abandoned moves: {error}"));
        }
        sleep(REST).await;
    }
}

impl Term<'_> {
    async fn keep_reconciling(&mut self) -> Infallible {
        let mut is_failing = false;
        loop {
            let round = self.round().await;
            if let (Err(error), false) = (&round, is_failing) {
                note(&format!("warning: cannot keep up with VolumeMoves: {error}"));
            }
            is_failing = round.is_err();
            let pause = if self.boards.is_empty() { IDLE_ROUND } else { BUSY_ROUND };
            timeout(pause, self.jobs.join_next()).await.ok();
        }
    }

    /// One that cannot be written does not hold up the others.
    async fn round(&mut self) -> Result<(), Error> {
        let requests = self.mover.engine.requests()?;
        let all = requests.list().await?;
        self.boards.retain(|uid, _| all.iter().any(|it| it.metadata.uid == *uid));
        let phases = all.iter().filter_map(|it| it.status.phase).collect();
        self.stats.send_modify(|stats| stats.moves.phases = phases);
        let mut result = Ok(());
        for request in &all {
            match self.reconcile(&requests, request).await {
                // The next round reads it anew.
                Ok(()) | Err(Error::Conflict(_)) => {}
                failed => result = failed,
            }
        }
        result
    }

    /// Makes at most one write, since each holds only for the version that was read.
    async fn reconcile(&mut self, requests: &Requests, request: &VolumeMove) -> Result<(), Error> {
        let (uid, now) = (&request.metadata.uid, requests.now());
        let board = self.boards.get(uid).map(|it| it.borrow().clone());
        let (stored, obstacle) =
            (request.claims(), board.as_ref().and_then(|it| it.obstacle.as_ref()));
        let claims = board.as_ref().map_or(&stored, |it| &it.claims);
        let is_wanted = request.is_due(now) && claims.values().any(|it| it.stage == Stage::Pending);
        let status = request.status_with(claims.values().cloned().collect(), obstacle, now);
        match board.as_ref().map(|it| it.ended) {
            // The finalizer may be a killed leader's, so only a job can tell that nothing is half made.
            None if Requests::is_guarded(request) => self.start(request, stored.clone()),
            None if is_wanted => {
                requests.guard(request, true).await?;
                self.start(request, stored);
                return Ok(());
            }
            Some(Some(ended)) if (is_wanted || obstacle.is_some()) && ended.elapsed() > REST => {
                self.start(request, claims.clone());
            }
            Some(Some(_)) if !is_wanted && obstacle.is_none() && status == request.status => {
                requests.guard(request, false).await?;
                self.boards.remove(uid);
                return Ok(());
            }
            _ => {}
        }
        if status != request.status {
            requests.report(request, &status).await?;
            let is_news =
                |it: &&ClaimStatus| stored.get(&it.claim()).is_none_or(|was| !was.stage.is_final());
            self.count(status.claims.iter().filter(|it| it.stage.is_final()).filter(is_news));
        }
        Ok(())
    }

    fn start(&mut self, request: &VolumeMove, claims: job::Claims) {
        let board = watch::Sender::new(Board { claims, obstacle: None, ended: None });
        self.boards.insert(request.metadata.uid.clone(), board.clone());
        let engine = self.mover.engine.clone().because(request.spec.reason.non_empty());
        let job = Job { engine, image: self.mover.image.clone(), request: request.clone(), board };
        self.jobs.spawn(async move {
            let obstacle = job.run().await.err().map(|error| Text::from(error.to_string()));
            obstacle.iter().for_each(|it| {
                note(&format!("warning: {}: {it}", job.request.identity().reference()))
            });
            job.board.send_modify(|board| {
                (board.obstacle, board.ended) = (obstacle, Some(Instant::now()))
            });
        });
    }

    fn count<'c>(&self, ended: impl Iterator<Item = &'c ClaimStatus>) {
        let ended = Vec::from_iter(ended);
        // The claims of one move share their pods.
        let stops =
            ended.iter().flat_map(|it| it.downtime.iter().map(|stop| (&it.run, stop))).unique();
        self.stats.send_modify(|Stats { moves, .. }| {
            for claim in &ended {
                *moves.claims.entry(claim.stage).or_default() += 1;
                moves.bytes = moves.bytes.saturating_add(claim.bytes);
            }
            for (_, stop) in stops {
                moves.stops += 1;
                moves.downtime_seconds =
                    moves.downtime_seconds.saturating_add(stop.seconds.unsigned_abs());
            }
        });
    }
}

/// Rolls back the VolumeMoves that are under way, and waits until the controller has done so.
pub async fn wind_down(requests: &Requests) -> Result<(), Error> {
    loop {
        let mut active = requests.list().await?;
        active.retain(Requests::is_guarded);
        if active.is_empty() {
            return Ok(());
        }
        for request in active.iter().filter(|it| !it.metadata.is_terminating()) {
            match requests.delete(request).await {
                Ok(()) => note(&format!("Rolling back {}", request.identity().reference())),
                Err(Error::Conflict(_)) => {}
                failed => return failed,
            }
        }
        sleep(BUSY_ROUND / 3).await;
    }
}
