//! VolumeBinding: bound volumes' affinity, and whether delayed claims can bind or be provisioned.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::placement::unclaimed::Found;
use crate::model::placement::{Binding, Check, Model, Placement};
use crate::objects::Kind;

/// The delayed mounts, by index, that would bind an existing volume on some nodes.
pub(super) type Existing = BTreeMap<usize, Found>;

pub(super) fn prefilter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    for mount in placement.mounts.clone().iter().filter(|mount| mount.binding.blocks_scheduling()) {
        placement.check(mount, Check::Claim, model.cluster.no_nodes());
    }
}

pub(super) fn bound<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    for mount in placement.mounts.clone() {
        let Some(volume) = mount.volume() else { continue };
        if let Some(nodes) = model.cluster.by_affinity(volume) {
            placement.check(&mount, Check::Affinity, nodes);
        }
        if let Some(nodes) = model.cluster.by_node_name(volume) {
            // A nominated node is tried before the search is narrowed.
            let nominated = model.cluster.nodes_named([&placement.pod.status.nominated_node_name]);
            placement.check(&mount, Check::NodeName, nodes | &nominated);
        }
    }
}

/// The kubelet waits for each claim to be bound, and checks the volume's affinity again.
pub(super) fn mountable<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    for mount in placement.mounts.clone() {
        match mount.binding {
            Binding::Inline | Binding::Unknown { .. } => {}
            Binding::Bound { volume, .. } => {
                if let Some(nodes) = model.cluster.by_affinity(volume) {
                    placement.check(&mount, Check::Affinity, nodes);
                }
            }
            _ => placement.check(&mount, Check::Claim, model.cluster.no_nodes()),
        }
    }
}

pub(super) fn delayed<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) -> Existing {
    let cluster = model.cluster;
    let existing = find_existing(model, placement);
    for mount in placement.mounts.clone() {
        let Binding::Delayed { claim, class, selected } = mount.binding else { continue };
        if let Some(node) = selected {
            placement.check(&mount, Check::SelectedNode, cluster.nodes_named([node]));
        }
        let found = existing.get(&mount.index);
        let found = found.map_or_else(|| cluster.no_nodes(), |found| found.nodes.clone());
        if class.provisions() {
            placement.check(&mount, Check::ClassTopology, cluster.admitted_by(class) | &found);
            if let Some(room) = cluster.with_room_for(class, claim.size()) {
                placement.check(&mount, Check::Capacity, room | &found);
            }
        } else if cluster.sees(Kind::PersistentVolume) {
            placement.check(&mount, Check::Static, found);
        }
    }
    existing
}

fn find_existing<'a>(model: &mut Model<'a>, placement: &Placement<'a>) -> Existing {
    let searching = placement.mounts.iter().filter_map(|mount| match mount.binding {
        Binding::Delayed { claim, class, selected: None } => Some((mount.index, (claim, class))),
        _ => None,
    });
    let (indexes, claims): (Vec<_>, Vec<_>) =
        searching.sorted_by_key(|(_, (claim, _))| claim.size()).unzip();
    if claims.is_empty() {
        Existing::new()
    } else {
        indexes.into_iter().zip(model.unclaimed.find(&claims)).collect()
    }
}
