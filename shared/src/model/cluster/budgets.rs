//! Disruption budgets, and how much they allow.

use itertools::Itertools;

use super::Cluster;
use crate::objects::{Budget, Pod, PodPhase, Resource};

impl<'a> Cluster<'a> {
    pub(crate) fn budgets_of(&self, pod: &Pod) -> impl Iterator<Item = &'a Budget> {
        self.objects.budgets.in_namespace(pod.namespace()).filter(|budget| budget.covers(pod))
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
