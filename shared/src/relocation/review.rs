//! What a move means for the pods and tools around its claims, and what forbids it.

use itertools::Itertools;
use serde::Serialize;

use super::{Method, Obstacle, Transfer, choice, ways};
use crate::cluster::{Cluster, Manager};
use crate::drivers::{self, Reach, Restore};
use crate::evidence::{failure, quota};
use crate::objects::{Claim, ClaimSpec, Pod, PodState, Ref, Resource};
use crate::placement::Mount;
use crate::{Text, repair, words};

/// The refusals that the user overrules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waivers {
    /// That no sibling may fill an empty volume, or that a Job may not run its pod again.
    pub force: bool,
    /// That a reconciler would fight the change.
    pub force_managed: bool,
}

/// Claims that move together, because a pod needs them together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub claims: Vec<Transfer>,
    /// The node for which the new volumes are made.
    pub node: Text,
    /// What they will be tied to, in a word: a zone, or that node.
    pub place: Text,
    /// Every unfinished pod that uses one of the claims.
    pub pods: Vec<Ref>,
    /// Those of them that have a node, and so must stop.
    pub evicts: Vec<Ref>,
    /// Their owners. Moves that share one are made in turn.
    pub workloads: Vec<Ref>,
    pub caveats: Vec<String>,
    /// Whether a pod will have no usable node, as only a move back may leave it.
    #[serde(skip)]
    pub strands: bool,
}

impl Proposal {
    /// What a user would call it by: its first pod, or else its first claim.
    pub fn subject(&self) -> Option<&Ref> {
        self.pods.first().or(self.claims.first().map(|transfer| &transfer.claim))
    }

    pub fn claim_names(&self) -> Vec<Ref> {
        self.claims.iter().map(|transfer| transfer.claim.clone()).collect()
    }

    pub fn summary(&self) -> String {
        let claims = words::listed(self.claims.iter().map(|transfer| &transfer.claim));
        match self.claims.first().map(|transfer| &transfer.method) {
            Some(Method::Back) => format!("move {claims} back to the old disk"),
            _ => format!("move {claims} to {}", self.place),
        }
    }
}

/// Works out the rest of a move from its transfers, unless something forbids it now.
pub fn review(
    cluster: &Cluster<'_>,
    mut transfers: Vec<Transfer>,
    node: &Text,
    waivers: Waivers,
) -> Result<Proposal, Obstacle> {
    repair::blind_spot(cluster.snapshot).map_or(Ok(()), |it| Err(Obstacle::Blind(it)))?;
    let claims: Vec<&Claim> = transfers.iter_mut().map(|it| refresh(cluster, it)).try_collect()?;
    let users = claims.iter().flat_map(|claim| cluster.users_of(claim.namespace(), claim.name()));
    let pods = users.unique().map(|pod| cluster.pod(*pod)).collect_vec();
    let evicted = pods.iter().copied().filter(|it| it.state() != PodState::Waiting).collect_vec();

    let mut caveats = stopping(cluster, &evicted, waivers)?;
    for (transfer, claim) in transfers.iter().zip(&claims) {
        ensure_replaceable(claim, &pods)?;
        caveats.extend(sources(cluster, transfer, claim, &pods, waivers)?);
        caveats.extend(sharing(cluster, transfer, claim));
        caveats.extend(damage(cluster, claim, &pods));
        caveats.extend(over_quota(cluster, transfer, claim));
        caveats.extend(data(cluster, transfer, claim, &pods, waivers)?);
    }
    let class = transfers.first().and_then(|it| cluster.objects.classes.named(&it.class));
    let place = class
        .zip(cluster.node_id(node))
        .map(|(class, id)| (class, choice::place_of(cluster, class, id)));
    let place = match place {
        Some((_, Some((key, value)))) if !crate::evidence::places::names_nodes(cluster, &key) => {
            value.clone()
        }
        Some((class, None)) => format!("class {}", class.name()).into(),
        _ => node.clone(),
    };
    Ok(Proposal {
        claims: transfers,
        node: node.clone(),
        place,
        pods: pods.iter().map(|pod| pod.reference()).collect(),
        evicts: evicted.iter().map(|pod| pod.reference()).collect(),
        workloads: pods.iter().map(|pod| cluster.owner_of(pod)).unique().collect(),
        caveats: caveats.into_iter().unique().collect(),
        strands: false,
    })
}

/// The claim, if it is still as planned. A copy reads where the pod is now.
fn refresh<'a>(cluster: &Cluster<'a>, transfer: &mut Transfer) -> Result<&'a Claim, Obstacle> {
    let Transfer { claim: name, volume, method, target, .. } = transfer;
    let found = cluster.claim(&name.namespace, &name.name);
    let claim = found.ok_or_else(|| Obstacle::Changed(name.clone()))?;
    let bound = cluster.volume(&claim.spec.volume_name).filter(|it| it.is_reserved_for(claim));
    if bound.map(Resource::name) != volume.as_ref() {
        return Err(Obstacle::Changed(name.clone()));
    }
    if let Some(taken) = target.as_ref().and_then(|it| cluster.volume(it))
        && taken.spec.claim_ref.is_some()
        && *method != Method::Back
    {
        return Err(Obstacle::Changed(taken.reference()));
    }
    if let (Method::Copy { source_node }, Some(volume)) = (method, bound) {
        let node = ways::source_node(cluster, volume).ok_or(Obstacle::Unreachable(name.clone()))?;
        *source_node = cluster.node(node).name().clone();
    }
    Ok(claim)
}

fn ensure_replaceable(claim: &Claim, pods: &[&Pod]) -> Result<(), Obstacle> {
    let name = claim.reference();
    let is_its_owner =
        |pod: &&Pod| claim.metadata.controller().is_some_and(|it| it.uid == pod.metadata.uid);
    let mut finalizers = claim.metadata.finalizers.iter();
    match finalizers.find(|it| *it != Claim::PROTECTION && !it.starts_with("snapshot.storage.")) {
        _ if claim.metadata.is_terminating() => Err(Obstacle::Terminating(name)),
        _ if pods.iter().any(is_its_owner) => Err(Obstacle::Ephemeral(name)),
        Some(finalizer) => Err(Obstacle::Finalizer { claim: name, finalizer: finalizer.clone() }),
        None => Ok(()),
    }
}

/// Whether the pods can all be stopped, and would come back.
fn stopping(
    cluster: &Cluster<'_>,
    pods: &[&Pod],
    waivers: Waivers,
) -> Result<Vec<String>, Obstacle> {
    for pod in pods {
        let node = cluster.node_id(&pod.spec.node_name).map(|node| cluster.node(node));
        if let Some(node) = node.filter(|node| node.is_unreachable()) {
            return Err(Obstacle::DeadNode { pod: pod.reference(), node: node.name().clone() });
        }
        match pod.metadata.controller() {
            None => return Err(Obstacle::NoController(pod.reference())),
            Some(owner) if owner.kind == "Job" && !waivers.force => {
                return Err(Obstacle::Job(pod.reference()));
            }
            Some(_) => {}
        }
    }
    let ready = pods.iter().filter(|pod| pod.is_ready());
    let budgets =
        ready.flat_map(|pod| cluster.budgets_of(pod)).into_group_map_by(|it| it.reference());
    let mut caveats = Vec::new();
    for (budget, covering) in budgets.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        let needed = covering.len();
        match covering.first().map_or(0, |budget| cluster.disruptions_allowed(budget)) {
            allowed if allowed >= needed => {}
            // None of them can come back until all have gone.
            allowed if needed > 1 => return Err(Obstacle::Budget { budget, allowed, needed }),
            _ => caveats
                .push(format!("{} allows no eviction now; the move waits for it.", budget.short())),
        }
    }
    Ok(caveats)
}

/// What the manifests behind a claim must say afterwards.
fn sources(
    cluster: &Cluster<'_>,
    transfer: &Transfer,
    claim: &Claim,
    pods: &[&Pod],
    waivers: Waivers,
) -> Result<Vec<String>, Obstacle> {
    let class = (claim.class_name().map_or("", Text::as_str) != transfer.class.as_str())
        .then(|| format!("storageClassName: {}", transfer.class));
    let modes = (claim.spec.access_modes != transfer.access_modes)
        .then(|| format!("accessModes: {:?}", transfer.access_modes));
    let (fields, name) = (class.into_iter().chain(modes).join(" and "), transfer.claim.short());
    if fields.is_empty() || transfer.method == Method::Back {
        return Ok(Vec::new());
    }
    let mut workloads = pods.iter().filter_map(|pod| Some((*pod, cluster.workload_of(pod)?)));
    let template = workloads.find_map(|(pod, workload)| {
        let mut templates = workload.spec.volume_claim_templates.iter();
        let made_it = |it: &Text| *claim.name() == format!("{it}-{}", pod.name()).as_str();
        Some((workload, templates.find(|it| made_it(&it.metadata.name))?))
    });
    Ok(vec![match (Manager::of(&claim.metadata), template) {
        // A template's labels come down to its claims, which the tool itself never applies.
        (_, Some((workload, template)))
            if claim.metadata.controller().is_none_or(|it| it.kind == "StatefulSet") =>
        {
            format!(
                "For new replicas, set {fields} in the claim template {} of {}. A template cannot be \
             changed: delete the StatefulSet with --cascade=orphan, and apply it again.",
                template.metadata.name,
                workload.reference().short()
            )
        }
        (Some(manager), _) if manager.reconciles && !waivers.force_managed => {
            return Err(Obstacle::Managed { claim: transfer.claim.clone(), manager });
        }
        (Some(manager), _) => format!("{manager} manages {name}: set {fields} in its source."),
        (None, _) => format!("Set {fields} in the manifest of {name}, or applying it will fail."),
    }])
}

/// No object says which access modes a driver offers.
fn sharing(cluster: &Cluster<'_>, transfer: &Transfer, claim: &Claim) -> Option<String> {
    let driver = &cluster.objects.classes.named(&transfer.class)?.provisioner;
    let is_disk = matches!(drivers::profile(driver).reach?, Reach::Zone | Reach::Node);
    let mut modes = transfer.access_modes.iter();
    let mode = modes.find(|it| it.is_shared())?;
    (is_disk && !claim.spec.access_modes.contains(mode)).then(|| {
        format!(
            "{driver} makes disks, and will likely refuse {mode:?}; the move is then rolled back."
        )
    })
}

/// A move carries damage along, and a copy cannot even mount such a disk.
fn damage<'a>(cluster: &'a Cluster<'a>, claim: &Claim, pods: &[&'a Pod]) -> Option<String> {
    let mounts = pods.iter().flat_map(|pod| Mount::all(cluster, pod, false));
    let own = mounts.filter(|it| it.claim().is_some_and(|it| it.name() == claim.name()));
    let failures = own
        .flat_map(|it| [failure::of_attaching(cluster, &it), failure::of_mounting(cluster, &it)]);
    let data = failures.flatten().map(|it| it.data()).find(|it| it.at_risk)?;
    Some(format!(
        "AT RISK: {} cannot be mounted now, and a move does not mend that: {}.",
        claim.reference().short(),
        data.note
    ))
}

/// A quota's status can lag, so the server has the last word.
fn over_quota(cluster: &Cluster<'_>, transfer: &Transfer, claim: &Claim) -> Option<String> {
    let staging =
        ClaimSpec { storage_class_name: Some(transfer.class.clone()), ..claim.spec.clone() };
    let is_staged = transfer.volume.is_some() && transfer.method != Method::Back;
    let excess = quota::exceeded(cluster, claim.namespace(), &staging).filter(|_| is_staged)?;
    Some(format!(
        "A move needs a second claim for a while, and {excess}. Raise it first, or the move is rolled back."
    ))
}

/// What is uncertain about the data, or given up.
fn data(
    cluster: &Cluster<'_>,
    transfer: &Transfer,
    claim: &Claim,
    pods: &[&Pod],
    waivers: Waivers,
) -> Result<Option<String>, Obstacle> {
    let name = transfer.claim.short();
    Ok(match &transfer.method {
        Method::Snapshot { .. } => {
            let driver = cluster.objects.classes.named(&transfer.class).map(|it| &it.provisioner);
            driver.filter(|it| drivers::profile(it).snapshots.restore == Restore::Unknown).map(
                |driver| {
                    format!("If {driver} cannot restore a snapshot there, the move is rolled back.")
                },
            )
        }
        Method::Empty if !claim.spec.volume_name.is_empty() => {
            let owners = pods.iter().filter(|it| it.metadata.controller().is_some());
            let owners = owners.map(|pod| cluster.owner_of(pod)).collect_vec();
            let siblings = cluster.objects.pods.in_namespace(claim.namespace()).filter(|pod| {
                pod.state() != PodState::Finished
                    && pods.iter().all(|own| own.name() != pod.name())
                    && owners.contains(&cluster.owner_of(pod))
            });
            let is_ready =
                siblings.map(|it| it.is_ready() && !it.metadata.is_terminating()).collect_vec();
            let ready = is_ready.iter().filter(|it| **it).count();
            if ready == 0 && !waivers.force {
                return Err(Obstacle::NoSibling(transfer.claim.clone()));
            }
            let all = words::count(is_ready.len(), "sibling");
            Some(format!("{name} starts EMPTY, with {ready} of {all} ready to fill it."))
        }
        Method::Back => Some(format!(
            "What was written to {name} since the move is lost to the pod. It stays on the newer \
             disk, which is kept."
        )),
        Method::Copy { .. } | Method::Empty => None,
    })
}
