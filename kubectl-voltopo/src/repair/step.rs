//! One step from its record to its end, or from wherever an earlier run left it.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};
use voltopo::objects::Kind;
use voltopo::repair::{Action, Step};

use super::api::Dependents;
use super::departure::Departure;
use super::journal::{Entry, Stage, Write};
use super::limits::POLL;
use super::turn::Turn;
use super::{Direction, Error, Run, class, raw, volume};

/// The scheduler hears of classes and claims separately, and must hear of a class first.
const HEAD_START: Duration = Duration::from_millis(500);
/// How often in a row a step that must be finished may fail.
const ATTEMPTS: u32 = 4;

/// Makes one step on the object as it was just read.
pub(super) async fn make(run: &mut Run<'_>, step: &Step, original: Value) -> Result<(), Error> {
    let recorded = Step { assumes: Vec::new(), ..step.clone() };
    let write = Write { step: recorded, stage: Stage::Begun, original };
    run.begin(write.clone())?;
    let (object, original) = (&step.object, &write.original);
    let begun = match &step.action {
        Action::Patch(patch) | Action::PatchForGood(patch) => {
            run.api.patch(object, original, patch).await.map(drop)
        }
        Action::RestartPod => run.api.delete(object, original, Dependents::Delete).await,
        Action::RecreateClass(_) => run.delete(object, original).await,
        Action::ReplaceVolume(_) => volume::retire(run, &write).await,
    };
    match (&step.action, begun) {
        // Even one that failed may have set Retain.
        (Action::ReplaceVolume(_), begun) => see_through(run, step, begun).await?,
        (_, Err(error)) if !error.leaves_doubt() => {
            run.withdraw();
            return Err(error);
        }
        (Action::RecreateClass(_), begun) | (_, begun @ Err(_)) => {
            see_through(run, step, begun).await?;
        }
        (_, Ok(())) => {
            run.mark(Stage::Made);
            run.wrote(object, original, &step.summary).await;
        }
    }
    if object.known_kind() == Some(Kind::StorageClass) {
        sleep(HEAD_START).await;
    }
    Ok(())
}

/// Brings an interrupted entry's half-made step to an end, and closes it. Steps that it had not
/// begun are left to a new plan, since their proof is stale.
pub async fn recover(mut run: Run<'_>, id: &str, direction: Direction) -> Result<Entry, Error> {
    let found = run.journal.entries()?.into_iter().find(|entry| entry.id == id);
    let gone = || Error::Declined(format!("another run has dealt with {id} meanwhile"));
    run.entry = found.ok_or_else(gone)?;
    if run.entry.is_open() {
        finish(&mut run, direction).await?;
        run.close()?;
    }
    Ok(run.entry)
}

/// Finishes a step that takes more than one write, or whose write ended in doubt.
async fn see_through(
    run: &mut Run<'_>,
    step: &Step,
    begun: Result<(), Error>,
) -> Result<(), Error> {
    let stage = run.entry.in_flight().map(|write| write.stage);
    match (finish(run, Direction::Forward).await?, begun) {
        (Stage::Made, _) => Ok(()),
        (_, Ok(())) => Err(Error::Declined(format!("{} did not get its change", step.object))),
        (_, Err(error)) => {
            // The write may still be on its way, so the next run must look again.
            if let Some(stage) = stage.filter(|_| error.leaves_doubt()) {
                run.mark(stage);
            }
            Err(error)
        }
    }
}

/// Drives the half-made step to an end from whatever state the cluster shows.
async fn finish(run: &mut Run<'_>, mut direction: Direction) -> Result<Stage, Error> {
    let (mut since, mut failures) = (Instant::now(), 0);
    let mut departure = Departure::new();
    while let Some(write) = run.entry.in_flight().cloned() {
        let turn = match &write.step.action {
            Action::RecreateClass(patch) => class::turn(run, &write, patch, direction).await,
            Action::ReplaceVolume(patch) => volume::turn(run, &write, patch, direction).await,
            Action::Patch(_) | Action::PatchForGood(_) | Action::RestartPod => {
                look(run, &write).await
            }
        };
        let waited = match turn {
            Ok(Turn::Again) => continue,
            Ok(Turn::End(stage)) => {
                run.mark(stage);
                return Ok(stage);
            }
            Ok(Turn::Await(what)) => run.wait(since, &what).await,
            Ok(Turn::Departing(read)) => {
                // It keeps its own time, and must not use up that of the next wait.
                let waited = departure.wait(run, &write.step.object, &read).await;
                since = Instant::now();
                waited
            }
            Err(error) => Err(error),
        };
        match waited {
            Ok(()) => failures = 0,
            Err(error @ Error::Refused { verb: "create", .. })
                if direction == Direction::Forward =>
            {
                run.warn(format!("{error}; putting the original back"));
                direction = Direction::Back;
            }
            Err(error @ (Error::TimedOut(_) | Error::Interrupted)) => return Err(error),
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
async fn look(run: &mut Run<'_>, write: &Write) -> Result<Turn, Error> {
    let Write { step, original, .. } = write;
    let found = run.api.find(&step.object).await?;
    let found = found.filter(|found| raw::uid(found) == raw::uid(original));
    let arrived = match step.action.patch() {
        Some(patch) => found.is_some_and(|found| raw::shows(&found, patch)),
        None => found.is_none_or(|found| raw::is_terminating(&found)),
    };
    if arrived {
        run.wrote(&step.object, original, &step.summary).await;
    }
    Ok(Turn::End(if arrived { Stage::Made } else { Stage::Abandoned }))
}
