//! VolumeRestrictions: ReadWriteOncePod claims, and inline disks that two pods cannot share.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::model::cluster::{NodeId, NodeSet, group};
use crate::model::placement::{Binding, Check, Model, Placement};
use crate::objects::{AccessMode, InTree, PodVolume};
use crate::{Text, Version};

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let cluster = model.cluster;
    let mounted = LazyCell::new(|| inline_disks(model, &placement.candidates));
    let mut checks = Vec::new();
    for mount in &placement.mounts {
        if let Some(claim) = mount.claim()
            && mount.source.ephemeral.is_none()
            && cluster.version >= Version::minor(27)
            && claim.spec.access_modes.contains(&AccessMode::ReadWriteOncePod)
            && model.sharers.of(claim).is_some_and(|placed| !placed.all.is_empty())
        {
            checks.push((*mount, Check::SinglePod, cluster.no_nodes()));
        }
        if let (Binding::Inline, Some((_, disk))) = (mount.binding, mount.source.in_tree()) {
            let same = mounted.get(disk.id()).into_iter().flatten();
            let taken = same.filter(|(_, other)| conflicts(mount.source, other)).map(|it| it.0);
            let free = &placement.candidates - &cluster.set_of(taken);
            checks.push((*mount, Check::DiskConflict, free));
        }
    }
    drop(mounted);
    checks.into_iter().for_each(|(mount, check, allows)| placement.check(&mount, check, allows));
}

/// The inline disks of the pods on some nodes, by their IDs.
fn inline_disks<'a>(
    model: &Model<'a>,
    nodes: &NodeSet,
) -> FxHashMap<&'a Text, Vec<(NodeId, &'a PodVolume)>> {
    group(nodes.iter().flat_map(|node| {
        let volumes =
            model.pods_on(node).iter().flat_map(|pod| &model.cluster.pod(*pod).spec.volumes);
        volumes.filter_map(move |volume| Some((volume.in_tree()?.1.id(), (node, volume))))
    }))
}

fn conflicts(a: &PodVolume, b: &PodVolume) -> bool {
    let (Some((plugin, a)), Some((other_plugin, b))) = (a.in_tree(), b.in_tree()) else {
        return false;
    };
    let written = !(a.read_only && b.read_only);
    let pool = |name: &str| if name.is_empty() { "rbd".to_owned() } else { name.to_owned() };
    plugin == other_plugin
        && a.id() == b.id()
        && match plugin {
            InTree::AwsEbs => true,
            InTree::GcePd | InTree::Iscsi => written,
            InTree::Rbd => {
                written
                    && pool(&a.pool) == pool(&b.pool)
                    && a.monitors.iter().any(|it| b.monitors.contains(it))
            }
            _ => false,
        }
}
