//! What keeps Karpenter from disrupting one of its nodes of its own accord.

use itertools::Itertools;
use jiff::SignedDuration;

use super::{Reason, Stuck, budgets};
use crate::cluster::Cluster;
use crate::objects::{Node, Pod, Taint};
use crate::{Text, keys};

/// Whether Karpenter made a node, so that its rules hold there and not the cluster autoscaler's.
pub(super) fn manages(node: &Node) -> bool {
    node.label(keys::NODE_POOL).is_some()
}

pub(super) fn node_blocker(node: &Node) -> Option<String> {
    let marked = node.metadata.annotations.has(keys::DO_NOT_DISRUPT, "true");
    marked.then(|| format!("It is marked {}=true.", keys::DO_NOT_DISRUPT))
}

/// Local storage and a missing controller are nothing to Karpenter.
pub(super) fn pod_blocker(cluster: &Cluster<'_>, pod: &Pod) -> Option<Stuck> {
    if pod.metadata.is_terminating() {
        return None;
    }
    if let Some(value) = protection(cluster, pod) {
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

/// The annotation's value while it protects the pod: for ever, or for a time from the pod's start.
fn protection<'p>(cluster: &Cluster<'_>, pod: &'p Pod) -> Option<&'p Text> {
    let value = pod.metadata.annotations.get(keys::DO_NOT_DISRUPT)?;
    let lasts = |time: SignedDuration| {
        let age = pod.status.start_time.map(|start| cluster.snapshot.taken.duration_since(start));
        time.is_positive() && age.is_none_or(|age| age < time)
    };
    (value == "true" || value.parse().is_ok_and(lasts)).then_some(value)
}

/// Karpenter leaves alone the pods that would come straight back, so their budgets have no say.
fn is_evicted(pod: &Pod) -> bool {
    let disrupted = Taint { key: "karpenter.sh/disrupted".into(), ..Taint::unschedulable() };
    !pod.metadata.annotations.contains(keys::MIRROR_POD)
        && !disrupted.is_tolerated_by(&pod.spec.tolerations)
}
