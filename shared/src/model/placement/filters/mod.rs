//! One file for each of kube-scheduler's default filters, and two for what it never checks.

mod csi_driver;
mod inter_pod_affinity;
mod multi_attach;
mod node_affinity;
mod node_declared_features;
mod node_ports;
mod node_resources;
mod node_volume_limits;
mod pod_topology_spread;
mod taint_toleration;
mod volume_binding;
mod volume_restrictions;
mod volume_zone;

use super::{Model, Placement, Source};

/// Whether to ask what each node carries already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    Counts,
    Assumed,
}

/// Constrains a pod that has no node, in the scheduler's order.
pub(super) fn schedule<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>, room: Room) {
    if !placement.pod.spec.scheduling_gates.is_empty() {
        placement.constrain(Source::Gate, model.cluster.no_nodes());
    }
    node_declared_features::filter(model, placement);
    volume_binding::prefilter(model, placement);
    taint_toleration::filter(model, placement);
    node_affinity::filter(model, placement);
    if room == Room::Counts {
        self::room(model, placement);
    }
    node_volume_limits::drivers(model, placement);
    volume_binding::bound(model, placement);
    let existing = volume_binding::delayed(model, placement);
    volume_zone::filter(model, placement);
    pod_topology_spread::filter(model, placement);
    inter_pod_affinity::filter(model, placement);

    csi_driver::filter(model, placement, &existing);
    multi_attach::filter(model, placement);
}

/// Constrains a pod by what each node carries already.
pub(super) fn room<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    node_ports::filter(model, placement);
    node_resources::filter(model, placement);
    volume_restrictions::filter(model, placement);
    node_volume_limits::filter(model, placement);
}

/// Constrains a pod that has a node by what the kubelet and the attach controller check.
pub(super) fn start<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    volume_binding::mountable(model, placement);
    placement.constrain(Source::Assigned, model.cluster.set_of(model.location(placement.id)));
    node_volume_limits::attachable(model, placement);
    csi_driver::filter(model, placement, &Default::default());
    multi_attach::attachable(model, placement);
}
