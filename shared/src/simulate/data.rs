//! The data that only some nodes hold or reach.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, OnlyCopy, Stuck};
use crate::diagnose::evidence::beta_keys;
use crate::diagnose::rules;
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::copies::{self, Copies};
use crate::model::placement::{Model, Mount};
use crate::objects::{Kind, Ref, Resource, StoragePhase, Volume};
use crate::{Gap, Text, drivers, words};

/// Where the volumes that hold data are.
pub(super) struct Holdings<'a> {
    cluster: &'a Cluster<'a>,
    /// Those that some nodes have, or alone reach, each under the first of these.
    by_first_node: FxHashMap<NodeId, Vec<Holding<'a>>>,
    /// By driver, the volumes whose copies are somewhere on several nodes, and all those nodes.
    scattered: BTreeMap<Option<&'a Text>, (Vec<&'a Volume>, NodeSet)>,
    /// For each driver that is not known, the nodes that reach its volumes, and those in words.
    unlocated: BTreeMap<&'a Text, (NodeSet, String)>,
}

struct Holding<'a> {
    name: &'a Text,
    nodes: NodeSet,
    /// Whether the bytes are on the machines themselves.
    is_local: bool,
}

impl<'a> Holdings<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let holds_data = |volume: &Volume| match volume.phase() {
            StoragePhase::Bound => true,
            StoragePhase::Released => !volume.deletes_its_disk(),
            _ => false,
        };
        let (by_first_node, scattered, unlocated) = Default::default();
        let mut holdings = Self { cluster, by_first_node, scattered, unlocated };
        let mut unknown = Vec::new();
        for volume in cluster.objects.volumes.iter().filter(|it| holds_data(it)) {
            match copies::locate(cluster, volume) {
                Copies::Elsewhere => holdings.add(volume.name(), home(cluster, volume), false),
                Copies::Unknown => {
                    holdings.add(volume.name(), home(cluster, volume), false);
                    unknown.extend(cluster.driver_of_volume(volume).map(|it| (&it.name, volume)));
                }
                Copies::On(nodes) => holdings.add(volume.name(), nodes, true),
                Copies::Among(nodes) => {
                    if nodes.len() > 1 {
                        let driver = volume.spec.csi.as_ref().map(|csi| &csi.driver);
                        let blank = || (Vec::new(), cluster.no_nodes());
                        let (volumes, all) = holdings.scattered.entry(driver).or_insert_with(blank);
                        volumes.push(volume);
                        *all |= &nodes;
                    }
                    holdings.add(volume.name(), nodes, true);
                }
            }
        }
        for (driver, volumes) in unknown.into_iter().into_group_map() {
            let reach = cluster.within_any(volumes.iter().map(|it| home(cluster, it)));
            let names = words::listed(volumes.iter().map(|it| it.reference()));
            holdings.unlocated.insert(driver, (reach, names));
        }
        // Longhorn also has volumes that Kubernetes knows nothing of.
        let known: FxHashSet<_> =
            cluster.objects.volumes.iter().filter_map(|it| cluster.longhorn_name(it)).collect();
        for (name, nodes) in cluster.replicas.iter().filter(|(name, _)| !known.contains(*name)) {
            holdings.add(name, cluster.nodes_named(nodes.iter().copied()), true);
        }
        holdings
    }

    fn add(&mut self, name: &'a Text, nodes: NodeSet, is_local: bool) {
        let cluster = self.cluster;
        if !is_local && nodes == *cluster.all_nodes() {
            return;
        }
        // A copy on a node that is down saves nothing.
        let working = nodes.filter(|node| !is_local || cluster.node(node).is_ready());
        let nodes = if working.is_empty() { nodes } else { working };
        if let Some(first) = nodes.first() {
            self.by_first_node.entry(first).or_default().push(Holding { name, nodes, is_local });
        }
    }

    /// The volumes that no node but these has or reaches. A drain leaves a network disk where it
    /// was, so that is not worth a line.
    pub fn only_copies(&self, action: Action, nodes: &NodeSet) -> Vec<OnlyCopy> {
        let cluster = self.cluster;
        let near = nodes.iter().filter_map(|node| self.by_first_node.get(&node)).flatten();
        let confined = near
            .filter(|it| it.nodes.is_subset(nodes) && (it.is_local || action == Action::Remove));
        let describe = |Holding { name, nodes, is_local }: &Holding<'_>| {
            let volume = cluster.volume(name);
            let place = whereabouts(cluster, volume, nodes, *is_local);
            let is_replica = volume.is_none_or(|it| {
                cluster.longhorn_name(it).is_some_and(|it| cluster.replicas.contains_key(it))
            });
            let copy = match (is_replica, nodes.len()) {
                (true, _) => "Its last healthy Longhorn replica",
                (_, 1) => "The only copy",
                _ => "Every copy",
            };
            let cause = match (action, is_local) {
                (Action::Drain, _) if is_replica => {
                    format!("{copy} is {place}, and cannot be read while the node is down.")
                }
                (Action::Drain, _) => {
                    format!("{copy} is {place}. It stays there, and no pod elsewhere can read it.")
                }
                (Action::Remove, true) => {
                    format!("{copy} is {place}, and is lost with the machine.")
                }
                (Action::Remove, false) if volume.is_some_and(|it| self.is_unlocated(it)) => {
                    format!("The volume is {place}, and no node that is left can attach it.")
                }
                (Action::Remove, false) => format!(
                    "The disk is {place}. It survives, but no node that is left can attach it."
                ),
            };
            let claim = volume.and_then(|it| cluster.claim_of(it)).map(Resource::reference);
            OnlyCopy {
                object: claim.unwrap_or_else(|| Ref::cluster_scoped(Kind::PersistentVolume, name)),
                volume: (*name).clone(),
                lost: *is_local && action == Action::Remove,
                cause,
            }
        };
        let mut copies: Vec<OnlyCopy> = confined.map(describe).collect();
        copies.sort_by(|a, b| (!a.lost, &a.object).cmp(&(!b.lost, &b.object)));
        copies
    }

    fn is_unlocated(&self, volume: &Volume) -> bool {
        let driver = self.cluster.driver_of_volume(volume);
        driver.is_some_and(|it| self.unlocated.contains_key(&it.name))
    }

    /// A gap for each driver of which some volume may have every copy on these nodes.
    pub fn doubts(&self, action: Action, nodes: &NodeSet) -> impl Iterator<Item = Gap> {
        let unlocated = (self.unlocated.iter())
            .filter(move |(_, (reach, _))| action == Action::Remove && reach.intersects(nodes));
        let unlocated = unlocated.map(|(driver, (_, volumes))| {
            format!(
                "{driver} is not known to keep data off the nodes, so the only copy of {volumes} may \
                 go. Ask the driver's own tools first"
            )
        });
        let reasons = self.scattered_doubts(action, nodes).chain(unlocated);
        reasons.map(|reason| Gap::of_unknown(reason).decisive())
    }

    /// A drain destroys no copy, so it asks only about volumes that are known to have so few.
    fn scattered_doubts(&self, action: Action, nodes: &NodeSet) -> impl Iterator<Item = String> {
        let touched = self.scattered.iter();
        let touched =
            touched.filter(|(_, (_, all))| all.intersects(nodes) && !all.is_subset(nodes));
        touched.filter_map(move |(driver, (volumes, all))| {
            let hit = (all & nodes).len();
            let is_in_doubt = |volume: &&&Volume| {
                action == Action::Remove
                    || copies::count(self.cluster, volume).is_some_and(|count| count <= hit)
            };
            let volumes = volumes.iter().filter(is_in_doubt).map(|it| it.reference()).collect_vec();
            let harm = match action {
                Action::Remove => "the only copy may go",
                Action::Drain => "no copy may be in reach while the nodes are down",
            };
            let look = driver.and_then(|it| Some(drivers::profile(it).replication.as_ref()?.lists));
            let look = look.map(|command| format!(". Look first, with: {command}"));
            let reason = format!(
                "it is not known which nodes hold the data of {}, so {harm}{}",
                words::listed(&volumes),
                look.unwrap_or_default()
            );
            (!volumes.is_empty()).then_some(reason)
        })
    }
}

/// The nodes that reach a network disk, or would once its label is mended.
fn home(cluster: &Cluster<'_>, volume: &Volume) -> NodeSet {
    match cluster.reach(volume) {
        reach if reach.is_empty() => beta_keys::kept_out(cluster, volume).unwrap_or(reach),
        reach => reach,
    }
}

/// The cause for a pod whose volume only removed nodes reach.
pub(super) fn cut_off(model: &Model<'_>, volume: &Volume, stuck: &Stuck) -> Option<Stuck> {
    let (cluster, name) = (model.cluster, volume.reference());
    let home = cluster.strict_home(volume).map(|node| cluster.nodes_named([node]));
    let reach = home.unwrap_or_else(|| cluster.reach(volume));
    if reach.is_empty() || reach.intersects(&model.present) {
        return None;
    }
    let local = match copies::locate(cluster, volume) {
        Copies::Elsewhere | Copies::Unknown => false,
        Copies::On(nodes) | Copies::Among(nodes) => !nodes.intersects(&model.present),
    };
    if reach == *cluster.all_nodes() && !local {
        return None;
    }
    let place = whereabouts(cluster, Some(volume), &reach, local);
    let (rule, cause) = if local {
        (
            rules::local_volume_node_gone::RULE.name,
            format!("{name} is {place}, and goes with the node."),
        )
    } else {
        (rules::volume_has_no_node::RULE.name, format!("{name} is {place}, where no node is left."))
    };
    Some(Stuck { cause, rule: Some(rule), by: Some(name), ..stuck.clone() })
}

/// Warns of a pod that moves although its data does not.
pub(super) fn left_behind(cluster: &Cluster<'_>, pod: PodId) -> Option<String> {
    let mut mounts = Mount::of_replacement(cluster, cluster.pod(pod));
    let own = mounts.find(|mount| mount.volume().is_some_and(copies::is_on_each_node))?;
    let what =
        if own.volume()?.local_path().is_some() { "folder" } else { "disk of the node's own" };
    Some(format!(
        "{} is a {what} that names no node, so on another the pod may find it empty.",
        own.title()
    ))
}

/// `on node-1 in /mnt/data`, or `in zone=a`.
fn whereabouts(
    cluster: &Cluster<'_>,
    volume: Option<&Volume>,
    nodes: &NodeSet,
    local: bool,
) -> String {
    match volume.filter(|_| !local).and_then(|it| cluster.demands(it)) {
        Some(demands) => format!("in {demands}"),
        None => {
            let path = volume.and_then(Volume::local_path).map(|path| format!(" in {path}"));
            format!("on {}{}", cluster.list_nodes(nodes), path.unwrap_or_default())
        }
    }
}
