//! The nodes that an autoscaler could add.

mod demand;
pub(crate) mod groups;
mod machines;
mod pools;
pub(crate) mod shape;

use itertools::Itertools;

pub(crate) use self::demand::{Demand, selectors_of};
pub(crate) use self::pools::{Pools, untolerated};
use crate::model::cluster::Cluster;
use crate::model::placement::{Model, Placement};
use crate::objects::{Pod, PodState};
use crate::words;

/// What each autoscaler has to say to a pod that has no usable node.
pub fn outlook<'a>(model: &Model<'a>, placement: &Placement<'a>) -> Vec<String> {
    let demand =
        Demand::of_pod(model, placement).filter(|_| placement.pod.state() != PodState::Starting);
    let lines = demand.iter().flat_map(|demand| {
        let of_groups = groups::obstacles(model.cluster, demand, placement.pod).into_iter();
        of_pools(model, demand).into_iter().chain(of_groups.map(|it| it.cause))
    });
    lines.collect()
}

pub fn would_add_node<'a>(model: &Model<'a>, placement: &Placement<'a>) -> bool {
    Demand::of_pod(model, placement).and_then(|it| Pools::new(model).add_node(&it)).is_some()
}

/// Why Karpenter adds none.
pub fn refusals<'a>(model: &Model<'a>, placement: &Placement<'a>) -> Option<String> {
    if model.cluster.objects.node_pools.is_empty() {
        return None;
    }
    let demand = Demand::of_pod(model, placement)?;
    of_pools(model, &demand).filter(|_| Pools::new(model).add_node(&demand).is_none())
}

/// Whether there are NodePools, and each has an obstacle.
pub fn no_pool_can_meet<'a>(model: &Model<'a>, demand: &Demand<'a>) -> bool {
    Pools::new(model).answers(demand).map(|(_, obstacle)| obstacle.is_some()).all_equal_value()
        == Ok(true)
}

/// The NodePools that could meet a demand, or else why none can.
pub fn of_pools<'a>(model: &Model<'a>, demand: &Demand<'a>) -> Option<String> {
    let pools = Pools::new(model);
    let (able, unable): (Vec<_>, Vec<_>) =
        pools.answers(demand).partition(|(_, obstacle)| obstacle.is_none());
    if !able.is_empty() {
        let names = words::listed(able.iter().map(|(name, _)| name));
        return Some(match demand.pod.and_then(|pod| refusal(model.cluster, pod)) {
            Some(why) => format!("NodePool {names} allows such a node, but Karpenter says: {why}"),
            None => format!(
                "Karpenter NodePool {names} could add such a node; if none comes, see its subnets \
                 and Karpenter's events"
            ),
        });
    }
    let reasons =
        unable.into_iter().filter_map(|(name, why)| Some(format!("NodePool {name} {}", why?)));
    let reasons = reasons.take(5).join("; ");
    (!reasons.is_empty()).then(|| format!("Karpenter cannot add such a node: {reasons}"))
}

/// Karpenter's own words. Its event has the same reason as the scheduler's.
fn refusal<'a>(cluster: &Cluster<'a>, pod: &'a Pod) -> Option<&'a str> {
    const OPENING: &str = "Failed to schedule pod, ";
    cluster
        .last_event(pod, |event| event.message.starts_with(OPENING))?
        .message
        .strip_prefix(OPENING)
}
