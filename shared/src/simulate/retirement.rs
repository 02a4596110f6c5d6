//! An order in which to take nodes away, with what must be done before each.

use std::collections::{BTreeSet, VecDeque};

use itertools::Itertools;
use serde::Serialize;

use super::outcome::severity;
use super::{Action, OnlyCopy, Outcome, Simulator, Stuck};
use crate::diagnose::analysis::Severity;
use crate::model::cluster::{NodeId, NodeSet};
use crate::objects::{Ref, Resource};
use crate::{Gap, Text};

/// How many nodes are compared for each place in the order.
const CHOICES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Retirement {
    /// One for each node, in order. Those that need nothing first come first.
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
}

impl Departure {
    /// Whether anything must be done before it. A claim that no pod uses now needs its disk later.
    pub fn has_to_wait(&self) -> bool {
        !self.first.is_empty()
            || self.data.iter().any(|copy| copy.lost || !copy.object.namespace.is_empty())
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
    /// Orders the nodes. Each step is judged with those before it gone, and their replacements there.
    pub fn retire(&mut self, nodes: &NodeSet) -> Retirement {
        let cluster = self.model.cluster;
        // A move must end on a node that stays, so the commands are those for all of them at once.
        let whole = self.drain(nodes);
        let mut not_checked = whole.not_checked.clone();
        not_checked.extend(self.holdings.doubts(Action::Remove, nodes));

        let (mut queue, mut gone) = (VecDeque::from_iter(nodes.iter()), cluster.no_nodes());
        let (mut told, mut steps) = (BTreeSet::new(), Vec::new());
        while !queue.is_empty() {
            let mut tried = Vec::new();
            while let Some(node) = queue.pop_front() {
                let step = self.departure(node, &gone, &told, &whole);
                let is_free = !step.has_to_wait();
                tried.push((node, step));
                if is_free || tried.len() == CHOICES && queue.len() > CHOICES * CHOICES {
                    break;
                }
            }
            let best = tried
                .iter()
                .position_min_by_key(|(_, it)| (it.has_to_wait(), it.first.len() + it.data.len()));
            let Some((node, step)) = best.map(|at| tried.remove(at)) else { break };
            queue.extend(tried.into_iter().map(|(node, _)| node));
            told.extend(
                step.first
                    .iter()
                    .map(|it| &it.object)
                    .chain(step.data.iter().map(|it| &it.object))
                    .cloned(),
            );
            gone.set(node, true);
            steps.push(step);
        }
        Retirement { steps, not_checked: not_checked.into_iter().sorted().dedup().collect() }
    }

    fn departure(
        &mut self,
        node: NodeId,
        gone: &NodeSet,
        told: &BTreeSet<Ref>,
        whole: &Outcome,
    ) -> Departure {
        let cluster = self.model.cluster;
        let nodes = gone | &cluster.set_of([node]);
        let Outcome { stranded, blocked, drain_flags, .. } = self.drain(&nodes);
        let in_the_end = |stuck: Stuck| {
            let mut all = whole.stranded.iter().chain(&whole.blocked);
            let last = all.find(|it| (&it.object, it.reason) == (&stuck.object, stuck.reason));
            Stuck { commands: last.map(|it| it.commands.clone()).unwrap_or_default(), ..stuck }
        };
        let first = stranded.into_iter().chain(blocked).filter(|it| !told.contains(&it.object));
        let mut data = self.holdings.only_copies(Action::Remove, &nodes);
        data.retain(|it| !told.contains(&it.object));
        // A pod without a controller is dealt with first, and needs no force.
        let drain_flags = drain_flags.into_iter().filter(|it| *it != "--force").collect();
        Departure {
            node: cluster.node(node).name().clone(),
            first: first.map(in_the_end).collect(),
            data,
            drain_flags,
        }
    }
}
