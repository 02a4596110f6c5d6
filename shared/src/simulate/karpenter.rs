//! What Karpenter does to its nodes of its own accord, and what keeps it from that.

use itertools::Itertools;

use super::{Moved, Reason, Stuck, budgets, data};
use crate::keys;
use crate::model::autoscaler;
use crate::model::cluster::{Cluster, PodId};
use crate::objects::{Node, NodePool, Pod, Resource, Taint};

fn pool_of<'a>(cluster: &Cluster<'a>, node: &Node) -> Option<&'a NodePool> {
    cluster.objects.node_pools.named(node.label(keys::NODE_POOL)?)
}

/// A pod whose replacement gets a new node of the pool at this index.
pub(super) fn moved(cluster: &Cluster<'_>, pod: PodId, pool: usize) -> Moved {
    let name = cluster.objects.node_pools.iter().nth(pool).map_or("", |it| it.name());
    let wait = format!(
        "No node has a place for it now. It is down until NodePool {name} has added one, which needs \
         a subnet and a free machine there."
    );
    let risk = data::left_behind(cluster, pod).or(Some(wait));
    Moved { pod: cluster.pod(pod).reference(), node: format!("nodepool/{name}").into(), risk }
}

/// What keeps a node from being consolidated, whatever its pods say.
pub(super) fn node_blocker(cluster: &Cluster<'_>, node: &Node, pods: &[&Pod]) -> Option<String> {
    if node.metadata.annotations.has(keys::DO_NOT_DISRUPT, "true") {
        return Some(format!("It is marked {}=true.", keys::DO_NOT_DISRUPT));
    }
    let pool = pool_of(cluster, node)?;
    let disruption = &pool.spec.disruption;
    let is_empty = pods.iter().all(|pod| autoscaler::leaves_node_empty(pod));
    let setting = if pool.spec.replicas.is_some() {
        "a fixed number of nodes"
    } else if disruption.consolidate_after == "Never" {
        "consolidateAfter: Never"
    } else if disruption.consolidation_policy == "WhenEmpty" && !is_empty {
        "consolidationPolicy: WhenEmpty, and the node has pods"
    } else if pool.has_no_budget(if is_empty { "Empty" } else { "Underutilized" }) {
        "a disruption budget of 0 nodes"
    } else {
        return None;
    };
    Some(format!("NodePool {} has {setting}.", pool.name()))
}

/// How a node that is not consolidated goes all the same, in a sentence.
pub(super) fn forced_end(
    cluster: &Cluster<'_>,
    node: &Node,
    is_held_by_pods: bool,
) -> Option<String> {
    let pool = pool_of(cluster, node)?;
    let template = &pool.spec.template.spec;
    let can_drift = !node.metadata.annotations.has(keys::DO_NOT_DISRUPT, "true")
        && !pool.has_no_budget("Drifted");
    let expiry = match template.expire_after.as_str() {
        "Never" => None,
        "" => Some("expires after 720h".to_owned()),
        age => Some(format!("expires after {age}")),
    };
    let when = can_drift.then(|| "drifts".to_owned()).into_iter().chain(expiry).join(" or ");
    match template.termination_grace_period.as_str() {
        _ if when.is_empty() => None,
        _ if !is_held_by_pods => Some(format!("The node still goes when it {when}.")),
        "" => None,
        grace => Some(format!(
            "The node still goes when it {when}: NodePool {} has terminationGracePeriod: {grace}, \
             which overrides marks and budgets.",
            pool.name()
        )),
    }
}

/// Local storage and a missing controller are nothing to Karpenter.
pub(super) fn pod_blocker(cluster: &Cluster<'_>, pod: &Pod) -> Option<Stuck> {
    if pod.metadata.is_terminating() {
        return None;
    }
    if let Some(value) = autoscaler::protection(cluster, pod) {
        let cause = format!("It is marked {}={value}.", keys::DO_NOT_DISRUPT);
        return Some(Stuck::pod(pod, Reason::Autoscaler, cause));
    }
    let budgets = cluster.budgets_of(pod).filter(|_| is_evicted(pod)).collect_vec();
    let (budget, cause) = match budgets.as_slice() {
        [] => return None,
        [only] => {
            let waived =
                only.spec.unhealthy_pod_eviction_policy == "AlwaysAllow" && !pod.is_ready();
            let exhausted = !waived && cluster.disruptions_allowed(only) == 0;
            exhausted.then(|| (only, budgets::exhausted(only, &[])))?
        }
        several @ [first, ..] => (first, budgets::overlap(several)),
    };
    Some(budgets::refusal(pod, budget, cause))
}

/// Karpenter leaves alone the pods that would come straight back, so their budgets have no say.
fn is_evicted(pod: &Pod) -> bool {
    let disrupted = Taint { key: "karpenter.sh/disrupted".into(), ..Taint::unschedulable() };
    !pod.metadata.annotations.contains(keys::MIRROR_POD)
        && !disrupted.is_tolerated_by(&pod.spec.tolerations)
}
