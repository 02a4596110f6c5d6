use super::prelude::*;

pub(crate) const RULE: Rule = Rule {
    name: "driver-not-installed",
    level: Level::ErrorOrWarning,
    summary: "No node has a CSI driver that a volume, a claim or the default class needs.",
    harm: "Nothing can be provisioned, attached or mounted. In-tree volumes such as \
        awsElasticBlockStore need the driver too: CSI migration hands them over, and rewrites their \
        affinity to a label that only the driver sets. Their affinity then seems to match, and does not.",
    remedy: "Manual: install the driver, or correct the provisioner's name in the class.",
    messages: &[
        "Waiting for a volume to be created either by the external provisioner",
        "driver name NAME not found in the list of registered CSI drivers",
        "node(s) had volume node affinity conflict",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Driver, diagnose)),
    scan: Some(scan),
    cures: &[Cure::OtherClass],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let driver = mount.driver(cx.cluster).filter(|driver| is_absent(cx, driver))?;
    let hoped_for =
        if case.otherwise.is_empty() { &case.placement.candidates } else { &case.otherwise };
    let home = cx.cluster.nodes_named([&case.pod.spec.node_name]);
    if case.passing(mount, Check::Driver).intersects(&(home | hoped_for)) {
        return None;
    }
    let class = mount.binding.awaiting_class().map(|(_, class)| class.reference());
    Some(finding(cx, driver, mount.volume().is_some()).affecting(class))
}

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let needed = |driver: &Driver<'_>| {
        let is_its_class = |class: &Class| cluster.driver_of_class(class) == Some(driver);
        let volumes: Vec<_> = cx
            .live_volumes()
            .filter(|volume| cluster.driver_of_volume(volume) == Some(driver))
            .collect();
        let waiting = cx
            .unbound_claims()
            .filter_map(|claim| Binding::of_claim(cluster, claim).awaiting_class());
        let waiting = waiting.filter(|(_, class)| is_its_class(class));
        let default = cluster.default_class().filter(|class| is_its_class(class));
        let affected: Vec<Ref> = (volumes.iter().map(|volume| volume.reference()))
            .chain(waiting.flat_map(|(claim, class)| [claim.reference(), class.reference()]))
            .chain(default.map(Resource::reference))
            .collect();
        (!affected.is_empty()).then(|| finding(cx, driver, !volumes.is_empty()).affecting(affected))
    };
    cluster
        .drivers()
        .filter(|driver| is_absent(cx, driver) && driver.serves.is_empty())
        .filter_map(needed)
        .collect()
}

fn is_absent(cx: &Context<'_>, driver: &Driver<'_>) -> bool {
    // Without CSINodes, a driver serves every node of which no annotation tells otherwise.
    let is_known = cx.cluster.sees(Kind::CSINode) || driver.serves.is_empty();
    is_known && driver.registered.is_empty() && !cx.cluster.all_nodes().is_empty()
}

fn finding<'a>(cx: &Context<'a>, driver: &Driver<'a>, has_volumes: bool) -> Finding {
    let cluster = cx.cluster;
    let installed = || {
        cluster.drivers().filter(|driver| !driver.registered.is_empty()).map(|driver| &driver.name)
    };
    let found = match words::nearest(&driver.name, installed()).filter(|_| driver.reach().is_none())
    {
        Some(near) => format!("did you mean {near}, which is installed?"),
        None => format!("the drivers that nodes have: {}", words::listed(installed())),
    };
    let migration = driver.profile.migration.as_ref().map(|migration| {
        let key = migration
            .zone_key
            .map(|key| format!(", and their zone is looked up under its label {key}"));
        format!("in-tree {} volumes need it too{}", migration.plugin, key.unwrap_or_default())
    });
    let oldest = cluster.oldest_node;
    let deployed = oldest.filter(|_| !driver.plugins.is_empty());
    let crashing = deployed
        .and_then(|node| cluster.plugin_pod(driver, node))
        .filter(|it| it.failing_container().is_some());
    let counterpart = driver.profile.counterpart.filter(|other| installed().any(|it| it == other));
    let fix = match (deployed, counterpart) {
        (Some(node), _) => node_plugin::bring(cluster, driver, node).unwrap_or_else(|| {
            node_plugin::look(cx, driver, node, "get the driver's DaemonSet running")
        }),
        (None, Some(other)) if !has_volumes => Fix::manual(
            format!(
                "these nodes serve {other}: create a class with that provisioner, and make the unbound claims again with it"
            ),
            [Command::kubectl("get csidrivers,storageclasses")],
        ),
        (None, _) => Fix::manual(
            format!("install {}", driver.name),
            [Command::kubectl("get csidrivers,csinodes")],
        ),
    };
    let data = if has_volumes { Data::intact() } else { Data::no_volume_yet() };
    let (name, harm) = (&driver.name, "its volumes can be neither made nor mounted");
    let message = match crashing {
        Some(pod) => {
            format!("{name} is installed, but its node plugin {}, so {harm}.", plugin::state(pod))
        }
        None => format!("No node runs {name}, so {harm}."),
    };
    Finding::new(driver.reference(), message, data, fix)
        .because(deployed.into_iter().flat_map(|node| plugin::absence(cluster, driver, node)))
        .because(migration)
        .because([found])
        .not_before(oldest.and_then(|node| cluster.node(node).metadata.creation_timestamp))
        .not_before(driver.object.and_then(|object| object.metadata.creation_timestamp))
}
