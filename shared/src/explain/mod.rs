//! One object's story: its chain, the nodes by what blocks them, the cause, and the way out.

mod chain;
mod claim;
mod pod;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::Text;
use crate::analysis::{Finding, Report};
use crate::cluster::{Cluster, NodeSet};
use crate::objects::{Kind, PodState, Ref};
use crate::placement::Model;

/// What there is to say about one object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// The object.
    #[serde(flatten)]
    pub object: Ref,
    /// Its situation in one sentence.
    pub verdict: String,
    /// For a pod, the model's answer.
    #[serde(flatten)]
    pub placement: Option<PodNodes>,
    /// What it depends on, as a tree in reading order.
    pub chain: Vec<Link>,
    /// The nodes, by whether they serve it and why not.
    pub nodes: Vec<NodeGroup>,
    /// Single obstacles without which some node would be usable.
    pub unblock: Vec<String>,
    /// The findings that concern it or its chain.
    pub findings: Vec<Finding>,
}

/// Where a pod can go, or where its replacement could.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodNodes {
    /// How far it has come.
    pub state: PodState,
    /// The nodes that kube-scheduler's default filters accept.
    pub feasible_nodes: Vec<Text>,
    /// Those where its volumes can also be provisioned, attached and mounted.
    pub usable_nodes: Vec<Text>,
    /// What the scheduler last said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduler_message: Option<Text>,
}

/// One object in a chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Link {
    /// How many links lie between it and the explained object.
    pub depth: usize,
    /// The object, which may not exist.
    pub object: Ref,
    /// Its state in a few words.
    pub detail: String,
}

/// Nodes that share a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NodeGroup {
    /// Whether they can be used.
    pub usable: bool,
    /// Why, or why not.
    pub reason: String,
    /// Their names.
    pub nodes: Vec<Text>,
}

/// Explains objects of one cluster.
pub struct Explainer<'m, 'a> {
    model: &'m mut Model<'a>,
    cluster: &'a Cluster<'a>,
    findings: &'m [Finding],
    /// For each object, the findings that concern it.
    concerns: FxHashMap<&'m Ref, Vec<usize>>,
}

impl<'m, 'a> Explainer<'m, 'a> {
    /// An explainer that takes its findings from this report.
    pub fn new(model: &'m mut Model<'a>, report: &'m Report) -> Self {
        let findings = report.findings.iter().enumerate();
        let concerns = crate::cluster::group(
            findings.flat_map(|(at, finding)| finding.objects().map(move |object| (object, at))),
        );
        Self { cluster: model.cluster, model, findings: &report.findings, concerns }
    }

    /// Explains an object, unless it does not exist or its kind has no story.
    pub fn explain(&mut self, object: &Ref) -> Option<Explanation> {
        let objects = self.cluster.objects;
        let Ref { namespace, name, .. } = object;
        let mut explanation = match object.known_kind()? {
            Kind::Pod => self.pod(objects.pods.get(namespace, name)?),
            Kind::PersistentVolumeClaim => self.claim(objects.claims.get(namespace, name)?),
            _ => return None,
        };
        explanation.findings = self.findings_for(&explanation);
        Some(explanation)
    }

    /// The findings that concern the object, and the warnings about the classes behind it.
    fn findings_for(&self, explanation: &Explanation) -> Vec<Finding> {
        let about = |object: &Ref| self.concerns.get(object).into_iter().flatten().copied();
        let classes = explanation
            .chain
            .iter()
            .map(|link| &link.object)
            .filter(|object| object.kind == Kind::StorageClass.name());
        let of_classes = classes.flat_map(about).filter(|at| self.findings[*at].blocks.is_empty());
        let mut indexes: Vec<usize> = about(&explanation.object).chain(of_classes).collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes.into_iter().map(|at| self.findings[at].clone()).collect()
    }

    fn names(&self, nodes: &NodeSet) -> Vec<Text> {
        self.cluster.names(nodes).cloned().collect()
    }

    /// A group, unless it has no node.
    fn group(&self, nodes: &NodeSet, usable: bool, reason: impl Into<String>) -> Option<NodeGroup> {
        (!nodes.is_empty()).then(|| NodeGroup {
            usable,
            reason: reason.into(),
            nodes: self.names(nodes),
        })
    }
}

impl Explanation {
    fn new(object: Ref, verdict: impl Into<String>) -> Self {
        let (chain, nodes, unblock, findings) = Default::default();
        Self { object, verdict: verdict.into(), placement: None, chain, nodes, unblock, findings }
    }
}
