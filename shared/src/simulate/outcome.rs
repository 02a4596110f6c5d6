//! What a simulation reports.

use itertools::Itertools;
use serde::Serialize;

use crate::diagnose::analysis::Severity;
use crate::objects::{Command, Node, Pod, Ref, Resource};
use crate::{Gap, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// They are cordoned and their pods evicted, as by `kubectl drain`.
    Drain,
    /// They are gone at once, with all that is on them. No budget has a say.
    Remove,
}

/// One possible outcome of draining or removing some nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub action: Action,
    pub nodes: Vec<Text>,
    /// The pods that no node could take, however much room it had.
    pub stranded: Vec<Stuck>,
    /// The pods that find no room at present, or that cannot be evicted.
    pub blocked: Vec<Stuck>,
    /// The pods whose replacements find a node.
    pub moved: Vec<Moved>,
    /// The pods that are not replaced, and those that were stuck beforehand.
    pub left: Vec<Left>,
    /// The volumes that no other node has or reaches.
    pub data: Vec<OnlyCopy>,
    pub drain_flags: Vec<&'static str>,
    /// How many stranded pods, blocked pods and lost volumes are outside the namespace reported on.
    pub elsewhere: usize,
    /// Never to be taken for safe.
    pub not_checked: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stuck {
    #[serde(flatten)]
    pub object: Ref,
    /// The node that it is on now, if any.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub node: Text,
    pub reason: Reason,
    pub cause: String,
    /// The values wanted and found, where the cause does not hold them all.
    pub evidence: Vec<String>,
    /// The rule that describes the problem, where one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<&'static str>,
    /// The volume, claim, class or budget that is in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Ref>,
    /// The move that would let the pod run elsewhere, or what it needs, as lines for a shell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Command>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// No node could take the pod.
    NoNode,
    /// Some node could, if it had room.
    NoRoom,
    Budget,
    NoController,
    /// The replacement comes straight back to a drained node.
    Returns,
    /// One of an autoscaler's own rules or marks forbids it.
    Autoscaler,
    /// The first new pod of a rollout does not fit beside the old ones.
    Rollout,
    /// The server would refuse the change.
    Immutable,
    /// Its node is unreachable, so the pod never finishes terminating.
    Unreachable,
    /// A virtual machine must migrate, and cannot.
    Migration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Moved {
    #[serde(flatten)]
    pub pod: Ref,
    /// One node that it could get.
    pub node: Text,
    /// What can go wrong all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<String>,
}

/// A pod that is neither moved nor held up by what was simulated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Left {
    #[serde(flatten)]
    pub pod: Ref,
    pub cause: &'static str,
}

/// Data that only the chosen nodes hold or reach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OnlyCopy {
    /// The claim, or the volume if it has none.
    #[serde(flatten)]
    pub object: Ref,
    pub volume: Text,
    /// Whether the data goes with the nodes, and is not merely out of reach.
    pub lost: bool,
    /// Where it is, and what becomes of it.
    pub cause: String,
}

impl Stuck {
    pub(super) fn new(object: Ref, reason: Reason, cause: impl Into<String>) -> Self {
        let (node, cause) = (Text::EMPTY, cause.into());
        Self {
            object,
            node,
            reason,
            cause,
            evidence: Vec::new(),
            rule: None,
            by: None,
            commands: Vec::new(),
        }
    }

    pub(super) fn pod(pod: &Pod, reason: Reason, cause: impl Into<String>) -> Self {
        Self { node: pod.spec.node_name.clone(), ..Self::new(pod.reference(), reason, cause) }
    }

    /// Adds it to the list that its reason calls for.
    pub(super) fn file(self, stranded: &mut Vec<Self>, blocked: &mut Vec<Self>) {
        if self.reason == Reason::NoNode { stranded } else { blocked }.push(self);
    }
}

impl Moved {
    pub(super) fn new(pod: &Pod, node: &Node, risk: Option<String>) -> Self {
        Self { pod: pod.reference(), node: node.name().clone(), risk }
    }
}

impl Outcome {
    /// How many pods are blocked. One can be so for two reasons.
    pub fn blocked_pods(&self) -> usize {
        self.blocked.iter().map(|it| &it.object).dedup().count()
    }

    /// How many pods are stranded or blocked, and volumes lost.
    pub fn harms(&self) -> usize {
        self.stranded.len() + self.blocked_pods() + self.data.iter().filter(|it| it.lost).count()
    }

    /// An error if there is harm, and a warning if there can be.
    pub fn severity(&self) -> Option<Severity> {
        let risky = self.moved.iter().any(|moved| moved.risk.is_some());
        severity(self.harms() > 0, risky || self.elsewhere > 0 || !self.not_checked.is_empty())
    }

    /// Leaves out what is about other namespaces, and counts the harm among that.
    pub fn narrow(&mut self, namespace: &Text) {
        let (ours, before) = (|object: &Ref| object.namespace == *namespace, self.harms());
        self.stranded.retain(|it| ours(&it.object));
        self.blocked.retain(|it| ours(&it.object));
        self.moved.retain(|it| ours(&it.pod));
        self.left.retain(|it| ours(&it.pod));
        self.data.retain(|it| ours(&it.object));
        self.not_checked.retain(|gap| !gap.is_outside(namespace));
        self.elsewhere += before - self.harms();
    }
}

pub(super) fn severity(harmful: bool, doubtful: bool) -> Option<Severity> {
    harmful.then_some(Severity::Error).or(doubtful.then_some(Severity::Warning))
}
