//! What the journal says of repairs and moves that have not ended.

use rustc_hash::FxHashSet;

use crate::model::cluster::Cluster;
use crate::objects::{ConfigMap, Ref, Resource};
use crate::{Text, keys};

/// Whether the run of an entry is known to be at work.
pub fn is_alive(cluster: &Cluster<'_>, entry: &ConfigMap) -> bool {
    entry.time(keys::HEARD).is_some_and(|heard| ConfigMap::is_recent(heard, cluster.snapshot.taken))
}

/// The claims that living moves hold pods off, and those pods.
pub fn in_transit(cluster: &Cluster<'_>) -> FxHashSet<Ref> {
    let living = cluster.objects.config_maps.iter().filter(|entry| is_alive(cluster, entry));
    let claims: Vec<Ref> = living.flat_map(ConfigMap::moving).collect();
    let pods = claims.iter().flat_map(|claim| cluster.users_of(&claim.namespace, &claim.name));
    pods.map(|pod| cluster.pod(*pod).reference()).chain(claims.iter().cloned()).collect()
}

/// Whether a move has made it for its own use, and so reports what goes wrong with it.
pub fn is_scaffolding(object: &impl Resource) -> bool {
    object.meta().labels.contains(keys::MOVE)
}

/// Each object that a run has deleted and not made again, with the ID of that run.
pub fn half_made<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = (Ref, &'a Text)> {
    let entries = cluster.objects.config_maps.iter();
    let replacing = entries.filter_map(|entry| Some((entry.replacing()?, entry.run()?)));
    replacing.filter(|(object, _)| match cluster.objects.get(object) {
        Some(found) => found.meta().is_terminating(),
        None => {
            object.known_kind().is_some_and(|it| cluster.would_see(it, &Text::EMPTY, &object.name))
        }
    })
}
