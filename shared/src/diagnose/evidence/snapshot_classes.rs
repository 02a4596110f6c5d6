//! The class with which to take a snapshot of a driver's volume.

use super::journal;
use crate::drivers;
use crate::model::cluster::Cluster;
use crate::objects::SnapshotClass;

/// One without a side effect if there is any, and of those the default.
pub fn best<'a>(cluster: &Cluster<'a>, driver: &str) -> Option<&'a SnapshotClass> {
    let classes = cluster.objects.snapshot_classes.iter();
    let usable = classes.filter(|it| it.driver == driver && !journal::is_scaffolding(*it));
    usable.min_by_key(|it| (side_effect(it).is_some(), !it.is_default()))
}

/// What a class does beyond taking a plain snapshot, to follow its name.
pub fn side_effect(class: &SnapshotClass) -> Option<&'static str> {
    (drivers::profile(&class.driver).snapshots.side_effect)(class.parameters.settings())
}
