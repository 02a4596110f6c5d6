//! NodePorts: two pods cannot have the same host port.

use crate::Version;
use crate::model::placement::{Model, Placement, Source};
use crate::objects::{Pod, Port};

pub(super) fn filter<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    let Model { cluster, loads, changes, memos, .. } = model;
    for wanted in host_ports(placement.pod, cluster.version) {
        let free = memos.ports.passing(wanted, changes, &placement.candidates, |node| {
            let mut taken = loads[node.0]
                .pods
                .iter()
                .flat_map(|pod| host_ports(cluster.pod(*pod), cluster.version));
            !taken.any(|port| port.clashes_with(wanted))
        });
        placement.constrain(Source::Port(wanted), free);
    }
}

fn host_ports(pod: &Pod, version: Version) -> impl Iterator<Item = &Port> {
    pod.host_ports(version >= Version::minor(34))
}
