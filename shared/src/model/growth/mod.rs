//! The nodes that an autoscaler could add.

mod answer;
mod demand;
mod doubt;
pub(crate) mod groups;
mod machines;
mod pool;
mod pools;
pub(crate) mod shape;
mod sizing;

use itertools::Itertools;

pub(crate) use self::answer::Answer;
pub(crate) use self::demand::Demand;
use self::demand::selectors_of;
pub(crate) use self::pools::Pools;
use crate::model::cluster::Cluster;
use crate::model::placement::{Model, Mount, Placement};
use crate::objects::{Event, Node, NodePool, Pod, PodState, Requirement, Resource};
use crate::{Text, keys, words};

/// How many pools' reasons are given.
const TOLD: usize = 5;
/// Stands in the name of a node that is only planned. No real name can hold it.
pub(crate) const NEW_MARK: &str = "(new ";

pub(crate) fn is_new(node: &Node) -> bool {
    node.name().contains(NEW_MARK)
}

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
    !model.cluster.objects.node_pools.is_empty()
        && Demand::of_pod(model, placement).is_some_and(|it| Pools::new(model).add_node(it).could())
}

/// Why Karpenter adds none, or may not.
pub fn refusals<'a>(model: &Model<'a>, placement: &Placement<'a>) -> Option<String> {
    if model.cluster.objects.node_pools.is_empty() || would_add_node(model, placement) {
        return None;
    }
    of_pools(model, &Demand::of_pod(model, placement)?)
}

/// Whether there are NodePools, and each has an obstacle.
pub fn no_pool_can_meet<'a>(model: &Model<'a>, demand: &Demand<'a>) -> bool {
    let mut pools = Pools::new(model);
    !pools.is_empty() && pools.add_node(demand.clone()).cannot()
}

/// The pool that would add a node for a pod if only it allowed a volume's zone, and that zone.
pub fn pool_lacking_the_place<'a>(
    model: &Model<'a>,
    placement: &Placement<'a>,
) -> Option<(&'a NodePool, Text)> {
    let (cluster, pools) = (model.cluster, Pools::new(model));
    let volumes = placement.mounts.iter().filter_map(Mount::volume).filter(|_| !pools.is_empty());
    let place = volumes.into_iter().find_map(|volume| cluster.demands(volume))?;
    let zone =
        place.listings().find(|it| shape::standard(&it.key) == keys::ZONE)?.values.first()?;
    Demand::of_pod(model, placement).filter(|it| no_pool_can_meet(model, it))?;
    let alone = Demand::of_pod_alone(model, placement);
    // It is no use if the pod itself keeps out of the zone.
    let accepts =
        |it: &Requirement| shape::standard(&it.key) != keys::ZONE || it.accepts(Some(zone));
    let lacks_it =
        |pool: &NodePool| !shape::Shape::of(cluster, pool).allows(keys::ZONE, Some(zone));
    let mut answers = pools.answers(&alone).into_iter();
    let (pool, _) = answers.find(|(pool, answer)| answer.could() && lacks_it(pool))?;
    alone.selectors.iter().all(|it| it.holds(accepts)).then(|| (pool, zone.clone()))
}

/// The [`verdict`] of the pools as they are.
pub fn of_pools<'a>(model: &Model<'a>, demand: &Demand<'a>) -> Option<String> {
    verdict(&Pools::new(model), demand)
}

/// The NodePools that could meet a demand, or else what is not known, or else why none can.
pub fn verdict<'a>(pools: &Pools<'a>, demand: &Demand<'a>) -> Option<String> {
    if !pools.is_empty() && shape::Shape::has_no_zone(&demand.selectors) {
        return Some("no new node helps, since its volumes and its other constraints ask for different zones".to_owned());
    }
    let (mut able, mut unknown, mut unable) =
        (Vec::new(), Vec::from_iter(pools.unread()), Vec::new());
    for (pool, answer) in pools.answers(demand) {
        match answer {
            Answer::Could(()) => able.push(pool.name()),
            Answer::Unknown(why) => unknown.push(format!("NodePool {} {why}", pool.name())),
            Answer::Cannot(why) => unable.push(format!("NodePool {} {why}", pool.name())),
        }
    }
    let said = demand.pod.and_then(|pod| refusal(pools.cluster, pod));
    let said = said.or_else(|| able.iter().find_map(|pool| lack_of_stock(pools.cluster, pool)));
    let told = |reasons: &[String]| reasons.iter().take(TOLD).join("; ");
    let names = words::listed(&able);
    Some(match (able.is_empty(), unknown.is_empty(), said) {
        (true, true, _) if unable.is_empty() => return None,
        (true, true, _) => format!("Karpenter cannot add such a node: {}", told(&unable)),
        (true, false, Some(why)) => format!("Karpenter has added no node, and says: {why}"),
        (true, false, None) => {
            format!("whether Karpenter adds a node is not known: {}", told(&unknown))
        }
        (false, _, Some(why)) => {
            format!("NodePool {names} allows such a node, but Karpenter says: {why}")
        }
        (false, _, None) => format!(
            "Karpenter NodePool {names} could add such a node; if none comes, see its subnets \
             and Karpenter's events"
        ),
    })
}

/// Karpenter's own words. Its event has the same reason as the scheduler's.
fn refusal<'a>(cluster: &Cluster<'a>, pod: &'a Pod) -> Option<&'a str> {
    const OPENING: &str = "Failed to schedule pod, ";
    cluster
        .last_event(pod, |event| event.message.starts_with(OPENING))?
        .message
        .strip_prefix(OPENING)
}

/// What the cloud has lately answered to a pool's NodeClaims, whose events are named after it.
fn lack_of_stock<'a>(cluster: &Cluster<'a>, pool: &str) -> Option<&'a str> {
    let events = cluster.objects.events.starting_with(&"default".into(), pool);
    let is_its = |it: &&Event| {
        it.involved_object.name.rsplit_once('-').is_some_and(|(stem, _)| stem == pool)
    };
    let mut refusals = events.filter(|it| it.reason == Event::NO_STOCK).filter(is_its);
    refusals.find(|it| it.is_recent(cluster.snapshot.taken)).map(|it| it.message.as_str())
}
