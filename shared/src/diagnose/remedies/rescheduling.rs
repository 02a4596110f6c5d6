//! Pods that are made again, so that the scheduler chooses their nodes anew.

use serde_json::json;

use crate::diagnose::finding::{Action, Effect, Fix, Step};
use crate::model::cluster::{Cluster, PodId};
use crate::model::expand;
use crate::model::placement::{Model, Source};
use crate::objects::{Kind, Pod, PodPhase, PodState, Resource};
use crate::words;

/// The rules whose cause can be the node that a pod was given.
pub const CURES: [&str; 3] = ["attach-failed", "attach-limit-reached", "pod-on-driverless-node"];

/// A pod's successor is like it, and has no node yet.
pub fn successor(cluster: &Cluster<'_>, pod: &Pod) -> Vec<Effect> {
    let unplaced = json!({"metadata": {"deletionTimestamp": null}, "spec": {"nodeName": null}, "status": null});
    let claims = pod.claim_names().filter_map(|name| cluster.claim(pod.namespace(), &name));
    let alone = claims.filter(|it| cluster.users_of(it.namespace(), it.name()).len() == 1);
    let attachments = alone.flat_map(|claim| cluster.attachments_of(&claim.spec.volume_name));
    let detached = attachments.filter(|it| it.spec.node_name == pod.spec.node_name);
    let detached = detached.map(|it| Effect::Gone(it.reference()));
    [Effect::Changed(pod.reference(), unplaced)].into_iter().chain(detached).collect()
}

pub fn step(cluster: &Cluster<'_>, pod: &Pod, verb: &str) -> Step {
    let summary = format!("{verb} {}", pod.reference());
    Step::new(pod.reference(), Action::RestartPod, summary).assuming(successor(cluster, pod))
}

/// Whether a controller would make a pod like this one, and leave its node to the scheduler.
pub fn comes_back(cluster: &Cluster<'_>, pod: &Pod) -> bool {
    // A Job counts a deleted pod as a failure, and may give up.
    let workload =
        cluster.workload_of(pod).filter(|it| !matches!(it.kind, Kind::DaemonSet | Kind::Job));
    let workload = workload.filter(|it| !it.spec.update_strategy.holds_back());
    let template = workload.and_then(|it| it.spec.template.as_deref());
    template.is_some_and(|it| it.spec.node_name.is_empty())
        && !pod.metadata.is_terminating()
        && pod.spec.uses_default_scheduler()
        && pod.spec.resource_claims.is_empty()
        && !pod.spec.is_in_a_gang()
}

/// Restarts a pod that never started, if the scheduler would give it only other nodes, where it can.
pub fn elsewhere(model: &mut Model<'_>, id: PodId) -> Option<Fix> {
    let (cluster, pod) = (model.cluster, model.cluster.pod(id));
    let never_started = pod.state() == PodState::Starting && pod.status.phase == PodPhase::Pending;
    let home = model.location(id).filter(|_| never_started && comes_back(cluster, pod))?;
    let placement = model.place(id);

    // A StatefulSet leaves a stuck pod behind its template, and makes the next one from that.
    let template = cluster.workload_of(pod).filter(|it| it.kind == Kind::StatefulSet);
    let wishes = &template.and_then(|it| it.spec.template.as_deref()).unwrap_or(pod).spec;
    let is_wish = |it: &Source<'_>| {
        matches!(it, Source::NodeSelector | Source::NodeAffinity | Source::Taint(..))
    };
    let admitted = expand::admitting(cluster, wishes);
    let is_scheduled = |it: &Source<'_>| it.check().is_none_or(|check| check.is_scheduled());
    let offered = placement.allowed_by(|it| !is_wish(it) && is_scheduled(it)) & &admitted;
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
        pod.reference().short(),
        words::nodes(cluster, &offered)
    );
    Some(Fix::disruptive(summary, step(cluster, pod, "restart").assuming(as_wished)))
}
