//! What the attach controller enforces and the scheduler ignores: one node for a ReadWriteOnce disk.

use crate::Locality;
use crate::model::cluster::{Cluster, NodeId, NodeSet};
use crate::model::placement::{Binding, Check, Model, Mount, Placement};
use crate::objects::{AccessMode, Claim, InTree, Pod, PodState, Resource, Volume};

/// A new pod can use the disk only beside the pods that stay on it.
pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    strictly_local(model.cluster, placement);
    for (mount, volume) in exclusive(model.cluster, placement) {
        let holders = holders(model, placement, volume, false);
        if !holders.is_empty() {
            placement.check(&mount, Check::Exclusive, holders);
        }
    }
    for mount in placement.mounts.clone() {
        if let Some(node) = first_taker(model, placement, &mount) {
            placement.check(&mount, Check::Exclusive, model.cluster.set_of([node]));
        }
    }
}

/// Where a simulation has put another pod of a claim that is yet to get its disk.
fn first_taker<'a>(
    model: &Model<'a>,
    placement: &Placement<'a>,
    mount: &Mount<'a>,
) -> Option<NodeId> {
    let Binding::Delayed { claim, selected: None, .. } = mount.binding else { return None };
    let (cluster, modes) = (model.cluster, &claim.spec.access_modes);
    // What waits for a pod and is not CSI is a local disk.
    let is_on_one_node =
        mount.driver(cluster).is_none_or(|it| it.attaches() || it.reach() == Some(Locality::Node));
    if !is_on_one_node || modes.iter().any(AccessMode::is_shared) {
        return None;
    }
    let taker = holding(model, placement, claim).find(|(pod, _)| pod.state() == PodState::Waiting);
    taker.map(|(_, node)| node)
}

/// An assigned pod also waits for leaving pods, and for attachments that outlived theirs.
pub(super) fn attachable<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let cluster = model.cluster;
    strictly_local(cluster, placement);
    for (mount, volume) in exclusive(cluster, placement) {
        let attachments = cluster.attachments_of(volume.name()).iter();
        let held = attachments.filter(|it| it.status.attached || it.status.detach_error.is_some());
        let attached_to: Vec<_> = held.map(|attachment| &attachment.spec.node_name).collect();
        let holders = holders(model, placement, volume, true)
            | &cluster.nodes_named(attached_to.iter().copied());
        if !holders.is_empty() || attached_to.iter().any(|node| cluster.node_is_gone(node)) {
            placement.check(&mount, Check::Exclusive, holders);
        }
    }
}

/// Some volumes attach on one node only, and have no affinity that says so.
fn strictly_local<'a>(cluster: &Cluster<'a>, placement: &mut Placement<'a>) {
    let home = |mount: &Mount<'a>| Some((*mount, cluster.strict_home(mount.volume()?)?));
    for (mount, node) in Vec::from_iter(placement.mounts.iter().filter_map(home)) {
        placement.check(&mount, Check::Exclusive, cluster.nodes_named([node]));
    }
}

fn exclusive<'a>(cluster: &Cluster<'a>, placement: &Placement<'a>) -> Vec<(Mount<'a>, &'a Volume)> {
    let attaches = |volume: &Volume| match cluster.driver_of_volume(volume) {
        Some(driver) => driver.attaches(),
        None => volume
            .spec
            .in_tree()
            .is_some_and(|(plugin, _)| !matches!(plugin, InTree::AzureFile | InTree::Portworx)),
    };
    let bound = placement.mounts.iter().filter_map(|mount| Some((*mount, mount.volume()?)));
    bound.filter(|(_, volume)| volume.is_single_node() && attaches(volume)).collect()
}

/// The nodes of the other pods that have the volume, or were moved there by a simulation.
fn holders<'a>(
    model: &Model<'a>,
    placement: &Placement<'a>,
    volume: &Volume,
    leaving_too: bool,
) -> NodeSet {
    let cluster = model.cluster;
    let holding = cluster.claim_of(volume).into_iter().flat_map(|it| holding(model, placement, it));
    let staying = holding.filter(|(pod, _)| leaving_too || !pod.metadata.is_terminating());
    cluster.set_of(staying.map(|(_, node)| node))
}

fn holding<'a>(
    model: &Model<'a>,
    placement: &Placement<'a>,
    claim: &'a Claim,
) -> impl Iterator<Item = (&'a Pod, NodeId)> {
    let all = model.sharers.of(claim).into_iter().flat_map(|placed| &placed.holding);
    all.filter(|(id, _)| *id != placement.id).map(|(id, node)| (model.cluster.pod(*id), *node))
}
