//! The fewest evictions that give a waiting pod room beside its volumes.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::diagnose::evidence::quota;
use crate::diagnose::finding::{Fix, Plan};
use crate::diagnose::remedies::rescheduling;
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::placement::{Check, Model, Placement, Source};
use crate::model::{autoscaler, successor};
use crate::objects::{Kind, Pod, PodState, Quantity, Resource};
use crate::plan::moves::stopping::{is_serving, siblings};
use crate::whatif::scheduler;
use crate::{Text, keys, words};

/// How many nodes, pods of each node, and sets of each size are tried.
const NODES: usize = 16;
const PODS: usize = 12;
const SETS: usize = 64;

/// What one node lacks for the pod.
struct Lack {
    node: NodeId,
    resources: Vec<Text>,
    lacks_slot: bool,
}

/// The nodes that lack nothing but room for a waiting pod.
fn crowded(placement: &Placement<'_>) -> NodeSet {
    placement.allowed_by(|it| {
        !matches!(it, Source::Resource(..)) && it.check() != Some(Check::AttachLimit)
    })
}

/// Or else why nobody is evicted, where only room is lacking. The model is as it was afterwards.
pub fn make(model: &mut Model<'_>, id: PodId) -> Result<Fix, Option<String>> {
    let (cluster, pod, placement) = (model.cluster, model.cluster.pod(id), model.place(id));
    let nodes = crowded(&placement).iter().take(NODES).collect_vec();
    if nodes.is_empty() || !cluster.sees(Kind::PodDisruptionBudget) {
        return Err(None);
    }
    let outranks =
        |it: &Pod| it.state() == PodState::Waiting && it.spec.priority > pod.spec.priority;
    let rivals =
        cluster.pods().filter(|(_, it)| outranks(it)).map(|(id, _)| id).take(PODS).collect_vec();
    let mut best: Option<(NodeId, Vec<PodId>)> = None;
    for node in nodes {
        let stopping = model
            .pods_on(node)
            .iter()
            .copied()
            .filter(|it| cluster.pod(*it).metadata.is_terminating());
        if while_gone(model, &stopping.collect_vec(), |model| model.fits(id, node)) {
            return Err(Some(format!(
                "it fits on {} once the pods that are stopping there have gone",
                cluster.node(node).name()
            )));
        }
        let most = best.as_ref().map_or(PODS, |(_, pods)| pods.len() - 1);
        let found = fewest(model, id, &Lack::of(&placement, node), most);
        let is_taken = |model: &mut Model<'_>| rivals.iter().any(|it| model.fits(*it, node));
        let found = found.filter(|pods| !while_gone(model, pods, is_taken));
        best = found.map(|pods| (node, pods)).or(best);
    }
    let spared = "no pod there can safely be evicted to make room";
    let (node, leaving) = best.ok_or(Some(spared.to_owned()))?;
    let leaving = leaving.into_iter().sorted().map(|it| cluster.pod(it)).collect_vec();
    let name = |it: &&Pod| match it.namespace() == pod.namespace() {
        true => it.short(),
        false => it.reference().to_string(),
    };
    let (names, node) = (words::listed(leaving.iter().map(name)), cluster.node(node).name());
    let plan: Plan = leaving.iter().map(|it| rescheduling::step(cluster, it, "evict")).collect();
    let caveat =
        "No room can be reserved, so another pod may take it first. That would show as unverified.";
    let alone =
        leaving.iter().filter(|it| !siblings(cluster, it, &[it]).into_iter().any(is_serving));
    let outages = alone.map(|it| {
        format!("{} is its workload's only ready pod, so that is down for a while.", name(it))
    });
    let plan = outages.fold(plan, Plan::caveat);
    Ok(Fix::disruptive(
        format!("make room on {node}: evict {names}, which can run elsewhere"),
        plan.caveat(caveat),
    ))
}

impl Lack {
    fn of(placement: &Placement<'_>, node: NodeId) -> Self {
        let unmet = || placement.constraints.iter().filter(|it| !it.allows.contains(node));
        let resources = unmet().filter_map(|it| match &it.source {
            Source::Resource(name, _) => Some(name.clone()),
            _ => None,
        });
        let lacks_slot = unmet().any(|it| it.source.check() == Some(Check::AttachLimit));
        Self { node, resources: resources.collect(), lacks_slot }
    }

    /// How much of it a pod's leaving would make up, to compare pods by.
    fn relief(&self, model: &Model<'_>, id: PodId) -> usize {
        let allocatable = &model.cluster.node(self.node).status.allocatable;
        let share = |name: &Text| {
            let request = model.request_of(id, name);
            let whole = allocatable.get(name).copied().unwrap_or(Quantity::ZERO);
            usize::from(name == "pods" || request > Quantity::ZERO)
                .saturating_add(request.per_mille_of(whole))
        };
        let slots = model.cluster.pod(id).claim_names().filter(|_| self.lacks_slot).count();
        self.resources.iter().map(share).fold(slots.saturating_mul(1000), usize::saturating_add)
    }
}

fn fewest(model: &mut Model<'_>, id: PodId, lack: &Lack, most: usize) -> Option<Vec<PodId>> {
    let cluster = model.cluster;
    let pods = model.pods_on(lack.node).iter().copied();
    let pods =
        pods.filter(|it| most > 0 && may_leave(cluster, cluster.pod(*it), cluster.pod(id), lack));
    let pods = pods.filter(|it| {
        !quota::may_refuse_another(cluster, cluster.pod(*it), &model.requests_of(*it))
    });
    let helpful =
        pods.map(|it| (Reverse(lack.relief(model, it)), it)).filter(|(relief, _)| relief.0 > 0);
    let largest = helpful.sorted().map(|(_, it)| it).collect_vec().into_iter();
    let movable =
        largest.filter(|it| new_homes(model, *it, lack.node).is_some()).take(PODS).collect_vec();
    if !while_gone(model, &movable, |model| model.fits(id, lack.node)) {
        return None;
    }
    (1..=most).find_map(|count| {
        // Of the sets with the largest pods, those with the smaller come first.
        let sets = movable.iter().copied().combinations(count).take(SETS).collect_vec();
        sets.into_iter()
            .rev()
            .find(|set| is_within_budgets(cluster, set) && works(model, id, lack.node, set))
    })
}

/// Whether a pod loses nothing by leaving, and is no more important than the one that waits.
fn may_leave(cluster: &Cluster<'_>, pod: &Pod, waiting: &Pod, lack: &Lack) -> bool {
    let mut volumes = pod.spec.volumes.iter();
    let annotations = &pod.metadata.annotations;
    pod.spec.priority <= waiting.spec.priority
        && pod.state() == PodState::Running
        && rescheduling::comes_back(cluster, pod)
        // A StatefulSet makes its pods in order, and waits for each.
        && (set_of(pod).is_none() || siblings(cluster, pod, &[pod]).into_iter().all(is_serving))
        && volumes.all(|it| lack.lacks_slot && it.persistent_volume_claim.is_some())
        && !annotations.has(keys::SAFE_TO_EVICT, "false")
        && autoscaler::protection(cluster, pod).is_none()
}

fn set_of(pod: &Pod) -> Option<(&Text, &Text)> {
    let owner = pod.metadata.controller_of_kind(Kind::StatefulSet)?;
    Some((pod.namespace(), &owner.name))
}

/// The eviction API refuses a pod that has two budgets. A StatefulSet without one may have a quorum.
fn is_within_budgets(cluster: &Cluster<'_>, pods: &[PodId]) -> bool {
    let budgets = pods.iter().map(|it| cluster.guards_of(cluster.pod(*it))).collect_vec();
    let uses = |budget| budgets.iter().flatten().filter(|it| std::ptr::eq(**it, budget)).count();
    pods.iter().filter_map(|it| set_of(cluster.pod(*it))).all_unique()
        && budgets.iter().all(|own| {
            own.len() <= 1 && own.iter().all(|it| uses(*it) <= cluster.disruptions_allowed(it))
        })
}

/// Whether the pod gets the room, and then each of the others a node.
fn works(model: &mut Model<'_>, id: PodId, node: NodeId, leaving: &[PodId]) -> bool {
    while_gone(model, leaving, |model| {
        if !model.fits(id, node) {
            return false;
        }
        model.assign(id, node);
        let are_placed = leaving.iter().all(|it| {
            new_homes(model, *it, node)
                .and_then(|homes| scheduler::seat(model, *it, homes))
                .is_some()
        });
        model.evict(id);
        are_placed
    })
}

fn while_gone<'a>(
    model: &mut Model<'a>,
    pods: &[PodId],
    test: impl FnOnce(&mut Model<'a>) -> bool,
) -> bool {
    pods.iter().for_each(|pod| _ = model.evict(*pod));
    let holds = test(model);
    pods.iter().for_each(|pod| model.restore(*pod));
    holds
}

/// A pod's other nodes, unless the scheduler might also pick one where it would not start.
fn new_homes(model: &mut Model<'_>, id: PodId, old: NodeId) -> Option<NodeSet> {
    let placement = model.place_among(id, &model.present - &model.cluster.set_of([old]));
    let usable = placement.usable();
    let is_safe = !usable.is_empty() && placement.feasible().is_subset(&usable);
    successor::among(model.cluster, id, usable).ok().filter(|_| is_safe)
}
