//! Objects that are missing because a repair is half made.

use crate::Text;
use crate::model::cluster::Cluster;
use crate::objects::{Ref, Resource};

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
