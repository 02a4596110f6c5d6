use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "node-name-skips-binding",
    level: Level::Error,
    summary: "A pod sets nodeName, so no node is ever selected for its WaitForFirstConsumer claim.",
    harm: "Only the scheduler starts the binding of a delayed claim, and a pod that names its node \
        never reaches the scheduler. The claim waits for its first consumer for ever.",
    remedy: "Disruptive: choose that node for the claim, as the scheduler would have. For later \
        claims, use a nodeSelector in place of nodeName.",
    messages: &[
        "waiting for first consumer to be created before binding",
        "Unable to attach or mount volumes: PVC is not bound",
    ],
    diagnosis: Some(Diagnosis::Mount(Stage::Claim, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let Binding::Delayed { claim, class, selected: None } = mount.binding else { return None };
    if !case.is_starting() {
        return None;
    }
    let (cluster, name) = (cx.cluster, &case.pod.spec.node_name);
    let node = cluster.node_id(name);
    let hostname = node.and_then(|node| cluster.node(node).label(keys::HOSTNAME)).unwrap_or(name);
    let lasting =
        format!("put nodeSelector: {{{}: {hostname}}} in place of nodeName", keys::HOSTNAME);
    let fix =
        if class.provisions() && node.is_some_and(|node| cluster.served_by(class).contains(node)) {
            let summary = format!("choose {name} for {} in the scheduler's place", mount.title());
            let choice = Action::PatchForGood(steps::annotation(keys::SELECTED_NODE, Some(name)));
            let plan = Plan::from(Step::new(claim, choice, &summary));
            Fix::disruptive(format!("{summary}; for later claims, {lasting}"), plan)
        } else {
            Fix::manual(
                "use a nodeSelector in place of nodeName",
                obstacles::edit(cluster, case.pod, &lasting),
            )
        };
    let message = format!(
        "It sets nodeName {name}, which bypasses the scheduler, so its claim never gets a node."
    );
    let evidence =
        format!("{} has class {}, which is WaitForFirstConsumer", mount.title(), class.name());
    Some(Finding::new(case.pod, message, Data::no_volume_yet(), fix).because([evidence]))
}
