use super::prelude::*;
use crate::diagnose::remedies::restriction::Restriction;

pub(super) const RULE: Rule = Rule {
    name: "class-allows-driverless-nodes",
    level: Level::Warning,
    summary: "A WaitForFirstConsumer class admits untainted nodes that lack its CSI driver.",
    harm: "Each new claim of the class can be sent to such a node, and then waits for ever. Large \
        empty nodes, as dedicated servers often are, score best and are chosen first.",
    remedy: "Safe where a key of the driver tells those nodes apart: list in allowedTopologies \
        each value where a node has the driver or is meant to, a volume is, or a NodePool may add a \
        node. Disruptive if a NodePool may add one anywhere. Otherwise the driver must run there, or the nodes need a taint.",
    messages: &["error generating accessibility requirements: no topology key found on CSINode"],
    needs: &[Kind::Node],
    scan: Some(|cx| cx.of_classes(finding)),
    ..Rule::BLANK
};

fn finding<'a>(cx: &Context<'a>, class: &'a Class) -> Option<Finding> {
    let cluster = cx.cluster;
    // The scheduler avoids such nodes for a driver that asks it to, or has no capacity there.
    let driver = cluster
        .driver_of_class(class)
        .filter(|driver| class.is_delayed() && !driver.registered.is_empty())
        .filter(|driver| !driver.is_required_by_scheduler() && !driver.tracks_capacity())?;
    let unwanted = restriction::driverless(cluster, class, driver);
    let nodes = cx.settled(&unwanted);
    let example = nodes.first()?;

    let fix = match restriction::excluding(cluster, class, driver, &unwanted) {
        Some(Restriction { plan, places, boundless_pool }) => restriction::fix(
            format!("restrict the class to {places}"),
            plan,
            boundless_pool.as_ref(),
        ),
        None => Fix::manual(
            "get the driver running on those nodes, or taint them",
            node_plugin::inspect(cluster, driver, example),
        ),
    };
    let message = format!(
        "New claims can be sent to {}, where {} does not run.",
        cx.names(&nodes),
        driver.name
    );
    let finding = Finding::new(class, message, Data::new_volumes_only(), fix);
    let nodes = nodes.iter().map(|node| cluster.node(node).reference());
    Some(finding.because(plugin::absence(cluster, driver, example)).affecting(nodes))
}
