//! The budget with which Longhorn guards a node that has a volume's last replica.

use itertools::Itertools;

use super::{Reason, Stuck};
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::{Pod, Resource};
use crate::{Text, words};

pub(super) fn is_instance_manager(pod: &Pod) -> bool {
    pod.metadata.labels.has("longhorn.io/component", "instance-manager")
}

/// Why an instance manager's budget will stay. Longhorn lifts it once a cordoned node is safe to stop.
pub(super) fn refusal(cluster: &Cluster<'_>, pod: &Pod, drained: &NodeSet) -> Option<Stuck> {
    let (node, budget) = (&pod.spec.node_name, cluster.budgets_of(pod).next()?.reference());
    let name = budget.short();
    let cause = if cluster.replicas.is_empty() {
        format!(
            "Longhorn keeps {name} while {node} has the last healthy replica of a volume. Whether \
             it does could not be read: that needs replicas.longhorn.io. Do not delete the budget."
        )
    } else {
        let stays = |name: &&Text| {
            cluster
                .node_id(name)
                .is_some_and(|it| !drained.contains(it) && cluster.node(it).is_ready())
        };
        let here = cluster.replicas.iter().filter(|(_, nodes)| nodes.contains(&node));
        let last = here.filter(|(_, nodes)| !nodes.iter().any(stays)).map(|(volume, _)| volume);
        format!(
            "Longhorn keeps {name} because {node} has the last healthy replica of {}. Add a replica \
             on another node, or set Longhorn's node-drain-policy to \
             block-for-eviction-if-contains-last-replica, which moves it. Do not just delete the budget.",
            words::listed(Some(last.collect_vec()).filter(|it| !it.is_empty())?)
        )
    };
    Some(Stuck { by: Some(budget), ..Stuck::pod(pod, Reason::Budget, cause) })
}
