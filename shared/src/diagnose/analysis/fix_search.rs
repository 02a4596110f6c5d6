//! The fixes that are found by moving pods about on the model, which a rule may only look at.

use super::Finding;
use crate::diagnose::evidence::failure;
use crate::diagnose::remedies::{rescheduling, room};
use crate::drivers::errors::Cause;
use crate::model::cluster::PodId;
use crate::model::placement::{Model, Mount};
use crate::objects::PodState;

/// For how many pods one analysis searches. Thousands can lack room at once.
pub(super) const SEARCHES: usize = 64;

/// Gives a pod's finding a fix in place of its manual steps, if there is one. Says whether it searched.
pub(super) fn search(model: &mut Model<'_>, id: PodId, finding: &mut Finding) -> bool {
    let found = match model.cluster.pod(id).state() {
        _ if finding.fix.plan.is_some() => return false,
        PodState::Waiting if room::CURES.contains(&finding.rule) => {
            room::make(model, id).map_err(|why| finding.evidence.extend(why)).ok()
        }
        PodState::Starting
            if rescheduling::CURES.contains(&finding.rule) && !fails_anywhere(model, id) =>
        {
            rescheduling::elsewhere(model, id)
        }
        _ => return false,
    };
    if let Some(fix) = found {
        finding.fix = fix;
    }
    true
}

/// Whether an attach is refused for a cause that another node would not take away.
fn fails_anywhere(model: &Model<'_>, id: PodId) -> bool {
    let cluster = model.cluster;
    let mut failures = Mount::all(cluster, cluster.pod(id), false)
        .filter_map(|it| failure::of_attaching(cluster, &it));
    let is_of_the_node =
        |cause| matches!(cause, Cause::AttachLimit | Cause::DiskType | Cause::WrongZone);
    !model.start(id).usable().is_empty() && !failures.any(|it| is_of_the_node(it.cause()))
}
