//! Moving by copy, between two helper pods: in passes while the pod runs, and a last one.

use serde_json::Value;

use super::Way;
use crate::objects::Ref;
use crate::plan::moves::{ByCopy, Transfer};
use crate::procedure::Wait;
use crate::procedure::moves::manifests::Side;
use crate::procedure::moves::rights::Right;
use crate::procedure::moves::{ClaimMove, CopyState, Failure, Flow, Part, Stage, Task, fail, wait};

impl Way for ByCopy {
    fn rights(&self, transfer: &Transfer) -> Vec<Right> {
        let here = || transfer.claim.namespace.clone();
        vec![
            ("", "pods", here(), &["list", "create", "delete"]),
            ("", "pods/exec", here(), &["get", "create"]),
        ]
    }

    fn objects(&self, part: Part<'_>) -> Vec<(Ref, Value)> {
        let blueprint = part.blueprint();
        let helper =
            |side| (blueprint.helper_name(side), blueprint.helper(side, &self.source_node));
        [Side::Source, Side::Target].map(helper).into()
    }

    fn rehearse(&self, part: Part<'_>) -> Flow {
        if let Some(found) = &part.claim.found {
            return fail(Failure::NotEmpty(found.clone()));
        }
        match part.claim.copy {
            CopyState::Unchecked => {
                part.view().copy(Task::Inspect, |it| it.claim.copy == CopyState::Unchecked)
            }
            _ => Ok(()),
        }
    }

    fn warm(&self, part: Part<'_>) -> Flow {
        let can_pass = |it: Part<'_>| !it.claim.transfer.recipe.mounts_once;
        if !can_pass(part) || !part.record.needs_a_pass() {
            return Ok(());
        }
        begin_writing(part)?;
        part.view().copy(Task::Warm(part.record.passes.next), can_pass)
    }

    fn fill(&self, part: Part<'_>) -> Flow {
        if part.claim.copy == CopyState::Verified {
            return part.stage(None);
        }
        part.view().each(|it| it.way().rehearse(it))?;
        begin_writing(part)?;
        part.view()
            .copy(Task::Last(part.record.passes.next), |it| it.claim.copy == CopyState::Begun)
    }

    /// Only once the helpers are gone have their nodes unmounted both volumes.
    fn let_go(&self, part: Part<'_>) -> Flow {
        let leaving = part.stop_helpers(|_| true)?;
        // A rollback lifts the hold first, even if a helper's node has died.
        let must_wait = part.record.stage != Stage::RollingBack;
        leaving.filter(|_| must_wait).map_or(Ok(()), |helper| wait(Wait::Gone(helper)))
    }

    /// The pod may be on another node by now, and must be free to mount its disk there.
    fn rewind(&self, part: Part<'_>) -> Flow {
        part.stop_helpers(|_| true)?;
        match part.claim.copy {
            CopyState::Verified => {
                part.note(|claim| (claim.copy, claim.copied_in) = (CopyState::Begun, None))
            }
            _ => Ok(()),
        }
    }

    fn vouches(&self, claim: &ClaimMove) -> bool {
        claim.copy >= CopyState::Checked
    }
}

/// The journal knows of it before any target is written to.
fn begin_writing(part: Part<'_>) -> Flow {
    if part.record.claims.iter().all(|claim| claim.copy != CopyState::Checked) {
        return Ok(());
    }
    part.view().note(|record| {
        let checked = record.claims.iter_mut().filter(|claim| claim.copy == CopyState::Checked);
        checked.for_each(|claim| claim.copy = CopyState::Begun);
    })
}
