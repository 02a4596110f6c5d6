//! The places in which a driver has no working node now, and that a class must still serve.

use std::collections::BTreeSet;

use super::plugin;
use crate::model::cluster::{Cluster, Driver};
use crate::model::growth::groups;
use crate::model::growth::shape::{Shape, standard};
use crate::model::places;
use crate::objects::{Resource, Volume};
use crate::{Text, keys};

/// A key's values where the driver's volumes are, where an autoscaler may add a node, and where the
/// driver is down only for now.
pub fn values<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, key: &str) -> BTreeSet<Text> {
    let is_zone = places::is_zone(cluster, key);
    let is_it = |other: &str| other == key || is_zone && standard(other) == keys::ZONE;
    let is_its = |volume: &&Volume| cluster.driver_of_volume(volume) == Some(driver);
    let volumes = cluster.objects.volumes.iter().filter(|it| !it.is_released()).filter(is_its);
    let mut values = BTreeSet::new();
    for place in volumes.filter_map(|volume| cluster.demands(volume)) {
        let listed = place.listings().filter(|it| is_it(&it.key));
        values.extend(listed.flat_map(|it| it.values.iter().cloned()));
    }
    for shape in cluster.objects.node_pools.iter().map(|pool| Shape::of(cluster, pool)) {
        values.extend(
            shape.values(if is_zone { keys::ZONE } else { key }).into_iter().flatten().cloned(),
        );
    }
    if is_zone {
        values.extend(groups::zones(cluster));
    }
    for id in (cluster.all_nodes() - &driver.registered).iter() {
        let node = cluster.node(id);
        // A label of the driver's own is left from when it ran there.
        let has_run = node.label(key).is_some() && !key.contains("kubernetes.io/");
        if has_run || !node.is_ready() || plugin::is_expected(cluster, driver, id) {
            values.extend(node.label(key).or(node.zone().filter(|_| is_zone)).cloned());
        }
    }
    values
}

/// A NodePool that may add a node in any zone, which no list of zones can allow for.
pub fn boundless_pool<'a>(cluster: &Cluster<'a>, keys: &[&Text]) -> Option<&'a Text> {
    let mut pools = cluster.objects.node_pools.iter();
    let pool = pools.find(|pool| Shape::of(cluster, pool).values(keys::ZONE).is_none())?;
    keys.iter().any(|key| places::is_zone(cluster, key)).then_some(pool.name())
}
