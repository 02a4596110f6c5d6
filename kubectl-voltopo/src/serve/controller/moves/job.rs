//! Takes one VolumeMove as far as it may go now.

use std::collections::BTreeMap;

use itertools::Itertools;
use tokio::sync::watch;
use tokio::time::Instant;
use voltopo::Text;
use voltopo::diagnose::analysis::Options;
use voltopo::objects::Ref;
use voltopo::objects::volume_move::{ClaimStatus, Order, Stage, VolumeMove};
use voltopo::procedure::Goal;

use crate::engine::journal::{self, Entry};
use crate::engine::{
    Consent, Engine, Error, Intent, PartOf, Plan, Planned, Progress, Receipt, Resumption, Subject,
    Verdict,
};
use crate::serve::controller::log;
use crate::view::note;

pub type Claims = BTreeMap<Ref, ClaimStatus>;

/// Where a job puts its news.
#[derive(Clone)]
pub struct Board {
    pub claims: Claims,
    /// Why it could not go on.
    pub obstacle: Option<Text>,
    pub ended: Option<Instant>,
}

pub struct Job {
    pub engine: Engine,
    pub image: String,
    pub request: VolumeMove,
    pub board: watch::Sender<Board>,
}

impl Job {
    /// Fails if anything may still be half made.
    pub async fn run(&self) -> Result<(), Error> {
        let mut entries = self.catch_up().await?;
        if entries.iter().any(Entry::is_open) {
            let interrupted =
                self.engine.interrupted(|it| self.owns(it), &mut |it| self.hear(it)).await?;
            let mut receipt = Receipt::default();
            if !interrupted.is_empty() {
                let how = resumption(Goal::Make);
                receipt = self.engine.resume(&interrupted, &how, &mut |it| self.hear(it)).await?;
            }
            entries = self.ensure_all_ended(&receipt).await?;
        }
        let requests = self.engine.requests()?;
        let receipt = match requests.get(&self.request.metadata.name).await {
            Ok(now) if now.is_due(requests.now()) => self.begin_the_rest(&entries).await?,
            Ok(_) | Err(Error::NoSuchRequest(_)) => Receipt::default(),
            Err(error) => return Err(error),
        };
        self.ensure_all_ended(&receipt).await.map(drop)
    }

    fn owns(&self, entry: &Entry) -> bool {
        entry.relocation.as_ref().and_then(|it| it.request.as_ref())
            == Some(&self.request.identity())
    }

    /// Takes in what the journal has, and returns its own entries.
    async fn catch_up(&self) -> Result<Vec<Entry>, Error> {
        let mut entries = self.engine.entries().await?.all;
        entries.retain(|it| self.owns(it));
        // A move that was put off may have been begun again since, under a later entry.
        let latest: Claims =
            entries.iter().flat_map(Entry::statuses).map(|it| (it.claim(), it)).collect();
        self.board.send_modify(|board| {
            let is_news = |(claim, _): &(Ref, _)| {
                board.claims.get(claim).is_some_and(|it| !it.stage.is_final())
            };
            let news = latest.into_iter().filter(is_news).collect_vec();
            board.claims.extend(news);
        });
        Ok(entries)
    }

    async fn ensure_all_ended(&self, receipt: &Receipt) -> Result<Vec<Entry>, Error> {
        let entries = self.catch_up().await?;
        if let Some(Entry { id, .. }) = entries.iter().find(|it| it.is_open()) {
            let failure = receipt.outcomes.iter().find(|it| !it.succeeded() && !it.is_unbegun());
            let why = failure.map_or("another run has it".to_owned(), |it| it.details.join("; "));
            return Err(Error::Unfinished { id: id.clone(), why: why.into() });
        }
        // Its entry has ended, and has left the journal before it was read.
        let is_lost = |it: &&ClaimStatus| it.stage.is_under_way();
        let lost = self.board.borrow().claims.values().filter(is_lost).cloned().collect_vec();
        for ClaimStatus { run, .. } in &lost {
            let claims = lost.iter().filter(|it| it.run == *run).map(ClaimStatus::claim);
            self.end(claims, Stage::Unverified, &journal::Error::Gone(run.to_string()));
        }
        Ok(entries)
    }

    async fn begin_the_rest(&self, entries: &[Entry]) -> Result<Receipt, Error> {
        let (orders, failures) = self.standing(entries);
        if orders.is_empty() {
            return Ok(Receipt::default());
        }
        let (part_of, image) = (PartOf::Request(self.request.identity()), self.image.clone());
        let mut settings =
            self.engine.going_on(&self.request.spec, image, part_of, entries).await?;
        // Nobody is there to say that a move which has failed is to be tried again.
        settings.setbacks.extend(failures);
        settings.has_own_image = true;
        // A refusal is for good, so it must not rest on a watch that lags.
        let snapshot = self.engine.read().await?;
        let intent = Intent::Approved(snapshot.clone(), orders.clone(), settings);
        let Planned { plan, prepared } = self.engine.prepare(intent).await?;
        let prepared = prepared?;
        if let Plan::Moves(moves) = &*plan {
            self.end(moves.plan.settled.iter().cloned(), Stage::Moved, &"it was there already");
            for order in &orders {
                let obstacle = moves.plan.obstacle_to(&snapshot, order);
                obstacle
                    .into_iter()
                    .for_each(|why| self.end(order.claim_names(), Stage::Failed, why));
            }
        }
        let Some(prepared) = prepared else { return Ok(Receipt::default()) };
        let receipt = self.engine.apply(&prepared, &mut |it| self.hear(it)).await?;
        for outcome in receipt.outcomes.iter().filter(|it| it.is_unbegun()) {
            if let Subject::Claims { claims } = &outcome.subject {
                self.end(claims.iter().cloned(), Stage::Failed, &outcome.details.join("; "));
            }
        }
        Ok(receipt)
    }

    /// The orders that have not been begun, and those that were and have failed or cannot be checked.
    fn standing(&self, entries: &[Entry]) -> (Vec<Order>, Vec<(Order, Verdict)>) {
        let claims = &self.board.borrow().claims;
        let (mut pending, mut failures) = (Vec::new(), Vec::new());
        for order in self.request.spec.moves.iter().cloned() {
            let status = order.claim_names().find_map(|it| claims.get(&it));
            let has_entry =
                status.is_some_and(|status| entries.iter().any(|it| status.run == *it.id));
            match status.map(|it| (it.stage, !it.run.is_empty())) {
                Some((Stage::Unverified, _)) if !has_entry => {
                    failures.push((order, Verdict::Unverified))
                }
                Some((Stage::Pending, _)) => pending.push(order),
                Some((Stage::Failed, true)) => failures.push((order, Verdict::Failed)),
                _ => {}
            }
        }
        (pending, failures)
    }

    fn end(&self, claims: impl Iterator<Item = Ref>, stage: Stage, why: &impl ToString) {
        for claim in claims {
            note(&format!("{claim}: {stage:?}: {}", why.to_string()));
            self.board.send_modify(|board| {
                board
                    .claims
                    .entry(claim)
                    .and_modify(|it| (it.stage, it.message) = (stage, why.to_string().into()));
            });
        }
    }

    fn hear(&self, progress: Progress) {
        log(&progress);
        self.board.send_modify(|Board { claims, .. }| match progress {
            Progress::Standing(statuses) => {
                claims.extend(statuses.into_iter().map(|it| (it.claim(), it)))
            }
            Progress::About(claim, line) => {
                if let (Some(status), Progress::Waiting(what)) = (claims.get_mut(&claim), *line) {
                    status.message = format!("waiting for {what}").into();
                }
            }
            _ => {}
        });
    }
}

/// Ends the moves that a person has left where their pods do not come back by themselves.
pub async fn rescue(engine: &Engine) -> Result<(), Error> {
    let is_stranded = |entry: &Entry| {
        entry.unfinished_move().is_some_and(|it| it.request.is_none() && it.is_past_lapsing())
    };
    for entry in engine.interrupted(is_stranded, &mut drop).await? {
        note(&format!("Ending the move {}, which {} has abandoned", entry.id, entry.user));
        // What has not been swapped is rolled back, since nobody has asked the controller for it.
        let goal = if entry.relocation.iter().all(|it| it.is_committed()) {
            Goal::Make
        } else {
            Goal::Revert
        };
        engine.resume(&[entry], &resumption(goal), &mut |it| log(&it)).await?;
    }
    Ok(())
}

fn resumption(goal: Goal) -> Resumption {
    Resumption { goal, consent: Consent::Unattended, options: Options::default() }
}
