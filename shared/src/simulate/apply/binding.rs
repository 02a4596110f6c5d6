//! What the volume controller and the provisioners do for claims that wait for no pod.

use itertools::Itertools;

use crate::model::cluster::{Cluster, PodId};
use crate::model::placement::Model;
use crate::model::provisioner::{available, bind, by_chance, volume_for};
use crate::objects::{Object, Resource};
use crate::words;

/// The claims that the change lets bind at once, and their volumes, all bound.
///
/// One that could have bound before, and has not, is stuck for a reason that objects do not show.
pub(super) fn bind_immediate(before: &Cluster<'_>, after: &Cluster<'_>) -> Vec<Object> {
    let (open_before, mut open_after) = (available(before), available(after));
    let mut bound = Vec::new();
    for claim in after.objects.claims.iter().filter(|claim| !claim.is_bound()) {
        let earlier = before.objects.claims.get(claim.namespace(), claim.name());
        if earlier.is_some_and(|it| {
            it.status.phase.is_some() && volume_for(before, it, &mut open_before.clone()).is_some()
        }) {
            continue;
        }
        if let Some(volume) = volume_for(after, claim, &mut open_after) {
            bound.extend(bind(claim.clone(), volume));
        }
    }
    bound
}

/// Warns of a pod whose Immediate claims can get their volumes where the pod cannot use them.
pub(super) fn risk(model: &mut Model<'_>, pod: PodId) -> Option<String> {
    let (cluster, placement) = (model.cluster, model.place_given_room(pod));
    let by_luck = by_chance(model, &placement.mounts);
    let (mount, (keys, nodes)) = by_luck.first()?;
    let (claim, key) = (mount.title(), keys.first()?);
    let places = cluster.values(key, nodes);
    let usable = cluster.values(key, &placement.usable());
    let unusable = places.iter().filter(|place| !usable.contains(place)).collect_vec();
    if !unusable.is_empty() {
        let places = words::listed(unusable);
        return Some(format!(
            "{claim} binds before the pod is placed, and could be made in {key}={places}, where the pod cannot run."
        ));
    }
    let claims = words::listed(by_luck.iter().map(|(mount, _)| mount.title()));
    (by_luck.len() > 1).then(|| {
        format!("{claims} bind before the pod is placed, and could be made in different places.")
    })
}
