//! The pod that a workload would make next.

use super::pod::UNREAD;
use super::{Explainer, Explanation, Link, NextPod, chain};
use crate::Snapshot;
use crate::diagnose::analysis::{Basis, diagnose};
use crate::model::cluster::Cluster;
use crate::model::expand::{self, Replica};
use crate::model::placement::{Model, Mount};
use crate::model::provisioner;
use crate::objects::{Claim, Kind, Resource, Workload};

impl Explainer<'_, '_> {
    /// Adds where one more pod could go, if it would have volumes.
    pub(super) fn add_next_pod(&self, workload: &Workload, told: &mut Explanation) -> Option<()> {
        let replica = self.next_replica(workload).filter(|it| it.pod.needs_storage())?;
        let name = replica.pod.name().clone();
        let mut snapshot = self.cluster.snapshot.clone();
        snapshot.objects.extend(replica.into_objects());
        let unbound = Cluster::new(&snapshot);
        let id = unbound.pod_id(workload.namespace(), &name)?;
        let mounts = Vec::from_iter(Mount::all(&unbound, unbound.pod(id)));
        let later = with_claims_bound(&unbound, &mounts);
        let bound = later.as_ref().map(Cluster::new);
        let mut model = Model::new(bound.as_ref().unwrap_or(&unbound));
        let placement = model.place(id);
        let is_by_luck = !provisioner::by_chance(&mut model, &placement.mounts).is_empty();
        let causes = diagnose(Basis::Model, &model, &placement).into_iter();
        let causes: String =
            causes.map(|it| format!(" Cause: {} on {}.", it.rule, it.object)).collect();

        let future = Explainer::with(&mut model, &[]);
        let subject = match workload.kind {
            Kind::StatefulSet => format!("Its next pod, {name},"),
            _ => "One more pod".to_owned(),
        };
        if !future.can_judge(&placement) {
            told.verdict += &format!(" {subject} was not checked: {UNREAD}.");
            return Some(());
        }
        told.nodes = future.node_groups(&placement);
        told.unblock = future.single_obstacles(&placement);
        let (share, caveat) = (future.share(&told.nodes), future.caveat_for(&placement));
        let luck =
            if is_by_luck { ", if its Immediate volumes happen to be made there" } else { "" };
        told.verdict += &format!(" {subject} could use {share}{luck}.{causes}{caveat}");
        told.next = Some(NextPod {
            feasible_nodes: future.names(placement.feasible()),
            usable_nodes: future.names(placement.usable()),
        });
        let links = mounts.iter().flat_map(|mount| chain::of_mount(&unbound, mount));
        told.chain.extend(links.map(|link| self.as_planned(link, &unbound)));
        Some(())
    }

    /// The first pod that is missing, or else the one that scaling up would add.
    fn next_replica(&self, workload: &Workload) -> Option<Replica> {
        let mut unbounded = (workload.kind != Kind::DaemonSet).then(|| workload.clone())?;
        unbounded.spec.replicas = Some(usize::MAX);
        let is_new =
            |it: &Replica| self.cluster.pod_id(it.pod.namespace(), it.pod.name()).is_none();
        expand::replicas(self.cluster, &unbounded).find(is_new)
    }

    fn as_planned(&self, link: Link, future: &Cluster<'_>) -> Link {
        let exists = |cluster: &Cluster<'_>| cluster.objects.get(&link.object).is_some();
        let detail = match link.depth {
            0 if exists(future) && !exists(self.cluster) => {
                format!("to be made for the next pod{}", link.detail.trim_start_matches("Pending"))
            }
            0 => format!("for the next pod; {}", link.detail),
            _ => return link,
        };
        Link { detail, ..link }
    }
}

/// A new Immediate claim is unbound only for a moment. None if the pod has no such claim.
fn with_claims_bound(cluster: &Cluster<'_>, mounts: &[Mount<'_>]) -> Option<Snapshot> {
    let mut open = provisioner::available(cluster);
    let new = mounts.iter().filter_map(Mount::claim).filter(|it| it.status.phase.is_none());
    let bind = |claim: &Claim| {
        Some(provisioner::bind(claim.clone(), provisioner::volume_for(cluster, claim, &mut open)?))
    };
    let bound = Vec::from_iter(new.filter_map(bind).flatten());
    (!bound.is_empty()).then(|| {
        let mut snapshot = cluster.snapshot.clone();
        snapshot.objects.extend(bound);
        snapshot
    })
}
