//! Another node for a pod whose volumes fail on the one that it was given.

use crate::diagnose::evidence::failure;
use crate::diagnose::finding::Fix;
use crate::diagnose::remedies::rescheduling::{comes_back, step};
use crate::drivers::errors::Cause;
use crate::model::cluster::PodId;
use crate::model::placement::{Model, Mount};
use crate::model::successor;
use crate::objects::{PodPhase, PodState, Resource};

/// Restarts a pod that never started, if the scheduler would give it only other nodes, where it can.
pub fn restart(model: &mut Model<'_>, id: PodId) -> Option<Fix> {
    let (cluster, pod) = (model.cluster, model.cluster.pod(id));
    let never_started = pod.state() == PodState::Starting && pod.status.phase == PodPhase::Pending;
    let home = model.location(id).filter(|_| never_started && comes_back(cluster, pod))?;
    let placement = model.place(id);
    let (mut offered, working) = (placement.feasible(), placement.usable());
    // A toleration that the template has lost is not counted on.
    if let Some(spec) = successor::strictest(cluster, pod) {
        cluster.untolerated(&spec).for_each(|(_, tainted)| offered -= tainted);
    }
    if offered.is_empty() || offered.contains(home) || !offered.is_subset(&working) {
        return None;
    }
    let summary = format!(
        "restart {}, which can now go only to {}",
        pod.short(),
        cluster.list_nodes(&offered)
    );
    Some(Fix::disruptive(summary, step(cluster, pod, "restart")))
}

/// Whether an attach is refused for a cause that another node would not take away.
pub fn fails_anywhere(model: &Model<'_>, id: PodId) -> bool {
    let cluster = model.cluster;
    let mut failures =
        Mount::all(cluster, cluster.pod(id)).filter_map(|it| failure::of_attaching(cluster, &it));
    let is_of_the_node =
        |cause| matches!(cause, Cause::AttachLimit | Cause::DiskType | Cause::WrongZone);
    !model.start(id).usable().is_empty() && !failures.any(|it| is_of_the_node(it.cause()))
}
