use super::prelude::*;
use crate::model::successor;
use crate::objects::Taint;

pub(super) const RULE: Rule = Rule {
    name: "pod-on-driverless-node",
    level: Level::Error,
    summary: "A pod's node lacks the CSI driver of its volume, or every node that it can get does.",
    harm: "The scheduler does not check for the driver, so a volume without affinity lets its pod \
        land anywhere. The pod then stays in ContainerCreating, and is never moved.",
    remedy: "Disruptive: restart the pod, once something keeps it off that node; or restart a plugin \
        that has lost its CSINode. Otherwise manual: get the driver running there.",
    messages: &[
        "driver name NAME not found in the list of registered CSI drivers",
        "CSINode NODE does not contain driver",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Driver, diagnose)),
    cures: &[Cure::OtherNode],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (cluster, driver) = (cx.cluster, mount.driver(cx.cluster)?);
    let offered = if case.is_starting() {
        case.otherwise.clone()
    } else {
        case.placement.feasible_on_trust()
    };
    let node =
        offered.first().filter(|_| !offered.intersects(&case.passing(mount, Check::Driver)))?;
    let message = if plugin::lost_csi_node(cluster, driver, node) {
        let name = cluster.node(node).name();
        format!("{name} has no CSINode object, although the plugin of {} runs there.", driver.name)
    } else {
        let effect = match case.is_starting() {
            true => "so pods there cannot mount its volumes",
            false => "and the scheduler accepts no other node",
        };
        format!("{} does not run on {}, {effect}.", driver.name, cx.names(&offered))
    };
    let fix = node_plugin::mend(cluster, driver, node).unwrap_or_else(|| {
        let summary = "get the driver running there, or keep the pod off that node and delete it";
        let mut fix = node_plugin::look(cx, driver, node, summary);
        let would_return = successor::pinned_to(cluster, case.pod).is_some()
            || Taint::unschedulable().is_tolerated_by(&case.pod.spec.tolerations);
        if case.is_starting() && would_return {
            let what = format!(
                "or keep it to nodes with the driver, such as {}",
                cx.names(&driver.registered)
            );
            fix.commands.extend(obstacles::edit(cluster, case.pod, &what));
        } else if case.is_starting() {
            let others = cluster.all_nodes() - &driver.serves - &cluster.set_of([node]);
            fix.commands.extend((!others.is_empty()).then(|| {
                comment(format!(
                    "it does not run on {} either, so keep the pod off there as well",
                    cx.names(&others)
                ))
            }));
            fix.commands.push(comment("or, to get it running elsewhere now:"));
            fix.commands.extend(commands::restart_elsewhere(case.pod));
        }
        fix
    });
    let elsewhere = format!("it runs on {}", cx.names(&driver.registered));
    let tolerate = node_plugin::tolerate(cluster, driver, node).filter(|_| case.is_starting());
    let fix = tolerate.map_or(fix, Fix::by_hand);
    let finding = Finding::new(cluster.node(node), message, whereabouts::data(case), fix);
    Some(
        finding
            .because(plugin::absence(cluster, driver, node))
            .because([elsewhere])
            .once_settled(cluster.node(node)),
    )
}
