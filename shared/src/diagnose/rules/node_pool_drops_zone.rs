use rustc_hash::FxHashMap;

use super::prelude::*;
use crate::model::expand;
use crate::model::growth::Pools;
use crate::model::growth::shape::{Shape, standard};
use crate::objects::{NodePool, Operator, PodState, StoragePhase};

pub(crate) const RULE: Rule = Rule {
    name: "node-pool-drops-zone",
    level: Level::Warning,
    summary: "The Karpenter NodePool that a volume's pod depends on does not allow the volume's zone.",
    harm: "The pod runs for as long as its node does. Once that expires, fails or is deleted, or \
        when a workload is scaled up again, no pool adds a node that reaches the disk, and the pod \
        waits for ever.",
    remedy: "Manual: allow the zone, or move the volumes out of it first.",
    messages: &["incompatible requirements, key topology.kubernetes.io/zone"],
    needs: &[Kind::Node, Kind::NodePool],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let drifted = |pool: &NodePool| {
        let (shape, nodes) =
            (Shape::of(cluster, pool), cluster.with_label(keys::NODE_POOL, [pool.name()]));
        nodes.filter(|node| !shape.allows(keys::ZONE, cluster.node(node).zone()))
    };
    if cluster.objects.node_pools.is_empty() {
        return Vec::new();
    }
    let doomed = cluster.within_any(cluster.objects.node_pools.iter().map(drifted));
    let (pools, templates) = (Pools::new(cx.model), templates_by_claim(cluster));
    let home = |volume: &Volume| {
        let pod = cluster.pods_of_volume(volume).next();
        let user = pod.or_else(|| templates.get(&volume.claim()?).copied());
        // A pod that has no such node even now gets a finding of its own.
        if pod.is_some_and(|pod| doomed.is_empty() || pod.state() == PodState::Waiting) {
            return None;
        }
        let admitting = user.map(|user| expand::admitting(cluster, &user.spec));
        let hosts = cluster.within_all(admitting.into_iter().chain([cluster.reach(volume)]));
        let place = cluster.demands(volume).filter(|_| hosts.is_subset(&doomed))?;
        let is_zone =
            |it: &&Requirement| it.operator == Operator::In && standard(&it.key) == keys::ZONE;
        let zone = place.requirements().find(is_zone)?.values.first()?.clone();
        let pool = match hosts.first() {
            Some(node) => {
                cluster.objects.node_pools.named(cluster.node(node).label(keys::NODE_POOL)?)
            }
            None => pools.suiting(user.filter(|_| pod.is_none()).map(Some)?, None).next(),
        };
        let is_served = pools.suiting(user, Some(&place)).next().is_some();
        (!is_served).then_some((pool?.reference(), zone))
    };
    let bound = cx.live_volumes().filter(|volume| volume.phase() == StoragePhase::Bound);
    let stranded = bound.filter_map(|volume| Some((home(volume)?, volume))).into_group_map();
    let finding = |((pool, zone), volumes): ((Ref, Text), Vec<&Volume>)| {
        let names = words::listed(volumes.iter().map(|it| it.claim().unwrap_or(it.reference())));
        let message = format!(
            "It does not allow {zone}, and no other pool there suits the pods. No new node \
             would reach the disk of {names}."
        );
        let fix = way_out(&pool, Some(&zone));
        let affected =
            volumes.iter().flat_map(|it| [cx.dependants(it), vec![it.reference()]].concat());
        Finding::new(pool, message, Data::intact(), fix).affecting(affected)
    };
    stranded.into_iter().sorted_by(|(a, _), (b, _)| a.cmp(b)).map(finding).collect()
}

/// A volume may also be tied to another kind of place than a zone.
pub(crate) fn way_out(pool: &Ref, zone: Option<&Text>) -> Fix {
    let place = zone.map_or("that place", Text::as_str);
    let moves = zone.map(|zone| Command::voltopo("move").args(["--from-zone", zone]));
    let summary = format!("allow {place} in the pool, or move the volumes out of it");
    Fix::manual(summary, [kubectl("edit", pool, &[])].into_iter().chain(moves))
}

/// What the pod of each claim would be made from, when its workload is scaled up.
fn templates_by_claim<'a>(cluster: &Cluster<'a>) -> FxHashMap<Ref, &'a Pod> {
    let objects = cluster.objects;
    let mut templates = FxHashMap::default();
    for workload in objects.stateful_sets.iter().chain(objects.deployments.iter()) {
        let Some(pod) = workload.template() else { continue };
        let made = workload
            .spec
            .volume_claim_templates
            .iter()
            .flat_map(|it| cluster.claims_from(workload, it));
        templates.extend(made.map(|(_, claim)| (claim.reference(), pod)));
        templates.extend(cluster.claims_of(pod).map(|claim| (claim.reference(), pod)));
    }
    templates
}
