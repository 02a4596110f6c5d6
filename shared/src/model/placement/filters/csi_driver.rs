//! What the scheduler takes on trust: that the driver is there, and will make the volume.

use super::volume_binding::Existing;
use crate::model::placement::unclaimed::Found;
use crate::model::placement::{Binding, Check, Model, Placement};

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>, existing: &Existing) {
    let cluster = model.cluster;
    let nothing = Found { nodes: cluster.no_nodes(), mountable: cluster.no_nodes() };
    for mount in placement.mounts.clone() {
        let found = existing.get(&mount.index).unwrap_or(&nothing);
        let driver = mount.driver(cluster);
        let serves = driver.map_or(cluster.all_nodes(), |driver| &driver.serves);
        placement.check(&mount, Check::Driver, (serves - &found.nodes) | &found.mountable);

        if let Some(driver) = driver.filter(|driver| !driver.failing.is_empty()) {
            let working = cluster.all_nodes() - &driver.failing;
            placement.check(&mount, Check::DriverHealth, working | &found.nodes);
        }

        let (Binding::Delayed { claim, class, .. }, Some(driver)) = (mount.binding, driver) else {
            continue;
        };
        if driver.has_topology() {
            let labelled = cluster.all_nodes() - &driver.unlabelled;
            placement.check(&mount, Check::TopologyLabels, labelled | &found.nodes);
        }
        // No CSI provisioner serves a claim that has a selector.
        let accepted = match claim.spec.selector {
            Some(_) => cluster.no_nodes(),
            None => cluster.all_nodes() - &cluster.refused_by_provisioner(class),
        };
        placement.check(&mount, Check::Provisioner, accepted | &found.nodes);
    }
}
