use super::prelude::*;
use crate::diagnose::evidence::journal;
use crate::diagnose::remedies::holds::{Hold, HoldKind};
use crate::objects::VolumeSnapshot;

pub(super) const RULE: Rule = Rule {
    name: "deletion-stalled",
    level: Level::Error,
    summary: "A claim, a volume or a snapshot stays Terminating, and with it perhaps its namespace.",
    harm: "A finalizer holds it for as long as a pod names it, even a finished one, or a snapshot \
        of it is not ready, or that finalizer's controller does not run. Nothing says which. Its \
        name cannot be used again meanwhile. While a pod runs on it, this is a warning.",
    remedy: "Disruptive: delete the finished pod or the failed snapshot that holds it, or make it again \
        while it is in use. Otherwise manual. Stripping a finalizer skips the work that it stands for, \
        and can leak or destroy a disk.",
    messages: &["Terminating", "NamespaceFinalizersRemaining"],
    scan: Some(scan),
    is_observed: true,
    ..Rule::BLANK
};

/// The minutes that a deletion may take.
const PATIENCE: i64 = 5;
/// The same while what holds it is at work.
const LONG_PATIENCE: i64 = 120;

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let objects = cx.cluster.objects;
    let claims = objects
        .claims
        .iter()
        .filter(|it| it.metadata.is_terminating() && !journal::is_scaffolding(*it))
        .filter_map(|it| of_claim(cx, it));
    let volumes = objects
        .volumes
        .iter()
        .filter(|it| {
            is_late(cx, *it) || it.metadata.is_terminating() && cx.cluster.claim_of(it).is_some()
        })
        .filter_map(|it| of_volume(cx, it));
    let snapshots =
        objects.snapshots.iter().filter(|it| is_late(cx, *it)).map(|it| of_snapshot(cx, it));
    claims.chain(volumes).chain(snapshots).collect()
}

fn is_late(cx: &Context<'_>, object: &impl Resource) -> bool {
    let since = object.meta().deletion_timestamp;
    since.is_some() && !cx.is_within(PATIENCE, since) && !journal::is_scaffolding(object)
}

fn of_claim<'a>(cx: &Context<'a>, claim: &'a Claim) -> Option<Finding> {
    let (cluster, mut hold) = (cx.cluster, holds::of_claim(cx.cluster, claim));
    let volume = cluster.volume(&claim.spec.volume_name);
    let is_doomed = volume.is_some_and(Volume::deletes_its_disk);
    let is_told_elsewhere = match hold.kind {
        HoldKind::InUse => is_doomed,
        HoldKind::Passing => {
            cluster.pods_of_claim(claim).next().is_some()
                || cx.is_within(LONG_PATIENCE, claim.metadata.deletion_timestamp)
        }
        HoldKind::Lasting => hold.fix.plan.is_none() && !is_late(cx, claim),
    };
    let is_awaited = |pod: &Pod| pod.state() == PodState::Waiting && !pod.metadata.is_terminating();
    if is_told_elsewhere || cluster.pods_of_claim(claim).any(is_awaited) {
        return None;
    }
    if let Some(volume) = volume.filter(|_| is_doomed) {
        let keep = commands::retain(volume).pop().map(Command::commented);
        let first = comment("before anything else, if the data are still wanted:");
        hold.fix.commands.splice(0..0, [first].into_iter().chain(keep));
    }
    Some(finding(cx, claim, hold, holds::data_behind(cluster, claim)))
}

fn of_volume<'a>(cx: &Context<'a>, volume: &'a Volume) -> Option<Finding> {
    let cluster = cx.cluster;
    let (claim, attachment) =
        (cluster.claim_of(volume), cluster.attachments_of(volume.name()).first());
    let is_claim_going = claim.is_some_and(|it| it.metadata.is_terminating());
    let is_deleters = volume.deletes_its_disk()
        && (claim.is_some() || volume.is_released() && volume.has_deletion_finalizer());
    let is_starting = cluster.pods_of_volume(volume).any(|pod| pod.state() == PodState::Starting);
    if is_claim_going
        || is_deleters
        || is_starting
        || attachment.is_some_and(|it| it.metadata.is_terminating())
    {
        return None;
    }
    let hold = match (claim, attachment) {
        (Some(claim), _) => {
            let obstacle = format!(
                "it is bound to {}, and can be attached to no further node",
                claim.reference()
            );
            let fix = holds::undelete(volume, volume);
            Hold { obstacle, by: cx.claim_and_pods(claim), fix, kind: HoldKind::InUse }
        }
        (None, Some(attachment)) => {
            let obstacle = format!("it is still attached to {}", attachment.spec.node_name);
            let fix = Fix::look_at(
                "get that node to unmount it; do not strip a finalizer while it is mounted",
                *attachment,
            );
            Hold { obstacle, by: vec![attachment.reference()], fix, kind: HoldKind::Lasting }
        }
        (None, None) => holds::by_finalizer(volume),
    };
    let data = Data::safe("the disk stays when the volume goes; note its ID");
    let disk = Duty::of_volume(cluster, Operation::Delete, volume).disk();
    Some(finding(cx, volume, hold, data).because(disk))
}

fn of_snapshot<'a>(cx: &Context<'a>, snapshot: &'a VolumeSnapshot) -> Finding {
    let mut claims = cx.cluster.objects.claims.in_namespace(snapshot.namespace());
    let hold = match claims.find(|it| !it.is_bound() && it.source() == Some(snapshot.reference())) {
        Some(claim) => Hold {
            obstacle: format!("it is the source of {}, which is not bound yet", claim.short()),
            by: vec![claim.reference()],
            fix: Fix::look_at("let that claim be filled, or delete it", claim),
            kind: HoldKind::InUse,
        },
        None => holds::by_finalizer(snapshot),
    };
    let error = restore::snapshot_error(cx.cluster, snapshot).map(|it| format!("the error: {it}"));
    finding(cx, snapshot, hold, Data::safe("no volume is concerned")).because(error)
}

fn finding(cx: &Context<'_>, object: &impl Resource, hold: Hold, data: Data) -> Finding {
    let lasting = cx.lasting(object.meta().deletion_timestamp);
    let message = format!("It has been Terminating{lasting}: {}.", hold.obstacle);
    let finding = Finding::new(object.reference(), message, data, hold.fix)
        .affecting(hold.by)
        .not_before(object.meta().deletion_timestamp);
    let finding = holds::with_namespace(cx.cluster, object.namespace(), finding);
    if hold.kind == HoldKind::InUse { finding.into_warning() } else { finding }
}
