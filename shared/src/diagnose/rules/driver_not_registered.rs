use super::prelude::*;
use crate::objects::Health;

pub(super) const RULE: Rule = Rule {
    name: "driver-not-registered",
    level: Level::ErrorOrWarning,
    summary: "A driver answers on a node, but the node's CSINode does not list it.",
    harm: "The plugin's pod looks healthy, yet the kubelet has not accepted it, often because the \
        driver cannot describe the node. To the provisioner and the attacher the node has no driver.",
    remedy: "Disruptive: restart the plugin's pod, so that it registers again. Manual if the driver \
        cannot describe the node, or a restart would cut off mounts.",
    messages: &[
        "driver name NAME not found in the list of registered CSI drivers",
        "CSINode NODE does not contain driver",
    ],
    needs: &[Kind::Node, Kind::CSINode],
    diagnosis: Some(Diagnosis::Agent(judge)),
    scan: Some(|cx| agent::scan(cx, judge)),
    ..Rule::BLANK
};

fn judge<'a>(cx: &Context<'a>, driver: &Driver<'a>, id: NodeId) -> Option<Finding> {
    let node = cx.cluster.node(id);
    let entry = cx
        .cluster
        .report(id)?
        .driver(&driver.name)
        .filter(|entry| entry.health == Health::Healthy)?;
    if driver.serves.contains(id) || entry.collisions(node).next().is_some() {
        return None;
    }
    let message = format!(
        "{} answers on {}, but the kubelet has not registered it.",
        driver.name,
        node.name()
    );
    let evidence = format!(
        "{} is healthy, and csinode/{} does not list it",
        agent::socket(entry),
        node.name()
    );
    let registrar = (entry.registrar.is_failing())
        .then(|| format!("its registrar is {}, and one that is refused exits", entry.registrar));
    let cause = (!entry.node_error.is_empty())
        .then(|| format!("NodeGetInfo, which registering needs, fails: {}", entry.node_error));
    let summary = "restart the driver's pod there, so that it registers again";
    let fix =
        node_plugin::restart(cx.cluster, driver, id, summary, None).filter(|_| cause.is_none());
    let fix = fix.unwrap_or_else(|| {
        node_plugin::look(cx, driver, id, "read the registrar's log, then restart the driver's pod")
    });
    Some(
        agent::finding(cx, driver, id, Some(entry), message, fix)
            .because([evidence])
            .because(registrar)
            .because(cause),
    )
}
