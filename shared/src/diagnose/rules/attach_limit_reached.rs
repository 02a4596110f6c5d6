use super::prelude::*;

pub(crate) const RULE: Rule = Rule {
    name: "attach-limit-reached",
    level: Level::Error,
    summary: "Every node that the pod could use has as many volumes attached as its driver allows.",
    harm: "A machine takes only so many disks, and the volume's zone may have few machines. From \
        1.32, attachments that no pod uses any more count against the limit as well.",
    remedy: "Disruptive: evict the fewest pods whose volumes can be attached elsewhere, or restart a \
        pod that was given a full node. Otherwise manual: add a node beside the full ones, or \
        clear attachments that linger.",
    messages: &["node(s) exceed max volume count"],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Pod(Stage::Together, diagnose)),
    cures: &[Cure::Move, Cure::OtherNode, Cure::Room],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>) -> Option<Finding> {
    let cluster = cx.cluster;
    let full = case.usable_but_for(&[Check::AttachLimit]);
    let first = full.first().filter(|_| case.is_for_default_scheduler())?;
    let mount = case
        .placement
        .mounts
        .iter()
        .find(|mount| !case.passing(mount, Check::AttachLimit).contains(first))?;
    let driver = mount.driver(cluster).map_or("its driver", |driver| &driver.name);
    let usage = |node: NodeId| {
        let (name, limit) = (cluster.node(node).name(), cluster.attach_limit(node, driver)?);
        let is_idle = |volume: &&Volume| {
            cluster.users_of_volume(volume).iter().all(|pod| cx.model.location(*pod) != Some(node))
        };
        let attachments =
            cluster.attachments_to(name).iter().filter(|it| it.spec.attacher == driver);
        let volumes = attachments.filter_map(|it| cluster.volume(it.volume_name()));
        let idle = match volumes.filter(is_idle).count() {
            0 => String::new(),
            idle => format!(", {idle} of them by no pod there"),
        };
        let used = cx.model.attachments_used(node, driver);
        Some(format!("{name} uses {used} of {limit} attachments{idle}"))
    };
    let node = cluster.node(first).reference();
    let (why, fix) = match roomier_twin(cluster, first, driver) {
        Some((twin, limit)) => (
            format!(
                " Its limit is probably stale: {}, the same type of machine, advertises {limit}.",
                cluster.node(twin).name()
            ),
            Fix::manual(
                "restart the driver's pod there so that it counts again; if the limit stays, upgrade \
                 the driver or set its --volume-attach-limit",
                mount
                    .driver(cluster)
                    .into_iter()
                    .flat_map(|it| node_plugin::inspect(cluster, it, first)),
            ),
        ),
        None if case.is_starting() => (
            " More pods were assigned to it than it has slots.".to_owned(),
            Fix::manual(
                "restart the pod, so that the scheduler finds it a node with a slot",
                [commands::restart(case.pod)],
            ),
        ),
        None => (
            String::new(),
            Fix::manual(
                "add a node beside it, or move other pods with volumes away",
                [comment("its pods, some of which hold the slots:"), commands::describe(&node)],
            ),
        ),
    };
    let message =
        format!("No more volumes of {driver} can be attached to {}.{why}", cx.names(&full));
    let finding = Finding::new(node, message, whereabouts::data(case), fix);
    let finding = finding.because(usage(first)).because(whereabouts::of_volumes(cx, case));
    Some(finding.because(growth::outlook(cx.model, case.placement)))
}

/// A machine of the same type that advertises many more attachments, and how many.
fn roomier_twin(cluster: &Cluster<'_>, node: NodeId, driver: &str) -> Option<(NodeId, usize)> {
    let (machine, own) =
        (cluster.node(node).label(keys::INSTANCE_TYPE)?, cluster.attach_limit(node, driver)?);
    let twins = cluster.with_label(keys::INSTANCE_TYPE, [machine]);
    let mut limits =
        twins.iter().take(32).filter_map(|it| Some((it, cluster.attach_limit(it, driver)?)));
    // A few slots go to network interfaces, whose number differs.
    limits.find(|(_, limit)| limit.saturating_sub(own) > limit / 3)
}
