//! Volumes that live on one node.

use itertools::Itertools;

use super::places;
use crate::drivers::Locality;
use crate::model::cluster::{Cluster, NodeId};
use crate::objects::{FolderState, Node, NodeSelector, Pod, PodState, Requirement, Volume};
use crate::{Text, keys};

pub fn requirements<'v>(cluster: &Cluster<'_>, volume: &'v Volume) -> Vec<&'v Requirement> {
    let on_one_node = volume.local_path().is_some()
        || cluster.driver_of_volume(volume).is_some_and(|it| it.reach() == Some(Locality::Node));
    // With its node gone, only its name may tell that a key is about nodes and not, say, disk types.
    let sounds_like_nodes = |key: &str| {
        let name = key.rsplit('/').next().unwrap_or(key);
        name.contains("node") || name.contains("host")
    };
    let is_pin = |it: &&Requirement| {
        places::names_nodes(cluster, &it.key) || on_one_node && sounds_like_nodes(&it.key)
    };
    volume.affinity().into_iter().flat_map(|it| it.listings()).filter(is_pin).collect()
}

/// The nodes that a volume is pinned to, if it matches none and none has such a name or hostname.
pub fn gone_nodes<'v>(cluster: &Cluster<'_>, volume: &'v Volume) -> Option<Vec<&'v Text>> {
    // A pod that has it mounted shows where it is, whatever the labels say.
    let mounted = |pod: &Pod| {
        pod.state() == PodState::Running && cluster.node_id(&pod.spec.node_name).is_some()
    };
    if !cluster.by_affinity(volume)?.is_empty() || cluster.pods_of_volume(volume).any(mounted) {
        return None;
    }
    let unmet =
        requirements(cluster, volume).into_iter().filter(|it| cluster.meeting(it).is_empty());
    let names = unmet.flat_map(|it| &it.values).unique().collect_vec();
    let is_gone = |name: &&Text| {
        cluster.node_is_gone(name) && cluster.with_label(keys::HOSTNAME, [*name]).is_empty()
    };
    (!names.is_empty() && names.iter().all(is_gone)).then_some(names)
}

/// A volume's affinity, with a node in the place of those that it names in vain.
pub fn repointed(cluster: &Cluster<'_>, volume: &Volume, node: &Node) -> Option<NodeSelector> {
    let (mut affinity, pins) = (volume.affinity()?.clone(), requirements(cluster, volume));
    let is_in_vain = |it: &Requirement| pins.contains(&it) && cluster.meeting(it).is_empty();
    for old in affinity.requirements_mut().filter(|it| is_in_vain(it)) {
        let key = if node.label(&old.key).is_some() { old.key.as_str() } else { keys::HOSTNAME };
        *old = Requirement::one_of(key, [node.label(key)?.clone()]);
    }
    Some(affinity)
}

/// The one node on which the agent finds a stranded volume's folder, and no other volume claims it.
pub fn new_home(cluster: &Cluster<'_>, volume: &Volume) -> Option<NodeId> {
    let path = volume.local_path()?;
    let holds_it = |node: &NodeId| match cluster.report(*node).map(|report| report.folder(path)) {
        Some(FolderState::HasData | FolderState::Present) => true,
        // An empty folder is evidence only if it was made for this volume.
        Some(FolderState::Empty) => path.contains(volume.metadata.name.as_str()),
        _ => false,
    };
    let node = cluster.all_nodes().iter().filter(holds_it).exactly_one().ok()?;
    // Static volumes often have one path on every machine, and several may be stranded at once.
    let mut namesakes = cluster
        .objects
        .volumes
        .iter()
        .filter(|other| other.local_path() == Some(path) && !std::ptr::eq(*other, volume));
    let is_rival = |other: &Volume| {
        cluster.by_affinity(other).is_none_or(|nodes| nodes.is_empty() || nodes.contains(node))
    };
    (!namesakes.any(is_rival)).then_some(node)
}
