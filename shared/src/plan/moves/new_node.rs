//! Nodes that Karpenter would add in a zone, so that a move can be planned before they exist.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Origin, ProvedMove, Request};
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::growth::shape::Shape;
use crate::model::growth::{self, Demand, NEW_MARK, Pools, is_new};
use crate::model::placement::{Model, Placement};
use crate::model::{expand, places};
use crate::objects::{NodePool, Object, Quantity, Registration, Resource};
use crate::whatif::nodes::{equip, renamed};
use crate::{Snapshot, Text, keys};

/// For replicas that each need a node of their own.
const NODES_PER_POOL: usize = 16;

/// A node that a move has Karpenter add before anything stops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewNode {
    pub pool: Text,
    pub zone: Text,
    /// The CSI drivers that must have registered there.
    pub drivers: Vec<Text>,
}

/// The NodePools that name a zone. One that names none takes any word for a zone.
pub fn pools_for<'a>(cluster: &Cluster<'a>, zone: &Text) -> Vec<&'a NodePool> {
    let is_known = !cluster.with_label(keys::ZONE, [zone]).is_empty();
    let allows = |pool: &&NodePool| {
        let shape = Shape::of(cluster, pool);
        shape.allows(keys::ZONE, Some(zone)) && (is_known || shape.values(keys::ZONE).is_some())
    };
    cluster.objects.node_pools.iter().filter(allows).collect()
}

/// The cluster with the nodes that the zone asked for could get, or any zone but one that is left.
pub(super) fn offered<'s>(snapshot: &'s Snapshot, request: &Request) -> Cow<'s, Snapshot> {
    let left = request.selection.origins.iter().find_map(|origin| match origin {
        Origin::Zone(zone) => Some(zone).filter(|_| request.to.is_none()),
        Origin::Node(_) | Origin::Class(_) => None,
    });
    if snapshot.objects.node_pools.is_empty() || request.zone.as_ref().or(left).is_none() {
        return Cow::Borrowed(snapshot);
    }
    let cluster = Cluster::new(snapshot);
    let zones = match &request.zone {
        Some(zone) => vec![zone],
        None => cluster.values(keys::ZONE, cluster.all_nodes()),
    };
    offered_in(snapshot, zones.into_iter().filter(|it| request.zone.is_some() || Some(*it) != left))
}

/// The cluster with the nodes that some zones could get.
pub(super) fn offered_in<'s, 'z>(
    snapshot: &'s Snapshot,
    zones: impl Iterator<Item = &'z Text>,
) -> Cow<'s, Snapshot> {
    if snapshot.objects.node_pools.is_empty() {
        return Cow::Borrowed(snapshot);
    }
    let (cluster, mut grown) = (Cluster::new(snapshot), snapshot.clone());
    let pools = Pools::new(&Model::new(&cluster));
    let places =
        zones.flat_map(|zone| pools_for(&cluster, zone).into_iter().map(move |pool| (pool, zone)));
    let mut numbers = BTreeMap::<&Text, usize>::new();
    for (pool, zone) in places.flat_map(|place| repeat_n(place, NODES_PER_POOL)) {
        let number = numbers.entry(pool.name()).and_modify(|it| *it += 1).or_insert(1);
        let name = format!("{}{NEW_MARK}{number})", pool.name()).into();
        add(&pools, &mut grown, pool, zone, &name);
    }
    Cow::Owned(grown)
}

/// The cluster with the nodes that some moves count on.
pub(super) fn needed<'s>(snapshot: &'s Snapshot, moves: &[ProvedMove]) -> Cow<'s, Snapshot> {
    let is_missing = |it: &&ProvedMove| snapshot.objects.nodes.named(&it.node).is_none();
    let wanted = moves.iter().filter(is_missing);
    let wanted = wanted.filter_map(|it| Some((&it.node, it.new_node.as_ref()?))).collect_vec();
    if wanted.is_empty() {
        return Cow::Borrowed(snapshot);
    }
    let (cluster, mut grown) = (Cluster::new(snapshot), snapshot.clone());
    let pools = Pools::new(&Model::new(&cluster));
    for (name, NewNode { pool, zone, .. }) in wanted {
        if let Some(pool) = snapshot.objects.node_pools.named(pool) {
            add(&pools, &mut grown, pool, zone, name);
        }
    }
    Cow::Owned(grown)
}

/// Some nodes, without the new ones that their pool would not add for this pod; or why none is left.
pub(super) fn suiting<'a>(
    model: &Model<'a>,
    pools: &mut Pools<'a>,
    placement: &Placement<'a>,
    nodes: NodeSet,
) -> Result<NodeSet, String> {
    let cluster = model.cluster;
    let new = nodes.filter(|node| is_new(cluster.node(node)));
    // The placeholder that has the node added asks for what the pod does, not its successor.
    let spec = &cluster.pod(placement.id).spec;
    let foreign =
        if new.is_empty() { new.clone() } else { &new - &expand::meant_for(cluster, spec) };
    if !foreign.is_empty() && foreign == nodes {
        return Err("no node can be added for what only its newer template asks".to_owned());
    }
    let (mut left, mut last) = (&nodes - &foreign, None);
    for zone in cluster.values(keys::ZONE, &new) {
        let demand = Demand::of_pod_alone(model, placement).within(zone);
        // Where it is not known, the move finds out: nothing stops before the node has come.
        for (pool, _) in pools.answers(&demand).into_iter().filter(|(_, it)| it.cannot()) {
            let can_join = pools.could_join(pool, &demand);
            let own = cluster.with_label(keys::NODE_POOL, [pool.name()])
                & &new
                & &cluster.with_label(keys::ZONE, [zone]);
            left -= &own.filter(|node| !can_join || !has_a_mover(model, node));
        }
        last = Some(demand);
    }
    match last.filter(|_| left.is_empty()) {
        Some(demand) => Err(growth::verdict(pools, &demand).unwrap_or_default()),
        None => Ok(left),
    }
}

/// Whether an earlier move has put its pod on a new node.
fn has_a_mover(model: &Model<'_>, node: NodeId) -> bool {
    let name = model.cluster.node(node).name();
    model.pods_on(node).iter().any(|pod| model.cluster.pod(*pod).spec.node_name != *name)
}

/// Counts the new node that a pod is given against its pool's limits.
pub(super) fn charge<'a>(model: &mut Model<'a>, pools: &mut Pools<'a>, pod: PodId, node: NodeId) {
    let node = model.cluster.node(node);
    if let Some((pool, zone)) = node.label(keys::NODE_POOL).zip(node.zone())
        && is_new(node)
    {
        let placement = model.place_given_room(pod);
        let demand = Demand::of_pod_alone(model, &placement);
        pools.add_node(demand.within(zone).labelled(keys::NODE_POOL, pool));
    }
}

fn add(pools: &Pools<'_>, grown: &mut Snapshot, pool: &NodePool, zone: &Text, name: &Text) {
    let cluster = pools.cluster;
    let own = cluster.with_label(keys::NODE_POOL, [pool.name()]);
    let others = [cluster.labelled(keys::NODE_POOL), cluster.labelled(keys::ZONE)];
    let Some(twin) = own.first().or_else(|| others.iter().find_map(NodeSet::first)) else { return };
    let (old, template) = (cluster.node(twin), &pool.spec.template);
    let mut node = renamed(old, name);
    let moved = node.metadata.labels.iter().map(|(key, value)| {
        let is_zone = places::is_zone(cluster, key) || Some(value) == old.zone();
        (key.clone(), if is_zone { zone } else { value }.clone())
    });
    let stated = template.metadata.labels.cloned();
    let stated = stated.chain([(keys::NODE_POOL.into(), pool.name().clone())]);
    node.metadata.labels = stated.chain(moved).unique_by(|(key, _)| key.clone()).collect();
    node.metadata.labels = Shape::of(cluster, pool).fitting(&node.metadata.labels);
    node.spec.taints.clone_from(&template.spec.taints);
    // Karpenter sizes the machine to the pod, and `suiting` asks whether the pool has one.
    let ample = |(key, _): (&Text, _)| (key.clone(), Quantity::from_units(1 << 50));
    node.status.allocatable = old.status.allocatable.iter().map(ample).collect();
    grown.objects.insert(Object::Node(Arc::new(node)));
    let gets =
        |it: &Registration| cluster.driver(&it.name).is_some_and(|it| pools.would_run(pool, it));
    equip(cluster, twin, name, gets, &mut grown.objects);
}
