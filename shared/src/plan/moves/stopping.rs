//! Whether a move's pods can all be stopped, and would come back.

use std::fmt::Display;

use itertools::Itertools;

use super::Obstacle;
use crate::model::cluster::Cluster;
use crate::model::{cloudnative_pg, successor};
use crate::objects::{Budget, Kind, Pod, PodState, Ref, Resource};
use crate::words;

/// What stopping some pods rests on.
#[derive(Default)]
pub(super) struct Stop {
    /// The replicas that serve meanwhile. One of them must be ready at the eviction.
    pub stand_ins: Vec<Ref>,
    /// The CloudNativePG cluster that must get another primary first.
    pub switchover: Option<Ref>,
    /// The budgets that will refuse an eviction until someone relaxes them.
    pub shut: Vec<Ref>,
    pub caveats: Vec<String>,
}

/// `pods` are all that use the claims. `freed` are those that earlier moves give a node.
pub(super) fn review(
    cluster: &Cluster<'_>,
    pods: &[&Pod],
    freed: &[Ref],
    is_forced: bool,
) -> Result<Stop, Obstacle> {
    let evicted = pods.iter().copied().filter(|it| it.state() != PodState::Waiting).collect_vec();
    let mut stop = Stop::default();
    for pod in &evicted {
        ensure_evictable(cluster, pod, is_forced)?;
    }
    for pod in evicted.iter().filter(|pod| pod.is_ready()) {
        let siblings = siblings(cluster, pod, pods);
        let serves = |it: &&Pod| is_serving(it) || freed.contains(&it.reference());
        let serving = siblings.iter().copied().filter(serves).collect_vec();
        let wanted = cluster.workload_of(pod).and_then(|workload| workload.spec.replicas);
        let has_others = !siblings.is_empty() || wanted.is_some_and(|wanted| wanted > pods.len());
        let is_last = serving.is_empty() && has_others;
        if let Some(database) = cloudnative_pg::led_by(pod).filter(|_| !serving.is_empty()) {
            stop.caveats.push(format!(
                "{} is the primary, so CloudNativePG switches over first, which drops its connections.",
                pod.short()
            ));
            stop.switchover = Some(database);
        }
        match (is_forced && stop.switchover.is_none(), is_last) {
            (false, true) => {
                let (pod, workload) = (pod.name().clone(), cluster.owner_of(pod));
                return Err(Obstacle::LastReady { pod, workload });
            }
            (false, false) => {
                ensure_no_lone_primary(cluster, pod, &serving)?;
                stop.stand_ins.extend(serving.iter().map(|it| it.reference()));
            }
            (true, true) => stop.caveats.push(format!(
                "{} has NO ready replica while {} is down.",
                cluster.owner_of(pod).short(),
                pod.short()
            )),
            (true, false) => {}
        }
    }
    stop.caveats.extend(pods.iter().find_map(|pod| {
        let why = successor::beyond_the_model(pod)?;
        Some(format!("It is NOT proved that {} can run there: {why}.", pod.short()))
    }));
    stop.caveats.extend(evicted.iter().find_map(|pod| held_up_siblings(cluster, pod, pods)));
    // After a switchover, the primary's budget covers another pod.
    if stop.switchover.is_none() {
        review_budgets(cluster, &evicted, &mut stop)?;
    }
    Ok(stop)
}

/// Under `OrderedReady`, a StatefulSet makes no pod while one before it is not ready.
fn held_up_siblings(cluster: &Cluster<'_>, pod: &Pod, own: &[&Pod]) -> Option<String> {
    let set = cluster.workload_of(pod).filter(|it| it.kind == Kind::StatefulSet)?;
    let ordinal = |pod: &Pod| set.ordinal_of(pod.name());
    let mut later = siblings(cluster, pod, own);
    later.retain(|sibling| ordinal(sibling) > ordinal(pod));
    (set.spec.pod_management_policy != "Parallel" && !later.is_empty()).then(|| {
        format!(
            "{} is OrderedReady: while {} is down, it would not replace {}.",
            set.short(),
            pod.short(),
            words::listed(later.iter().map(|sibling| sibling.short()))
        )
    })
}

/// The unfinished pods of the same owner that are none of `own`.
pub(crate) fn siblings<'a>(cluster: &Cluster<'a>, pod: &Pod, own: &[&Pod]) -> Vec<&'a Pod> {
    let owner = cluster.owner_of(pod);
    let is_sibling = |other: &&Pod| {
        other.state() != PodState::Finished
            && own.iter().all(|own| own.name() != other.name())
            && cluster.owner_of(other) == owner
    };
    // A namespace can hold thousands of sets, and each names its pods after itself.
    let stem = if owner.kind == Kind::StatefulSet.name() { owner.name.as_str() } else { "" };
    cluster.objects.pods.starting_with(pod.namespace(), stem).filter(is_sibling).collect()
}

pub(crate) fn is_serving(pod: &Pod) -> bool {
    pod.is_ready() && !pod.metadata.is_terminating()
}

fn ensure_evictable(cluster: &Cluster<'_>, pod: &Pod, is_forced: bool) -> Result<(), Obstacle> {
    let node = cluster.node_id(&pod.spec.node_name).map(|node| cluster.node(node));
    if let Some(node) = node.filter(|node| node.is_unreachable()) {
        return Err(Obstacle::DeadNode { pod: pod.reference(), node: node.name().clone() });
    }
    let budgets = cluster.guards_of(pod).into_iter().map(Resource::reference).collect_vec();
    if budgets.len() > 1 {
        return Err(Obstacle::TwoBudgets { pod: pod.reference(), budgets });
    }
    match pod.metadata.controller() {
        None => Err(Obstacle::NoController(pod.reference())),
        Some(owner) if owner.kind == "Job" && !is_forced => Err(Obstacle::Job(pod.reference())),
        Some(_) => Ok(()),
    }
}

/// A primary's budget never allows an eviction.
fn ensure_no_lone_primary(
    cluster: &Cluster<'_>,
    pod: &Pod,
    serving: &[&Pod],
) -> Result<(), Obstacle> {
    let is_alone = cloudnative_pg::is_primary(pod) && serving.is_empty();
    match is_alone && cluster.budgets_of(pod).next().is_some() {
        true => Err(Obstacle::OnlyPrimary(pod.reference())),
        false => Ok(()),
    }
}

/// Whether no wait would make a budget allow the eviction of these pods.
pub(super) fn is_shut(cluster: &Cluster<'_>, budget: &Budget, evicted: &[&Pod]) -> bool {
    let pods = cluster.objects.pods.in_namespace(budget.namespace());
    let mut covered = pods.filter(|pod| budget.covers(pod) && pod.state() != PodState::Finished);
    cluster.disruptions_allowed(budget) == 0
        && covered.all(|pod| is_serving(pod) || evicted.iter().any(|it| it.name() == pod.name()))
}

fn review_budgets(
    cluster: &Cluster<'_>,
    evicted: &[&Pod],
    stop: &mut Stop,
) -> Result<(), Obstacle> {
    let budgets = evicted
        .iter()
        .flat_map(|pod| cluster.guards_of(pod))
        .into_group_map_by(|it| it.reference());
    for (budget, covering) in budgets.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        let needed = covering.len();
        match covering.first().map_or(0, |budget| cluster.disruptions_allowed(budget)) {
            allowed if allowed >= needed => {}
            // None of them can come back until all have gone.
            allowed if needed > 1 => return Err(Obstacle::Budget { budget, allowed, needed }),
            _ if covering.iter().any(|budget| is_shut(cluster, budget, evicted)) => {
                stop.caveats.push(shut_budget(&budget.short()));
                stop.shut.push(budget);
            }
            _ => stop
                .caveats
                .push(format!("{} allows no eviction now; the move waits for it.", budget.short())),
        }
    }
    Ok(())
}

/// What to say of one of [`ProvedMove::shut_budgets`](super::ProvedMove::shut_budgets).
pub fn shut_budget(budget: &impl Display) -> String {
    format!(
        "{budget} allows no eviction, and has no other pod to wait for. Relax it, or if it guards a \
         primary, switch over; otherwise the move waits in vain, and is rolled back."
    )
}
