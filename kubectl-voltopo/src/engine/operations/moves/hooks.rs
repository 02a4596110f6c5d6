//! What the runner does for a move alone.

use voltopo::objects::volume_move::Gate;
use voltopo::procedure::moves::{Copying, Failure, Move, Rehearsal, Stage};
use voltopo::procedure::{Request, Seen, Write};

use crate::engine::copy::Copies;
use crate::engine::journal::Entry;
use crate::engine::run::Run;
use crate::engine::runner::Hooks;
use crate::engine::{Error, Progress};

#[derive(Default)]
pub struct MoveHooks {
    copies: Copies,
}

impl Hooks for MoveHooks {
    type Procedure = Move;
    const REVERTING: &str =
        "rolling the move back, or finishing it if the old claim is gone already";

    fn store(record: &Move, entry: &mut Entry) {
        entry.relocation = Some(record.clone());
    }

    fn may_remember(before: &Move, after: &Move) -> bool {
        before.may_remember(after)
    }

    /// A rehearsal makes and awaits the same objects as the move itself, perhaps hours before.
    fn is_new_stage(before: &Move, after: &Move) -> bool {
        let mut claims = before.claims.iter().zip(&after.claims);
        before.stage != after.stage || claims.any(|(then, now)| then.rehearsal != now.rehearsal)
    }

    /// Only a renewal of the hold is not soon followed by the next stage.
    fn can_wait(record: &Move, _: &Write) -> bool {
        matches!(record.stage, Stage::Holding | Stage::Releasing)
    }

    async fn work(
        &mut self,
        run: &mut Run<'_>,
        record: &Move,
        copying: Copying,
    ) -> Result<Option<Move>, Error> {
        self.copies.advance(run, record, &copying).await
    }

    fn note_setback(record: &mut Move, error: &Error) {
        if record.setback.is_none() {
            record.setback = Some(error.to_string().into());
            record.is_postponed = matches!(error, Error::Failed(it) if matches!(**it, Failure::Shut(Gate::Closed(_))));
        }
    }

    fn tell(run: &mut Run<'_>, before: &Move, after: &Move) {
        let is_put_off = after.request.is_some() && after.outages.is_empty();
        if after.stage == Stage::Rewinding && before.stage != Stage::Rewinding && !is_put_off {
            run.warn(
                "the hold has lapsed, so the pods may have written since; they must stop again",
            );
        }
        for (then, now) in before.claims.iter().zip(&after.claims) {
            let claim = &now.transfer.claim;
            match (&then.rehearsal, &now.rehearsal, after.forecast()) {
                (Rehearsal::Due, Rehearsal::Failed(why), _) => {
                    run.warn(format!(
                        "{claim} is copied, since its snapshot does not restore: {why}"
                    ));
                }
                (Rehearsal::Due, Rehearsal::Passed, Some(forecast)) => {
                    let line = format!("restore {claim} on trial: {forecast} and a snapshot");
                    (run.listener)(Progress::Wrote(line.into()));
                }
                _ => {}
            }
        }
    }

    async fn prepare(
        &mut self,
        run: &mut Run<'_>,
        record: &mut Move,
        write: &Write,
        _: &Seen,
    ) -> Result<(), Error> {
        if matches!(write.request, Request::Evict(_)) && record.stage == Stage::Stopping {
            record.note_eviction(&write.object, run.cluster.api.connection.now().as_second());
        }
        Ok(())
    }
}
