use super::prelude::*;
use crate::model::growth::Demand;
use crate::objects::Operator;

pub(crate) const RULE: Rule = Rule {
    name: "volume-has-no-node",
    level: Level::Error,
    summary: "A waiting pod's volume matches no node. With no pod waiting, this is only info.",
    harm: "A disk cannot follow its pod. When the last node leaves its zone, or the volume names its \
        node in a way that no label matches, the pod waits however much room there is elsewhere.",
    remedy: "Manual: add a node where the volume is, or restore a snapshot where the nodes are. \
        Disruptive where the node is there and only the reference to it is wrong: the volume object \
        is replaced, and its disk is kept.",
    messages: &[
        "node(s) had volume node affinity conflict",
        "node(s) didn't match PersistentVolume's node affinity",
        "node(s) had no available volume zone",
        "pod didn't trigger scale-up",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Volume, diagnose)),
    scan: Some(scan),
    cures: &[Cure::Move],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let volume = mount.volume().filter(|_| case.placement.reach(mount).is_empty())?;
    finding(cx, volume, Some(case))
}

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let parked = cx.stranded_volumes().filter(|volume| {
        cluster.users_of_volume(volume).is_empty() && pin::gone_nodes(cluster, volume).is_none()
    });
    parked
        .filter_map(|volume| {
            Some(finding(cx, volume, None)?.affecting(cx.dependants(volume)).into_info())
        })
        .collect()
}

fn finding<'a>(cx: &Context<'a>, volume: &Volume, case: Option<&Case<'a>>) -> Option<Finding> {
    let cluster = cx.cluster;
    let by_affinity = cluster.by_affinity(volume).unwrap_or_else(|| cluster.all_nodes().clone());
    if by_affinity.is_empty() {
        let demands = cluster.demands(volume)?;
        let particular = misnamed(cluster, volume).or_else(|| unmigrated(cx, volume, &demands));
        return Some(particular.unwrap_or_else(|| stranded(cx, volume, &demands, case)));
    }
    if cluster.by_node_name(volume).is_some_and(|named| !named.intersects(&by_affinity)) {
        let message = format!(
            "Its hostname matches {}, but Kubernetes {} looks it up as a node's name.",
            cx.names(&by_affinity),
            cluster.version
        );
        let fix = Fix::manual(
            "upgrade the control plane to 1.29.11, 1.30.7, 1.31.3 or later",
            [Command::kubectl("version")],
        );
        return Some(Finding::new(volume, message, Data::intact(), fix));
    }
    let labels = NodeSelector::all_of(volume.zone_labels().collect());
    let contradiction = volume
        .affinity()
        .map(|affinity| format!("that is its label; its affinity wants {affinity}"));
    Some(stranded(cx, volume, &labels, case).because(contradiction))
}

/// A zone goes by its name. The evidence has the label.
fn place(cluster: &Cluster<'_>, demands: &NodeSelector) -> String {
    let names_a_place = |key: &str| places::is_zone(cluster, key) || key.ends_with("/location");
    match demands.requirements().exactly_one() {
        Ok(only) if only.operator == Operator::In && names_a_place(&only.key) => {
            only.values.iter().join(" or ")
        }
        _ => demands.to_string(),
    }
}

fn stranded<'a>(
    cx: &Context<'a>,
    volume: &Volume,
    demands: &NodeSelector,
    case: Option<&Case<'a>>,
) -> Finding {
    let cluster = cx.cluster;
    let driverless = plugin::lacking_beside(cluster, volume)
        .and_then(|(driver, nodes)| Some((driver, nodes.first()?)));
    let demand = case.and_then(|case| Demand::of_pod(cx.model, case.placement));
    let demand = demand.unwrap_or_else(|| Demand::of_place(demands.clone()));
    let declined = case.map(|it| growth::groups::obstacles(cluster, &demand, it.pod));
    let declined = declined.unwrap_or_default();
    let partner = case.and_then(|case| whereabouts::partner(cx, case));
    let wanted = case.and_then(|case| whereabouts::wanted_labels(case.pod));
    let widened =
        case.filter(|_| partner.is_none()).and_then(|case| obstacles::widen_pool(cx, case));
    let fix = match driverless {
        Some((driver, node)) => {
            let summary = format!("get {} running on {}", driver.name, cluster.node(node).name());
            node_plugin::by_hand(cx, driver, node, summary)
        }
        None if let Some(fix) = widened => fix,
        None => {
            let columns = demands.requirements().map(|it| &it.key).unique().join(",");
            let look = if columns.is_empty() {
                commands::show(volume)
            } else {
                Command::kubectl("get nodes -L").args([&columns])
            };
            let with = wanted.map(|wanted| format!(" with {wanted}")).unwrap_or_default();
            let remedies = declined.iter().filter_map(|it| it.remedy.as_ref()).join("; ");
            let summary = match &partner {
                Some((partner, _)) => format!(
                    "add a node{with} there and move {} to it; a new node alone does not help",
                    partner.short()
                ),
                _ if !remedies.is_empty() => format!("add a node{with} there; {remedies}"),
                _ if growth::no_pool_can_meet(cx.model, &demand) => format!(
                    "change a NodePool so that it adds a node{with} there, or restore a snapshot of the disk where the nodes are"
                ),
                _ => format!(
                    "add a node{with} there, or restore a snapshot of the disk where the nodes are"
                ),
            };
            Fix::manual(summary, [look])
        }
    };
    let beside = partner.map(|(partner, there)| {
        format!(" Its pod must also run beside {}, which is {there}.", partner.short())
    });
    let (place, beside) = (place(cluster, demands), beside.unwrap_or_default());
    let message = match driverless {
        Some((driver, _)) => {
            format!("No node in {place}, where this volume is, runs {}.{beside}", driver.name)
        }
        None => format!("No node is in {place}, where this volume is.{beside}"),
    };
    Finding::new(volume, message, Data::intact(), fix)
        .because([format!("it wants {}", cluster.unmet(demands, cluster.all_nodes()))])
        .because(near_miss::hints(cluster, demands))
        .because(
            driverless
                .into_iter()
                .flat_map(|(driver, node)| plugin::absence(cluster, driver, node)),
        )
        .because(growth::of_pools(cx.model, &demand))
        .because(declined.into_iter().map(|it| it.cause))
}

/// An in-tree volume whose zone has nodes, when no CSINode can show that they lack its driver.
fn unmigrated(cx: &Context<'_>, volume: &Volume, demands: &NodeSelector) -> Option<Finding> {
    let cluster = cx.cluster;
    let driver = cluster.driver_of_volume(volume).filter(|_| !cluster.sees(Kind::CSINode))?;
    let there = Some(cluster.matching_labels(volume.affinity()?)).filter(|it| !it.is_empty())?;
    let message = format!(
        "Its zone has {}, but an in-tree volume needs the label that {} gives its nodes.",
        cx.names(&there),
        driver.name
    );
    let fix = Fix::manual(
        format!("see that {} runs there", driver.name),
        [Command::kubectl("get csidrivers,csinodes")],
    );
    let evidence = format!("it wants {}", cluster.unmet(demands, &there));
    Some(Finding::new(volume, message, Data::intact(), fix).because([evidence]))
}

/// A volume that names a node which exists, in a way that its labels do not match.
fn misnamed(cluster: &Cluster<'_>, volume: &Volume) -> Option<Finding> {
    let meant = |wanted: &Requirement| -> Option<NodeId> {
        let name = wanted.values.iter().exactly_one().ok()?;
        cluster
            .node_id(name)
            .or_else(|| cluster.with_label(keys::HOSTNAME, [name]).iter().exactly_one().ok())
    };
    let unmet =
        pin::requirements(cluster, volume).into_iter().filter(|it| cluster.meeting(it).is_empty());
    let wanted = unmet.exactly_one().ok()?;
    let id = meant(wanted)?;
    let (node, key) = (cluster.node(id), &wanted.key);
    let fix = match node.label(key) {
        Some(actual) => Fix::disruptive(
            format!("replace the volume object by one that wants {key}={actual}"),
            steps::replace(volume, &pin::repointed(cluster, volume, node)?),
        ),
        None => Fix::look_at(format!("restore the label {key} on {}", node.name()), node),
    };
    let message = format!(
        "It is on {}, but asks for a label value that this node does not have.",
        node.name()
    );
    let evidence = format!(
        "it wants {wanted}; {} has {}",
        node.name(),
        cluster.labels_found([key], &cluster.set_of([id]))
    );
    Some(Finding::new(volume, message, Data::intact_on(node.name()), fix).because([evidence]))
}
