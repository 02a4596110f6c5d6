//! Keeps the replicas of a workload apart, counting the moves that are planned already.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use serde::Serialize;

use super::ProvedMove;
use crate::Text;
use crate::model::cloudnative_pg;
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::growth;
use crate::model::placement::{Model, Mount};
use crate::objects::{Pod, Ref, Resource};

/// The labels in which Patroni, its operators and most charts keep a pod's role.
const ROLES: [&str; 3] = ["role", "spilo-role", "postgres-operator.crunchydata.com/role"];

pub(super) fn is_primary(pod: &Pod) -> bool {
    let mut roles = ROLES.iter().filter_map(|key| pod.metadata.labels.get(key));
    cloudnative_pg::is_primary(pod) || roles.any(|role| role == "primary" || role == "master")
}

/// The pods that have claims, by their workload.
pub(super) struct Replicas(HashMap<Ref, Vec<PodId>>);

/// Where the other replicas of one pod are.
#[derive(Default)]
pub(super) struct Siblings<'a> {
    in_zone: BTreeMap<&'a Text, usize>,
    on_node: HashMap<NodeId, usize>,
}

/// The zone of each replica, or else its node, before and after its move.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Homes(BTreeMap<Ref, Vec<Home>>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Home {
    pod: Ref,
    before: Option<Text>,
    after: Option<Text>,
}

/// How many replicas of a workload are in each zone, or on each node where there are no zones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Spread {
    pub workload: Ref,
    pub before: BTreeMap<Text, usize>,
    pub after: BTreeMap<Text, usize>,
}

impl Homes {
    /// Once these moves are made. They may be fewer than were planned.
    pub fn spreads(&self, moves: &[ProvedMove]) -> Vec<Spread> {
        let moved: BTreeSet<&Ref> = moves.iter().flat_map(|it| &it.pods).collect();
        let spread = |(workload, homes): (&Ref, &Vec<Home>)| {
            let after =
                homes.iter().map(|it| if moved.contains(&it.pod) { &it.after } else { &it.before });
            Spread {
                workload: workload.clone(),
                before: homes
                    .iter()
                    .filter_map(|it| it.before.clone())
                    .counts()
                    .into_iter()
                    .collect(),
                after: after.flatten().cloned().counts().into_iter().collect(),
            }
        };
        self.0
            .iter()
            .filter(|(_, homes)| homes.iter().any(|it| moved.contains(&it.pod)))
            .map(spread)
            .collect()
    }
}

impl Replicas {
    pub fn homes(&self, cluster: &Cluster<'_>, moves: &[ProvedMove]) -> Homes {
        let site = |node: &Text| {
            cluster.objects.nodes.named(node).map(|it| cluster.zone_of(it).unwrap_or(node).clone())
        };
        let site_of_its_disk = |id: PodId| {
            let mut mounts = Mount::all(cluster, cluster.pod(id));
            mounts.find_map(|mount| {
                let reach = cluster.reach(mount.volume()?);
                cluster.names(&reach).map(site).all_equal_value().ok()?
            })
        };
        let nodes: HashMap<&Ref, &Text> =
            moves.iter().flat_map(|it| it.pods.iter().map(|pod| (pod, &it.node))).collect();
        let home = |id: &PodId| {
            let pod = cluster.pod(*id).reference();
            let after = nodes.get(&pod).and_then(|node| site(node));
            let before = site(&cluster.pod(*id).spec.node_name).or_else(|| site_of_its_disk(*id));
            Home { pod, before, after }
        };
        let workloads = moves.iter().flat_map(|it| &it.workloads).unique();
        Homes(
            workloads
                .filter_map(|it| Some((it.clone(), self.0.get(it)?.iter().map(home).collect())))
                .collect(),
        )
    }

    pub fn of(cluster: &Cluster<'_>) -> Self {
        let pods = cluster.pods().filter(|(_, pod)| pod.claim_names().next().is_some());
        Self(pods.map(|(id, pod)| (cluster.owner_of(pod), id)).into_group_map())
    }

    pub fn siblings<'a>(&self, model: &Model<'a>, pod: PodId) -> Siblings<'a> {
        let others =
            self.0.get(&model.cluster.owner_of(model.cluster.pod(pod))).into_iter().flatten();
        Siblings::of(model, others.copied().filter(|it| *it != pod))
    }
}

impl<'a> Siblings<'a> {
    pub fn of(model: &Model<'a>, pods: impl Iterator<Item = PodId>) -> Self {
        let mut siblings = Self::default();
        for node in pods.filter_map(|it| model.location(it).or(model.advised.get(&it).copied())) {
            *siblings.on_node.entry(node).or_default() += 1;
            if let Some(zone) = model.cluster.zone_of(model.cluster.node(node)) {
                *siblings.in_zone.entry(zone).or_default() += 1;
            }
        }
        siblings
    }

    /// Some nodes for their `pod`, best first. Where only the class changes, the data stay `near`.
    /// Otherwise the pod has its say, and then replicas and load are spread.
    pub fn rank(
        &self,
        model: &mut Model<'_>,
        pod: Option<PodId>,
        favourite: Option<NodeId>,
        nodes: &NodeSet,
        near: &NodeSet,
    ) -> Vec<NodeId> {
        let (cluster, mut nodes) = (model.cluster, nodes.iter().collect_vec());
        let home = pod.and_then(|pod| model.location(pod));
        let scores = pod.map(|pod| model.scores(pod, &nodes)).unwrap_or_default();
        nodes.sort_by_cached_key(|&node| {
            let is_new = growth::is_new(cluster.node(node));
            // Pods share a node that has to be added for as long as they can.
            let load = if is_new { 0 } else { model.pods_on(node).len() };
            let staying = (Some(node) != home, !near.contains(node));
            let spreading = (Reverse(scores.get(&node).copied()), self.near(cluster, node), load);
            (is_new, Some(node) != favourite, staying, spreading)
        });
        nodes
    }

    fn count(&self, zone: &Text) -> usize {
        self.in_zone.get(zone).copied().unwrap_or_default()
    }

    /// How many are in a node's zone, and how many on the node itself.
    pub fn near(&self, cluster: &Cluster<'_>, node: NodeId) -> (usize, usize) {
        let in_zone = cluster.zone_of(cluster.node(node)).map_or(0, |zone| self.count(zone));
        (in_zone, self.on_node.get(&node).copied().unwrap_or_default())
    }

    /// Those of its `usable` nodes to which the pod should go from `home`, for an even spread.
    /// The fullest zones keep the odd replicas, so that the fewest move.
    pub fn evening(&self, cluster: &Cluster<'_>, home: NodeId, usable: &NodeSet) -> NodeSet {
        let Some(own) = cluster.zone_of(cluster.node(home)) else { return cluster.no_nodes() };
        let count = |zone: &Text| self.count(zone) + usize::from(zone == own);
        let zones =
            usable.iter().filter_map(|node| cluster.zone_of(cluster.node(node))).chain([own]);
        let zones =
            zones.unique().sorted_by_key(|zone| (Reverse(count(zone)), *zone)).collect_vec();
        let total: usize = zones.iter().map(|zone| count(zone)).sum();
        let share = |rank: usize| total / zones.len() + usize::from(rank < total % zones.len());
        let ranked = || zones.iter().copied().enumerate();
        let is_crowded = ranked().any(|(rank, zone)| zone == own && count(zone) > share(rank));
        let short = ranked().filter(|(rank, zone)| is_crowded && count(zone) < share(*rank));
        let short = short.map(|(_, zone)| zone).collect_vec();
        usable.filter(|node| {
            cluster.zone_of(cluster.node(node)).is_some_and(|zone| short.contains(&zone))
        })
    }
}
