//! Who runs where: the state that filters read, and that simulations change.

use std::borrow::Cow;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::census::{Census, Matcher, Query};
use super::filters::Room;
use super::memo::{Changes, Memo};
use super::nominees::Nominees;
use super::requests::{counted, holdings, is_unlisted, requests};
use super::sharers::Sharers;
use super::slots::{Pool, Slot, Slots};
use super::unclaimed::Unclaimed;
use super::{Binding, Mount, Placement, filters};
use crate::Text;
use crate::base::parallel;
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::provisioner::Chance;
use crate::objects::{Claim, PodState, Port, Quantity, Resources, Volume};

/// A cluster's pods on its nodes, as the scheduler's cache holds them.
///
/// Every change but [`Self::settle`] can be reversed, so one model serves any number of scenarios.
pub struct Model<'a> {
    pub cluster: &'a Cluster<'a>,
    /// The nodes that exist. Evict a node's pods before taking it out.
    pub present: NodeSet,
    pub cordoned: NodeSet,
    /// The nodes that a simulation has cordoned, and that would get a cordon's taint.
    pub(crate) draining: NodeSet,
    /// Where a simulation has advised moving its stuck pods to. They take no room there.
    pub(crate) advised: FxHashMap<PodId, NodeId>,
    /// By class, for many new pods that ask.
    pub(crate) chances: FxHashMap<&'a Text, Option<Chance<'a>>>,
    pub(super) census: Census<'a>,
    pub(super) slots: Slots<'a>,
    pub(super) sharers: Sharers<'a>,
    pub(super) unclaimed: Unclaimed<'a>,
    pub(super) loads: Vec<Load>,
    pub(super) changes: Changes,
    pub(super) memos: Memos<'a>,
    pub(super) nominees: Nominees,
    /// Each pod's mounts and their slots, looked up once since pods move many times.
    needs: Vec<Box<[Need<'a>]>>,
    /// The existing volumes that assigned pods' delayed claims have taken.
    bound: FxHashMap<PodId, Vec<&'a Volume>>,
    /// The pods whose replacements are taken to be running, with their nodes.
    settled: FxHashMap<PodId, NodeId>,
}

/// A mount, and the attachment slot that it takes.
type Need<'a> = (Mount<'a>, Option<Slot<'a>>);

fn needs<'a>(cluster: &Cluster<'a>) -> Vec<Box<[Need<'a>]>> {
    let mut needs = vec![Box::default(); cluster.pods().len()];
    for (id, pod) in cluster.pods_with_storage() {
        let mounts = Mount::all(cluster, pod);
        needs[id.0] = mounts.map(|mount| (mount, Slot::of(cluster, &mount))).collect();
    }
    needs
}

#[derive(Clone, Default)]
pub(super) struct Load {
    pub pods: Vec<PodId>,
    requested: Vec<(Text, Quantity)>,
}

impl Load {
    pub fn requested(&self, resource: &str) -> Quantity {
        self.requested
            .iter()
            .find(|(name, _)| name == resource)
            .map_or(Quantity::ZERO, |(_, sum)| *sum)
    }

    fn request(&mut self, resource: &Text, amount: Quantity) {
        match self.requested.iter_mut().find(|(name, _)| name == resource) {
            Some((_, sum)) => *sum = *sum + amount,
            None => self.requested.push((resource.clone(), amount)),
        }
    }
}

/// Answers that many pods share.
#[derive(Default)]
pub(super) struct Memos<'a> {
    pub resources: Memo<(Text, Quantity)>,
    pub ports: Memo<&'a Port>,
    pub attachments: Memo<Vec<Pool<'a>>>,
    pub node_sets: FxHashSet<Rc<NodeSet>>,
    pub domain_counts: FxHashMap<(&'a Text, NodeSet), usize>,
}

impl<'a> Model<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let nodes = cluster.all_nodes();
        let (census, (needs, unclaimed, attached)) = parallel::both(
            || Census::new(cluster),
            || (needs(cluster), Unclaimed::new(cluster), Slot::attached(cluster)),
        );
        let mut model = Self {
            needs,
            cluster,
            present: nodes.clone(),
            cordoned: cluster.nodes_where(|node| node.spec.unschedulable),
            draining: cluster.no_nodes(),
            advised: FxHashMap::default(),
            chances: FxHashMap::default(),
            census,
            slots: Slots::new(cluster),
            sharers: Sharers::new(cluster),
            unclaimed,
            loads: vec![Load::default(); nodes.len()],
            changes: Changes::new(nodes),
            memos: Memos::default(),
            nominees: Nominees::default(),
            bound: FxHashMap::default(),
            settled: FxHashMap::default(),
        };
        for (id, pod) in cluster.pods() {
            if let Some(node) = cluster.node_id(&pod.spec.node_name) {
                model.shift(id, node, true);
            } else if let Some(node) = cluster.node_id(&pod.status.nominated_node_name) {
                model.nominees.entry(node).or_default().push(id);
            }
        }
        model.slots.count_attachments(attached);
        model
    }

    /// Where the scheduler could put a pod. For one that has a node: where its replacement could go.
    pub fn place(&mut self, pod: PodId) -> Placement<'a> {
        self.place_among(pod, self.present.clone())
    }

    /// The same, for some nodes only, which is quicker for a few.
    pub(crate) fn place_among(&mut self, pod: PodId, candidates: NodeSet) -> Placement<'a> {
        self.constrain(pod, candidates, Room::Counts)
    }

    /// Whether a pod, or its replacement, could use one node.
    pub(crate) fn fits(&mut self, pod: PodId, node: NodeId) -> bool {
        !self.place_among(pod, self.cluster.set_of([node])).usable().is_empty()
    }

    /// Where a pod could go if every node had room, which takes no test of single nodes.
    pub(crate) fn place_given_room(&mut self, pod: PodId) -> Placement<'a> {
        self.constrain(pod, self.present.clone(), Room::Assumed)
    }

    /// Those of some nodes that have room for a pod that is on none of them.
    pub(crate) fn with_room(&mut self, placement: &Placement<'a>, nodes: NodeSet) -> NodeSet {
        let (id, pod, mounts) = (placement.id, placement.pod, placement.mounts.clone());
        let mut placement = Placement { id, pod, mounts, candidates: nodes, constraints: vec![] };
        self.run_filters(&mut placement, filters::room);
        placement.usable()
    }

    fn constrain(&mut self, pod: PodId, candidates: NodeSet, room: Room) -> Placement<'a> {
        let replacement = self.cluster.pod(pod).state() != PodState::Waiting;
        let mut placement = self.unconstrained(pod, candidates, replacement);
        let home = self.location(pod);
        home.into_iter().for_each(|node| self.shift(pod, node, false));
        self.run_filters(&mut placement, |model, it| filters::schedule(model, it, room));
        home.into_iter().for_each(|node| self.shift(pod, node, true));
        placement
    }

    /// What a pod needs in order to start on the node that it is assigned to.
    pub fn start(&self, pod: PodId) -> Placement<'a> {
        let mut placement = self.unconstrained(pod, self.present.clone(), false);
        filters::start(self, &mut placement);
        placement
    }

    /// What the pod needs next: a node, a start on its node, or else a place for its replacement.
    pub fn assess(&mut self, pod: PodId) -> Placement<'a> {
        if self.cluster.pod(pod).state() == PodState::Starting {
            self.start(pod)
        } else {
            self.place(pod)
        }
    }

    /// Takes a pod off its node, with its attachments. Returns that node.
    pub fn evict(&mut self, pod: PodId) -> Option<NodeId> {
        let node = self.location(pod)?;
        self.shift(pod, node, false);
        self.bound
            .remove(&pod)
            .into_iter()
            .flatten()
            .for_each(|volume| self.unclaimed.release(volume));
        Some(node)
    }

    /// Puts a pod on a node, where its delayed claims take the existing volumes that fit.
    pub(crate) fn assign(&mut self, pod: PodId, node: NodeId) {
        self.evict(pod);
        self.shift(pod, node, true);
        for (mount, _) in &self.needs[pod.0] {
            if let Binding::Delayed { claim, class, selected: None } = mount.binding {
                self.bound.entry(pod).or_default().extend(self.unclaimed.take(claim, class, node));
            }
        }
    }

    /// Moves a pod for good, so that later scenarios begin with it there.
    pub(crate) fn settle(&mut self, pod: PodId, node: NodeId) {
        self.settled.insert(pod, node);
        self.assign(pod, node);
    }

    /// Puts a pod back where the cluster has it, or where it has settled.
    pub fn restore(&mut self, pod: PodId) {
        if let Some(&node) = self.settled.get(&pod) {
            return self.assign(pod, node);
        }
        self.evict(pod);
        if let Some(home) = self.cluster.node_id(&self.cluster.pod(pod).spec.node_name) {
            self.shift(pod, home, true);
        }
    }

    /// The existing volumes that a pod's delayed claims took when it was assigned.
    pub(crate) fn taken_by(&self, pod: PodId) -> &[&'a Volume] {
        self.bound.get(&pod).map_or(&[], Vec::as_slice)
    }

    pub fn location(&self, pod: PodId) -> Option<NodeId> {
        self.census.location(pod)
    }

    /// A pod that the affinity of one that was placed asks it to be near, and by which key.
    pub(crate) fn partner_of(&self, id: PodId) -> Option<(PodId, &'a Text)> {
        let pod = self.cluster.pod(id);
        let terms = pod.spec.affinity_terms();
        let matchers = terms.iter().map(|term| Matcher::of_term(pod, term, self.cluster.version));
        let key = &terms.first()?.topology_key;
        let tally =
            self.census.known(&Query { matchers: matchers.collect(), key, spread_over: None })?;
        let mut members = tally.members.iter().filter(|_| !tally.counts.is_empty());
        members.find(|it| **it != id && self.location(**it).is_some()).map(|it| (*it, key))
    }

    /// The pods on a node, in no order.
    pub fn pods_on(&self, node: NodeId) -> &[PodId] {
        &self.loads[node.0].pods
    }

    /// The pods of a claim that are on one of these nodes, in order, unless it has only one pod.
    pub(crate) fn sharers_on(&self, claim: &'a Claim, nodes: &NodeSet) -> Vec<PodId> {
        let Some(placed) = self.sharers.of(claim) else { return Vec::new() };
        let on = |node| placed.all.range((node, PodId(0))..=(node, PodId(usize::MAX)));
        nodes.iter().flat_map(on).map(|(_, pod)| *pod).sorted_unstable().collect()
    }

    pub fn requested(&self, node: NodeId, resource: &str) -> Quantity {
        self.loads[node.0].requested(resource)
    }

    /// Takes the nodes to be as full as in a model of the same nodes that has more pods.
    pub(crate) fn fill_like(&mut self, fuller: &Model<'_>) {
        for (load, other) in self.loads.iter_mut().zip(&fuller.loads) {
            load.requested.clone_from(&other.requested);
        }
    }

    pub(crate) fn request_of(&self, pod: PodId, resource: &str) -> Quantity {
        self.requests_of(pod).get(resource).copied().unwrap_or_default()
    }

    pub(crate) fn requests_of(&self, pod: PodId) -> Cow<'a, Resources> {
        requests(self.cluster, self.cluster.pod(pod))
    }

    /// A resource that it requests, of which nodes do not say who has it.
    pub(crate) fn unlisted_request(&self, id: PodId) -> Option<Text> {
        let (requests, pod) = (self.requests_of(id), self.cluster.pod(id));
        let mut asked = requests.iter().filter(|(_, amount)| **amount > Quantity::ZERO);
        asked.find(|(name, _)| is_unlisted(self.cluster, pod, name)).map(|(name, _)| name.clone())
    }

    /// How many of a driver's attachments the scheduler counts on a node.
    pub(crate) fn attachments_used(&self, node: NodeId, driver: &str) -> usize {
        self.slots.taken(Pool::Driver(driver), node)
    }

    /// The volumes whose `claimRef` has this claim's name, whatever their UID.
    pub(crate) fn volumes_naming(&self, namespace: &'a Text, claim: &'a Text) -> &[&'a Volume] {
        self.unclaimed.naming(namespace, claim)
    }

    /// Whether an existing volume of a class suits a claim, on whichever node.
    pub(crate) fn has_volume_for(&self, claim: &'a Claim, class: &Text) -> bool {
        self.unclaimed.has_one_for(claim, class)
    }

    /// The volumes of a class that name no claim, smallest first.
    pub(crate) fn unclaimed_volumes(&self, class: &Text) -> &[&'a Volume] {
        self.unclaimed.of_class(class)
    }

    fn unconstrained(&self, id: PodId, candidates: NodeSet, replacement: bool) -> Placement<'a> {
        let changed = replacement.then(|| self.cluster.changed_successor(id)).flatten();
        let pod = changed.unwrap_or(self.cluster.pod(id));
        let present = || self.needs[id.0].iter().map(|(mount, _)| *mount);
        let renewed = replacement && present().any(|mount| mount.source.ephemeral.is_some());
        let mounts = if renewed {
            Mount::of_replacement(self.cluster, pod).collect()
        } else {
            present().collect()
        };
        Placement { id, pod, mounts, candidates, constraints: Vec::new() }
    }

    pub(super) fn shift(&mut self, id: PodId, node: NodeId, arrives: bool) {
        let (cluster, pod) = (self.cluster, self.cluster.pod(id));
        let load = &mut self.loads[node.0];
        if arrives {
            load.pods.push(id);
        } else if let Some(at) = load.pods.iter().rposition(|other| *other == id) {
            load.pods.remove(at);
        }
        let is_home = pod.spec.node_name == cluster.node(node).metadata.name;
        let taken = if is_home { holdings(pod, cluster.version) } else { requests(cluster, pod) };
        for (resource, amount) in taken.iter() {
            let amount = counted(resource, *amount);
            load.request(resource, if arrives { amount } else { Quantity::ZERO - amount });
        }
        for (mount, slot) in &self.needs[id.0] {
            if let Some(slot) = slot {
                self.slots.charge(cluster, *slot, node, arrives);
            }
            if let Some(claim) = mount.claim() {
                self.sharers.shift(cluster, claim, (id, node), arrives);
            }
        }
        self.census.shift(id, node, arrives);
        self.changes.record(node);
    }
}
