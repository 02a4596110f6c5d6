//! What a move means for the pods and tools around its claims, and what forbids it.

use itertools::Itertools;
use serde::Serialize;

use super::change::Change;
use super::ways::snapshot;
use super::{NewNode, Obstacle, Outage, Transfer, encryption, recipe, stopping};
use crate::diagnose::evidence::{failure, objections, quota};
use crate::drivers::Makes;
use crate::model::cluster::{Cluster, Manager, NodeId};
use crate::model::growth;
use crate::model::placement::Mount;
use crate::model::places;
use crate::model::provisioner::place_of;
use crate::objects::{
    AccessMode, Claim, ClaimSpec, Class, ConfigMap, Node, Pod, PodState, Quantity, Ref, Resource,
    StoragePhase,
};
use crate::plan::fixes;
use crate::{Text, keys, words};

/// The refusals that the user overrules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waivers {
    /// That the move may cost data, their secrecy or a whole workload's service.
    pub force: bool,
    /// That a reconciler would fight the change.
    pub force_managed: bool,
}

/// Claims that move together, because a pod needs them together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProvedMove {
    pub claims: Vec<Transfer>,
    /// The node for which the new volumes are made.
    pub node: Text,
    /// What that node is, if it has yet to be added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_node: Option<NewNode>,
    /// Nodes that would do as well, should it go.
    #[serde(skip)]
    pub spares: Vec<Text>,
    /// The annotation that keeps an autoscaler from removing it while it has no pod.
    #[serde(skip)]
    pub guard: Option<&'static str>,
    /// What they will be tied to, in a word: a zone, or that node.
    pub place: Text,
    /// Every unfinished pod that uses one of the claims.
    pub pods: Vec<Ref>,
    /// Those of them that have a node, and so must stop.
    pub evicts: Vec<Ref>,
    /// Whether pods must stop, and most of the data go before that.
    #[serde(rename = "warm")]
    pub is_warm: bool,
    /// The pods' owners. Moves that share one are made in turn.
    pub workloads: Vec<Ref>,
    /// The replicas that serve meanwhile.
    #[serde(skip)]
    pub stand_ins: Vec<Ref>,
    /// The CloudNativePG cluster whose primary one of the pods is, and which switches over first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switchover: Option<Ref>,
    /// A quota without room for all moves at once. Those that share one are made in turn.
    #[serde(skip)]
    pub quota: Option<Ref>,
    /// The budgets that will refuse an eviction until someone relaxes them.
    #[serde(skip)]
    pub shut_budgets: Vec<Ref>,
    pub caveats: Vec<String>,
    /// Whether a pod will have no usable node, as only a move back may leave it.
    #[serde(skip)]
    pub strands: bool,
}

impl ProvedMove {
    /// What a user would call it by: its first pod, or else its first claim.
    pub fn subject(&self) -> Option<&Ref> {
        self.pods.first().or(self.claims.first().map(|transfer| &transfer.claim))
    }

    pub fn claim_names(&self) -> Vec<Ref> {
        self.claims.iter().map(|transfer| transfer.claim.clone()).collect()
    }

    pub fn shares_a_workload(&self, other: &Self) -> bool {
        self.workloads.iter().any(|workload| other.workloads.contains(workload))
    }

    pub fn summary(&self) -> String {
        let claims = words::listed(self.claims.iter().map(|transfer| &transfer.claim));
        match self.claims.iter().any(|transfer| transfer.method.is_back()) {
            true => format!("move {claims} back to the old disk"),
            false => format!("move {claims} to {}", self.place),
        }
    }
}

/// Works out the rest of a move from its transfers, unless something forbids it now.
///
/// `freed` are the pods that the moves before it give a node.
pub fn review(
    cluster: &Cluster<'_>,
    transfers: Vec<Transfer>,
    node: &Text,
    freed: &[Ref],
    waivers: Waivers,
) -> Result<ProvedMove, Obstacle> {
    fixes::unread_required_kinds(cluster.snapshot).map_or(Ok(()), |it| Err(Obstacle::Blind(it)))?;
    review_what_is_seen(cluster, transfers, node, freed, waivers)
}

/// The same, taking the objects that were read for all that there are.
pub(super) fn review_what_is_seen(
    cluster: &Cluster<'_>,
    mut transfers: Vec<Transfer>,
    node: &Text,
    freed: &[Ref],
    waivers: Waivers,
) -> Result<ProvedMove, Obstacle> {
    let claims: Vec<&Claim> = transfers.iter().map(|it| unchanged(cluster, it)).try_collect()?;
    let users = claims.iter().flat_map(|claim| cluster.users_of(claim.namespace(), claim.name()));
    let pods = users.unique().map(|pod| cluster.pod(*pod)).collect_vec();
    let evicted = pods.iter().filter(|pod| pod.state() != PodState::Waiting);

    let stop = stopping::review(cluster, &pods, freed, waivers.force)?;
    let mut caveats = stop.caveats;
    for (transfer, claim) in transfers.iter_mut().zip(&claims) {
        snapshot::ensure_none_unready(cluster, claim)?;
        ensure_replaceable(claim, &pods)?;
        caveats.extend(sources(cluster, transfer, claim, waivers)?);
        caveats.extend(damage(cluster, claim, &pods));
        caveats.extend(data(cluster, transfer, claim, &pods, waivers)?);
    }
    if let Some(excess) = over_quota(cluster, &transfers) {
        return Err(Obstacle::Quota(excess.to_string()));
    }
    let found = cluster.objects.nodes.named(node);
    let new_node = found.and_then(|node| to_be_added(cluster, node, &transfers));
    let guard = found.and_then(|node| guard(cluster, node));
    caveats.extend(found.and_then(|node| tell_of_node(node, new_node.as_ref(), guard)));
    let evicts = evicted.map(|pod| pod.reference()).collect_vec();
    let outages = transfers.iter().filter_map(Transfer::outage);
    let warmth = outages.map(|it| matches!(it, Outage::Warm(_))).all_equal_value();
    Ok(ProvedMove {
        is_warm: !evicts.is_empty() && warmth == Ok(true),
        place: place(cluster, &transfers, node),
        claims: transfers,
        node: node.clone(),
        new_node,
        spares: Vec::new(),
        guard,
        pods: pods.iter().map(|pod| pod.reference()).collect(),
        evicts,
        workloads: pods.iter().map(|pod| cluster.owner_of(pod)).unique().collect(),
        stand_ins: stop.stand_ins.into_iter().unique().collect(),
        switchover: stop.switchover,
        quota: None,
        shut_budgets: stop.shut,
        caveats: caveats.into_iter().unique().collect(),
        strands: false,
    })
}

fn place(cluster: &Cluster<'_>, transfers: &[Transfer], node: &Text) -> Text {
    let class = transfers.first().and_then(|it| cluster.objects.classes.named(&it.class));
    class
        .zip(cluster.node_id(node))
        .map_or(node.clone(), |(class, node)| place_name(cluster, class, node))
}

/// What a class's volume for a node is tied to, in a word.
pub(super) fn place_name(cluster: &Cluster<'_>, class: &Class, node: NodeId) -> Text {
    match place_of(cluster, class, node) {
        Some((key, value)) if !places::names_nodes(cluster, &key) => value.clone(),
        Some(_) => cluster.node(node).name().clone(),
        None => format!("class {}", class.name()).into(),
    }
}

fn to_be_added(cluster: &Cluster<'_>, node: &Node, transfers: &[Transfer]) -> Option<NewNode> {
    let pool = node.label(keys::NODE_POOL).filter(|_| growth::is_new(node))?;
    let classes = transfers.iter().filter_map(|it| cluster.objects.classes.named(&it.class));
    let drivers = classes.filter_map(|class| cluster.driver_of_class(class));
    let drivers = drivers.filter(|it| !it.registered.is_empty()).map(|it| it.name.clone());
    Some(NewNode { pool: pool.clone(), zone: node.zone()?.clone(), drivers: drivers.collect() })
}

/// No pod keeps the node between the eviction and the swap.
fn guard(cluster: &Cluster<'_>, node: &Node) -> Option<&'static str> {
    if node.is_karpenters() {
        return Some(keys::DO_NOT_DISRUPT);
    }
    let mut maps = cluster.objects.config_maps.iter();
    let has_autoscaler = maps.any(|map| map.name() == ConfigMap::AUTOSCALER_STATUS)
        || cluster.infrastructure().any(|(_, container)| container.is_autoscaler());
    has_autoscaler.then_some(keys::SCALE_DOWN_DISABLED)
}

fn tell_of_node(node: &Node, new: Option<&NewNode>, guard: Option<&str>) -> Option<String> {
    if let Some(NewNode { pool, zone, .. }) = new {
        return Some(format!(
            "First a placeholder pod has Karpenter add a node of NodePool {pool} in {zone}."
        ));
    }
    let (name, guard) = (node.name(), guard?);
    let remover = if guard == keys::DO_NOT_DISRUPT { "Karpenter" } else { "the autoscaler" };
    Some(format!("{name} has {guard} during the move, so that {remover} does not remove it."))
}

/// The claim, if it is still as planned.
fn unchanged<'a>(cluster: &Cluster<'a>, transfer: &Transfer) -> Result<&'a Claim, Obstacle> {
    let Transfer { claim: name, volume, method, target, .. } = transfer;
    let found = cluster.claim(&name.namespace, &name.name);
    let claim = found.ok_or_else(|| Obstacle::Changed(name.clone()))?;
    let bound = cluster.volume(&claim.spec.volume_name).filter(|it| it.is_reserved_for(claim));
    if bound.map(Resource::name) != volume.as_ref() {
        return Err(Obstacle::Changed(name.clone()));
    }
    if let Some(taken) = target.as_ref().and_then(|it| cluster.volume(it))
        && taken.spec.claim_ref.is_some()
        && (!method.is_back() || taken.phase() == StoragePhase::Bound)
    {
        return Err(Obstacle::Changed(taken.reference()));
    }
    Ok(claim)
}

fn ensure_replaceable(claim: &Claim, pods: &[&Pod]) -> Result<(), Obstacle> {
    let name = claim.reference();
    let is_its_owner =
        |pod: &&Pod| claim.metadata.controller().is_some_and(|it| it.uid == pod.metadata.uid);
    let mut finalizers = claim.metadata.finalizers.iter();
    // With no snapshot left that is not ready, that controller's finalizer is about to go.
    match finalizers.find(|it| *it != Claim::PROTECTION && !it.starts_with("snapshot.storage.")) {
        _ if claim.metadata.is_terminating() => Err(Obstacle::Terminating(name)),
        _ if pods.iter().any(is_its_owner) => Err(Obstacle::Ephemeral(name)),
        Some(finalizer) => Err(Obstacle::Finalizer { claim: name, finalizer: finalizer.clone() }),
        None => Ok(()),
    }
}

/// What the manifests behind a claim must say afterwards.
fn sources(
    cluster: &Cluster<'_>,
    transfer: &Transfer,
    claim: &Claim,
    waivers: Waivers,
) -> Result<Vec<String>, Obstacle> {
    let class = (claim.class_name().map_or("", Text::as_str) != transfer.class.as_str())
        .then(|| format!("storageClassName: {}", transfer.class));
    let modes = (claim.spec.access_modes != transfer.access_modes)
        .then(|| format!("accessModes: {:?}", transfer.access_modes));
    let size = transfer.is_resized.then(|| format!("storage: {}", transfer.size));
    let (fields, name) =
        (class.into_iter().chain(modes).chain(size).join(" and "), transfer.claim.short());
    let is_like = |spec: &ClaimSpec| {
        spec.storage_class_name.as_ref().or(cluster.default_class().map(Resource::name))
            == Some(&transfer.class)
            && spec.access_modes == transfer.access_modes
            && (!transfer.is_resized
                || spec.resources.requests.get("storage") == Some(&transfer.size))
    };
    if fields.is_empty() || transfer.method.is_back() {
        return Ok(Vec::new());
    }
    Ok(vec![match (Manager::of(&claim.metadata), cluster.maker_of(claim)) {
        // The template is right already.
        (_, Some((_, template))) if is_like(&template.spec) => return Ok(Vec::new()),
        (_, Some((workload, _))) if let Some(owner) = workload.metadata.controller() => format!(
            "{} {} owns {}. For new replicas, set {fields} there, if its operator allows that.",
            owner.kind,
            owner.name,
            workload.short()
        ),
        (_, Some((workload, template))) if cluster.is_only_from_a_template(claim) => {
            format!(
                "Set {fields} in the claim template {} in the source of {}. Once all of its claims have \
             that, the StatefulSet is made again to match.",
                template.metadata.name,
                workload.short()
            )
        }
        (Some(manager), _) if manager.reconciles && !waivers.force_managed => {
            return Err(Obstacle::Managed { claim: transfer.claim.clone(), manager });
        }
        (Some(manager), _) => format!("{manager} manages {name}: set {fields} in its source."),
        (None, _) => format!("Set {fields} in the manifest of {name}, or applying it will fail."),
    }])
}

/// A move carries damage along, and a copy cannot even mount such a disk.
fn damage<'a>(cluster: &'a Cluster<'a>, claim: &Claim, pods: &[&'a Pod]) -> Option<String> {
    let mounts = pods.iter().flat_map(|pod| Mount::all(cluster, pod));
    let own = mounts.filter(|it| it.claim().is_some_and(|it| it.name() == claim.name()));
    let mut readings = own.flat_map(|mount| {
        let failures =
            [failure::of_attaching(cluster, &mount), failure::of_mounting(cluster, &mount)];
        failures.into_iter().flatten().map(move |it| objections::read(cluster, &mount, it))
    });
    let data = readings.find(|it| it.data.at_risk)?.data;
    Some(format!(
        "AT RISK: {} cannot be mounted now, and a move does not mend that: {}.",
        claim.short(),
        data.note
    ))
}

/// The quota that has no room for the claims that some transfers of one namespace need meanwhile.
pub(super) fn over_quota<'a, 't>(
    cluster: &Cluster<'a>,
    transfers: impl IntoIterator<Item = &'t Transfer>,
) -> Option<quota::Excess<'a>> {
    let (mut namespace, mut specs) = (None, Vec::new());
    for Transfer { claim, method, size, class, recipe, .. } in transfers {
        let found = cluster.claim(&claim.namespace, &claim.name)?;
        if method.is_back() || found.spec.volume_name.is_empty() {
            continue;
        }
        specs.push(spec(if recipe.has_own_class { "" } else { class }, *size));
        specs.extend(recipe.twin.as_ref().map(|_| spec("", *size)));
        namespace = Some(&claim.namespace);
    }
    quota::excesses(cluster, namespace?, &specs).next()
}

/// As much of a claim as a quota counts.
pub(super) fn spec(class: &str, size: Quantity) -> ClaimSpec {
    let mut spec = ClaimSpec { storage_class_name: Some(class.into()), ..ClaimSpec::default() };
    spec.resources.requests = [("storage".into(), size)].into_iter().collect();
    spec
}

/// Writes a transfer's recipe, and says what is uncertain about the data, or given up.
fn data<'a>(
    cluster: &Cluster<'a>,
    transfer: &mut Transfer,
    claim: &'a Claim,
    pods: &[&Pod],
    Waivers { force, .. }: Waivers,
) -> Result<Vec<String>, Obstacle> {
    let Some(way) = transfer.method.way() else {
        let loss = format!(
            "What is on the present disk of {} is lost to the pod. That disk is kept.",
            claim.short()
        );
        return Ok(Vec::from_iter(transfer.volume.as_ref().map(|_| loss)));
    };
    let volume = |name: &Option<Text>| name.as_ref().and_then(|name| cluster.volume(name));
    let class = cluster.objects.classes.named(&transfer.class);
    let class = class.ok_or_else(|| Obstacle::NoClass(transfer.claim.clone()))?;
    let change = Change { cluster, claim, volume: volume(&transfer.volume), class };

    let mut caveats = way.review(change, pods, force)?;
    caveats.extend(encryption::review(change, way.carries(), volume(&transfer.target), force)?);
    caveats.extend(many_readers(change, &transfer.access_modes));
    let (recipe, more) = recipe::new(change, way.carries(), force)?;
    caveats.extend(more);
    if let Some(method) = way.refreshed(change)? {
        transfer.method = method;
    }
    transfer.recipe = recipe;
    Ok(caveats)
}

/// Some kinds of disk can be read by many nodes, and no object says which.
fn many_readers(change: Change<'_, '_>, modes: &[AccessMode]) -> Option<String> {
    let mode = modes.iter().find(|mode| mode.is_shared())?;
    let is_proved = change.keeps_driver() && change.claim.spec.access_modes.contains(mode);
    (change.profile().makes == Makes::Disks && !is_proved).then(|| {
        let driver = change.provisioner();
        format!("{driver} makes disks, and may refuse {mode:?}; the move is then rolled back.")
    })
}
