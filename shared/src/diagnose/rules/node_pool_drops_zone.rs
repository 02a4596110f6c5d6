use super::prelude::*;
use crate::model::growth::shape::{Shape, standard};
use crate::model::growth::{selectors_of, untolerated};
use crate::objects::{NodePool, StoragePhase};

pub(crate) const RULE: Rule = Rule {
    name: "node-pool-drops-zone",
    level: Level::Warning,
    summary: "A volume's only nodes are of a Karpenter NodePool that no longer allows their zone.",
    harm: "The pod runs for as long as its node does. Once that expires, fails or is deleted, no \
        pool adds a node that reaches the disk, and the pod waits for ever.",
    remedy: "Manual: allow the zone again, or move the volumes out of it first.",
    messages: &["incompatible requirements, key topology.kubernetes.io/zone"],
    needs: &[Kind::Node, Kind::NodePool],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let pools =
        cluster.objects.node_pools.iter().map(|it| (it, Shape::of(cluster, it))).collect_vec();
    let drifted = |(pool, shape): &(&NodePool, Shape)| {
        let nodes = cluster.with_label(keys::NODE_POOL, [pool.name()]);
        nodes.filter(|node| !shape.allows(keys::ZONE, cluster.node(node).zone()))
    };
    let doomed = cluster.within_any(pools.iter().map(drifted));
    if doomed.is_empty() {
        return Vec::new();
    }
    let home = |volume: &Volume| {
        let (reach, place) = (cluster.reach(volume), cluster.demands(volume)?);
        let node = cluster.node(reach.first().filter(|_| reach.is_subset(&doomed))?);
        let is_zonal = place.requirements().any(|it| standard(&it.key) == keys::ZONE);
        let user = cluster.pods_of_volume(volume).next();
        let wanted = user.into_iter().flat_map(selectors_of).chain([place]).collect_vec();
        let is_served = pools.iter().any(|(pool, shape)| {
            shape.meeting(&wanted).is_ok() && user.is_none_or(|it| untolerated(pool, it).is_none())
        });
        let pool = cluster.objects.node_pools.named(node.label(keys::NODE_POOL)?)?;
        Some((pool.reference(), node.zone()?)).filter(|_| is_zonal && !is_served)
    };
    let bound = cx.live_volumes().filter(|volume| volume.phase() == StoragePhase::Bound);
    let stranded = bound.filter_map(|volume| Some((home(volume)?, volume))).into_group_map();
    let finding = |((pool, zone), volumes): ((Ref, &Text), Vec<&Volume>)| {
        let names = words::listed(volumes.iter().map(|it| it.claim().unwrap_or(it.reference())));
        let message = format!(
            "It no longer allows {zone}, and no other pool there suits the pods. When the nodes there are gone, none \
             will reach the disk of {names}."
        );
        let fix = Fix::manual(
            format!("allow {zone} in the pool again, or move the volumes out of it"),
            [kubectl("edit", &pool, &[]), Command::voltopo("move").args(["--from-zone", zone])],
        );
        let affected =
            volumes.iter().flat_map(|it| [cx.dependants(it), vec![it.reference()]].concat());
        Finding::new(pool, message, Data::intact(), fix).affecting(affected)
    };
    stranded.into_iter().sorted_by(|(a, _), (b, _)| a.cmp(b)).map(finding).collect()
}
