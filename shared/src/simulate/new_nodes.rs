//! Nodes that a simulation assumes, since an upgrade adds nodes as it drains.

use std::sync::Arc;

use crate::diagnose::evidence::plugin;
use crate::model::cluster::{Cluster, NodeId};
use crate::model::places;
use crate::objects::{
    Command, CsiNode, Kind, Labels, Node, Object, Objects, Registration, Resource,
};
use crate::whatif::nodes::{equip, renamed};
use crate::{Snapshot, Text, keys};

/// Ends the name of a node that stands for another's replacement. No real name can.
pub(super) const REPLACEMENT: &str = "(new)";

/// A line for a shell. One that names a replacement cannot be run as it stands.
pub(super) fn once_joined(line: Command) -> Vec<Command> {
    match !line.is_commented() && line.words().iter().any(|it| it.contains(REPLACEMENT)) {
        true => {
            vec![Command::comment("once the new node has joined, with its name:"), line.commented()]
        }
        false => vec![line],
    }
}

/// Gives each of these nodes an empty twin, which a [`Simulator`](super::Simulator) uses only
/// while it drains or removes that node.
pub fn add_replacements(snapshot: &mut Snapshot, names: &[Text]) {
    let before = snapshot.clone();
    let cluster = Cluster::new(&before);
    for id in cluster.nodes_named(names).iter() {
        let old = cluster.node(id);
        let name = Text::from(format!("{}{REPLACEMENT}", old.name()));
        snapshot.objects.insert(Object::Node(Arc::new(renamed(old, &name))));
        equip(&cluster, id, &name, |_| true, &mut snapshot.objects);
    }
}

/// Adds the nodes among some objects. One without a CSINode gets the drivers and daemons of the
/// node most like it, except a driver whose plugin would stay off it.
pub fn add_nodes(snapshot: &mut Snapshot, new: &Objects) -> Result<(), String> {
    if new.nodes.is_empty() {
        return Err("it holds no Node".to_owned());
    }
    let old: Vec<Text> = snapshot.objects.nodes.iter().map(Resource::name).cloned().collect();
    for node in new.nodes.iter() {
        if snapshot.objects.nodes.named(node.name()).is_some() {
            return Err(format!(
                "the cluster has a node {} already; give it another name",
                node.name()
            ));
        } else if !node.status.allocatable.contains("pods") {
            return Err(format!(
                "node {} needs status.allocatable, with cpu, memory and pods",
                node.name()
            ));
        }
    }
    snapshot.objects.extend(new.of_kind(Kind::Node).chain(new.of_kind(Kind::CSINode)));
    let before = snapshot.clone();
    let cluster = Cluster::new(&before);
    let old = cluster.nodes_named(&old);
    for node in new.nodes.iter().filter(|it| new.csi_nodes.named(it.name()).is_none()) {
        let likeness = |other: &NodeId| {
            let other = cluster.node(*other);
            let shared =
                node.metadata.labels.iter().filter(|(key, value)| other.label(key) == Some(value));
            (other.zone() == node.zone(), shared.count())
        };
        let (Some(id), Some(twin)) =
            (cluster.node_id(node.name()), old.iter().max_by_key(likeness))
        else {
            continue;
        };
        let gets = |entry: &Registration| {
            cluster
                .driver(&entry.name)
                .is_some_and(|it| it.plugins.is_empty() || plugin::is_expected(&cluster, it, id))
        };
        equip(&cluster, twin, node.name(), gets, &mut snapshot.objects);
        let drivers = snapshot.objects.csi_nodes.named(node.name());
        let labels = with_topology(&cluster, node, cluster.node(twin), drivers);
        let mut node = node.clone();
        node.metadata.labels = labels;
        snapshot.objects.insert(Object::Node(Arc::new(node)));
    }
    Ok(())
}

/// A node's labels, with those that its kubelet and drivers would add and that follow from the rest.
fn with_topology(
    cluster: &Cluster<'_>,
    node: &Node,
    twin: &Node,
    drivers: Option<&CsiNode>,
) -> Labels {
    let keys =
        drivers.iter().flat_map(|it| &it.spec.drivers).flat_map(|it| &it.topology_keys).cloned();
    let added = keys.chain([keys::HOSTNAME.into()]).filter_map(|key| {
        let value = places::label_for(cluster, node, Some(twin), &key)?;
        Some((key, value.clone()))
    });
    node.metadata.labels.with(added)
}
