//! Whether an autoscaler may remove each node, taken alone.

use itertools::Itertools;
use serde::Serialize;

use super::outcome::severity;
use super::scenario::{Fate, Scenario};
use super::{Action, Moved, OnlyCopy, Reason, Simulator, Stuck, drain, gaps, karpenter};
use crate::diagnose::analysis::Severity;
use crate::diagnose::rules;
use crate::model::autoscaler::{self, Blocker, Settings};
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::placement::{Check, Model, Source};
use crate::objects::{Node, Pod, Quantity, Ref, Resource};
use crate::{Gap, Text, keys};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScaleDown {
    pub nodes: Vec<NodeVerdict>,
    /// What keeps an autoscaler off a node: the node itself, or a pod on it.
    pub blocked: Vec<Stuck>,
    /// The pods that an autoscaler would evict although they then have no usable node.
    pub stranded: Vec<Stuck>,
    /// Where the pods of removable nodes could go.
    pub moved: Vec<Moved>,
    /// The cluster autoscaler's flags, as they were assumed.
    pub settings: Settings,
    /// Never to be taken for safe.
    pub not_checked: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeVerdict {
    pub name: Text,
    pub autoscaler: Autoscaler,
    pub removable: bool,
    /// The larger of the requested shares of its CPU and its memory, from 0 to 1.
    pub utilization: f64,
    /// Whether the cluster autoscaler would wait for that to fall first.
    pub above_threshold: bool,
    /// The volumes that would go with it, if it is removable or Karpenter can force it out.
    pub data: Vec<OnlyCopy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Autoscaler {
    /// The cluster autoscaler, for every node that is not Karpenter's.
    ClusterAutoscaler,
    Karpenter,
}

impl ScaleDown {
    /// An error if a node is held or its removal does harm, and a warning if that is not known.
    pub fn severity(&self) -> Option<Severity> {
        let loses_data = self.nodes.iter().any(|node| !node.data.is_empty());
        let harmful = loses_data || !self.blocked.is_empty() || !self.stranded.is_empty();
        severity(harmful, !self.not_checked.is_empty())
    }

    /// Leaves out what is about other namespaces. The verdicts still count it.
    pub fn narrow(&mut self, namespace: &Text) {
        let ours = |object: &Ref| object.namespace.is_empty() || object.namespace == *namespace;
        self.blocked.retain(|it| ours(&it.object));
        self.stranded.retain(|it| ours(&it.object));
        self.moved.retain(|it| ours(&it.pod));
        self.nodes.iter_mut().for_each(|node| node.data.retain(|it| ours(&it.object)));
        self.not_checked.retain(|gap| !gap.is_outside(namespace));
    }
}

impl Simulator<'_, '_> {
    /// Asks of each node whether its autoscaler may remove it while all others stay.
    pub fn scale_down(&mut self, nodes: &NodeSet, settings: Settings) -> ScaleDown {
        let mut report = ScaleDown {
            nodes: Vec::new(),
            blocked: Vec::new(),
            stranded: Vec::new(),
            moved: Vec::new(),
            settings,
            not_checked: gaps(self.model.cluster, &[]),
        };
        nodes.iter().for_each(|node| self.judge(node, &mut report));
        report
    }

    fn judge(&mut self, id: NodeId, report: &mut ScaleDown) {
        let (cluster, settings) = (self.model.cluster, &report.settings);
        let (node, alone) = (cluster.node(id), cluster.set_of([id]));
        let autoscaler = if node.is_karpenters() {
            Autoscaler::Karpenter
        } else {
            Autoscaler::ClusterAutoscaler
        };
        let utilization = utilization(self.model, id, settings);
        let pods = self.model.pods_on(id).iter().sorted().map(|pod| cluster.pod(*pod));
        let mut blocked = autoscaler.objections(cluster, settings, node, &pods.collect_vec());
        let is_held_by_pods = blocked.iter().any(|it| it.object != node.reference());

        // The node stays in the autoscalers' own simulations, tainted, just as a drained one does.
        let disregarded = |pod: &Pod| autoscaler.disregards(cluster, settings, pod);
        let mut scenario = Scenario::play(self.model, Action::Drain, &alone, disregarded);
        if autoscaler == Autoscaler::Karpenter {
            scenario = scenario.with_new_nodes(&[]);
        }
        let (mut stranded, mut moved) = (Vec::new(), Vec::new());
        for (pod, fate) in scenario.fates.iter().copied() {
            let reference = cluster.pod(pod).reference();
            match fate {
                // A bare pod that it may evict must still have somewhere to go, although it never does.
                Fate::Bare
                    if blocked.iter().all(|it| it.object != reference)
                        && autoscaler.notices(scenario.model, pod, &alone) =>
                {
                    blocked.push(drain::stuck(scenario.model, Action::Drain, pod, Fate::Waiting));
                }
                Fate::Left(_) | Fate::Bare => {}
                Fate::Unknown(reason) => {
                    report.not_checked.push(Gap::of_object(reference, reason).decisive())
                }
                Fate::Placed(to) if to != id => {
                    moved.push(Moved::new(cluster.pod(pod), cluster.node(to), None));
                }
                Fate::NewNode(pool) => moved.push(karpenter::moved(cluster, pod, pool)),
                _ => {
                    let notices =
                        fate != Fate::Pinned && autoscaler.notices(scenario.model, pod, &alone);
                    let action = if fate == Fate::Pinned { Action::Remove } else { Action::Drain };
                    let list = if notices { &mut blocked } else { &mut stranded };
                    list.push(drain::stuck(scenario.model, action, pod, fate));
                }
            }
        }

        let removable = blocked.is_empty();
        let forced = karpenter::forced_end(cluster, node, is_held_by_pods).filter(|_| !removable);
        let may_go = removable || forced.is_some();
        if let Some((first, forced)) = blocked.first_mut().zip(forced) {
            first.cause += &format!(" {forced}");
        }
        let mut data = self.holdings.only_copies(Action::Remove, &alone);
        data.retain(|copy| may_go && copy.lost);
        for doubt in self.holdings.doubts(Action::Remove, &alone).filter(|_| may_go) {
            if !report.not_checked.contains(&doubt) {
                report.not_checked.push(doubt);
            }
        }
        report.nodes.push(NodeVerdict {
            name: node.name().clone(),
            autoscaler,
            removable,
            utilization,
            above_threshold: autoscaler == Autoscaler::ClusterAutoscaler
                && utilization > settings.utilization_threshold,
            data,
        });
        if removable {
            report.stranded.append(&mut stranded);
            report.moved.append(&mut moved);
        }
        report.blocked.append(&mut blocked);
    }
}

impl Autoscaler {
    /// What its own rules have against removing a node, wherever the pods could go.
    fn objections<'a>(
        self,
        cluster: &Cluster<'a>,
        settings: &Settings,
        node: &Node,
        pods: &[&'a Pod],
    ) -> Vec<Stuck> {
        let of_node = match self {
            Self::Karpenter => karpenter::node_blocker(cluster, node, pods),
            Self::ClusterAutoscaler if !settings.enabled => {
                Some("The autoscaler runs with --scale-down-enabled=false.".to_owned())
            }
            Self::ClusterAutoscaler => {
                let marked = node.metadata.annotations.has(keys::SCALE_DOWN_DISABLED, "true");
                marked.then(|| format!("It is marked {}=true.", keys::SCALE_DOWN_DISABLED))
            }
        };
        let of_node = of_node.map(|cause| Stuck {
            node: node.name().clone(),
            ..Stuck::new(node.reference(), Reason::Autoscaler, cause)
        });
        let of_pods = pods.iter().filter_map(|pod| match self {
            Self::Karpenter => karpenter::pod_blocker(cluster, pod),
            Self::ClusterAutoscaler => Some(objection(pod, &settings.blocker(cluster, pod)?)),
        });
        of_node.into_iter().chain(of_pods).collect()
    }

    /// Whether it looks for no other node for a pod.
    fn disregards(self, cluster: &Cluster<'_>, settings: &Settings, pod: &Pod) -> bool {
        self == Self::ClusterAutoscaler
            && (settings.disregards(cluster, pod) || autoscaler::is_daemon(pod))
    }

    /// Whether it sees that a pod has no other node. Like the scheduler, it looks for no driver.
    fn notices(self, model: &mut Model<'_>, pod: PodId, leaving: &NodeSet) -> bool {
        let placement = model.place(pod);
        // Karpenter drops the hostname from a local volume's affinity.
        let is_pin = |index: usize| {
            let volume = placement.mounts.get(index).and_then(|mount| mount.volume());
            volume.is_some_and(|it| {
                it.local_path().is_some() && it.affinity().is_some_and(|it| it.uses(keys::HOSTNAME))
            })
        };
        let sees = |source: &Source<'_>| match source {
            Source::Mount(index, Check::Affinity | Check::NodeName) if self == Self::Karpenter => {
                !is_pin(*index)
            }
            _ => source.is_scheduled(),
        };
        placement.allowed_by(sees).is_subset(leaving)
    }
}

fn objection(pod: &Pod, blocker: &Blocker) -> Stuck {
    let (reason, rule, by) = match blocker {
        Blocker::Budget(budget) => (Reason::Budget, None, Some(budget)),
        Blocker::NoController => (Reason::NoController, None, None),
        Blocker::ControllerMissing(owner) | Blocker::TooFewReplicas(owner) => {
            (Reason::Autoscaler, None, Some(owner))
        }
        Blocker::LocalStorage(_)
            if pod.metadata.annotations.contains(keys::SAFE_TO_EVICT_VOLUMES) =>
        {
            (Reason::Autoscaler, Some(rules::safe_to_evict_mismatch::RULE.name), None)
        }
        Blocker::LocalStorage(_) | Blocker::CustomController(_) => {
            (Reason::Autoscaler, Some(rules::scale_down_blocked::RULE.name), None)
        }
        _ => (Reason::Autoscaler, None, None),
    };
    Stuck { rule, by: by.cloned(), ..Stuck::pod(pod, reason, blocker.to_string()) }
}

/// The cluster autoscaler's measure of how busy a node is.
fn utilization(model: &Model<'_>, node: NodeId, settings: &Settings) -> f64 {
    let cluster = model.cluster;
    let share = |resource| {
        let mut size = *cluster.node(node).status.allocatable.get(resource)?;
        let mut used = Quantity::ZERO;
        for id in model.pods_on(node) {
            let (pod, request) = (cluster.pod(*id), model.request_of(*id, resource));
            if settings.ignore_daemon_utilization && autoscaler::is_daemon(pod) {
                size = size - request;
            } else if !settings.disregards(cluster, pod) {
                used = used + request;
            }
        }
        Some(used.per_mille_of(size))
    };
    ["cpu", "memory"].into_iter().filter_map(share).max().unwrap_or(0) as f64 / 1000.0
}
