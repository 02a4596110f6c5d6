//! Ends what an interrupted run left half made, as far as that is provably ours to touch.
//!
//! Steps that it had not begun are left to a new plan, since their proof is stale.

use itertools::Itertools;
use voltopo::diagnose::analysis::Options;
use voltopo::plan::fixes::Action;
use voltopo::procedure::{Doubt, Goal, Procedure, Record, Recovery};

use super::moves::{Batch, Task};
use crate::engine::api::Api;
use crate::engine::deadline::Retry;
use crate::engine::journal::{Entry, Lock};
use crate::engine::outcome::Listener;
use crate::engine::run::Run;
use crate::engine::verify::verify;
use crate::engine::{Error, LiveCluster, MoveSettings, Outcome, Progress, Receipt, Trace, step};

/// How interrupted runs are to end.
pub struct Resumption {
    /// Forwards, or with [`Goal::Revert`] back as far as that can still be done.
    pub goal: Goal,
    pub consent: Consent,
    /// Under which the effect of a fix is looked for.
    pub options: Options,
}

/// How much a person has agreed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Consent {
    /// Nobody is watching.
    Unattended,
    /// The interrupted run was shown, and is to be brought to an end.
    Confirmed,
    /// Also where that brings back a volume which nothing needs.
    Disruptive,
    /// This recovery was asked for by itself, even against what someone else has done.
    Explicit,
}

impl Consent {
    fn settles(self, doubt: &Doubt) -> bool {
        self >= match doubt {
            Doubt::Deleter(_) => Self::Confirmed,
            Doubt::ClaimGone(_) => Self::Disruptive,
            Doubt::StillNeeded(_) => Self::Explicit,
        }
    }
}

pub async fn interrupted(
    cluster: &LiveCluster,
    is_wanted: &(dyn Fn(&Entry) -> bool + Sync),
    listener: Listener<'_>,
) -> Result<Vec<Entry>, Error> {
    let (deadline, mut retry) = (&cluster.deadline, Retry::default());
    loop {
        let found =
            async { cluster.journal().await?.interrupted(is_wanted, deadline, listener).await };
        match found.await {
            Err(error) => retry.wait_if_transient(error, deadline, listener).await?,
            found => return found,
        }
    }
}

/// What keeps an entry from being ended under this consent, with the ways out. It writes nothing.
pub async fn doubt(
    cluster: &LiveCluster,
    entry: &Entry,
    consent: Consent,
) -> Result<Option<String>, Error> {
    Ok(match assess(&cluster.api, entry.in_flight()).await? {
        Recovery::Ask(doubt) if !consent.settles(&doubt) => {
            Some(with_choices(cluster, entry, &doubt))
        }
        _ => None,
    })
}

pub async fn resume(
    cluster: &LiveCluster,
    entries: &[Entry],
    how: &Resumption,
    listener: Listener<'_>,
) -> Result<Receipt, Error> {
    let lock = cluster.lock(&entries.iter().flat_map(Entry::objects).collect(), listener).await?;
    let ended = end_all(cluster, &lock, entries, how, listener).await;
    lock.release().await;
    let mut receipt = ended?;
    verify(cluster, &mut receipt, &how.options, listener).await;
    Ok(receipt)
}

pub async fn abandon(
    cluster: &LiveCluster,
    entry: &Entry,
    listener: Listener<'_>,
) -> Result<String, Error> {
    let lock = cluster.lock(&entry.objects().collect(), listener).await?;
    let closed = async {
        let mut run = Run::open(cluster, &lock, &entry.id, listener).await?;
        leave(&mut run);
        run.close().await
    };
    let whereabouts = closed.await.map(|()| lock.journal.whereabouts(&entry.id));
    lock.release().await;
    whereabouts
}

async fn end_all(
    cluster: &LiveCluster,
    lock: &Lock<'_>,
    entries: &[Entry],
    how: &Resumption,
    listener: Listener<'_>,
) -> Result<Receipt, Error> {
    let (moves, fixes): (Vec<_>, Vec<_>) = entries.iter().partition(|it| it.relocation.is_some());
    let mut receipt = Receipt::default();
    for entry in fixes {
        let ended = end_step(cluster, lock, entry, how, listener).await;
        receipt.add(ended.map_err(|cause| still_half_made(cluster, lock, entry, how, cause))?);
    }
    let task = |entry| vec![Task::Resume { entry, goal: how.goal }];
    let chains = moves.into_iter().map(task).collect_vec();
    let settings = MoveSettings { parallel: chains.len(), ..MoveSettings::default() };
    receipt.add(Batch::new(&cluster.patient(), lock, &settings).run(chains, listener).await);
    Ok(receipt)
}

async fn end_step(
    cluster: &LiveCluster,
    lock: &Lock<'_>,
    entry: &Entry,
    Resumption { goal, consent, .. }: &Resumption,
    listener: Listener<'_>,
) -> Result<Receipt, Error> {
    let mut run = Run::open(cluster, lock, &entry.id, listener).await?;
    if let Some(record) = run.entry.writes.last_mut().filter(|it| it.outcome().is_none()) {
        let resumed = || cluster.api.ask(|seen| record.resumed(seen));
        *record = cluster.deadline.with_retries(run.listener, resumed).await?.0;
    }
    let (record, goal) = (run.entry.in_flight(), Goal::Finish.max(*goal));
    match cluster.deadline.with_retries(run.listener, || assess(&cluster.api, record)).await? {
        Recovery::Ask(doubt) if !consent.settles(&doubt) => {
            run.warn(with_choices(cluster, entry, &doubt));
        }
        Recovery::Leave(notice) => {
            run.warn(notice);
            leave(&mut run);
        }
        Recovery::Ask(Doubt::Deleter(object)) => {
            run.warn(format!(
                "the server no longer knows who deleted {object}; it is taken to be this run"
            ));
            step::finish(&mut run, goal).await?;
        }
        Recovery::Proceed | Recovery::Ask(_) => step::finish(&mut run, goal).await?,
    }
    run.close().await?;
    let entry = run.entry;
    if !entry.is_open() {
        listener(Progress::Ended(entry.id.as_str().into()));
    }
    // Any other plan may have steps left, and is then planned and verified anew.
    let is_replacement =
        |it: &Record| matches!(it.step.action, Action::ReplaceVolume(_) | Action::Undelete);
    let is_done = goal == Goal::Finish
        && entry.writes.last().is_some_and(is_replacement)
        && entry.writes.last() == entry.made().last();
    let expected = entry.expectation.clone().filter(|_| is_done);
    Ok(Receipt {
        outcomes: Vec::from_iter(expected.map(Outcome::awaiting)),
        run: Trace::of(&entry),
    })
}

async fn assess(api: &Api, record: Option<&Record>) -> Result<Recovery, Error> {
    let Some((record, after)) = record.and_then(|it| Some((it, it.deleted_after()?))) else {
        return Ok(Recovery::Proceed);
    };
    let history = api.history(&record.step.object, after, |_| false).await?;
    Ok(api.ask(|seen| record.recovery(seen, &history)).await?.0)
}

fn with_choices(cluster: &LiveCluster, entry: &Entry, doubt: &Doubt) -> String {
    let flags = cluster.source.flags();
    let finish = flags.complete(&entry.resume_command().args(["--disruptive"]));
    let forget = flags.complete(&entry.undo_command().args(["--forget"]));
    format!("{doubt}. `{finish}` makes it again; `{forget}` leaves it so for good")
}

fn still_half_made(
    cluster: &LiveCluster,
    lock: &Lock<'_>,
    entry: &Entry,
    how: &Resumption,
    cause: Error,
) -> Error {
    let again = match how.goal {
        Goal::Make | Goal::Finish => entry.resume_command(),
        Goal::Revert => entry.undo_command(),
    };
    Error::StillHalfMade {
        id: entry.id.clone(),
        again: cluster.source.flags().complete(&again),
        originals: lock.journal.whereabouts(&entry.id),
        cause: cause.into(),
    }
}

fn leave(run: &mut Run<'_>) {
    fn abandon(procedure: Option<&mut impl Procedure>) {
        procedure.filter(|it| it.outcome().is_none()).into_iter().for_each(|it| it.conclude(false));
    }

    abandon(run.entry.writes.last_mut());
    abandon(run.entry.relocation.as_mut());
}
