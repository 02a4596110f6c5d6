//! What must be seen in the cluster before a fix counts as done.

use itertools::Itertools;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{hazards, resize};
use crate::diagnose::analysis::{self, Basis, Finding, Options};
use crate::model::cluster::Cluster;
use crate::model::placement::{Binding, Model};
use crate::objects::{Kind, Pod, PodState, Quantity, Ref, Resource, Taint, Workload};
use crate::plan::cures;
use crate::{Snapshot, Text, words};

/// A finding is gone, and what it held up has moved on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expectation {
    pub rule: Text,
    pub object: Ref,
    pub pods: Vec<Ref>,
    pub claims: Vec<Ref>,
    /// What the fix leaves as it is, though one might hope otherwise.
    pub remarks: Vec<String>,
    /// The size that its object is being given, if this is a resize.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Quantity>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    pub seen: Vec<String>,
    /// What has yet to. The expectation is met when this is empty.
    pub awaited: Vec<String>,
    /// Claims that a controller or the scheduler could act on by now, and has not.
    pub overlooked: Vec<Ref>,
    /// Whether waiting longer would not help.
    pub is_final: bool,
}

pub fn observe(
    snapshot: &Snapshot,
    options: &Options,
    expectations: &[Expectation],
) -> Vec<Observation> {
    let cluster = Cluster::new(snapshot);
    let mut model = Model::new(&cluster);
    // A replacement pod with the same problem is new, and the grace would hide it.
    let options = Options { grace: SignedDuration::ZERO, ..options.clone() };
    let findings = cures::analyse(&mut model, &options).findings;
    let observe = |expected: &Expectation| {
        let mut observation = Observation::default();
        observation.awaited.extend(hazards::unread_required_kinds(snapshot));
        expected.claims.iter().for_each(|claim| observation.of_claim(&cluster, claim));
        expected.pods.iter().for_each(|pod| observation.of_pod(&mut model, pod));
        if let Some(size) = expected.size {
            resize::observe(&cluster, &findings, expected, size, &mut observation);
        }
        let is_it = |it: &&Finding| expected.rule == it.rule && expected.object == it.object;
        let is_fenced = observation.of_fenced(&cluster, &expected.object);
        // What is left of a dead node's finding is in the remarks.
        match findings.iter().find(is_it).filter(|_| !is_fenced) {
            Some(it) => observation.awaited.push(format!("the finding remains: {}", it.message)),
            None if observation.seen.is_empty() && expected.size.is_none() => {
                observation.seen.push("the finding is gone".into())
            }
            None => {}
        }
        observation.seen.extend(expected.remarks.iter().cloned());
        observation
    };
    expectations.iter().map(observe).collect()
}

impl Observation {
    fn of_claim(&mut self, cluster: &Cluster<'_>, name: &Ref) {
        match cluster.objects.claims.find(name) {
            Some(claim) if claim.is_bound() && !claim.is_lost() => {
                self.seen.push(format!("{name} is bound to pv/{}", claim.spec.volume_name));
            }
            Some(_) => {
                self.awaited.push(format!("{name} is not bound"));
                self.overlooked.push(name.clone());
            }
            None => self.awaited.push(format!("{name} is gone")),
        }
    }

    /// Returns whether the object is a node that is down and out of service.
    fn of_fenced(&mut self, cluster: &Cluster<'_>, object: &Ref) -> bool {
        let node = cluster
            .objects
            .nodes
            .named(&object.name)
            .filter(|_| object.known_kind() == Some(Kind::Node));
        let Some(name) =
            node.filter(|it| it.is_out_of_service() && !it.is_ready()).map(Resource::name)
        else {
            return false;
        };
        let stays = |pod: &Pod| {
            pod.spec.node_name == *name
                && Taint::out_of_service().is_tolerated_by(&pod.spec.tolerations)
        };
        let volumes =
            cluster.attachments_to(name).iter().filter_map(|it| cluster.volume(it.volume_name()));
        let attached = volumes.filter(|it| !cluster.pods_of_volume(it).any(stays));
        match attached.map(Resource::reference).collect_vec().as_slice() {
            [] => self.seen.push(format!("the volumes are detached from {name}")),
            left => self.awaited.push(format!("{name} still has {} attached", words::listed(left))),
        }
        true
    }

    /// A pod that has gone is followed into its successors.
    fn of_successors(&mut self, model: &mut Model<'_>, name: &Ref) {
        let (cluster, objects) = (model.cluster, model.cluster.objects);
        let workloads = objects
            .stateful_sets
            .in_namespace(&name.namespace)
            .chain(objects.deployments.in_namespace(&name.namespace));
        let named_after = |it: &&Workload| {
            name.name.strip_prefix(it.name().as_str()).is_some_and(|rest| rest.starts_with('-'))
        };
        let workload = workloads.filter(named_after).max_by_key(|it| it.name().len());
        let (is_due, newest) = match workload {
            None => (false, None),
            Some(set) if set.kind == Kind::StatefulSet => (set.wants_pod(&name.name), None),
            Some(deployment) => (deployment.replicas() > 0, successor(cluster, deployment)),
        };
        match newest {
            Some(pod) => self.of_pod(model, &pod.reference()),
            None if is_due => self.awaited.push(format!("{name} has not been made again")),
            None => self.seen.push(format!("{name} no longer exists")),
        }
    }

    fn of_pod(&mut self, model: &mut Model<'_>, name: &Ref) {
        let cluster = model.cluster;
        let Some(id) = cluster.find_pod(name) else {
            return self.of_successors(model, name);
        };
        let (pod, placement) = (cluster.pod(id), model.assess(id));
        let (node, usable) = (&pod.spec.node_name, placement.usable());
        let selected = placement.mounts.iter().find_map(|mount| match mount.binding {
            Binding::Delayed { selected, .. } => Some((mount.title(), selected?)),
            _ => None,
        });
        match (pod.state(), selected) {
            _ if pod.metadata.is_terminating() || cluster.is_on_unreachable_node(pod) => {
                self.awaited.push(format!("{name} has yet to go from {node}"));
            }
            (PodState::Running, _) => self.seen.push(format!("{name} is running on {node}")),
            (PodState::Starting, _) if !usable.is_empty() => {
                self.seen.push(format!("{name} is scheduled on {node}"));
            }
            (PodState::Waiting, Some((claim, node))) if !usable.is_empty() => self.seen.push(format!(
                "the scheduler chose {node} for {name}; the driver runs there, and has yet to make the volume of {claim}"
            )),
            _ if usable.is_empty() => {
                let cause = analysis::diagnose(Basis::Observation, model, &placement).into_iter().next();
                let cause = cause.map(|it| format!(" ({}: {})", it.rule, it.message));
                self.awaited.push(format!("{name} has no usable node{}", cause.unwrap_or_default()));
            }
            _ => {
                let nodes = cluster.list_nodes(&usable);
                self.awaited.push(format!("{name} can use {nodes}, but is not scheduled"));
                let claim = placement.mounts.iter().find_map(|mount| mount.claim());
                self.overlooked.extend(claim.map(Resource::reference));
            }
        }
    }
}

/// A Deployment's newest pod, of those that do not run yet if there are any.
fn successor<'a>(cluster: &Cluster<'a>, deployment: &Workload) -> Option<&'a Pod> {
    let owner = deployment.reference();
    let pods = cluster.objects.pods.starting_with(&owner.namespace, &owner.name);
    pods.filter(|pod| pod.state() != PodState::Finished && !pod.metadata.is_terminating())
        .filter(|pod| cluster.belongs_to(pod, &owner))
        .max_by_key(|pod| (pod.state() != PodState::Running, pod.metadata.creation_timestamp))
}
