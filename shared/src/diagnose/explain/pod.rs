//! Pods.

use super::{Explainer, Explanation, NodeGroup, PodNodes, chain};
use crate::diagnose::evidence::restore;
use crate::model::cluster::NodeSet;
use crate::model::growth;
use crate::model::placement::{Binding, Check, Mount, Placement, Source};
use crate::model::successor;
use crate::objects::{Kind, Pod, PodState, Resource};
use crate::words::{self, count};

pub(super) const UNREAD: &str = "its volumes or the nodes could not be read";

impl<'a> Explainer<'_, 'a> {
    pub(super) fn pod(&mut self, pod: &'a Pod) -> Explanation {
        let state = pod.state();
        let Some(id) = self.cluster.pod_id(pod.namespace(), pod.name()) else {
            let placement = self.pod_nodes(pod, self.cluster.no_nodes(), self.cluster.no_nodes());
            let finished = self
                .departure(pod)
                .unwrap_or_else(|| "It has finished, and needs no node.".to_owned());
            return Explanation { placement: Some(placement), ..Explanation::new(pod, finished) };
        };
        let placement = self.model.assess(id);
        let links = placement.mounts.iter().flat_map(|it| chain::of_mount(self.cluster, it));
        let unchecked = format!("{}. Not checked: {UNREAD}.", chain::pod_status(pod));
        let mut told = Explanation {
            placement: Some(self.pod_nodes(pod, placement.feasible(), placement.usable())),
            chain: links.collect(),
            ..Explanation::new(pod, unchecked)
        };
        let claims = placement.mounts.iter().filter_map(Mount::claim);
        let mut by_velero = claims.filter(|claim| claim.awaits_velero());
        let restoring = by_velero.find(|claim| restore::progress(self.cluster, claim).is_some());
        if let Some(claim) = restoring {
            // The model takes Velero's selector for an obstacle, and lifting it loses the restore.
            told.verdict = format!("Pending until Velero has restored pvc/{}.", claim.name());
        } else if self.can_judge(&placement) {
            told.verdict = self.pod_verdict(&placement) + self.caveat_for(&placement);
            told.nodes = self.node_groups(&placement);
            told.unblock = self.single_obstacles(&placement);
            if state != PodState::Starting && placement.usable().is_empty() {
                let demand = growth::Demand::of_pod(self.model, &placement);
                told.unblock.extend(demand.and_then(|it| growth::of_pools(self.model, &it)));
            }
        }
        told
    }

    fn pod_nodes(&self, pod: &Pod, feasible: NodeSet, usable: NodeSet) -> PodNodes {
        PodNodes {
            state: pod.state(),
            feasible_nodes: self.names(feasible),
            usable_nodes: self.names(usable),
            scheduler_message: pod.scheduler_message().cloned(),
        }
    }

    /// Whether the nodes were read, and all that stands behind the pod's volumes.
    pub(super) fn can_judge(&self, placement: &Placement<'a>) -> bool {
        let is_unread = |mount: &Mount<'a>| match mount.binding {
            Binding::Unknown { claim: Some(_) } => true,
            // This also stands for an ephemeral claim that a replacement would get anew.
            Binding::Unknown { claim: None } => {
                mount.claim_ref().is_some_and(|it| self.cluster.objects.get(&it).is_none())
            }
            _ => false,
        };
        self.cluster.sees(Kind::Node) && !placement.mounts.iter().any(is_unread)
    }

    pub(super) fn caveat_for(&self, placement: &Placement<'a>) -> &'static str {
        self.driver_caveat(placement.mounts.iter().any(|it| it.driver(self.cluster).is_some()))
    }

    /// What to say of a pod that is being deleted or whose node has died, whatever its phase claims.
    fn departure(&self, pod: &Pod) -> Option<String> {
        let name = &pod.spec.node_name;
        let is_down = self.cluster.objects.nodes.named(name)?.is_unreachable();
        match (pod.metadata.is_terminating(), is_down) {
            (true, true) => {
                Some(format!("Terminating on {name}, which is unreachable, so it cannot finish."))
            }
            (true, false) => Some(format!("Terminating on {name}.")),
            (false, true) if pod.state() != PodState::Finished => {
                Some(format!("On {name}, which is unreachable. Whether it runs is not known."))
            }
            (false, _) => None,
        }
    }

    fn pod_verdict(&self, placement: &Placement<'a>) -> String {
        let (pod, usable, feasible) =
            (placement.pod, placement.usable().len(), placement.feasible().len());
        let age = pod
            .waiting_since()
            .map(|since| format!(" {}", words::age(since, self.cluster.snapshot.taken)))
            .unwrap_or_default();
        let (node, of_all) = (&pod.spec.node_name, count(placement.candidates.len(), "node"));
        let departure = self.departure(pod);
        match pod.state() {
            PodState::Running => format!(
                "{} If it were made again, it could use {usable} of {of_all}.",
                departure.unwrap_or_else(|| format!("Running on {node}."))
            ),
            _ if departure.is_some() => departure.unwrap_or_default(),
            PodState::Starting if self.cluster.node_is_gone(node) => {
                format!("Assigned{age} to {node}, which does not exist.")
            }
            PodState::Starting if usable > 0 => {
                format!("Starting{age} on {node}, where topology lets it mount its volumes.")
            }
            PodState::Starting => {
                format!("Assigned{age} to {node}, where it cannot mount its volumes.")
            }
            _ if !pod.spec.uses_default_scheduler() => {
                format!(
                    "Pending{age} for scheduler {}, which is not modelled. The default one would accept {feasible} of {of_all}.",
                    pod.spec.scheduler_name
                )
            }
            _ if placement.without_volumes().is_empty() && !placement.is_held_by_volumes() => {
                let obstacles = self.model.obstacles(placement, &placement.candidates).into_iter();
                let widest = obstacles
                    .filter(|it| it.source.check().is_none())
                    .max_by_key(|it| it.nodes.len());
                let why = widest.map(|it| {
                    format!(" On {}: {}.", words::count(it.nodes.len(), "node"), it.reason)
                });
                format!(
                    "Pending{age}. It would have no node even without its volumes.{}",
                    why.unwrap_or_default()
                )
            }
            _ if let Some(why) = successor::beyond_the_model(pod).filter(|_| feasible > 0) => {
                format!(
                    "Pending{age}, and {why}. Apart from that, {feasible} of {of_all} would do."
                )
            }
            _ if feasible == 0 && placement.candidates.len() == 1 => {
                format!("Pending{age}. The only node cannot run it with its volumes.")
            }
            _ if feasible == 0 => {
                format!("Pending{age}. None of the {of_all} can run it with its volumes.")
            }
            _ if usable == feasible => format!("Pending{age}. It can use {usable} of {of_all}."),
            _ => format!(
                "Pending{age}. The scheduler accepts {feasible} of {of_all}, and its volumes work on {usable} of those."
            ),
        }
    }

    pub(super) fn node_groups(&self, placement: &Placement<'a>) -> Vec<NodeGroup> {
        let feasible = placement.feasible();
        let asked = if placement.pod.state() == PodState::Starting {
            placement.without_volumes()
        } else {
            placement.candidates.clone()
        };
        let refused = self.model.obstacles(placement, &asked).into_iter().filter_map(|obstacle| {
            let unnoticed =
                obstacle.nodes.is_subset(&feasible) && placement.pod.state() != PodState::Starting;
            let note = if unnoticed { ", which the scheduler does not check" } else { "" };
            self.group(&obstacle.nodes, false, format!("{}{note}", obstacle.reason))
        });
        self.group(&placement.usable(), true, "usable").into_iter().chain(refused).collect()
    }

    /// The obstacles that are the only one on some node, and that a user can lift.
    pub(super) fn single_obstacles(&self, placement: &Placement<'a>) -> Vec<String> {
        if !placement.usable().is_empty() {
            return Vec::new();
        }
        let fixed = |source: &Source<'_>| {
            matches!(source, Source::Assigned)
                || matches!(
                    source.check(),
                    Some(Check::Claim | Check::Affinity | Check::ZoneLabels | Check::NodeName)
                )
        };
        let liftable = placement.constraints.iter().filter(|constraint| !fixed(&constraint.source));
        // The nodes that no constraint so far rules out, and those that just one does.
        let (mut open, mut close) = (placement.candidates.clone(), self.cluster.no_nodes());
        for constraint in &placement.constraints {
            close = (close & &constraint.allows) | &(&open - &constraint.allows);
            open &= &constraint.allows;
        }
        let but_for = liftable.map(|lifted| &close - &lifted.allows).filter(|it| !it.is_empty());
        let obstacles = but_for.flat_map(|nodes| self.model.obstacles(placement, &nodes));
        obstacles
            .map(|obstacle| {
                format!(
                    "the only obstacle on {}: {}",
                    self.cluster.list_nodes(&obstacle.nodes),
                    obstacle.reason
                )
            })
            .collect()
    }
}
