//! The places that a driver tells apart.

use itertools::Itertools;

use super::extent;
use super::growth::shape::standard;
use crate::Text;
use crate::drivers::{Extent, Locality};
use crate::model::cluster::{Cluster, Driver, NodeSet};
use crate::objects::{Class, Node, Requirement, Volume};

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

/// Whether a key's values are zones.
pub fn is_zone(cluster: &Cluster<'_>, key: &str) -> bool {
    key.ends_with("zone") || standard(key) == crate::keys::ZONE || mirrors_zone(cluster, key)
}

/// What ties a volume to one value of a driver's key for good. Drivers are giving up their own
/// zone keys, so it has the standard one where that says the same.
pub fn tie(cluster: &Cluster<'_>, key: &str, value: &Text) -> Requirement {
    let key = if mirrors_zone(cluster, key) { crate::keys::ZONE } else { key };
    Requirement::one_of(key, [value.clone()])
}

/// The label that a driver gives a node, where that follows from the node or from one `like` it.
pub fn label_for<'n>(
    cluster: &Cluster<'_>,
    node: &'n Node,
    like: Option<&'n Node>,
    key: &str,
) -> Option<&'n Text> {
    let beside = like.filter(|it| it.zone() == node.zone());
    node.label(key).or_else(|| match names_nodes(cluster, key) {
        true => Some(&node.metadata.name),
        false => {
            beside.and_then(|it| it.label(key)).or(node.zone().filter(|_| is_zone(cluster, key)))
        }
    })
}

/// Whether a driver's key is only another name for the standard zone key, on the nodes that have it.
fn mirrors_zone(cluster: &Cluster<'_>, key: &str) -> bool {
    let nodes = cluster.labelled(key);
    let agrees =
        |node| cluster.node(node).label(key) == cluster.node(node).label(crate::keys::ZONE);
    !nodes.is_empty() && nodes.iter().all(agrees)
}

/// Whether a key's values are the nodes' own names, as a first node shows.
pub fn names_nodes(cluster: &Cluster<'_>, key: &str) -> bool {
    let sample = cluster.labelled(key).first().map(|node| cluster.node(node));
    key == crate::keys::HOSTNAME
        || sample.is_some_and(|node| node.label(key).is_some_and(|it| node.is_called(it)))
}

/// Whether a disk of a driver and class is tied to one of the driver's places.
///
/// Other volumes of the class show it best. Without any, the driver and the class must hint at it.
pub fn is_tied<'v>(
    cluster: &Cluster<'_>,
    driver: &Driver<'_>,
    class: Option<&Class>,
    others: impl Iterator<Item = &'v Volume>,
) -> bool {
    let always = matches!(driver.reach(), Some(Locality::Zone | Locality::Node));
    // A restore from a backup can drop the affinity of a disk that is tied all the same.
    let witnesses = others.filter(|volume| {
        !always
            || volume.affinity().is_some()
            || extent::of(&driver.name, volume, cluster.made_with(volume)) == Extent::Wide
    });
    let shown = witnesses
        .map(|volume| !driver.registered.is_subset(&cluster.reach(volume)))
        .reduce(|a, b| a || b);
    let settings = class.map(|class| class.parameters.settings()).unwrap_or_default();
    let is_zonal = (driver.profile.asks_for_place)(settings);
    let asks_for_place = is_zonal || class.is_some_and(|it| !it.allowed_topologies.is_empty());
    let likely = match driver.reach() {
        Some(_) => always || asks_for_place,
        None => {
            driver.attaches()
                || asks_for_place
                || driver
                    .place_keys()
                    .any(|key| key != crate::keys::HOSTNAME && names_nodes(cluster, key))
        }
    };
    driver.has_topology()
        && (driver.reach() != Some(Locality::Anywhere) || is_zonal)
        && driver.profile.extent_of("", settings) != Extent::Wide
        && shown.unwrap_or(likely)
}
