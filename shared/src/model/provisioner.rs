//! The volumes that provisioners would make, and the claims that would bind them.

use std::sync::Arc;

use crate::drivers::settings;
use crate::model::cluster::{Cluster, Driver, NodeId, NodeSet};
use crate::model::placement::{Binding, Model, Mount, take_best_match};
use crate::model::places;
use crate::objects::{
    Claim, Class, CsiSource, NodeSelector, Object, ObjectReference, Operator, Requirement,
    Resource, StoragePhase, Volume, VolumeAffinity, VolumeSpec,
};
use crate::{Locality, Text, keys};

/// Begins the name of each volume that stands for one a provisioner is yet to make. No real name can.
const IMAGINED: &str = "(new)";

pub fn is_imagined(volume: &str) -> bool {
    volume.starts_with(IMAGINED)
}

/// The label by which a class's new volume would be tied to a node's place. None if it has none.
pub fn place_of<'a>(
    cluster: &Cluster<'a>,
    class: &Class,
    node: NodeId,
) -> Option<(Text, &'a Text)> {
    let node = cluster.node(node);
    let Some(driver) = cluster.driver_of_class(class).filter(|_| class.provisions()) else {
        // What an unknown provisioner makes is at least usable on the node that it was made for.
        return Some((keys::HOSTNAME.into(), node.label(keys::HOSTNAME).unwrap_or(node.name())));
    };
    let finest = places::telling_keys(cluster, driver, &driver.registered).first().copied();
    let key = finest.or_else(|| driver.place_keys().next())?;
    Some((key.clone(), node.label(key)?))
}

/// A claim's new volume, in the place of the node that it is made for. Without one, it is
/// everywhere that the class could make it.
pub fn provision(
    cluster: &Cluster<'_>,
    claim: &Claim,
    class: &Class,
    name: Text,
    node: Option<NodeId>,
) -> Volume {
    let required = match node {
        Some(node) => place_of(cluster, class, node).map(|(key, value)| {
            NodeSelector::all_of(vec![Requirement::one_of(&key, [value.clone()])])
        }),
        None => anywhere(cluster, class),
    };
    let csi = cluster.driver_of_class(class).map(|driver| CsiSource {
        driver: driver.name.clone(),
        volume_handle: name.clone(),
        ..CsiSource::default()
    });
    let spec = VolumeSpec {
        access_modes: claim.spec.access_modes.clone(),
        capacity: claim.spec.resources.requests.clone(),
        csi: csi.map(Box::new),
        node_affinity: required.is_some().then_some(VolumeAffinity { required }),
        persistent_volume_reclaim_policy: class.reclaim_policy.clone(),
        storage_class_name: class.name().clone(),
        ..VolumeSpec::default()
    };
    let mut volume = Volume { spec, ..Volume::default() };
    volume.metadata.name = name;
    volume
}

/// All the places in which a class could make a volume.
fn anywhere(cluster: &Cluster<'_>, class: &Class) -> Option<NodeSelector> {
    let is_tied = |it: &&Driver<'_>| matches!(it.reach(), Some(Locality::Zone | Locality::Node));
    let Some(driver) = cluster.driver_of_class(class).filter(is_tied) else {
        return class.topology();
    };
    let need = |key: &Text| match only_zone(class) {
        // A driver may have zones of its own, which no node is labelled with.
        Some(zone) if !cluster.with_label(key, [zone]).is_empty() => {
            Some(Requirement::one_of(key, [zone.clone()]))
        }
        _ if driver.registered.is_subset(&cluster.labelled(key)) => None,
        _ => Some(Requirement { operator: Operator::Exists, ..Requirement::one_of(key, []) }),
    };
    let keys = places::telling_keys(cluster, driver, &driver.registered);
    let needed = Vec::from_iter(keys.into_iter().filter_map(need));
    let Some(mut allowed) = class.topology() else {
        return (!needed.is_empty()).then(|| NodeSelector::all_of(needed));
    };
    allowed
        .node_selector_terms
        .iter_mut()
        .for_each(|it| it.match_expressions.extend(needed.clone()));
    Some(allowed)
}

/// The one zone that a class's parameters name.
fn only_zone(class: &Class) -> Option<&Text> {
    settings::ZONES.iter().filter_map(|key| class.parameters.get(key)).find(|it| !it.contains(','))
}

pub fn bind(mut claim: Claim, mut volume: Volume) -> [Object; 2] {
    let (namespace, name) = (claim.namespace().clone(), claim.name().clone());
    let uid = claim.metadata.uid.clone();
    volume.spec.claim_ref =
        Some(ObjectReference { namespace, name, uid, ..ObjectReference::default() });
    volume.status.phase = Some(StoragePhase::Bound);
    claim.status.phase = Some(StoragePhase::Bound);
    claim.spec.volume_name = volume.name().clone();
    let completed = (keys::BIND_COMPLETED.into(), "yes".into());
    claim.metadata.annotations = claim.metadata.annotations.with([completed]).into();
    [Object::PersistentVolumeClaim(Arc::new(claim)), Object::PersistentVolume(Arc::new(volume))]
}

pub fn available<'a>(cluster: &Cluster<'a>) -> Vec<&'a Volume> {
    cluster.objects.volumes.iter().filter(|it| it.phase() == StoragePhase::Available).collect()
}

/// The volume that an Immediate claim gets: one meant for it, the smallest that fits, or a new one.
pub fn volume_for(cluster: &Cluster<'_>, claim: &Claim, open: &mut Vec<&Volume>) -> Option<Volume> {
    let Binding::Immediate { class, .. } = Binding::of_claim(cluster, claim) else { return None };
    let (existing, wanted) = (take_best_match(claim, class, open), &claim.spec.volume_name);
    existing.cloned().or_else(|| new_volume(cluster, claim, class.filter(|_| wanted.is_empty())?))
}

/// A volume that is everywhere the class could make one, so that it strands no pod by bad luck.
fn new_volume(cluster: &Cluster<'_>, claim: &Claim, class: &Class) -> Option<Volume> {
    if !cluster.would_provision(class, claim) || cluster.served_by(class).is_empty() {
        return None;
    }
    let name = Text::from(format!("{IMAGINED}{}/{}", claim.namespace(), claim.name()));
    Some(provision(cluster, claim, class, name, None))
}

/// The labels in which a class's volumes differ by chance, and the nodes that they are made among.
pub type Chance<'a> = (Vec<&'a Text>, NodeSet);

/// None unless a class makes volumes before their pods are placed, and in one of several places.
pub fn chance<'a>(cluster: &'a Cluster<'a>, class: &Class) -> Option<Chance<'a>> {
    let driver = cluster.driver_of_class(class).filter(|_| !class.is_delayed())?;
    let nodes = cluster.admitted_by(class) & &driver.registered;
    let (keys, parameters) = (places::telling_keys(cluster, driver, &nodes), &class.parameters);
    let is_in_both = (driver.profile.spans_two_zones)(parameters.settings())
        && places::count(cluster, &keys, &nodes) == 2;
    let is_witness =
        |it: &&Volume| it.class_name() == class.name() && it.is_live() && !is_imagined(it.name());
    let witnesses = cluster.objects.volumes.iter().filter(is_witness);
    let is_open = !keys.is_empty() && only_zone(class).is_none() && !is_in_both;
    (is_open && places::is_tied(cluster, driver, Some(class), witnesses)).then_some((keys, nodes))
}

/// A pod's mounts whose volumes are yet to be made, wherever chance puts them.
pub fn by_chance<'a>(model: &mut Model<'a>, mounts: &[Mount<'a>]) -> Vec<(Mount<'a>, Chance<'a>)> {
    let cluster = model.cluster;
    let of_mount = |mount: &Mount<'a>| {
        let volume = mount.volume().filter(|it| is_imagined(it.name()))?;
        let class = cluster.objects.classes.named(volume.class_name())?;
        let known = model.chances.entry(class.name()).or_insert_with(|| chance(cluster, class));
        Some((*mount, known.clone()?))
    };
    mounts.iter().filter_map(of_mount).collect()
}
