//! The pod that a workload would make next.

use super::pod::UNREAD;
use super::{Explainer, Explanation, Link, NextPod, chain};
use crate::diagnose::analysis::{Basis, diagnose};
use crate::model::cluster::Cluster;
use crate::model::expand::{self, Replica};
use crate::model::placement::{Binding, Check, Constraint, Model, Placement, Source, best_match};
use crate::objects::{Kind, Resource, Workload};

impl Explainer<'_, '_> {
    /// Adds where one more pod could go, if it would have volumes.
    pub(super) fn add_next_pod(&self, workload: &Workload, told: &mut Explanation) -> Option<()> {
        let replica = self.next_replica(workload).filter(|it| it.pod.needs_storage())?;
        let name = replica.pod.name().clone();
        let mut snapshot = self.cluster.snapshot.clone();
        snapshot.objects.extend(replica.into_objects());
        let cluster = Cluster::new(&snapshot);
        let mut model = Model::new(&cluster);
        let mut placement = model.place(cluster.pod_id(workload.namespace(), &name)?);
        let early = assume_bound(&cluster, &mut placement);
        let causes =
            diagnose(Basis::Model, &model, &placement).into_iter().filter(|_| early.is_none());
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
        let luck = if early == Some(true) {
            ", if its Immediate volumes happen to be made there"
        } else {
            ""
        };
        told.verdict += &format!(" {subject} could use {share}{luck}.{causes}{caveat}");
        told.next = Some(NextPod {
            feasible_nodes: future.names(placement.feasible()),
            usable_nodes: future.names(placement.usable()),
        });
        let links = placement.mounts.iter().flat_map(|mount| chain::of_mount(&cluster, mount));
        told.chain.extend(links.map(|link| self.as_planned(link, &cluster)));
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

/// A new Immediate claim is unbound only for a moment. It then has a volume that exists, or one
/// anywhere that its class serves.
///
/// `None` if the pod has no such claim, and otherwise whether any is left to chance.
fn assume_bound(cluster: &Cluster<'_>, placement: &mut Placement<'_>) -> Option<bool> {
    let mut is_by_luck = None;
    for mount in &placement.mounts {
        let Binding::Immediate { claim, class } = mount.binding else { continue };
        let existing = best_match(claim, class, cluster.objects.volumes.iter());
        let checks = match (existing, class) {
            _ if claim.status.phase.is_some() => continue,
            (Some(volume), _) => {
                vec![
                    (Check::Affinity, cluster.reach(volume)),
                    (Check::Driver, cluster.serving(volume)),
                ]
            }
            (None, Some(class)) if cluster.would_provision(class, claim) => {
                let present =
                    cluster.driver_of_class(class).map_or(cluster.all_nodes(), |it| &it.serves);
                vec![
                    (Check::ClassTopology, cluster.admitted_by(class)),
                    (Check::Driver, present.clone()),
                    (Check::Provisioner, cluster.served_by(class)),
                ]
            }
            (None, _) => continue,
        };
        let is_own =
            |it: &Constraint<'_>| matches!(it.source, Source::Mount(at, _) if at == mount.index);
        placement.constraints.retain(|constraint| !is_own(constraint));
        let constraint =
            |(check, allows)| Constraint { source: Source::Mount(mount.index, check), allows };
        placement.constraints.extend(checks.into_iter().map(constraint));
        is_by_luck = is_by_luck.max(Some(existing.is_none()));
    }
    is_by_luck
}
