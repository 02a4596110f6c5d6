//! The evictions that disruption budgets refuse, as the eviction API decides it.

use std::collections::BTreeMap;

use super::{Reason, Stuck};
use crate::model::cluster::Cluster;
use crate::objects::{Budget, Pod, Ref, Resource};
use crate::words;

/// A pod that a drain evicts, and whether its replacement will come up.
#[derive(Clone, Copy)]
pub(super) struct Eviction<'a> {
    pub pod: &'a Pod,
    pub recovers: bool,
}

/// The evictions that a drain would retry for ever.
///
/// A drain waits for each replacement, so a budget that allows one eviction allows any number in
/// turn. Only replacements that never come up use it up.
pub(super) fn refusals<'a>(
    cluster: &Cluster<'a>,
    evictions: impl Iterator<Item = Eviction<'a>>,
) -> Vec<Stuck> {
    let (mut refused, mut by_budget) = (Vec::new(), BTreeMap::<Ref, (_, Vec<_>)>::new());
    for eviction in evictions {
        match cluster.guards_of(eviction.pod).as_slice() {
            [] => {}
            [budget] => by_budget
                .entry(budget.reference())
                .or_insert((*budget, Vec::new()))
                .1
                .push(eviction),
            several @ [first, ..] => refused.push(refusal(eviction.pod, first, overlap(several))),
        }
    }
    for (budget, mut evictions) in by_budget.into_values() {
        let allowed = cluster.disruptions_allowed(budget);
        evictions.sort_by_key(|eviction| eviction.recovers);
        let Some((gone, held)) = evictions.split_at_checked(allowed) else { continue };
        if gone.iter().all(|eviction| !eviction.recovers) {
            let cause = exhausted(budget, gone) + &down_osds(cluster, budget).unwrap_or_default();
            refused
                .extend(held.iter().map(|eviction| refusal(eviction.pod, budget, cause.clone())));
        }
    }
    refused
}

/// Rook closes every other failure domain with such a budget while an OSD is down.
fn down_osds(cluster: &Cluster<'_>, budget: &Budget) -> Option<String> {
    const OSD: &str = "rook-ceph-osd";
    let pods = cluster
        .objects
        .pods
        .starting_with(budget.namespace(), OSD)
        .filter(|_| budget.name().starts_with(OSD));
    let down = pods.filter(|pod| pod.metadata.labels.has("app", OSD) && !pod.is_ready());
    let named = |pod: &Pod| {
        let place = pod.spec.node_name.non_empty().map(|node| format!(" on {node}"));
        format!("{}{}", cluster.owner_of(pod).name, place.unwrap_or_default())
    };
    let names = words::any_listed(down.map(named));
    names.map(|names| {
        format!(" Rook keeps it while an OSD is down: {names}. Repair or purge that, and do not delete the budget.")
    })
}

pub(super) fn overlap(budgets: &[&Budget]) -> String {
    let names = words::listed(budgets.iter().map(|budget| budget.short()));
    format!("{names} all cover it, and a pod with more than one budget cannot be evicted.")
}

pub(super) fn exhausted(budget: &Budget, gone: &[Eviction<'_>]) -> String {
    let (name, status) = (budget.short(), &budget.status);
    match gone.len() {
        0 if status.desired_healthy > 0 => {
            let (healthy, wanted) = (status.current_healthy, status.desired_healthy);
            format!("{name} allows no disruption: it wants {wanted} healthy and has {healthy}.")
        }
        0 => format!("{name} allows no disruption."),
        allowed => format!(
            "{name} allows {}, and gets none back after evicting {}, which cannot return.",
            words::count(allowed, "disruption"),
            words::listed(gone.iter().map(|eviction| eviction.pod.short())),
        ),
    }
}

pub(super) fn refusal(pod: &Pod, budget: &Budget, cause: String) -> Stuck {
    Stuck { by: Some(budget.reference()), ..Stuck::pod(pod, Reason::Budget, cause) }
}
