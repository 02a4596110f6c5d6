//! What makes a step unsafe although its result would be right.

use super::{Action, Step};
use crate::diagnose::remedies::steps;
use crate::model::cluster::Cluster;
use crate::objects::{
    Attachment, Class, Kind, Object, PodState, Resource, StoragePhase, Volume, Workload,
    is_storage_finalizer,
};
use crate::{Gap, Snapshot, words};

/// What a proof needs and the snapshot lacks.
pub fn unread_required_kinds(snapshot: &Snapshot) -> Option<String> {
    let is_required = |gap: &&Gap| gap.kind.is_none() || gap.can_hide_a_fault(true);
    let gaps: Vec<&Gap> = snapshot.gaps.iter().filter(is_required).collect();
    let subject = |gap: &&Gap| gap.subject().unwrap_or_else(|| "some objects".to_owned());
    let first = gaps.first()?;
    let unread = words::listed(gaps.iter().map(subject));
    Some(format!("{unread} could not be read ({})", first.reason))
}

pub fn hazard(cluster: &Cluster<'_>, step: &Step) -> Option<String> {
    let object = &step.object;
    let found = cluster.objects.get(object)?;
    let problem = match step.action {
        // That is when a disk most needs it.
        Action::PatchForGood(ref patch) if *patch == steps::retain_patch() => None,
        Action::PatchForGood(_) if let Object::VolumeAttachment(it) = &found => {
            of_attachment(cluster, it)
        }
        Action::Undelete => of_deleted(cluster, &found),
        _ if found.meta().is_terminating() => Some("is being deleted".to_owned()),
        Action::Delete => of_holder(&found),
        Action::Recreate(_) if let Object::StatefulSet(set) = &found => of_set(set),
        Action::Recreate(_) => of_class(cluster, cluster.objects.classes.named(&object.name)?),
        Action::ReplaceVolume(_) => {
            of_volume(cluster, cluster.objects.volumes.named(&object.name)?)
        }
        Action::RestartPod => {
            found.meta().controller().is_none().then(|| "has no controller to replace it".into())
        }
        Action::Patch(_) | Action::PatchForGood(_) => None,
    };
    problem.map(|problem| format!("{object} {problem}"))
}

/// The kinds in which [`hazard`] looks, beyond a step's own object and a volume's claim.
pub fn hazard_kinds(step: &Step) -> &'static [Kind] {
    match step.action {
        Action::Recreate(_) if step.object.known_kind() == Some(Kind::StatefulSet) => &[],
        Action::Recreate(_) => {
            &[Kind::StorageClass, Kind::PersistentVolume, Kind::PersistentVolumeClaim]
        }
        Action::ReplaceVolume(_) => &[Kind::VolumeAttachment],
        Action::Patch(_)
        | Action::PatchForGood(_)
        | Action::RestartPod
        | Action::Delete
        | Action::Undelete => &[],
    }
}

fn of_class(cluster: &Cluster<'_>, class: &Class) -> Option<String> {
    if let Some(finalizer) = class.metadata.finalizers.first() {
        return Some(held_by(finalizer));
    }
    let winner = cluster.default_class().filter(|winner| winner.name() != class.name());
    if let Some(winner) = winner.filter(|_| class.is_default()) {
        return Some(format!(
            "would take over from {} as the default; unmark it first",
            winner.name()
        ));
    }
    let claim = (cluster.objects.claims.iter()).find(|claim| {
        claim.spec.volume_name.is_empty() && claim.class_name() == Some(class.name())
    })?;
    let volume = (cluster.objects.volumes.iter())
        .find(|volume| volume.spec.claim_ref.is_none() && volume.class_name() == class.name())?;
    Some(format!(
        "would be gone for a moment, in which {} could bind {} wherever that is",
        claim.reference(),
        volume.reference()
    ))
}

fn of_volume(cluster: &Cluster<'_>, volume: &Volume) -> Option<String> {
    let mut finalizers = volume.metadata.finalizers.iter();
    if let Some(finalizer) = finalizers.find(|it| !Volume::is_idle_finalizer(it)) {
        return Some(held_by(finalizer));
    }
    if let Some(attachment) = cluster.attachments_of(volume.name()).first() {
        return Some(format!("is attached to {}; stop its pod first", attachment.spec.node_name));
    }
    let holds = cluster.claim_of(volume).is_some_and(|claim| {
        claim.is_bound()
            && claim.spec.volume_name == *volume.name()
            && volume.is_reserved_for(claim)
            && !claim.metadata.is_terminating()
    });
    match volume.phase() {
        StoragePhase::Bound if holds => None,
        StoragePhase::Bound => Some("has a claim that is gone, going or not yet bound".to_owned()),
        StoragePhase::Available => None,
        phase => Some(format!("is {phase:?}")),
    }
}

fn of_set(set: &Workload) -> Option<String> {
    let is_partitioned = set.spec.update_strategy.rolling_update.partition > 0;
    let rollout = is_partitioned
        .then(|| "has a partition, and would forget the revision of the pods below it".to_owned());
    set.metadata.finalizers.first().map(|it| held_by(it)).or(rollout)
}

/// To forget an attachment is harmless only where the disk is wanted on that node and no other.
fn of_attachment(cluster: &Cluster<'_>, attachment: &Attachment) -> Option<String> {
    let pods = cluster
        .volume(attachment.volume_name())
        .into_iter()
        .flat_map(|it| cluster.pods_of_volume(it));
    let nodes: Vec<_> = pods.filter_map(|pod| pod.spec.node_name.non_empty()).collect();
    let is_wanted =
        !nodes.is_empty() && nodes.iter().all(|node| **node == attachment.spec.node_name);
    (!is_wanted).then(|| "is not wanted again by pods on that node alone".to_owned())
}

fn of_holder(object: &Object) -> Option<String> {
    let is_spent = match object {
        Object::Pod(pod) => pod.state() == PodState::Finished,
        Object::VolumeSnapshot(snapshot) => {
            !snapshot.status.ready_to_use && snapshot.status.creation_time.is_none()
        }
        _ => false,
    };
    (!is_spent).then(|| "may still be of use".to_owned())
}

fn of_deleted(cluster: &Cluster<'_>, object: &Object) -> Option<String> {
    let (claim, volume) = match object {
        Object::PersistentVolumeClaim(claim) => {
            (Some(&**claim), cluster.volume(&claim.spec.volume_name))
        }
        Object::PersistentVolume(volume) => (cluster.claim_of(volume), Some(&**volume)),
        _ => (None, None),
    };
    let Some((claim, volume)) =
        claim.zip(volume).filter(|(claim, volume)| volume.is_reserved_for(claim))
    else {
        return Some("is not bound".to_owned());
    };
    let namespace = cluster.objects.namespaces.named(claim.namespace());
    let owner = claim
        .metadata
        .controller()
        .filter(|it| Kind::recognize(&it.api_version, &it.kind).is_some());
    let is_owner_going = owner.is_some_and(|owner| {
        let found = cluster.objects.workload(claim.namespace(), owner);
        found.is_none_or(|it| it.metadata.is_terminating() || it.metadata.uid != owner.uid)
    });
    if let Some(finalizer) =
        object.meta().finalizers.iter().find(|name| !is_storage_finalizer(name))
    {
        Some(held_by(finalizer))
    } else if namespace.is_some_and(|it| it.metadata.is_terminating()) || is_owner_going {
        Some("is going with its namespace or its owner".to_owned())
    } else if claim.metadata.is_terminating() && volume.metadata.is_terminating() {
        Some("has been deleted together with its counterpart".to_owned())
    } else {
        None
    }
}

fn held_by(finalizer: &str) -> String {
    format!("has the finalizer {finalizer}, which could hold up its deletion")
}
