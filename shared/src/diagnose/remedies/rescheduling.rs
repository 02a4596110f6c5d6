//! Pods that are made again, so that the scheduler chooses their nodes anew.

use serde_json::json;

use crate::diagnose::finding::{Action, Effect, Step};
use crate::model::cluster::Cluster;
use crate::model::successor;
use crate::objects::{Kind, Pod, Resource};

/// A pod's successor is like it but for what its template has gained, and has no node yet.
pub fn successor(cluster: &Cluster<'_>, pod: &Pod) -> Vec<Effect> {
    let unplaced = json!({"metadata": {"deletionTimestamp": null}, "spec": {"nodeName": null}, "status": null});
    let freed = cluster.attachments_freed_by(pod, |it| it.name() == pod.name());
    let detached = freed.into_iter().map(Effect::Gone);
    let next =
        cluster.pod_id(pod.namespace(), pod.name()).and_then(|id| cluster.changed_successor(id));
    let wishing = next.into_iter().flat_map(|Pod { spec, .. }| {
        let affinity = spec.affinity.as_ref().map(|it| &it.node_affinity);
        // A merge patch replaces a map only once that is cleared.
        [
            json!({"spec": {"nodeSelector": null, "affinity": {"nodeAffinity": null}}}),
            json!({"spec": {
                "nodeSelector": spec.node_selector,
                "affinity": {"nodeAffinity": affinity},
                "tolerations": spec.tolerations,
            }}),
        ]
    });
    let tolerating = successor::strictest(cluster, pod)
        .map(|it| json!({"spec": {"tolerations": it.tolerations}}));
    let changes =
        wishing.chain(tolerating).chain([unplaced]).map(|it| Effect::Changed(pod.reference(), it));
    changes.chain(detached).collect()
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
    let workload = workload.filter(|it| it.rolls_out_to(pod));
    workload.and_then(|it| it.template()).is_some()
        && !pod.metadata.is_terminating()
        && successor::pinned_to(cluster, pod).is_none()
        && successor::beyond_the_model(pod).is_none()
}
