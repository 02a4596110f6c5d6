//! Gives waiting pods their nodes one after another, so that they compete as they really would.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::merge;
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::placement::{Check, Model};
use crate::model::provisioner::{bind, provision};
use crate::model::successor;
use crate::objects::{Pod, Ref, Resource};
use crate::{Snapshot, Text};

/// How many nodes are compared for one pod. In a large cluster kube-scheduler, too, scores only
/// some, and begins where it last stopped.
const SAMPLE: usize = 8;

/// How often to begin again with the pods that came too late.
const FRESH_STARTS: usize = 2;

/// Assigns as many of the pods as it can to usable nodes, and returns the others in order.
///
/// `last_resort` are nodes that a pod gets only if it has no other.
pub fn schedule(model: &mut Model<'_>, pods: &[PodId], last_resort: &NodeSet) -> Vec<PodId> {
    let mut order = pods.to_vec();
    order.sort_by_cached_key(|id| {
        let size = (model.request_of(*id, "cpu"), model.request_of(*id, "memory"));
        let pod = model.cluster.pod(*id);
        (Reverse((pod.spec.priority, is_choosy(pod), size)), *id)
    });
    let mut waiting = attempt(model, &order, last_resort);
    for _ in 0..FRESH_STARTS {
        let Some(fewer) = start_afresh(model, &mut order, &waiting, last_resort) else { break };
        waiting = fewer;
    }
    waiting.sort_unstable();
    waiting
}

/// Gives a pod's successor the first of some nodes that it can get. A proof seats pods like this,
/// in the order of its plan, since it may count on no lucky packing.
pub fn seat(model: &mut Model<'_>, pod: PodId, nodes: NodeSet) -> Option<NodeId> {
    let node = successor::among(model.cluster, pod, nodes).ok()?.first()?;
    model.assign(pod, node);
    Some(node)
}

/// Runs a pod on its first usable node, where its unbound claims get their volumes.
pub fn start(snapshot: &mut Snapshot, pod: &Ref) -> Option<()> {
    let before = snapshot.clone();
    let cluster = Cluster::new(&before);
    let mut model = Model::new(&cluster);
    let id = cluster.find_pod(pod)?;
    let placement = model.assess(id);
    let node = placement.allowed_by(|source| source.check() != Some(Check::Claim)).first()?;
    model.assign(id, node);

    let mut existing = model.taken_by(id).to_vec();
    for (claim, class) in placement.mounts.iter().filter_map(|it| it.binding.awaiting_class()) {
        let volume = match existing.iter().position(|volume| volume.class_name() == class.name()) {
            Some(index) => existing.remove(index).clone(),
            None => {
                let name = format!("pvc-{}-{}", claim.namespace(), claim.name());
                provision(&cluster, claim, class, name.into(), Some(node))
            }
        };
        snapshot.objects.extend(bind(claim.clone(), volume));
    }
    run_on(snapshot, pod, cluster.node(node).name())
}

pub fn run_on(snapshot: &mut Snapshot, pod: &Ref, node: &Text) -> Option<()> {
    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    merge(snapshot, pod, &json!({"spec": {"nodeName": node}, "status": status})).ok()
}

fn is_choosy(pod: &Pod) -> bool {
    pod.needs_storage() || !pod.spec.node_selector.is_empty() || pod.spec.affinity.is_some()
}

/// Tries again with those first that others crowded out, and keeps the result if it is better.
fn start_afresh(
    model: &mut Model<'_>,
    order: &mut [PodId],
    waiting: &[PodId],
    last_resort: &NodeSet,
) -> Option<Vec<PodId>> {
    let could_fit = |pod: &PodId| {
        !model.place_given_room(*pod).allowed_by(|source| !source.is_crowding()).is_empty()
    };
    let crowded_out: FxHashSet<PodId> = waiting.iter().copied().filter(could_fit).collect();
    if crowded_out.is_empty() || waiting.len() == order.len() {
        return None;
    }
    let seats = order.iter().filter_map(|pod| Some((*pod, model.evict(*pod)?))).collect_vec();
    order.sort_by_key(|pod| {
        (Reverse(model.cluster.pod(*pod).spec.priority), !crowded_out.contains(pod))
    });
    let left_over = attempt(model, order, last_resort);
    if left_over.len() < waiting.len() {
        return Some(left_over);
    }
    for pod in order {
        model.evict(*pod);
    }
    seats.into_iter().for_each(|(pod, node)| model.assign(pod, node));
    None
}

fn attempt(model: &mut Model<'_>, order: &[PodId], last_resort: &NodeSet) -> Vec<PodId> {
    // Successive drains then begin at different nodes, and do not fill the same few.
    let mut cursor = last_resort.iter().last().unwrap_or(NodeId(0));
    let mut seat = |model: &mut Model<'_>, pod: PodId| {
        let node = choose(model, pod, last_resort, &mut cursor);
        node.map(|node| model.assign(pod, node)).is_some()
    };
    let mut waiting = order.iter().copied().filter(|pod| !seat(model, *pod)).collect_vec();
    // Only affinity and spread can come to allow a node because another pod was placed.
    let depends_on_others = |pod: &Pod| {
        !pod.spec.affinity_terms().is_empty() || pod.spec.required_spreads().next().is_some()
    };
    let mut before = order.len();
    while waiting.len() < before {
        before = waiting.len();
        waiting.retain(|pod| !(depends_on_others(model.cluster.pod(*pod)) && seat(model, *pod)));
    }
    waiting
}

/// The least loaded of a few usable nodes.
fn choose(
    model: &mut Model<'_>,
    pod: PodId,
    last_resort: &NodeSet,
    cursor: &mut NodeId,
) -> Option<NodeId> {
    let placement = model.place_given_room(pod);
    let open = placement.usable();
    let sample = (&open - last_resort).next_after(*cursor, SAMPLE);
    *cursor = sample.last().copied().unwrap_or(*cursor);
    let mut roomy = model.with_room(&placement, model.cluster.set_of(sample)).iter().collect_vec();
    if roomy.is_empty() && !open.is_empty() {
        let all = model.with_room(&placement, open);
        let preferred = &all - last_resort;
        roomy = if preferred.is_empty() { all } else { preferred }.next_after(*cursor, SAMPLE);
    }
    roomy.into_iter().min_by_key(|node| (load(model, *node), model.pods_on(*node).len(), *node))
}

/// The shares of a node's CPU and memory that are requested, as the scheduler's default score has it.
fn load(model: &Model<'_>, node: NodeId) -> usize {
    let allocatable = &model.cluster.node(node).status.allocatable;
    let share = |name| Some(model.requested(node, name).per_mille_of(*allocatable.get(name)?));
    ["cpu", "memory"].into_iter().filter_map(share).fold(0, usize::saturating_add)
}
