//! What keeps a deleted object from going, and whether it is safe to let it go.

use itertools::Itertools;
use serde_json::json;

use super::commands::{self, comment};
use super::steps;
use crate::diagnose::evidence::restore;
use crate::diagnose::finding::{Action, Data, Effect, Finding, Fix, Plan, Step};
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Pod, PodState, Ref, Resource, Volume, VolumeSnapshot, kubectl};
use crate::{Text, words};

const AS_SOURCE: &str = "snapshot.storage.kubernetes.io/pvc-as-source-protection";
const CLONING: &str = "provisioner.storage.kubernetes.io/cloning-protection";

pub struct Hold {
    /// To follow a colon.
    pub obstacle: String,
    pub by: Vec<Ref>,
    pub fix: Fix,
    pub kind: HoldKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HoldKind {
    /// A pod has it, and is not going.
    InUse,
    /// What holds it is at work, or is going too.
    Passing,
    Lasting,
}

pub fn of_claim<'a>(cluster: &'a Cluster<'a>, claim: &'a Claim) -> Hold {
    let has = |finalizer: &str| claim.metadata.finalizers.iter().any(|it| it == finalizer);
    let by_snapshot = || has(AS_SOURCE).then(|| by_snapshot(cluster, claim)).flatten();
    let by_clone = || has(CLONING).then(|| by_clone(cluster, claim)).flatten();
    let known = by_pods(cluster, claim).or_else(by_snapshot).or_else(by_clone);
    known.unwrap_or_else(|| by_finalizer(claim))
}

/// What becomes of a deleted claim's data once it is gone.
pub fn data_behind(cluster: &Cluster<'_>, claim: &Claim) -> Data {
    match cluster.volume(&claim.spec.volume_name) {
        Some(volume) if volume.deletes_its_disk() => Data::at_risk(format!(
            "the disk of {} is destroyed as soon as the claim is gone",
            volume.reference()
        )),
        Some(volume) => Data::safe(format!(
            "{} is retained, but a new claim of this name would start empty",
            volume.reference()
        )),
        None if claim.spec.volume_name.is_empty() => Data::no_volume_yet(),
        None => Data::at_risk("its volume's disk may be destroyed as soon as the claim is gone"),
    }
}

/// Any pod that was given a node holds its claims, even once it has finished.
fn by_pods<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> Option<Hold> {
    let has_node = |pod: &&Pod| !pod.spec.node_name.is_empty();
    let mut pods = cluster.pods_of_claim(claim).filter(has_node).collect_vec();
    if pods.is_empty() {
        pods.extend(cluster.finished_users_of(claim).iter().copied().filter(has_node));
    }
    let staying = pods.iter().copied().filter(|pod| !pod.metadata.is_terminating()).collect_vec();
    let first = *staying.first().or(pods.first())?;
    let names = words::listed(pods.iter().map(|pod| pod.short()));
    let (kind, obstacle, fix) = match (first.state(), first.metadata.is_terminating()) {
        (_, true) if first.metadata.finalizers.is_empty() => (
            HoldKind::Passing,
            format!("it waits for {names} to go"),
            Fix::look_at("see why that has not gone", first),
        ),
        (_, true) => {
            let Hold { obstacle, fix, .. } = by_finalizer(first);
            (
                HoldKind::Lasting,
                format!("it waits for {} to go, and there {obstacle}", first.short()),
                fix,
            )
        }
        (PodState::Finished, _) => {
            let plan = staying.iter().map(|pod| deletion(*pod)).collect();
            let fix = Fix::disruptive(
                "delete the finished pod, and with it its log; do not strip the claim's finalizer",
                letting_go(cluster, claim, plan),
            );
            (HoldKind::Lasting, format!("it is still named by {names}, which has finished"), fix)
        }
        _ => {
            let look = || {
                Fix::look_at(
                    "a deletion cannot be cancelled: it ends when that pod is deleted",
                    claim,
                )
            };
            let fix = cluster
                .volume(&claim.spec.volume_name)
                .map_or_else(look, |volume| undelete(claim, volume));
            (HoldKind::InUse, format!("it is still used by {names}"), fix)
        }
    };
    Some(Hold { obstacle, by: pods.iter().map(|pod| pod.reference()).collect(), fix, kind })
}

fn by_snapshot<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> Option<Hold> {
    let is_unready = |it: &&VolumeSnapshot| {
        it.spec.source.persistent_volume_claim_name == *claim.name() && !it.status.ready_to_use
    };
    let unready = cluster.objects.snapshots.in_namespace(claim.namespace()).filter(is_unready);
    let snapshot = unready.max_by_key(|it| restore::snapshot_error(cluster, it).is_some())?;
    let (name, error) = (snapshot.short(), restore::snapshot_error(cluster, snapshot));
    let is_stored = error.is_none() && snapshot.status.creation_time.is_some();
    let (kind, state) = match error {
        Some(error) => (HoldKind::Lasting, format!("fails: {}", error.trim_end_matches('.'))),
        None if is_stored => (HoldKind::Passing, "is still being stored".to_owned()),
        None => (HoldKind::Lasting, "has not been taken".to_owned()),
    };
    let steps = [
        commands::describe(snapshot),
        comment("if that snapshot is not needed:"),
        kubectl("delete", snapshot, &[]).commented(),
    ];
    let fix = match error.is_some() && snapshot.status.creation_time.is_none() {
        _ if snapshot.metadata.is_terminating() => by_finalizer(snapshot).fix,
        true => Fix::disruptive(
            format!("delete {name}, which was never taken"),
            letting_go(cluster, claim, deletion(snapshot).into()),
        ),
        false => {
            Fix::manual(format!("let {name} finish, or delete it; it is no backup yet"), steps)
        }
    };
    Some(Hold {
        obstacle: format!("it is the source of {name}, which {state}"),
        by: vec![snapshot.reference()],
        fix,
        kind,
    })
}

fn by_clone<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> Option<Hold> {
    let mut claims = cluster.objects.claims.in_namespace(claim.namespace());
    let clone = claims.find(|it| !it.is_bound() && it.source() == Some(claim.reference()))?;
    let fix = Fix::look_at("let the clone finish, or delete it", clone);
    let obstacle = format!("it is the source of {}, which is not bound yet", clone.short());
    Some(Hold { obstacle, by: vec![clone.reference()], fix, kind: HoldKind::Lasting })
}

fn deletion(holder: &impl Resource) -> Step {
    Step::new(holder.reference(), Action::Delete, format!("delete {}", holder.reference()))
}

/// Nobody is to lose a disk by a `fix` of everything.
fn letting_go(cluster: &Cluster<'_>, claim: &Claim, mut plan: Plan) -> Plan {
    plan.steps
        .last_mut()
        .into_iter()
        .for_each(|last| last.assumes.push(Effect::Gone(claim.reference())));
    match cluster.volume(&claim.spec.volume_name).filter(|volume| volume.deletes_its_disk()) {
        Some(volume) => {
            let loss = format!(
                "The claim then goes, and the disk of {} is DESTROYED, as its deletion asked.",
                volume.reference()
            );
            plan.caveat(loss).when_named()
        }
        None => plan,
    }
}

pub fn undelete(deleted: &impl Resource, volume: &Volume) -> Fix {
    let summary = format!("make {} again on the same disk", deleted.reference());
    let retained = Effect::Changed(volume.reference(), steps::retain_patch());
    let step = Step::new(deleted.reference(), Action::Undelete, summary).assuming([retained]);
    let plan = Plan::from(step).caveat(
        "The object is missing for a moment, and no pod stops. The volume keeps policy Retain.",
    );
    Fix::disruptive(
        "unless it was meant to go, retain the disk and make the object again on it",
        plan,
    )
}

/// Where nothing that is known explains a finalizer, its controller has not acted.
pub fn by_finalizer(object: &impl Resource) -> Hold {
    let (finalizers, name) = (&object.meta().finalizers, object.reference());
    let is_own = |it: &&Text| it.starts_with("kubernetes.io/");
    let is_unneeded = finalizers
        .iter()
        .filter(|it| !is_own(it))
        .all(|it| it.ends_with("as-source-protection") || *it == CLONING);
    let (obstacle, summary) = match (finalizers.iter().find(|it| !is_own(it)), finalizers.first()) {
        (Some(finalizer), _) if is_unneeded => (
            format!("nothing is seen to be made from it, and it still has {finalizer}"),
            "that finalizer only protects a source, so remove it if nothing in another namespace is made from this",
        ),
        (Some(finalizer), _) => (
            format!("the finalizer {finalizer} has not been removed"),
            "get the controller that owns that finalizer running; it may have a disk or a backup to clean up",
        ),
        (None, Some(finalizer)) => (
            format!("nothing is seen to use it, and it still has {finalizer}"),
            "check that kube-controller-manager runs",
        ),
        (None, None) => (
            "no finalizer is seen on it".to_owned(),
            "check that the API server and kube-controller-manager work",
        ),
    };
    let foreign = finalizers.iter().find_position(|it| !is_own(it)).map(|(at, finalizer)| {
        let path = format!("/metadata/finalizers/{at}");
        let patch = json!([{"op": "test", "path": path, "value": finalizer}, {"op": "remove", "path": path}]);
        [comment(if is_unneeded { "to remove it:" } else { "only if that controller is gone for good:" }), kubectl("patch", &name, &["--type=json", "-p", &patch.to_string()]).commented()]
    });
    let fix = Fix::manual(
        summary,
        [commands::describe(&name)].into_iter().chain(foreign.into_iter().flatten()),
    );
    Hold { obstacle, by: Vec::new(), fix, kind: HoldKind::Lasting }
}

/// Adds that what a finding is about keeps its namespace from going.
pub fn with_namespace(cluster: &Cluster<'_>, namespace: &Text, finding: Finding) -> Finding {
    let going =
        cluster.objects.namespaces.named(namespace).filter(|it| it.metadata.is_terminating());
    finding
        .because(going.map(|_| format!("it keeps namespace {namespace} Terminating")))
        .affecting(going.map(Resource::reference))
}
