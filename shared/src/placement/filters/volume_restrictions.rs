//! VolumeRestrictions: ReadWriteOncePod claims, and inline disks that two pods cannot share.

use crate::Version;
use crate::objects::{AccessMode, InTree, PodVolume, Resource};
use crate::placement::{Binding, Check, Model, Placement};

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let cluster = model.cluster;
    for mount in placement.mounts.clone() {
        if let Some(claim) = mount.claim()
            && mount.source.ephemeral.is_none()
            && cluster.version >= Version::minor(27)
            && claim.spec.access_modes.contains(&AccessMode::ReadWriteOncePod)
            && cluster
                .users_of(claim.namespace(), claim.name())
                .iter()
                .any(|user| model.location(*user).is_some())
        {
            placement.check(&mount, Check::SinglePod, cluster.no_nodes());
        }
        if matches!(mount.binding, Binding::Inline) && mount.source.in_tree().is_some() {
            let free = placement.candidates.filter(|node| {
                let mut mounted =
                    model.pods_on(node).iter().flat_map(|pod| &cluster.pod(*pod).spec.volumes);
                !mounted.any(|other| conflicts(mount.source, other))
            });
            placement.check(&mount, Check::DiskConflict, free);
        }
    }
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
