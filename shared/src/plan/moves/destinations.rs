//! Every place to which a claim could move, and what speaks against the others.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::planner::{Planner, Problem, main_user};
use super::{Obstacle, Preferences, ProvedMove, Request, Selection, Waivers, new_node};
use crate::model::cluster::{Cluster, NodeId, NodeSet};
use crate::model::growth;
use crate::model::growth::shape::Shape;
use crate::model::pin;
use crate::objects::{Claim, Ref, Resource};
use crate::{Snapshot, Text, keys};

pub struct Destination {
    /// That of a zone, or of a node.
    pub name: Text,
    /// What plans and proves the move.
    pub request: Request,
    /// `None` if the claim serves there as it is.
    pub outcome: Result<Option<ProvedMove>, Obstacle>,
}

/// The usable ones come first, in the order in which `move` would choose among them.
pub fn destinations(snapshot: &Snapshot, claim: &Ref) -> Vec<Destination> {
    let snapshot = &*new_node::offered_in(snapshot, zones_of_pools(snapshot).iter());
    let cluster = &Cluster::new(snapshot);
    let Some(claim) = snapshot.objects.claims.find(claim) else { return Vec::new() };
    let selection = Selection { objects: vec![claim.reference()], ..Selection::default() };
    let mut planner = Planner::new(cluster, Waivers::default());
    let mut usable: HashMap<NodeId, Destination> = HashMap::new();
    let mut others = Vec::new();
    for (name, nodes) in places(cluster, claim) {
        let outcome = planner.problem(claim, &nodes).and_then(|mut problem| {
            problem
                .needs
                .iter_mut()
                .for_each(|it| it.is_selected = it.claim.name() == claim.name());
            planner.consider(&problem, &Preferences::default())
        });
        let request = Request {
            selection: selection.clone(),
            to: Some(cluster.names(&nodes).cloned().collect()),
            zone: nodes
                .first()
                .and_then(|it| cluster.zone_of(cluster.node(it)))
                .filter(|it| *it == name)
                .cloned(),
            ..Request::default()
        };
        let node = outcome.iter().flatten().map(|(node, _)| *node).next();
        let outcome = outcome.map(|found| found.map(|(_, proposal)| proposal));
        let destination = Destination { name: name.clone(), request, outcome };
        match node {
            Some(node) => drop(usable.insert(node, destination)),
            None => others.push(destination),
        }
    }
    let nodes = cluster.all_nodes().filter(|node| usable.contains_key(&node));
    let problem =
        Problem { pod: main_user(cluster, claim), nodes, needs: Vec::new(), favourite: None };
    let ranked = planner.ranked(&problem, &problem.nodes, &cluster.no_nodes());
    ranked.iter().filter_map(|node| usable.remove(node)).chain(others).collect()
}

/// The zones, or for a disk that lies on one node, the nodes. A node without a zone stands alone.
fn places<'a>(cluster: &Cluster<'a>, claim: &Claim) -> BTreeMap<&'a Text, NodeSet> {
    let volume = cluster.volume(&claim.spec.volume_name);
    let is_local = volume.is_some_and(|it| !pin::requirements(cluster, it).is_empty());
    let alone = cluster
        .nodes_where(|it| !growth::is_new(it) && (is_local || cluster.zone_of(it).is_none()));
    let alone = cluster.names(&alone).map(|name| (name, cluster.nodes_named([name])));
    cluster.zones().into_iter().filter(|_| !is_local).chain(alone).collect()
}

/// Those in which Karpenter may add a node.
fn zones_of_pools(snapshot: &Snapshot) -> Vec<Text> {
    if snapshot.objects.node_pools.is_empty() {
        return Vec::new();
    }
    let cluster = Cluster::new(snapshot);
    let shapes = snapshot.objects.node_pools.iter().map(|it| Shape::of(&cluster, it)).collect_vec();
    let listed = shapes.iter().filter_map(|shape| shape.values(keys::ZONE)).flatten();
    listed.chain(cluster.zones().into_keys()).unique().cloned().collect()
}
