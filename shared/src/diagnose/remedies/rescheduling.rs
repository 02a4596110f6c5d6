//! Pods that are made again, so that the scheduler chooses their nodes anew.

use serde_json::json;

use crate::diagnose::finding::{Action, Effect, Step};
use crate::model::cluster::Cluster;
use crate::model::successor;
use crate::objects::{Kind, Pod, Resource};

/// A pod's successor is like it, and has no node yet.
pub fn successor(cluster: &Cluster<'_>, pod: &Pod) -> Vec<Effect> {
    let unplaced = json!({"metadata": {"deletionTimestamp": null}, "spec": {"nodeName": null}, "status": null});
    let claims = cluster.claims_of(pod);
    let alone = claims.filter(|it| cluster.users_of(it.namespace(), it.name()).len() == 1);
    let attachments = alone.flat_map(|claim| cluster.attachments_of(&claim.spec.volume_name));
    let detached = attachments.filter(|it| it.spec.node_name == pod.spec.node_name);
    let detached = detached.map(|it| Effect::Gone(it.reference()));
    [Effect::Changed(pod.reference(), unplaced)].into_iter().chain(detached).collect()
}

pub fn step(cluster: &Cluster<'_>, pod: &Pod, verb: &str) -> Step {
    let summary = format!("{verb} {}", pod.reference());
    Step::new(pod, Action::RestartPod, summary).assuming(successor(cluster, pod))
}

/// Whether a controller would make a pod like this one, and leave its node to the scheduler.
pub fn comes_back(cluster: &Cluster<'_>, pod: &Pod) -> bool {
    // A Job counts a deleted pod as a failure, and may give up.
    let workload =
        cluster.workload_of(pod).filter(|it| !matches!(it.kind, Kind::DaemonSet | Kind::Job));
    let workload = workload.filter(|it| !it.spec.update_strategy.holds_back());
    workload.and_then(|it| it.template()).is_some()
        && !pod.metadata.is_terminating()
        && successor::pinned_to(cluster, pod).is_none()
        && successor::beyond_the_model(pod).is_none()
}
