//! Volumes and nodes that name one place, one by the beta key and one by the GA key.

use itertools::Itertools;

use crate::keys;
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::{Operator, Requirement, Volume};

/// What a volume demands under keys that have a twin, through its affinity or its labels.
pub fn twinned(cluster: &Cluster<'_>, volume: &Volume) -> Vec<Requirement> {
    let required = cluster
        .effective_affinity(volume)
        .map(|it| it.requirements().cloned().collect_vec())
        .unwrap_or_default();
    let all = required.into_iter().chain(volume.zone_labels());
    all.filter(|it| it.operator == Operator::In && keys::twin_of(&it.key).is_some())
        .unique()
        .collect()
}

/// The nodes that lack a key of the volume, and would match if its twin counted.
pub fn kept_out(cluster: &Cluster<'_>, volume: &Volume) -> Option<NodeSet> {
    let lenient = |wanted: &Requirement| match keys::twin_of(&wanted.key)
        .filter(|_| wanted.operator == Operator::In)
    {
        Some(twin) => {
            (cluster.with_label(twin, &wanted.values) - &cluster.labelled(&wanted.key))
                | &cluster.meeting(wanted)
        }
        None => cluster.meeting(wanted),
    };
    let by_affinity = cluster.effective_affinity(volume).map(|affinity| {
        let terms =
            affinity.node_selector_terms.iter().filter(|term| !term.match_expressions.is_empty());
        cluster.within_any(
            terms.map(|term| cluster.within_all(term.match_expressions.iter().map(lenient))),
        )
    });
    let matching = cluster
        .within_all(by_affinity.into_iter().chain(volume.zone_labels().map(|it| lenient(&it))));
    let lacking = cluster.within_any(
        twinned(cluster, volume).iter().map(|it| cluster.all_nodes() - &cluster.labelled(&it.key)),
    );
    let able =
        cluster.driver_of_volume(volume).map_or(cluster.all_nodes(), |driver| &driver.serves);
    Some((matching & &lacking & able) - &cluster.reach(volume)).filter(|nodes| !nodes.is_empty())
}
