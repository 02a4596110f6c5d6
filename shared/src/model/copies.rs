//! Whether a volume's bytes are on the nodes' own disks, and on which.

use itertools::iproduct;

use crate::drivers::{self, Holders, Profile, Settings};
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::Volume;
use crate::{Locality, keys};

/// Where a volume's data is.
pub enum Copies {
    /// Off the nodes, on a network disk or a share.
    Elsewhere,
    /// Each of these nodes has all of it.
    On(NodeSet),
    /// Some of these nodes have it, and no object says which.
    Among(NodeSet),
    /// Its driver is not known, and may keep it on any node or on none.
    Unknown,
}

pub fn locate(cluster: &Cluster<'_>, volume: &Volume) -> Copies {
    let replicas = cluster.longhorn_name(volume).and_then(|name| cluster.replicas.get(name));
    if let Some(nodes) = replicas {
        return Copies::On(cluster.nodes_named(nodes.iter().copied()));
    } else if let Some(node) = cluster.strict_home(volume) {
        return Copies::On(cluster.nodes_named([node]));
    } else if is_on_each_node(volume) {
        let nodes =
            cluster.nodes_named(cluster.pods_of_volume(volume).map(|pod| &pod.spec.node_name));
        return if nodes.is_empty() {
            Copies::Among(cluster.reach(volume))
        } else {
            Copies::On(nodes)
        };
    }
    let (reach, driver) = (cluster.reach(volume), cluster.driver_of_volume(volume));
    let profile = driver.map_or(&Profile::UNKNOWN, |driver| driver.profile);
    let holders = profile.replication.as_ref().map(|replication| replication.holders);
    match (holders, profile.reach) {
        _ if settings(cluster, volume).any(profile.is_on_an_array) => Copies::Elsewhere,
        (Some(Holders::Rook), _) => match cluster.ceph_nodes() {
            nodes if nodes.is_empty() => Copies::Elsewhere,
            nodes => Copies::Among(nodes.clone()),
        },
        (Some(Holders::Affinity), _) if names_each(cluster, volume, &reach) => Copies::On(reach),
        (Some(Holders::Affinity), _) | (None, Some(Locality::Node)) => Copies::Among(reach),
        (Some(Holders::Unknown), _) => Copies::Among(cluster.all_nodes().clone()),
        (None, Some(_)) => Copies::Elsewhere,
        _ if volume.local_path().is_some() && volume.affinity().is_some() => Copies::Among(reach),
        _ if volume.spec.in_tree().is_some() => Copies::Elsewhere,
        _ if names_each(cluster, volume, &reach) => Copies::Among(reach),
        _ if driver.is_some() && profile.name.is_empty() => Copies::Unknown,
        _ => Copies::Elsewhere,
    }
}

/// How many copies a volume was made with, if that is said.
pub fn count(cluster: &Cluster<'_>, volume: &Volume) -> Option<usize> {
    let counts = cluster.driver_of_volume(volume)?.profile.replication.as_ref()?.counts;
    // Today's class may not be the one that made it, but a doubt is safer than none.
    let class = cluster.objects.classes.named(volume.class_name());
    let all = settings(cluster, volume).chain(class.map(|it| it.parameters.settings()));
    let mut stated = iproduct!(all, counts);
    stated.find_map(|(settings, key)| settings.get(key)?.parse().ok())
}

/// A volume's attributes, and then the parameters that it was made with.
fn settings<'a>(cluster: &Cluster<'a>, volume: &'a Volume) -> impl Iterator<Item = Settings<'a>> {
    let attributes = volume.spec.csi.iter().map(|csi| csi.volume_attributes.settings());
    attributes.chain([cluster.made_with(volume)])
}

/// Whether several nodes could mount it, and would each find other bytes.
pub fn differs_by_node(cluster: &Cluster<'_>, volume: &Volume) -> bool {
    (volume.local_path().is_some() || is_on_each_node(volume))
        && matches!(locate(cluster, volume), Copies::On(_) | Copies::Among(_))
        && cluster.reach(volume).len() > 1
}

/// Whether a volume names no node, and on each means a folder or a disk of that node's own.
pub fn is_on_each_node(volume: &Volume) -> bool {
    // The local-path provisioner leaves the affinity out only on a shared file system.
    let maker = volume.metadata.annotations.get(keys::PROVISIONED_BY);
    let is_folder =
        volume.local_path().is_some() && !maker.is_some_and(|it| it.contains("local-path"));
    let is_disk = volume
        .spec
        .csi
        .as_ref()
        .is_some_and(|it| it.volume_handle.starts_with(drivers::LOCAL_HANDLE));
    volume.affinity().is_none() && (is_folder || is_disk)
}

/// Whether a volume's affinity has the name of each of some nodes.
fn names_each(cluster: &Cluster<'_>, volume: &Volume, nodes: &NodeSet) -> bool {
    let requirements = || volume.affinity().into_iter().flat_map(|it| it.requirements());
    !nodes.is_empty()
        && nodes.iter().map(|node| cluster.node(node)).all(|node| {
            let mut values = requirements().flat_map(|it| &it.values);
            values.any(|value| node.is_called(value))
        })
}
