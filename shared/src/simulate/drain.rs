//! Draining nodes, and losing them.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::budgets::{self, Eviction};
use super::scenario::{DAEMON, Fate, MAY_GET_NO_NODE};
use super::{
    Action, Left, Moved, Outcome, Reason, Simulator, Stuck, cause, data, gaps, karpenter, kubevirt,
    longhorn, new_nodes,
};
use crate::diagnose::rules;
use crate::model::cluster::{Cluster, NodeSet, PodId};
use crate::model::growth;
use crate::model::placement::Model;
use crate::objects::{Kind, Pod, Ref, Resource};
use crate::plan::moves::advice::{self, Setting};
use crate::{Gap, Text};

impl Simulator<'_, '_> {
    pub fn drain(&mut self, nodes: &NodeSet) -> Outcome {
        let cluster = self.model.cluster;
        let mut outcome = self.outline(Action::Drain, nodes);
        outcome.not_checked.extend(gaps(cluster, &[]));
        let scenario = self.play(Action::Drain, nodes, &[]);
        let mut refusals = budgets::refusals(cluster, evictions(cluster, &scenario.fates));
        for (id, fate) in &scenario.fates {
            let pod = cluster.pod(*id);
            if longhorn::is_instance_manager(pod) && !cluster.is_on_unreachable_node(pod) {
                match longhorn::refusal(cluster, pod, nodes) {
                    Some(refusal) => refusals.push(refusal),
                    None => outcome
                        .left
                        .push(Left { pod: pod.reference(), cause: "Longhorn's instance manager" }),
                }
                continue;
            }
            outcome.record(scenario.model, nodes, *id, *fate);
            match kubevirt::refusal(cluster, pod) {
                _ if fate.belongs_to_its_node() => {}
                _ if cluster.is_on_unreachable_node(pod) => refusals.push(never_terminates(pod)),
                Some(Ok(refusal)) => refusals.push(refusal),
                Some(Err(gap)) => outcome.not_checked.push(gap),
                None => {}
            }
        }
        outcome.drain_flags = drain_flags(cluster, &scenario.fates);
        outcome.refuse(refusals);
        drop(scenario);
        self.vet_moves(outcome)
    }

    /// What would follow if these nodes were gone, and no autoscaler could add one in these zones.
    pub fn remove_with_zones(&mut self, nodes: &NodeSet, zones: &[Text]) -> Outcome {
        let mut outcome = self.outline(Action::Remove, nodes);
        outcome.not_checked.extend(gaps(self.model.cluster, &[Kind::PodDisruptionBudget]));
        let scenario = self.play(Action::Remove, nodes, zones);
        for (pod, fate) in &scenario.fates {
            outcome.record(scenario.model, nodes, *pod, *fate);
        }
        drop(scenario);
        self.vet_moves(outcome)
    }

    /// A printed move is made on the real cluster, where the other pods have not left yet.
    fn vet_moves(&mut self, mut outcome: Outcome) -> Outcome {
        for stuck in outcome.stranded.iter_mut().chain(&mut outcome.blocked) {
            if let Some(pod) = self.model.cluster.find_pod(&stuck.object) {
                advice::as_it_stands(self.model, pod, &mut stuck.commands);
            }
        }
        outcome
    }

    /// An outcome that says nothing of pods yet.
    pub(super) fn outline(&self, action: Action, nodes: &NodeSet) -> Outcome {
        Outcome {
            action,
            nodes: self.model.cluster.names(nodes).cloned().collect(),
            stranded: Vec::new(),
            blocked: Vec::new(),
            moved: Vec::new(),
            left: Vec::new(),
            data: self.holdings.only_copies(action, nodes),
            drain_flags: Vec::new(),
            elsewhere: 0,
            not_checked: self.holdings.doubts(action, nodes).collect(),
        }
    }
}

impl Outcome {
    pub(super) fn record(&mut self, model: &mut Model<'_>, nodes: &NodeSet, id: PodId, fate: Fate) {
        let (cluster, pod) = (model.cluster, model.cluster.pod(id).reference());
        match fate {
            Fate::Left(cause) => self.left.push(Left { pod, cause }),
            Fate::Unknown(MAY_GET_NO_NODE) => {
                let placement = model.place(id);
                let why = [MAY_GET_NO_NODE.to_owned()]
                    .into_iter()
                    .chain(growth::refusals(model, &placement));
                self.not_checked
                    .push(Gap::of_object(pod, why.format(", and ").to_string()).decisive());
            }
            Fate::Unknown(reason) => self.not_checked.push(Gap::of_object(pod, reason).decisive()),
            Fate::Placed(node) if !nodes.contains(node) => {
                let risk = cause::risk(model, id).or_else(|| data::left_behind(cluster, id));
                self.moved.push(Moved::new(cluster.pod(id), cluster.node(node), risk));
            }
            Fate::NewNode(pool) => self.moved.push(karpenter::moved(cluster, id, pool)),
            _ => stuck(model, self.action, id, fate).file(&mut self.stranded, &mut self.blocked),
        }
    }

    /// A pod that cannot be evicted does not move. If it would be stranded, that still needs saying.
    fn refuse(&mut self, refusals: Vec<Stuck>) {
        let held: FxHashSet<&Ref> = refusals.iter().map(|refusal| &refusal.object).collect();
        self.moved.retain(|moved| !held.contains(&moved.pod));
        self.left.retain(|left| !held.contains(&left.pod));
        self.blocked.extend(refusals);
        self.blocked.sort_by(|a, b| (&a.object, a.reason).cmp(&(&b.object, b.reason)));
    }
}

/// The cause for a pod that does not get away from the nodes.
pub(super) fn stuck(model: &mut Model<'_>, action: Action, id: PodId, fate: Fate) -> Stuck {
    let pod = model.cluster.pod(id);
    let home = &pod.spec.node_name;
    let (reason, cause) = match (fate, action) {
        (Fate::Bare, Action::Drain) => (
            Reason::NoController,
            "It has no controller: the drain refuses without --force, which deletes it for good."
                .to_owned(),
        ),
        (Fate::Bare, Action::Remove) => {
            (Reason::NoController, "It has no controller, so nothing makes it again.".to_owned())
        }
        (Fate::Pinned, Action::Drain) => (
            Reason::Returns,
            format!("Its template sets nodeName, so it comes straight back to {home}."),
        ),
        (Fate::Pinned, Action::Remove) => {
            (Reason::NoNode, format!("Its template sets nodeName, so it can run only on {home}."))
        }
        (Fate::Placed(node), _) => {
            let node = model.cluster.node(node).name();
            (
                Reason::Returns,
                format!(
                    "It tolerates the cordon and has nowhere else to go, so it comes back to {node}."
                ),
            )
        }
        _ => {
            let placement = model.place(id);
            let lines = advice::lines(model, &placement, Setting::Simulated).into_iter();
            let commands = lines.flat_map(new_nodes::once_joined).collect();
            let mut stuck = Stuck { commands, ..cause::of_waiting(model, &placement) };
            let is_crowded_out =
                action == Action::Drain && growth::would_add_node(model, &placement);
            let limits = "a NodePool could add a node for it alone, but the nodes for the other pods use up its limits";
            stuck.evidence.extend(
                growth::refusals(model, &placement).or(is_crowded_out.then(|| limits.to_owned())),
            );
            return stuck;
        }
    };
    Stuck::pod(pod, reason, cause)
}

fn never_terminates(pod: &Pod) -> Stuck {
    let kept = if pod.needs_storage() { ", and its volumes stay attached" } else { "" };
    let cause = format!(
        "{} is unreachable, so the pod never finishes terminating: the drain hangs{kept}. Once the \
         machine is known to be off, give it the out-of-service taint instead.",
        pod.spec.node_name
    );
    Stuck {
        rule: Some(rules::node_unreachable::RULE.name),
        ..Stuck::pod(pod, Reason::Unreachable, cause)
    }
}

fn evictions<'a>(
    cluster: &Cluster<'a>,
    fates: &[(PodId, Fate)],
) -> impl Iterator<Item = Eviction<'a>> {
    let evicted = fates.iter().filter(|(pod, fate)| {
        !matches!(fate, Fate::Left(_)) && !longhorn::is_instance_manager(cluster.pod(*pod))
    });
    evicted.map(|(pod, fate)| Eviction {
        pod: cluster.pod(*pod),
        recovers: !matches!(fate, Fate::Waiting | Fate::Bare),
    })
}

/// What kubectl's own filters demand before they let a drain begin.
fn drain_flags(cluster: &Cluster<'_>, fates: &[(PodId, Fate)]) -> Vec<&'static str> {
    let has_scratch = |pod: &Pod| pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some());
    let scratch =
        |(pod, fate): &(PodId, Fate)| !fate.belongs_to_its_node() && has_scratch(cluster.pod(*pod));
    [
        ("--ignore-daemonsets", fates.iter().any(|(_, fate)| *fate == DAEMON)),
        ("--delete-emptydir-data", fates.iter().any(scratch)),
        ("--force", fates.iter().any(|(_, fate)| *fate == Fate::Bare)),
    ]
    .into_iter()
    .filter_map(|(flag, needed)| needed.then_some(flag))
    .collect()
}
