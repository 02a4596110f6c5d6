//! Volumes that live on one node.

use itertools::Itertools;

use super::places;
use crate::catalog::Reach;
use crate::cluster::Cluster;
use crate::objects::{Operator, Requirement, Volume};
use crate::{Text, keys};

/// The requirements by which a volume names its node.
pub fn requirements<'v>(cluster: &Cluster<'_>, volume: &'v Volume) -> Vec<&'v Requirement> {
    let listed = || {
        volume
            .affinity()
            .into_iter()
            .flat_map(|it| it.requirements())
            .filter(|it| it.operator == Operator::In)
    };
    let named = listed().filter(|it| places::names_nodes(cluster, &it.key)).collect_vec();
    let on_one_node = volume.local_path().is_some()
        || cluster.driver_of_volume(volume).is_some_and(|it| it.reach == Some(Reach::Node));
    if named.is_empty() && on_one_node { listed().collect() } else { named }
}

/// The nodes that a volume is pinned to, if it matches none and none has such a name or hostname.
pub fn gone_nodes<'v>(cluster: &Cluster<'_>, volume: &'v Volume) -> Option<Vec<&'v Text>> {
    if !cluster.by_affinity(volume)?.is_empty() {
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
