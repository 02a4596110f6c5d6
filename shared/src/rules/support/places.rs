//! The places that a driver tells apart.

use itertools::Itertools;

use crate::Text;
use crate::catalog::{self, Reach};
use crate::cluster::{Cluster, Driver, NodeSet};
use crate::objects::{Labels, Volume};

/// How many different combinations of these labels some nodes have.
pub fn count(cluster: &Cluster<'_>, keys: &[&Text], nodes: &NodeSet) -> usize {
    let Some((key, rest)) = keys.split_first().filter(|_| !nodes.is_empty()) else {
        return usize::from(!nodes.is_empty());
    };
    let domains =
        cluster.unordered_values(key, nodes).map(|value| cluster.with_label(key, [value]) & nodes);
    domains
        .chain([nodes - &cluster.labelled(key)])
        .map(|domain| count(cluster, rest, &domain))
        .sum()
}

/// The fewest of a driver's keys that tell apart all the places of some nodes. None if they share one.
pub fn telling_keys<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    nodes: &NodeSet,
) -> Vec<&'a Text> {
    let nodes = &(nodes - &driver.unlabelled);
    let finest_first = driver
        .place_keys()
        .sorted_by_cached_key(|key| std::cmp::Reverse(count(cluster, &[key], nodes)));
    let (mut keys, mut places) = (Vec::new(), 1);
    for key in finest_first {
        let with_key = count(cluster, &[&keys[..], &[key]].concat(), nodes);
        if with_key > places {
            keys.push(key);
            places = with_key;
        }
    }
    keys
}

/// Whether a key's values are the nodes' own names, as a first node shows.
pub fn names_nodes(cluster: &Cluster<'_>, key: &str) -> bool {
    let sample = cluster.labelled(key).first().map(|node| cluster.node(node));
    key == crate::keys::HOSTNAME
        || sample.is_some_and(|node| {
            [Some(&node.metadata.name), node.label(crate::keys::HOSTNAME)]
                .contains(&node.label(key))
        })
}

/// Whether a disk made with these parameters is tied to one of a driver's places.
///
/// For a driver that does not always tie them, the other volumes of its class show what it does.
pub fn is_tied<'v>(
    cluster: &Cluster<'_>,
    driver: &Driver<'_>,
    parameters: &Labels,
    mut others: impl Iterator<Item = &'v Volume>,
) -> bool {
    let tied = |volume: &Volume| !driver.registered.is_subset(&cluster.reach(volume));
    driver.has_topology()
        && !catalog::is_zone_redundant(parameters)
        && match driver.reach {
            Some(Reach::Zone | Reach::Node) => true,
            Some(_) => others.any(tied),
            None => others.map(tied).reduce(|a, b| a || b).unwrap_or(true),
        }
}
