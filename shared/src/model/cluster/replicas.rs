//! Where Longhorn keeps its volumes.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Cluster, group};
use crate::objects::{LonghornReplica, Objects, PodState, Resource, Volume};
use crate::{Text, drivers};

/// For each of Longhorn's volumes, the nodes that have all of its data.
pub(crate) type Replicas<'a> = BTreeMap<&'a Text, Vec<&'a Text>>;

pub(super) fn index(objects: &Objects) -> Replicas<'_> {
    let by_volume = group(objects.longhorn_replicas.iter().map(|it| (&it.spec.volume_name, it)));
    by_volume.into_iter().map(|(volume, replicas)| (volume, healthy(&replicas))).collect()
}

/// A replica that is being rebuilt has never been healthy, and nor has any of an unused volume.
fn healthy<'a>(replicas: &[&'a LonghornReplica]) -> Vec<&'a Text> {
    let is_new = replicas.iter().all(|it| it.spec.healthy_at.is_empty());
    let specs = replicas.iter().map(|it| &it.spec);
    let whole = specs.filter(|it| it.failed_at.is_empty() && (is_new || !it.healthy_at.is_empty()));
    whole.map(|it| &it.node_id).filter(|node| !node.is_empty()).sorted().dedup().collect()
}

impl<'a> Cluster<'a> {
    /// Longhorn's name for a volume of its own.
    pub(crate) fn longhorn_name<'v>(&self, volume: &'v Volume) -> Option<&'v Text> {
        let csi = volume.spec.csi.as_deref().filter(|it| it.driver == drivers::LONGHORN)?;
        let is_by_handle = !self.replicas.contains_key(volume.name());
        Some(if is_by_handle { &csi.volume_handle } else { volume.name() })
    }

    /// The node of a strict-local Longhorn volume, which has its one replica and alone can attach it.
    pub(crate) fn strict_home(&self, volume: &Volume) -> Option<&'a Text> {
        let attributes = &volume.spec.csi.as_deref()?.volume_attributes;
        if !attributes.has("dataLocality", "strict-local") {
            return None;
        }
        if let Some(nodes) = self.replicas.get(self.longhorn_name(volume)?) {
            return nodes.iter().copied().exactly_one().ok();
        }
        let attached = self.attachments_of(volume.name()).iter().filter(|it| it.status.attached);
        let users = self.pods_of_volume(volume);
        let mounted = users.filter(|pod| pod.state() == PodState::Running);
        attached.map(|it| &it.spec.node_name).chain(mounted.map(|it| &it.spec.node_name)).next()
    }
}
