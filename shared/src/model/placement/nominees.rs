//! A waiting pod that the scheduler has nominated for a node takes room there already.
//!
//! It counts on that node alone, and only against pods of its priority or a lower one. The node must
//! pass both with it and without it, since it may never arrive.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Check, Model, Placement, Source};
use crate::model::cluster::{NodeId, PodId};
use crate::objects::InTree;

pub(super) type Nominees = BTreeMap<NodeId, Vec<PodId>>;

impl<'a> Model<'a> {
    /// Runs some filters on a pod that is on no node.
    pub(super) fn run_filters(
        &mut self,
        placement: &mut Placement<'a>,
        filters: impl Fn(&mut Self, &mut Placement<'a>),
    ) {
        filters(self, placement);
        if self.nominees.is_empty() {
            return;
        }
        let (cluster, feasible) = (self.cluster, placement.feasible());
        let is_skipped = skipped_for(placement);
        let contested = self.nominees.keys().copied().filter(|node| feasible.contains(*node));
        for node in contested.collect_vec() {
            let rivals = self.rivals(placement, node);
            let (mounts, candidates) = (placement.mounts.clone(), cluster.set_of([node]));
            let mut there = Placement { mounts, candidates, constraints: Vec::new(), ..*placement };
            rivals.iter().for_each(|rival| self.shift(*rival, node, true));
            filters(self, &mut there);
            rivals.iter().for_each(|rival| self.shift(*rival, node, false));
            let sources = there.constraints.into_iter().map(|it| it.source);
            for source in sources.filter(|it| it.is_scheduled() && !is_skipped(it)) {
                placement.constrain(source, cluster.all_nodes() - &there.candidates);
            }
        }
    }

    /// The node that a waiting pod is nominated for.
    pub(super) fn nomination(&self, pod: PodId) -> Option<NodeId> {
        let name = || &self.cluster.pod(pod).status.nominated_node_name;
        (!self.nominees.is_empty()).then(|| self.cluster.node_id(name()))?
    }

    /// The nominees of a node that a pod must leave room for, unless a simulation has placed them.
    fn rivals(&self, placement: &Placement<'a>, node: NodeId) -> Vec<PodId> {
        let is_rival = |other: &PodId| {
            *other != placement.id
                && self.location(*other).is_none()
                && self.cluster.pod(*other).spec.priority >= placement.pod.spec.priority
        };
        self.nominees.get(&node).into_iter().flatten().copied().filter(is_rival).collect()
    }
}

/// The plugins that find nothing to do for a pod before any nominee is added, and are not run again.
fn skipped_for(placement: &Placement<'_>) -> impl Fn(&Source<'_>) -> bool + use<> {
    let spec = &placement.pod.spec;
    let has_affinity =
        placement.constraints.iter().any(|it| matches!(it.source, Source::AvoidedBy(..)))
            || !spec.affinity_terms().is_empty()
            || !spec.anti_affinity_terms().is_empty();
    let mut disks = spec.volumes.iter().filter_map(|it| Some(it.in_tree()?.0));
    let has_restrictions =
        disks.any(|it| matches!(it, InTree::AwsEbs | InTree::GcePd | InTree::Iscsi | InTree::Rbd));
    move |source| match source {
        Source::AvoidedBy(..) => !has_affinity,
        Source::Mount(_, Check::SinglePod) => !has_restrictions,
        _ => false,
    }
}
