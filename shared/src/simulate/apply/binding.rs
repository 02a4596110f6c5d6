//! What the volume controller and the provisioners do for claims that wait for no pod.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::model::cluster::{Cluster, PodId};
use crate::model::placement::{Binding, Model, best_match};
use crate::objects::{Claim, Class, Object, Resource, StoragePhase, Volume};
use crate::whatif::provisioner::{bind, provision};
use crate::{Locality, Text, words};

/// Begins the name of each volume that stands for one a provisioner is yet to make. No real name can.
const IMAGINED: &str = "(new)";

pub(super) fn is_imagined(volume: &str) -> bool {
    volume.starts_with(IMAGINED)
}

/// The claims that the change lets bind at once, and their volumes, all bound.
///
/// One that could have bound before, and has not, is stuck for a reason that objects do not show.
pub(super) fn bind_immediate(before: &Cluster<'_>, after: &Cluster<'_>) -> Vec<Object> {
    let open = |cluster: &Cluster<'_>| -> Vec<Volume> {
        let unbound =
            cluster.objects.volumes.iter().filter(|it| it.phase() == StoragePhase::Available);
        unbound.cloned().collect()
    };
    let (open_before, open_after) = (open(before), open(after));
    let (mut taken, mut bound) = (FxHashSet::default(), Vec::new());
    for claim in after.objects.claims.iter().filter(|claim| !claim.is_bound()) {
        let earlier = before.objects.claims.get(claim.namespace(), claim.name());
        if earlier.is_some_and(|it| {
            it.status.phase.is_some() && volume_for(before, it, open_before.iter()).is_some()
        }) {
            continue;
        }
        let free = open_after.iter().filter(|volume| !taken.contains(volume.name()));
        if let Some(volume) = volume_for(after, claim, free) {
            taken.insert(volume.name().clone());
            bound.extend(bind(claim.clone(), volume));
        }
    }
    bound
}

/// The volume that an Immediate claim gets: one meant for it, the smallest that fits, or a new one.
fn volume_for<'v>(
    cluster: &Cluster<'_>,
    claim: &Claim,
    open: impl Iterator<Item = &'v Volume>,
) -> Option<Volume> {
    let Binding::Immediate { class, .. } = Binding::of_claim(cluster, claim) else { return None };
    let (existing, wanted) = (best_match(claim, class, open), &claim.spec.volume_name);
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

/// Warns of a pod whose Immediate claims can get their volumes where the pod cannot use them.
pub(super) fn risk(model: &mut Model<'_>, pod: PodId) -> Option<String> {
    let (cluster, placement) = (model.cluster, model.place_given_room(pod));
    let by_luck = placement.mounts.iter().filter_map(|mount| {
        let volume = mount.volume().filter(|volume| is_imagined(volume.name()))?;
        let class = cluster.objects.classes.named(volume.class_name())?;
        let driver = cluster.driver_of_class(class).filter(|it| {
            it.reach().is_none_or(|it| matches!(it, Locality::Zone | Locality::Node))
        })?;
        let served = cluster.served_by(class);
        let key = driver.place_keys().max_by_key(|key| cluster.values(key, &served).len())?;
        let places = cluster.values(key, &served);
        (places.len() > 1).then_some((mount.title(), key, places))
    });
    let by_luck = by_luck.collect_vec();
    let (claim, key, places) = by_luck.first()?;
    let usable = cluster.values(key, &placement.usable());
    let unusable = places.iter().filter(|place| !usable.contains(place)).collect_vec();
    if !unusable.is_empty() {
        let places = words::listed(unusable);
        return Some(format!(
            "{claim} binds before the pod is placed, and could be made in {key}={places}, where the pod cannot run."
        ));
    }
    let claims = words::listed(by_luck.iter().map(|(claim, ..)| claim));
    (by_luck.len() > 1).then(|| {
        format!("{claims} bind before the pod is placed, and could be made in different places.")
    })
}
