use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "driver-unresponsive",
    level: Level::ErrorOrWarning,
    summary: "CSINode lists a driver, but the agent finds its socket gone, dead or not ready.",
    harm: "CSINode records that a driver registered once, and says nothing of whether it still runs. \
        The scheduler goes on sending pods to the node, and they stay in ContainerCreating.",
    remedy: "Disruptive: restart the driver's pod on that node. Manual where that would cut off \
        running pods' mounts, as with a FUSE driver.",
    messages: &[
        "connection error: desc = \"transport: Error while dialing: dial unix csi.sock: connect: connection refused\"",
    ],
    needs: &[Kind::Node, Kind::CSINode],
    diagnosis: Some(Diagnosis::Agent(judge)),
    scan: Some(|cx| agent::scan(cx, judge)),
    ..Rule::BLANK
};

fn judge<'a>(cx: &Context<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Finding> {
    let cluster = cx.cluster;
    let (report, name) = (cluster.report(node)?, cluster.node(node).name());
    if !driver.failing.contains(node)
        || super::kubelet_dir_mismatch::stray(report, driver).is_some()
    {
        return None;
    }
    let entry = report.driver(&driver.name);
    let (state, evidence) = match entry {
        Some(entry) => {
            let socket = agent::socket(entry);
            let error =
                if entry.error.is_empty() { String::new() } else { format!(": {}", entry.error) };
            (entry.health.to_string(), format!("the agent finds {socket} {}{error}", entry.health))
        }
        None => (
            "gone".to_owned(),
            format!("the agent finds no socket of it in {}/plugins_registry", report.kubelet.dir),
        ),
    };
    // The report is wrong from the restart on, and the agent soon writes another.
    let outdated = Effect::Gone(Ref::cluster_scoped(Kind::NodeReport, name));
    let summary = "restart the driver's pod on that node";
    let fix = node_plugin::restart(cluster, driver, node, summary, Some(outdated))
        .unwrap_or_else(|| node_plugin::look(cx, driver, node, summary));
    let message = format!("{} is registered on {name}, but is {state}.", driver.name);
    Some(agent::finding(cx, driver, node, entry, message, fix).because([evidence]))
}
