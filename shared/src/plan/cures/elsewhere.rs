//! Another node for a pod whose volumes fail on the one that it was given.

use serde_json::json;

use crate::diagnose::evidence::failure;
use crate::diagnose::finding::{Effect, Fix};
use crate::diagnose::remedies::rescheduling::{comes_back, step};
use crate::drivers::errors::Cause;
use crate::model::cluster::PodId;
use crate::model::placement::{Model, Mount, Source};
use crate::model::{expand, successor};
use crate::objects::{PodPhase, PodState, Resource};

/// Restarts a pod that never started, if the scheduler would give it only other nodes, where it can.
pub fn restart(model: &mut Model<'_>, id: PodId) -> Option<Fix> {
    let (cluster, pod) = (model.cluster, model.cluster.pod(id));
    let never_started = pod.state() == PodState::Starting && pod.status.phase == PodPhase::Pending;
    let home = model.location(id).filter(|_| never_started && comes_back(cluster, pod))?;
    let placement = model.place(id);

    // A StatefulSet leaves a stuck pod behind its template, and makes the next one from that.
    let changed = successor::changed_spec(cluster, pod);
    let wishes = changed.as_ref().unwrap_or(&pod.spec);
    let is_wish = |it: &Source<'_>| {
        matches!(it, Source::NodeSelector | Source::NodeAffinity | Source::Taint(..))
    };
    let admitted = expand::admitting(cluster, wishes);
    let offered = placement.allowed_by(|it| !is_wish(it) && it.is_scheduled()) & &admitted;
    let working = placement.allowed_by(|it| !is_wish(it));
    if offered.is_empty() || offered.contains(home) || !offered.is_subset(&working) {
        return None;
    }
    let spec = |selector, affinity, tolerations| {
        let spec = json!({"nodeSelector": selector, "affinity": {"nodeAffinity": affinity}, "tolerations": tolerations});
        Effect::Changed(pod.reference(), json!({"spec": spec}))
    };
    let node_affinity = wishes.affinity.as_ref().map(|it| &it.node_affinity);
    let as_wished = [
        spec(json!(null), json!(null), json!(null)),
        spec(json!(wishes.node_selector), json!(node_affinity), json!(wishes.tolerations)),
    ];
    let summary = format!(
        "restart {}, which can now go only to {}",
        pod.short(),
        cluster.list_nodes(&offered)
    );
    Some(Fix::disruptive(summary, step(cluster, pod, "restart").assuming(as_wished)))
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
