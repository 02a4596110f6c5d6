//! An immutable index over a snapshot.
//!
//! To ask "what if", change a copy of the snapshot and index it again.

mod budgets;
mod capacity;
mod controllers;
mod drivers;
mod labels;
mod node_set;
mod owners;
mod phrases;
mod pods;
mod provisioning;
mod replicas;
mod restores;
mod volumes;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::capacity::CapacityIndex;
use self::controllers::Controllers;
pub(crate) use self::controllers::{Controller, Sidecar};
pub use self::drivers::Driver;
pub(crate) use self::drivers::own_images;
use self::labels::LabelIndex;
pub use self::node_set::{NodeId, NodeSet};
pub use self::owners::Manager;
pub use self::pods::PodId;
use self::pods::PodIndex;
use self::replicas::Replicas;
use self::restores::RestoreIndex;
use crate::base::parallel;
use crate::objects::{
    Attachment, Claim, Class, CsiNode, Event, Kind, Node, Objects, Pod, PodSpec, Ref, ReportStatus,
    Resource, Taint, Volume,
};
use crate::{Gap, Snapshot, Text, Version};

pub struct Cluster<'a> {
    pub snapshot: &'a Snapshot,
    pub objects: &'a Objects,
    pub version: Version,
    nodes: Vec<&'a Node>,
    csi_nodes: Vec<Option<&'a CsiNode>>,
    reports: Vec<Option<&'a ReportStatus>>,
    node_ids: FxHashMap<&'a str, NodeId>,
    all_nodes: NodeSet,
    pub(crate) unreachable_nodes: NodeSet,
    /// The node that has had the longest to start its drivers.
    pub(crate) oldest_node: Option<NodeId>,
    labels: LabelIndex<'a>,
    taints: Vec<(&'a Taint, NodeSet)>,
    drivers: BTreeMap<Text, Driver<'a>>,
    migrating: FxHashMap<&'static str, NodeSet>,
    default_class: Option<&'a Class>,
    capacities: CapacityIndex<'a>,
    pods: PodIndex<'a>,
    claims: FxHashMap<(&'a Text, &'a Text), &'a Claim>,
    volumes: FxHashMap<&'a Text, &'a Volume>,
    pub(crate) unreachable_volumes: Vec<&'a Volume>,
    attachments_by_node: FxHashMap<&'a Text, Vec<&'a Attachment>>,
    attachments: FxHashMap<&'a str, Vec<&'a Attachment>>,
    events: FxHashMap<(&'a str, &'a str, &'a str), Vec<&'a Event>>,
    pub(crate) replicas: Replicas<'a>,
    /// These two are made only once a pod is stuck.
    controllers: OnceLock<Controllers>,
    restores: OnceLock<RestoreIndex>,
    ceph_nodes: OnceLock<NodeSet>,
    /// For each pod that was asked about, the one that would replace it, if that differs.
    successors: OnceLock<Vec<OnceLock<Option<Box<Pod>>>>>,
    unread_kinds: Vec<(Kind, Option<&'a Text>)>,
    unread_namespaces: BTreeMap<Kind, FxHashSet<&'a Text>>,
    unread_objects: FxHashSet<&'a Ref>,
}

impl<'a> Cluster<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let objects = &snapshot.objects;
        let nodes: Vec<&Node> = objects.nodes.iter().collect();
        let whole_kinds = snapshot.gaps.iter().filter(|gap| gap.object.is_none());
        let ((pods, claims), (volumes, attachments_by_node, attachments)) = parallel::both(
            || {
                let claims = objects.claims.iter().map(|it| ((it.namespace(), it.name()), it));
                (PodIndex::new(objects), claims.collect())
            },
            || {
                let attachments = || objects.attachments.iter();
                (
                    objects.volumes.iter().map(|volume| (volume.name(), volume)).collect(),
                    group(attachments().map(|it| (&it.spec.node_name, it))),
                    group(attachments().map(|it| (it.volume_name().as_str(), it))),
                )
            },
        );
        let mut cluster = Self {
            snapshot,
            objects,
            version: snapshot.release(),
            csi_nodes: nodes.iter().map(|node| objects.csi_nodes.named(node.name())).collect(),
            reports: nodes.iter().map(|node| fresh_report(snapshot, node)).collect(),
            node_ids: nodes
                .iter()
                .enumerate()
                .map(|(id, node)| (node.name().as_str(), NodeId(id)))
                .collect(),
            all_nodes: NodeSet::all(nodes.len()),
            unreachable_nodes: NodeSet::all(nodes.len()).filter(|id| nodes[id.0].is_unreachable()),
            oldest_node: nodes
                .iter()
                .position_min_by_key(|node| node.metadata.creation_timestamp)
                .map(NodeId),
            labels: LabelIndex::new(&nodes),
            taints: index_taints(&nodes),
            drivers: BTreeMap::new(),
            migrating: FxHashMap::default(),
            default_class: winning_default(objects),
            capacities: CapacityIndex::new(objects),
            pods,
            claims,
            volumes,
            unreachable_volumes: Vec::new(),
            attachments_by_node,
            attachments,
            events: group(objects.events.iter().map(|event| {
                let about = &event.involved_object;
                ((about.kind.as_str(), about.namespace.as_str(), about.name.as_str()), event)
            })),
            replicas: replicas::index(objects),
            controllers: OnceLock::new(),
            restores: OnceLock::new(),
            ceph_nodes: OnceLock::new(),
            successors: OnceLock::new(),
            unread_kinds: whole_kinds
                .filter_map(|gap| Some((gap.kind?, gap.except_namespace.as_ref())))
                .collect(),
            unread_namespaces: (snapshot.gaps.iter().filter_map(Gap::in_namespace))
                .into_grouping_map()
                .collect()
                .into_iter()
                .collect(),
            unread_objects: snapshot.gaps.iter().filter_map(|gap| gap.object.as_ref()).collect(),
            nodes,
        };
        cluster.migrating = drivers::index_migrations(&cluster);
        (cluster.drivers, cluster.unreachable_volumes) = parallel::both(
            || drivers::index(&cluster),
            || objects.volumes.iter().filter(|volume| cluster.reach(volume).is_empty()).collect(),
        );
        cluster
    }

    /// Whether a kind was read throughout the cluster.
    pub fn sees(&self, kind: Kind) -> bool {
        self.unread_kinds.iter().all(|(unread, _)| *unread != kind)
            && !self.unread_namespaces.contains_key(&kind)
    }

    /// Whether this object would be in the snapshot if it existed.
    pub fn would_see(&self, kind: Kind, namespace: &Text, name: &Text) -> bool {
        self.unread_kinds
            .iter()
            .all(|(unread, except)| *unread != kind || *except == Some(namespace))
            && self.unread_namespaces.get(&kind).is_none_or(|unread| !unread.contains(namespace))
            && (self.unread_objects.is_empty()
                || !self.unread_objects.contains(&Ref::new(kind, namespace, name)))
    }

    pub(crate) fn node_is_gone(&self, name: &Text) -> bool {
        self.node_id(name).is_none() && self.would_see(Kind::Node, &Text::EMPTY, name)
    }

    pub fn all_nodes(&self) -> &NodeSet {
        &self.all_nodes
    }

    pub fn no_nodes(&self) -> NodeSet {
        NodeSet::none(self.nodes.len())
    }

    pub(crate) fn set_of(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        let mut set = self.no_nodes();
        set.extend(nodes);
        set
    }

    pub fn nodes_named<'n>(&self, names: impl IntoIterator<Item = &'n Text>) -> NodeSet {
        self.set_of(names.into_iter().filter_map(|name| self.node_id(name)))
    }

    /// By a standard label, or else by a driver's own.
    pub fn zone_of(&self, node: &'a Node) -> Option<&'a Text> {
        node.zone().or_else(|| {
            let keys =
                self.drivers().flat_map(|it| it.keys.keys()).filter(|it| it.ends_with("zone"));
            keys.filter_map(|key| node.label(key)).find(|zone| !zone.is_empty())
        })
    }

    pub fn zones(&self) -> BTreeMap<&'a Text, NodeSet> {
        self.nodes_by(|node| self.zone_of(node))
    }

    /// The nodes that have a key, by that key.
    pub fn nodes_by<K: Ord>(&self, key: impl Fn(&'a Node) -> Option<K>) -> BTreeMap<K, NodeSet> {
        let mut groups = BTreeMap::new();
        for node in self.all_nodes().iter() {
            if let Some(key) = key(self.node(node)) {
                groups.entry(key).or_insert_with(|| self.no_nodes()).set(node, true);
            }
        }
        groups
    }

    pub fn nodes_where(&self, test: impl Fn(&Node) -> bool) -> NodeSet {
        self.all_nodes.filter(|node| test(self.node(node)))
    }

    pub(crate) fn node_id(&self, name: &str) -> Option<NodeId> {
        self.node_ids.get(name).copied()
    }

    pub fn node(&self, id: NodeId) -> &'a Node {
        self.nodes[id.0]
    }

    pub fn csi_node(&self, id: NodeId) -> Option<&'a CsiNode> {
        self.csi_nodes[id.0]
    }

    /// What a node's agent sees, unless it has none or its report is stale.
    pub fn report(&self, id: NodeId) -> Option<&'a ReportStatus> {
        self.reports[id.0]
    }

    pub(crate) fn reports(&self) -> impl Iterator<Item = (NodeId, &'a ReportStatus)> {
        self.all_nodes.iter().filter_map(|node| Some((node, self.report(node)?)))
    }

    pub fn names(&self, nodes: &NodeSet) -> impl Iterator<Item = &'a Text> {
        nodes.iter().map(|id| self.node(id).name())
    }

    /// Each taint that keeps a pod away, with the nodes that have it.
    pub(crate) fn untolerated(
        &self,
        spec: &PodSpec,
    ) -> impl Iterator<Item = &(&'a Taint, NodeSet)> {
        self.taints.iter().filter(|(taint, _)| !taint.is_tolerated_by(&spec.tolerations))
    }

    pub fn claim(&self, namespace: &Text, name: &Text) -> Option<&'a Claim> {
        self.claims.get(&(namespace, name)).copied()
    }

    pub fn volume(&self, name: &Text) -> Option<&'a Volume> {
        self.volumes.get(name).copied()
    }

    /// The attachments to a node, finished or not.
    pub(crate) fn attachments_to(&self, node: &Text) -> &[&'a Attachment] {
        self.attachments_by_node.get(node).map_or(&[], Vec::as_slice)
    }

    /// A volume's attachments, finished or not.
    pub(crate) fn attachments_of(&self, volume: &str) -> &[&'a Attachment] {
        self.attachments.get(volume).map_or(&[], Vec::as_slice)
    }

    /// The events about this very object, and not an earlier one of its name.
    pub(crate) fn events_of(&self, object: &'a impl Resource) -> impl Iterator<Item = &'a Event> {
        let key = (object.kind().name(), object.namespace().as_str(), object.name().as_str());
        let events = self.events.get(&key).into_iter().flatten().copied();
        events.filter(|event| {
            let uid = &event.involved_object.uid;
            uid.is_empty() || *uid == object.meta().uid
        })
    }

    /// The newest of those that is wanted.
    pub(crate) fn last_event(
        &self,
        object: &'a impl Resource,
        wanted: impl Fn(&Event) -> bool,
    ) -> Option<&'a Event> {
        // The test can be costly, and mostly passes for one of the newest.
        self.events_of(object).sorted_by_key(|event| event.last_seen()).rfind(|event| wanted(event))
    }

    pub fn is_on_unreachable_node(&self, pod: &Pod) -> bool {
        self.node_id(&pod.spec.node_name).is_some_and(|node| self.unreachable_nodes.contains(node))
    }

    /// The class that new claims get when they name none.
    pub fn default_class(&self) -> Option<&'a Class> {
        self.default_class
    }

    /// The class of an unbound claim. One that names none is about to be given the default.
    pub fn class_of(&self, claim: &Claim) -> Option<&'a Class> {
        match claim.class_name() {
            Some(name) => self.objects.classes.named(name),
            None => self.default_class.filter(|_| claim.spec.volume_name.is_empty()),
        }
    }
}

fn fresh_report<'a>(snapshot: &'a Snapshot, node: &Node) -> Option<&'a ReportStatus> {
    let report = snapshot.objects.reports.named(node.name())?;
    (!report.is_stale(snapshot.taken)).then_some(&report.status)
}

/// The newest default wins, and a tie goes to the first name.
fn winning_default(objects: &Objects) -> Option<&Class> {
    let defaults = objects.classes.iter().filter(|class| class.is_default());
    defaults.min_by_key(|class| std::cmp::Reverse(class.metadata.creation_timestamp))
}

fn index_taints<'a>(nodes: &[&'a Node]) -> Vec<(&'a Taint, NodeSet)> {
    let mut taints = BTreeMap::new();
    for (id, node) in nodes.iter().enumerate() {
        for taint in node.hard_taints() {
            let key = (&taint.key, &taint.value, &taint.effect);
            let (_, tainted) =
                taints.entry(key).or_insert_with(|| (taint, NodeSet::none(nodes.len())));
            tainted.set(NodeId(id), true);
        }
    }
    taints.into_values().collect()
}

pub(crate) fn group<K: std::hash::Hash + Eq, V>(
    pairs: impl Iterator<Item = (K, V)>,
) -> FxHashMap<K, Vec<V>> {
    // Growing would hash every key again, and keys point into objects all over memory.
    let mut groups: FxHashMap<K, Vec<V>> =
        FxHashMap::with_capacity_and_hasher(pairs.size_hint().0, FxBuildHasher);
    pairs.for_each(|(key, value)| {
        groups.entry(key).or_insert_with(|| Vec::with_capacity(1)).push(value)
    });
    groups
}
