//! Nodes that do not exist yet, made in the likeness of one that does.

use std::sync::Arc;

use crate::Text;
use crate::model::cluster::{Cluster, NodeId};
use crate::objects::{Node, Object, Objects, Registration, Resource};

/// A node's like under another name, before anything has happened to it.
pub fn renamed(old: &Node, name: &Text) -> Node {
    // A volume's affinity matches only a value that is valid for a label.
    let own = name.replace(['(', ' '], "_").replace(')', "");
    let own = Text::from(own.get(own.len().saturating_sub(63)..).unwrap_or(&own));
    let label = |(key, value): (&Text, &Text)| {
        (key.clone(), if old.is_called(value) { own.clone() } else { value.clone() })
    };
    let mut new = old.clone();
    new.metadata.labels = old.metadata.labels.iter().map(label).collect();
    new.metadata.name = name.clone();
    new.spec.taints.retain(|taint| !taint.is_passing());
    new.spec.unschedulable = false;
    new.status.conditions = Vec::new();
    new
}

/// Gives a new node the drivers and the DaemonSets' pods of another.
pub fn equip(
    cluster: &Cluster<'_>,
    twin: NodeId,
    name: &Text,
    gets: impl Fn(&Registration) -> bool,
    objects: &mut Objects,
) {
    if let Some(original) = cluster.csi_node(twin) {
        let mut copy = original.clone();
        copy.metadata.name = name.clone();
        copy.spec.drivers.retain(gets);
        objects.insert(Object::CSINode(Arc::new(copy)));
    }
    for daemon in cluster.daemons_on(cluster.node(twin).name()) {
        let mut copy = (*daemon).clone();
        (copy.metadata.name, copy.spec.node_name) =
            (format!("{}-{name}", daemon.name()).into(), name.clone());
        copy.spec.volumes.clear();
        objects.insert(Object::Pod(Arc::new(copy)));
    }
}
