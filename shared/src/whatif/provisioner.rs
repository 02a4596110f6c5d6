//! The volumes that provisioners would make, and the claims that would bind them.

use std::sync::Arc;

use crate::model::cluster::{Cluster, NodeId};
use crate::model::places;
use crate::objects::{
    Claim, Class, CsiSource, NodeSelector, Object, ObjectReference, Requirement, Resource,
    StoragePhase, Volume, VolumeAffinity, VolumeSpec,
};
use crate::{Text, keys};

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
        None => class.topology(),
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
