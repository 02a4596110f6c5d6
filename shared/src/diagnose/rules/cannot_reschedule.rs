use super::prelude::*;
use crate::model::successor;

pub(super) const RULE: Rule = Rule {
    name: "cannot-reschedule",
    level: Level::Warning,
    summary: "A running pod's volumes would leave it no usable node if it were made again.",
    harm: "Taints, cordons and affinity are checked only when a pod is scheduled. One that came \
        later does not disturb the running pod, but its next restart or rollout is an outage.",
    remedy: "Manual: lift the obstacle, or add a node that reaches the volume, before the pod is \
        next replaced.",
    messages: &["node(s) had volume node affinity conflict"],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Pod(Stage::Together, diagnose)),
    cures: &[Cure::Move],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>) -> Option<Finding> {
    // Pods that share a disk are usually replaced together.
    if case.otherwise.is_empty()
        || !case.usable_but_for(&[Check::Exclusive, Check::SinglePod]).is_empty()
    {
        return None;
    }
    // The rules about deletions speak of that.
    if case.bindings().iter().any(|it| matches!(it, Binding::Terminating { .. })) {
        return None;
    }
    if successor::pinned_to(cx.cluster, case.pod).is_some() {
        return None;
    }
    // Karpenter brings a replacement for a node that it is taking away, and for any that it can.
    let home = cx.cluster.node(cx.model.location(case.placement.id)?);
    if home.hard_taints().any(|taint| taint.key == "karpenter.sh/disrupted")
        || growth::would_add_node(cx.model, case.placement)
    {
        return None;
    }
    let reach = case.placement.joint_reach();
    let asked =
        if reach.is_empty() { cx.cluster.nodes_named([&case.pod.spec.node_name]) } else { reach };
    let data = whereabouts::data(case);
    let fix = Fix::manual(
        "lift the obstacle, or add a node that reaches the volume, before it restarts",
        obstacles::steps(cx, case.placement, &asked),
    );
    let message = format!(
        "It runs on {}, but would have no node if it were made again.",
        case.pod.spec.node_name
    );
    Some(
        Finding::new(case.pod, message, data, fix)
            .because(whereabouts::of_volumes(cx, case))
            .because(cx.obstacles(case, &asked))
            .because(growth::refusals(cx.model, case.placement)),
    )
}
