use super::prelude::*;
use crate::objects::PodPhase;

const REASON: &str = "VolumeAttachmentLimitExceeded";

pub(super) const RULE: Rule = Rule {
    name: "failed-at-attach-limit",
    level: Level::Error,
    summary: "A kubelet has ended a pod whose node had no attachment left, and no pod has taken its place.",
    harm: "A node can lose attachments after its driver has counted them, as to a network \
        interface. Where the driver asks for it, the kubelet then counts again and fails the pod. \
        Only a controller makes another.",
    remedy: "Manual: make the pod again. The scheduler now has the right limit.",
    messages: &[REASON],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let failed = cx.cluster.objects.pods.iter().filter(|pod| {
        pod.status.phase == PodPhase::Failed
            && pod.status.reason == REASON
            && !pod.metadata.is_terminating()
    });
    failed.filter(|pod| !is_replaced(cx, pod)).map(|pod| finding(cx, pod)).collect()
}

/// A successor that is stuck as well has a finding of its own.
fn is_replaced(cx: &Context<'_>, failed: &Pod) -> bool {
    let (cluster, born) = (cx.cluster, failed.metadata.creation_timestamp);
    let is_unwanted = cluster.workload_of(failed).is_some_and(|it| it.replicas() == 0);
    let is_successor = |pod: &Pod| {
        (pod.state() != PodState::Finished || pod.status.phase == PodPhase::Succeeded)
            && pod.metadata.creation_timestamp >= born
            && cluster.owner_of(pod) == cluster.owner_of(failed)
    };
    failed.metadata.controller().is_some()
        && (is_unwanted || cluster.objects.pods.in_namespace(failed.namespace()).any(is_successor))
}

fn finding<'a>(cx: &Context<'a>, pod: &'a Pod) -> Finding {
    let (name, node) = (pod.reference(), &pod.spec.node_name);
    let (outlook, fix) = match pod.metadata.controller() {
        Some(_) => {
            let owner = cx.cluster.owner_of(pod);
            let summary =
                format!("see why {} makes no other pod; a Job may have given up", owner.short());
            ("No pod has taken its place.", Fix::look_at(summary, &owner))
        }
        None => (
            "It has no controller, so nothing makes it again.",
            Fix::manual("delete the pod, and apply its manifest again", [commands::show(&name)]),
        ),
    };
    let message = format!("It failed as {REASON}: {node} could attach no more volumes. {outlook}");
    let claims = Mount::all(cx.cluster, pod).filter_map(|mount| mount.claim_ref());
    let since = pod.status.start_time.or(pod.metadata.creation_timestamp);
    let finding = Finding::new(name.clone(), message, Data::intact(), fix).affecting(claims);
    finding.blocking(name, "Failed", since)
}
