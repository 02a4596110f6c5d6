use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "out-of-service-taint-left",
    level: Level::Warning,
    summary: "A node is Ready, and still has the out-of-service taint.",
    harm: "Nothing removes that taint when a machine comes back. It keeps pods off the node, and \
        volumes are detached from it without waiting for them to be unmounted.",
    remedy: "Disruptive: remove the taint, once the machine has been restarted.",
    messages: &["node(s) had untolerated taint {node.kubernetes.io/out-of-service: nodeshutdown}"],
    needs: &[Kind::Node],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let nodes = cx.cluster.objects.nodes.iter();
    nodes.filter(|node| node.is_ready() && node.is_out_of_service()).map(finding).collect()
}

fn finding(node: &Node) -> Finding {
    let message = format!("{} is Ready, but is still marked out of service.", node.name());
    let data = Data::safe("a volume that is mounted there can be detached while it is in use");
    Finding::new(node, message, data, obstacles::return_to_service(node))
        .not_before(node.readiness_changed())
}
