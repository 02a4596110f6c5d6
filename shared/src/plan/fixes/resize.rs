//! A claim that grows where it is.

use itertools::Itertools;
use serde_json::json;

use super::proof::{Analysed, Verdict};
use super::{Action, Agenda, Expectation, Fix, FixSettings, Observation, Plan, Step};
use crate::Snapshot;
use crate::diagnose::analysis::{Data, Finding};
pub use crate::diagnose::remedies::growing::larger;
use crate::diagnose::remedies::growth::Growth;
use crate::diagnose::rules;
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Quantity, Ref, Resource, Volume};

/// What its proposals go by in the place of a rule.
const RULE: &str = "resize";
pub const TEMPLATE_RULE: &str = rules::claim_template_outdated::RULE.name;
/// A kubelet grows a mounted file system within so many seconds, if the driver can.
const ONLINE: i64 = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// It has the size.
    Nothing,
    InPlace,
    /// It takes a new volume, or for a claim that has none, a new claim.
    Move,
}

/// Without a unit, 200 would be bytes.
pub fn parse_size(given: &str) -> Result<Quantity, &'static str> {
    let size = given.parse::<Quantity>().ok().filter(|size| size.units() >= 1 << 20);
    size.ok_or("expected a size of at least 1Mi, such as 200Gi")
}

pub fn way(cluster: &Cluster<'_>, claim: &Claim, size: Quantity) -> Way {
    let held = cluster.volume(&claim.spec.volume_name).map(Volume::size);
    let expands = cluster.class_of(claim).is_some_and(|class| class.allow_volume_expansion);
    match claim.size_before_growth() {
        None if claim.size() == size => Way::Nothing,
        _ if !claim.is_bound() || !expands => Way::Move,
        // A request that has failed can be lowered, but not to what the volume has.
        Some(has) if size > has && (held <= Some(size) || size == claim.size()) => Way::InPlace,
        None if size > claim.size() => Way::InPlace,
        _ => Way::Move,
    }
}

/// What is left to do in place for some claims.
pub fn plan(
    snapshot: &Snapshot,
    objects: &[Ref],
    size: Quantity,
    settings: &FixSettings,
) -> Agenda {
    let verdicts = objects.iter().filter_map(|object| prove(snapshot, object, size, settings));
    let (proposals, withheld): (_, Vec<_>) = verdicts.partition_result();
    Agenda { proposals, withheld: withheld.into_iter().map(|it| *it).collect() }
}

/// None if nothing is to be written for it now.
pub(super) fn prove(
    snapshot: &Snapshot,
    object: &Ref,
    size: Quantity,
    settings: &FixSettings,
) -> Option<Verdict> {
    let cluster = Cluster::new(snapshot);
    let claim = snapshot
        .objects
        .claims
        .find(object)
        .filter(|it| way(&cluster, it, size) == Way::InPlace)?;
    let has = claim.size_before_growth().unwrap_or_else(|| cluster.size_of(claim));
    let (message, fix) = if claim.size() == size {
        let plan = restarts(&cluster, claim)?;
        let message =
            format!("Its disk has {size}, but its file system does not grow while it is mounted.");
        (message, Fix::disruptive("restart its pods", plan))
    } else {
        let patch = json!({"spec": {"resources": {"requests": {"storage": size}}}});
        let step =
            Step::new(claim, Action::PatchForGood(patch), format!("have {object} ask for {size}"));
        let plan = Plan::from(step).caveat("A disk that has grown gets smaller only by a copy.");
        let summary = match size < claim.size() {
            true => format!("lower its request from {} to {size}", claim.size()),
            false if size <= has => format!("raise its request to {size}; the disk stays as it is"),
            false => format!("grow it to {size} in place"),
        };
        (format!("It has {has}, and its class can expand it."), Fix::safe(summary, plan))
    };
    let finding = Finding {
        rule: RULE,
        ..Finding::new(claim, message, Data::safe("stays where it is"), fix)
    };
    let is_of_a_set = cluster.is_only_from_a_template(claim);
    let settings =
        &FixSettings { force_managed: settings.force_managed || is_of_a_set, ..settings.clone() };
    Some(Analysed::new(snapshot.clone()).prove(&finding, settings).map(|mut proposal| {
        proposal.expectation.size = Some(size);
        proposal
    }))
}

/// For a grown disk that has been mounted for longer than growing its file system takes.
fn restarts(cluster: &Cluster<'_>, claim: &Claim) -> Option<Plan> {
    let growth = Growth::of(cluster, claim)?;
    let is_late = cluster.snapshot.taken.duration_since(growth.began?).as_secs() > ONLINE;
    growth.restarts().filter(|_| is_late || growth.is_refused_in_use())
}

/// Whether a claim waits for a restart of its pods.
pub fn needs_restart(cluster: &Cluster<'_>, claim: &Ref) -> bool {
    cluster.objects.claims.find(claim).is_some_and(|claim| restarts(cluster, claim).is_some())
}

pub(super) fn observe(
    cluster: &Cluster<'_>,
    findings: &[Finding],
    Expectation { object: name, pods: restarted, .. }: &Expectation,
    size: Quantity,
    into: &mut Observation,
) {
    let Some(claim) = cluster.objects.claims.find(name).filter(|it| it.size() == size) else {
        return into.awaited.push(format!("{name} does not ask for {size}"));
    };
    let Some(has) = claim.size_before_growth() else {
        return into.seen.push(format!("{name} has {}", cluster.size_of(claim).max(size)));
    };
    let is_unused = cluster.users_of(claim.namespace(), claim.name()).is_empty();
    if is_unused && claim.condition("FileSystemResizePending").is_some() {
        return into.seen.push(format!(
            "the disk of {name} has {size}; its file system grows when a pod mounts it"
        ));
    }
    let error = findings
        .iter()
        .find(|it| it.object == *name && it.stalled.is_some() && it.blocks.is_empty());
    let status = claim.status.allocated_resource_statuses.get("storage");
    // Just after a restart, a watch can still show the old pod.
    into.is_final = restarted.is_empty() && restarts(cluster, claim).is_some()
        || status.is_some_and(|it| it.ends_with("Infeasible"))
            && claim.status.allocated_resources.get("storage") == Some(&size);
    into.awaited
        .push(error.map_or_else(|| format!("{name} still has {has}"), |it| it.message.clone()));
}

/// The StatefulSets that have made some of these claims.
pub fn sets_of(cluster: &Cluster<'_>, claims: &[Ref]) -> Vec<Ref> {
    let makers = claims.iter().filter_map(|it| cluster.maker_of(cluster.objects.claims.find(it)?));
    makers.map(|(set, _)| set.reference()).sorted().dedup().collect()
}

/// What is to be seen of a claim that asks for a size already.
pub fn expectation(claim: &Ref, size: Quantity) -> Expectation {
    let (pods, claims, remarks) = Default::default();
    Expectation {
        rule: RULE.into(),
        object: claim.clone(),
        pods,
        claims,
        remarks,
        size: Some(size),
    }
}
