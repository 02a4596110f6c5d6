//! An order in which to take nodes away, with what must be done before each.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use itertools::Itertools;
use serde::Serialize;

use super::outcome::severity;
use super::{Action, Evacuation, Moved, OnlyCopy, Outcome, Reason, Simulator, Stuck};
use crate::diagnose::analysis::Severity;
use crate::model::cluster::{Cluster, NodeId, NodeSet};
use crate::model::growth::{Demand, Pools};
use crate::model::placement::Model;
use crate::objects::{Command, Ref, Resource};
use crate::plan::moves::{self, ProvedMove};
use crate::{Gap, Text};

/// How many nodes are compared for each place in the order.
const CHOICES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Retirement {
    /// What must move before any node goes.
    #[serde(flatten)]
    pub evacuation: Evacuation,
    /// One for each node, in order. Those that need nothing but the moves come first.
    pub steps: Vec<Departure>,
    /// Never to be taken for safe.
    pub not_checked: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Departure {
    pub node: Text,
    /// The pods that would be stranded or blocked from this step on, each with its move if it has one.
    pub first: Vec<Stuck>,
    /// The volumes that would be lost or out of reach from this step on.
    pub data: Vec<OnlyCopy>,
    pub drain_flags: Vec<&'static str>,
    /// How many of `first` and of `data`, from the start, the moves leave.
    #[serde(skip)]
    unmoved: (usize, usize),
    /// The pods whose fate in this step is not known.
    #[serde(skip)]
    doubts: Vec<Gap>,
}

impl Departure {
    /// Whether anything must be done before it.
    pub fn has_to_wait(&self) -> bool {
        !self.first.is_empty() || self.data.iter().any(OnlyCopy::is_needed)
    }

    fn is_crowded_out(&self) -> bool {
        self.first.iter().any(lacks_room)
    }

    /// What is still in its way after the moves.
    pub fn remaining(&self) -> (&[Stuck], &[OnlyCopy]) {
        let (first, data) = self.unmoved;
        (self.first.get(..first).unwrap_or_default(), self.data.get(..data).unwrap_or_default())
    }
}

impl OnlyCopy {
    /// A claim that no pod uses now needs its disk later.
    pub fn is_needed(&self) -> bool {
        self.lost || !self.object.namespace.is_empty()
    }
}

impl Retirement {
    /// An error if a step has to wait, and a warning if one might do harm.
    pub fn severity(&self) -> Option<Severity> {
        let is_doubtful =
            !self.not_checked.is_empty() || self.steps.iter().any(|it| !it.data.is_empty());
        severity(self.steps.iter().any(Departure::has_to_wait), is_doubtful)
    }
}

impl Simulator<'_, '_> {
    /// Plans the moves, and orders the nodes on the cluster that those leave. `zones` are given up
    /// too, so that no autoscaler adds a node there.
    pub fn retire(&mut self, nodes: &NodeSet, zones: &[Text]) -> Retirement {
        let (cluster, whole) = (self.model.cluster, self.drain(nodes));
        let data = self.left_behind(nodes, zones);
        let (evacuation, moves) = Evacuation::plan(cluster, (nodes, zones), &whole, &data);

        let snapshot = moves::simulate(cluster.snapshot, &moves);
        let after = Cluster::new(&snapshot);
        let mut model = Model::new(&after);
        let (mut later, nodes) =
            (Simulator::new(&mut model), after.nodes_named(cluster.names(nodes)));
        let Outcome { mut not_checked, blocked, .. } = later.drain(&nodes);
        not_checked.extend(later.holdings.doubts(Action::Remove, &nodes));
        // The old disks are kept, and nobody needs them any more.
        let kept = moves
            .iter()
            .flat_map(|it| &it.claims)
            .filter_map(|it| cluster.volume(it.volume.as_ref()?));
        let reach = cluster.within_any(kept.clone().map(|volume| cluster.reach(volume)));
        let awaiting_moves = after.nodes_named(cluster.names(&reach));
        let queue = nodes.iter().sorted_by_key(|node| awaiting_moves.contains(*node)).collect();
        let kept: BTreeSet<Ref> = kept.map(Resource::reference).collect();
        let mut steps = later.order(queue, zones, kept.clone());
        // All would fit, so early pods may only have taken the room that later ones need.
        if !blocked.iter().any(lacks_room) && steps.iter().any(Departure::is_crowded_out) {
            let needy_first = steps.iter().sorted_by_key(|step| !step.is_crowded_out());
            let queue = needy_first.filter_map(|step| after.node_id(&step.node)).collect();
            let again = Simulator::new(&mut Model::new(&after)).order(queue, zones, kept);
            if !again.iter().any(Departure::is_crowded_out) {
                steps = again;
            }
        }
        not_checked.extend(steps.iter_mut().flat_map(|step| step.doubts.drain(..)));
        for stuck in steps.iter_mut().flat_map(|step| &mut step.first) {
            let refusal = evacuation.refused.iter().find(|it| it.object == stuck.object);
            stuck.commands = Vec::from_iter(
                refusal.map(|it| Command::comment(format!("to move the data: {}", it.cause))),
            );
        }
        add_what_moves(cluster, &mut steps, (&evacuation, &moves), whole, data);
        Retirement {
            evacuation,
            steps,
            not_checked: not_checked.into_iter().sorted().dedup().collect(),
        }
    }

    /// The data that neither another node reaches, nor one that a NodePool could add.
    fn left_behind(&self, nodes: &NodeSet, zones: &[Text]) -> Vec<OnlyCopy> {
        let (cluster, pools) = (self.model.cluster, Pools::new(self.model));
        let gets_a_node = |copy: &OnlyCopy| {
            let place = cluster
                .volume(&copy.volume)
                .filter(|_| !copy.lost)
                .and_then(|it| cluster.demands(it));
            let answers = place.map(|it| pools.answers(&Demand::of_place(it).outside(zones)));
            answers.into_iter().flatten().any(|(_, answer)| answer.could())
        };
        let mut data = self.holdings.only_copies(Action::Remove, nodes);
        data.retain(|copy| pools.is_empty() || !gets_a_node(copy));
        data
    }

    /// Each step is judged with those before it gone, and the pods that left them settled elsewhere.
    /// The others, such as those that wait, are tried again with each.
    fn order(
        &mut self,
        mut queue: VecDeque<NodeId>,
        zones: &[Text],
        mut told: BTreeSet<Ref>,
    ) -> Vec<Departure> {
        let cluster = self.model.cluster;
        let mut gone = cluster.no_nodes();
        let mut steps: Vec<Departure> = Vec::new();
        while !queue.is_empty() {
            let mut tried = Vec::new();
            while let Some(node) = queue.pop_front() {
                let (step, moved) = self.departure(node, &gone, zones, &told);
                let is_free = !step.has_to_wait();
                tried.push((node, step, moved));
                if is_free || tried.len() == CHOICES && queue.len() > CHOICES * CHOICES {
                    break;
                }
            }
            let best = tried.iter().position_min_by_key(|(_, it, _)| {
                (it.has_to_wait(), it.first.len() + it.data.len())
            });
            let Some((node, mut step, moved)) = best.map(|at| tried.remove(at)) else { break };
            queue.extend(tried.into_iter().map(|(node, ..)| node));
            told.extend(
                step.first
                    .iter()
                    .map(|it| &it.object)
                    .chain(step.data.iter().map(|it| &it.object))
                    .cloned(),
            );
            // A pod that has left an earlier node may have come to any later one.
            let earlier = steps.last().into_iter().flat_map(|it| &it.drain_flags);
            step.drain_flags = earlier.chain(&step.drain_flags).copied().unique().collect();
            for Moved { pod, node, .. } in moved {
                if let Some((pod, node)) = cluster.find_pod(&pod).zip(cluster.node_id(&node)) {
                    self.model.settle(pod, node);
                }
            }
            gone.set(node, true);
            steps.push(step);
        }
        steps
    }

    fn departure(
        &mut self,
        node: NodeId,
        gone: &NodeSet,
        zones: &[Text],
        told: &BTreeSet<Ref>,
    ) -> (Departure, Vec<Moved>) {
        let cluster = self.model.cluster;
        let nodes = gone | &cluster.set_of([node]);
        let Outcome { stranded, blocked, moved, drain_flags, not_checked, .. } = self.drain(&nodes);
        let first = stranded.into_iter().chain(blocked).filter(|it| !told.contains(&it.object));
        let mut data = self.left_behind(&nodes, zones);
        data.retain(|it| !told.contains(&it.object));
        // A pod without a controller is dealt with first, and needs no force.
        let drain_flags = drain_flags.into_iter().filter(|it| *it != "--force").collect();
        let first = first.collect_vec();
        let (node, unmoved) = (cluster.node(node).name().clone(), (first.len(), data.len()));
        let doubts = not_checked.into_iter().filter(|gap| gap.object.is_some()).collect();
        (Departure { node, first, data, drain_flags, unmoved, doubts }, moved)
    }
}

fn lacks_room(stuck: &Stuck) -> bool {
    stuck.reason == Reason::NoRoom
}

/// Lists each pod and claim that moves under the step of its node, which has to wait for that.
fn add_what_moves(
    cluster: &Cluster<'_>,
    steps: &mut [Departure],
    (evacuation, moves): (&Evacuation, &[ProvedMove]),
    drained: Outcome,
    data: Vec<OnlyCopy>,
) {
    let planned = moves.iter().zip(&evacuation.moves);
    let by_object = planned.flat_map(|(proved, it)| {
        proved.pods.iter().chain(&it.claims).map(move |object| (object, it))
    });
    let by_object: BTreeMap<_, _> = by_object.collect();
    for stuck in drained.stranded.into_iter().chain(drained.blocked) {
        let step = steps.iter_mut().find(|step| step.node == stuck.node);
        if let Some((step, planned)) = step.zip(by_object.get(&stuck.object)) {
            step.first.push(Stuck { commands: planned.commands.clone(), ..stuck });
        }
    }
    for copy in data.into_iter().filter(|it| by_object.contains_key(&it.object)) {
        let reach = cluster.volume(&copy.volume).map(|volume| cluster.reach(volume));
        let reaches = |step: &&mut Departure| {
            cluster
                .node_id(&step.node)
                .zip(reach.as_ref())
                .is_some_and(|(node, it)| it.contains(node))
        };
        steps
            .iter_mut()
            .rev()
            .find(reaches)
            .into_iter()
            .for_each(|step| step.data.push(copy.clone()));
    }
}
