//! The data that only some nodes hold or reach.

use rustc_hash::FxHashMap;

use super::{Action, OnlyCopy, Stuck};
use crate::cluster::{Cluster, NodeId, NodeSet, PodId, group};
use crate::objects::{Resource, StoragePhase, Volume};
use crate::placement::{Model, Mount};
use crate::{Reach, keys, words};

/// The volumes that hold data and that not every node reaches, each under the first node that does.
pub(super) struct Holdings<'a> {
    cluster: &'a Cluster<'a>,
    by_first_node: FxHashMap<NodeId, Vec<&'a Volume>>,
}

impl<'a> Holdings<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let holds_data = |volume: &&Volume| match volume.phase() {
            StoragePhase::Bound => true,
            StoragePhase::Released => !volume.deletes_its_disk(),
            _ => false,
        };
        let placed = cluster.objects.volumes.iter().filter(holds_data).filter_map(|volume| {
            let nodes = holders(cluster, volume);
            let tied = nodes != *cluster.all_nodes() || is_local(cluster, volume, &nodes);
            Some((nodes.first().filter(|_| tied)?, volume))
        });
        Self { cluster, by_first_node: group(placed) }
    }

    /// The volumes that no node but these has or reaches, and whether each is on the nodes' own disks.
    fn confined_to(&self, nodes: &NodeSet) -> impl Iterator<Item = (&'a Volume, bool)> {
        let near = nodes.iter().filter_map(|node| self.by_first_node.get(&node)).flatten();
        near.filter_map(|volume| {
            let holders = holders(self.cluster, volume);
            holders.is_subset(nodes).then(|| (*volume, is_local(self.cluster, volume, &holders)))
        })
    }

    /// The same in words. A drain leaves a network disk where it was, so that is not worth a line.
    pub fn only_copies(&self, action: Action, nodes: &NodeSet) -> Vec<OnlyCopy> {
        let cluster = self.cluster;
        let confined =
            self.confined_to(nodes).filter(|(_, local)| *local || action == Action::Remove);
        let describe = |(volume, local): (&Volume, bool)| {
            let (name, place) = (volume.reference(), whereabouts(cluster, volume, local));
            let cause = match (action, local) {
                (Action::Drain, _) => format!(
                    "The only copy is {place}. It stays there, and no pod elsewhere can read it."
                ),
                (Action::Remove, true) => {
                    format!("The only copy is {place}, and is lost with the machine.")
                }
                (Action::Remove, false) => format!(
                    "The disk is {place}. It outlives the nodes, but none that is left reaches it."
                ),
            };
            OnlyCopy {
                object: cluster.claim_of(volume).map_or(name, Resource::reference),
                volume: volume.name().clone(),
                lost: local && action == Action::Remove,
                cause,
            }
        };
        let mut copies: Vec<OnlyCopy> = confined.map(describe).collect();
        copies.sort_by(|a, b| (!a.lost, &a.object).cmp(&(!b.lost, &b.object)));
        copies
    }
}

/// The cause for a pod whose volume only removed nodes reach.
pub(super) fn cut_off(model: &Model<'_>, volume: &Volume, stuck: &Stuck) -> Option<Stuck> {
    let (cluster, name) = (model.cluster, volume.reference());
    let reach = cluster.reach(volume);
    if reach.is_empty() || reach.intersects(&model.present) {
        return None;
    }
    let local = is_local(cluster, volume, &reach);
    if reach == *cluster.all_nodes() && !local {
        return None;
    }
    let place = whereabouts(cluster, volume, local);
    let (rule, cause) = if local {
        ("local-volume-node-gone", format!("{name} is {place}, and goes with the node."))
    } else {
        ("volume-has-no-node", format!("{name} is {place}, where no node is left."))
    };
    Some(Stuck { cause, rule: Some(rule), by: Some(name), ..stuck.clone() })
}

/// Warns of a pod that moves although its data does not.
pub(super) fn left_behind(cluster: &Cluster<'_>, pod: PodId) -> Option<String> {
    let mut mounts = Mount::all(cluster, cluster.pod(pod), true);
    let folder = mounts.find(|mount| mount.volume().is_some_and(is_unpinned_folder))?;
    Some(format!(
        "{} is a folder that names no node, so on another the pod may find it empty.",
        folder.title()
    ))
}

fn is_unpinned_folder(volume: &Volume) -> bool {
    volume.local_path().is_some() && volume.affinity().is_none()
}

/// The nodes that reach a volume. A folder that names no node has its data where its pods run.
fn holders(cluster: &Cluster<'_>, volume: &Volume) -> NodeSet {
    if is_unpinned_folder(volume) {
        let users = cluster.users_of_volume(volume).iter();
        return cluster.nodes_named(users.map(|pod| &cluster.pod(*pod).spec.node_name));
    }
    cluster.reach(volume)
}

/// Whether the bytes are on the machine itself.
fn is_local(cluster: &Cluster<'_>, volume: &Volume, holders: &NodeSet) -> bool {
    let names_its_node = || {
        let Some(node) = holders.first().filter(|_| holders.len() == 1) else { return false };
        let node = cluster.node(node);
        let mut values = volume
            .affinity()
            .into_iter()
            .flat_map(|it| it.requirements())
            .flat_map(|it| &it.values);
        values.any(|value| value == node.name() || Some(value) == node.label(keys::HOSTNAME))
    };
    volume.local_path().is_some()
        || match cluster.driver_of_volume(volume).and_then(|driver| driver.reach) {
            Some(reach) => reach == Reach::Node,
            None => names_its_node(),
        }
}

/// `on node-1 in /mnt/data`, or `in zone=a`.
fn whereabouts(cluster: &Cluster<'_>, volume: &Volume, local: bool) -> String {
    match cluster.demands(volume).filter(|_| !local) {
        Some(demands) => format!("in {demands}"),
        None => {
            let path = volume.local_path().map(|path| format!(" in {path}")).unwrap_or_default();
            format!("on {}{path}", words::nodes(cluster, &holders(cluster, volume)))
        }
    }
}
