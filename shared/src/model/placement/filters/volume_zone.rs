//! VolumeZone: a bound volume's zone and region labels against the node's.

use crate::model::placement::{Check, Model, Placement};

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    // The plugin never learnt about ephemeral volumes.
    for mount in placement.mounts.clone().iter().filter(|mount| mount.source.ephemeral.is_none()) {
        if let Some(nodes) = mount.volume().and_then(|volume| model.cluster.by_zone_labels(volume))
        {
            placement.check(mount, Check::ZoneLabels, nodes);
        }
    }
}
