//! The part of a cluster that a report is about. The rest still counts as surroundings.

use rustc_hash::FxHashSet;

use super::Finding;
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Kind, LabelSelector, Meta, Objects, Pod, Ref, Resource};
use crate::{Gap, Text};

/// A namespace and a label selector. Without either, the whole cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub namespace: Option<Text>,
    pub selector: Option<LabelSelector>,
}

impl Scope {
    pub fn contains(&self, meta: &Meta) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| *namespace == meta.namespace)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&meta.labels))
    }

    /// What could not be read of it, or of its surroundings.
    pub(super) fn gaps(&self, cluster: &Cluster<'_>, is_in_doubt: bool) -> Vec<Gap> {
        let weigh = |gap: &Gap| {
            let is_read_here = self.namespace.is_some() && gap.except_namespace == self.namespace;
            gap.clone().decisive_if(!is_read_here && gap.can_hide_a_fault(is_in_doubt))
        };
        let is_minded = |gap: &&Gap| self.namespace.as_ref().is_none_or(|it| !gap.is_outside(it));
        cluster.snapshot.gaps.iter().filter(is_minded).map(weigh).collect()
    }

    pub(super) fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a claim or one of its pods is in scope. Labels are more often on the pod.
    pub fn contains_claim(&self, cluster: &Cluster<'_>, claim: &Claim) -> bool {
        self.contains(&claim.metadata)
            || cluster.pods_of_claim(claim).any(|pod| self.contains(&pod.metadata))
    }

    /// Whether a pod or one of its claims is in scope.
    pub fn contains_pod(&self, objects: &Objects, pod: &Pod) -> bool {
        let mut claims =
            pod.claim_names().filter_map(|name| objects.claims.get(pod.namespace(), &name));
        self.contains(&pod.metadata) || claims.any(|claim| self.contains(&claim.metadata))
    }

    pub(super) fn claims<'a>(&self, cluster: &Cluster<'a>) -> impl Iterator<Item = &'a Claim> {
        cluster.objects.claims.iter().filter(move |claim| self.contains_claim(cluster, claim))
    }
}

/// A scope, with the volumes and classes behind its claims, whose findings it covers too.
pub(super) struct ExpandedScope<'a> {
    scope: &'a Scope,
    behind: FxHashSet<Ref>,
}

impl<'a> ExpandedScope<'a> {
    pub fn new(cluster: &Cluster<'_>, scope: &'a Scope) -> Self {
        let chain = |claim: &Claim| {
            let volume = Ref::cluster_scoped(Kind::PersistentVolume, &claim.spec.volume_name);
            [claim.reference(), volume]
                .into_iter()
                .chain(cluster.class_of(claim).map(Resource::reference))
        };
        let behind = if scope.is_everything() {
            FxHashSet::default()
        } else {
            scope.claims(cluster).flat_map(chain).collect()
        };
        Self { scope, behind }
    }

    pub fn covers(&self, cluster: &Cluster<'_>, object: &Ref) -> bool {
        self.scope.is_everything()
            || self.behind.contains(object)
            || cluster.objects.get(object).is_some_and(|found| self.scope.contains(found.meta()))
    }

    /// A finding about another namespace's pod or claim stays out, even if a class in scope is at fault.
    pub fn includes(&self, cluster: &Cluster<'_>, finding: &Finding) -> bool {
        let mut namespaced =
            finding.objects().filter(|object| !object.namespace.is_empty()).peekable();
        match namespaced.peek() {
            Some(_) => namespaced.any(|object| self.covers(cluster, object)),
            None => finding.objects().any(|object| self.covers(cluster, object)),
        }
    }
}
