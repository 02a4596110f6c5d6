//! Disruption budgets, and how much they allow.

use itertools::Itertools;

use super::Cluster;
use crate::objects::{Budget, Pod, PodPhase, Resource};

impl<'a> Cluster<'a> {
    pub(crate) fn budgets_of(&self, pod: &Pod) -> impl Iterator<Item = &'a Budget> {
        self.objects.budgets.in_namespace(pod.namespace()).filter(|budget| budget.covers(pod))
    }

    /// The budgets that the server holds against a pod's eviction. With more than one, it refuses.
    pub(crate) fn guards_of(&self, pod: &Pod) -> Vec<&'a Budget> {
        if pod.status.phase == PodPhase::Pending || pod.metadata.is_terminating() {
            return Vec::new();
        }
        match self.budgets_of(pod).collect_vec() {
            budgets if matches!(budgets[..], [only] if lets_go(only, pod)) => Vec::new(),
            budgets => budgets,
        }
    }

    /// How many evictions a budget allows now. For a manifest, that is what its controller would say.
    pub(crate) fn disruptions_allowed(&self, budget: &Budget) -> usize {
        if let Some(allowed) = budget.status.disruptions_allowed {
            return allowed.try_into().unwrap_or(0);
        }
        let pods = self.objects.pods.in_namespace(budget.namespace());
        let pods = pods.filter(|pod| budget.covers(pod)).collect_vec();
        let wanted = match (&budget.spec.max_unavailable, &budget.spec.min_available) {
            (Some(most), _) => pods.len().saturating_sub(most.of(pods.len())),
            (None, least) => least.as_ref().map_or(0, |least| least.of(pods.len())),
        };
        let up =
            |pod: &&Pod| pod.status.phase == PodPhase::Running && !pod.metadata.is_terminating();
        pods.into_iter().filter(up).count().saturating_sub(wanted)
    }
}

/// Whether a pod that is not ready may go without counting.
fn lets_go(budget: &Budget, pod: &Pod) -> bool {
    let status = &budget.status;
    !pod.is_ready()
        && (budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
            || status.current_healthy >= status.desired_healthy && status.desired_healthy > 0)
}
