//! Nodes as users choose them: by name, by labels or by zone.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use voltopo::diagnose::analysis::Scope;
use voltopo::model::cluster::{Cluster, NodeSet};
use voltopo::objects::{Kind, LabelSelector, Operator, Requirement};
use voltopo::plan::moves::Origin;
use voltopo::{Text, keys, words};

use super::selection::no_match;
use super::target::{Lookup, Target, node_name};
use super::values::suggestion;

/// The nodes that have these labels or these names, and all nodes if given neither.
pub fn choose(
    cluster: &Cluster<'_>,
    names: &[String],
    selector: Option<&LabelSelector>,
) -> Result<NodeSet> {
    let mut gaps = cluster.snapshot.gaps.iter();
    if let Some(gap) = gaps.find(|gap| gap.kind == Some(Kind::Node) && gap.object.is_none()) {
        bail!("the nodes could not be read: {}", gap.reason);
    }
    if let Some(selector) = selector {
        let selected = cluster.selected_by(selector);
        let scope = Scope { namespace: None, selector: Some(selector.clone()) };
        let hint = || selector.match_expressions.iter().find_map(|it| near_miss(cluster, it));
        ensure!(
            !selected.is_empty(),
            "{}{}",
            no_match("node", &scope, true),
            hint().unwrap_or_default()
        );
        return Ok(selected);
    }
    if names.is_empty() {
        return Ok(cluster.all_nodes().clone());
    }
    let resolve = |name: &String| {
        let target = Target { kind: Kind::Node, name: node_name(name) };
        Ok(target.resolve(cluster.snapshot, Lookup::Preferring(None))?.name)
    };
    Ok(cluster.nodes_named(&names.iter().map(resolve).collect::<Result<Vec<_>>>()?))
}

/// As [`choose`], for the commands that also take `--zone`.
pub fn choose_with_zones(
    cluster: &Cluster<'_>,
    names: &[String],
    selector: Option<&LabelSelector>,
    zones: &[String],
) -> Result<NodeSet> {
    if !zones.is_empty() {
        return in_zones(cluster, zones);
    }
    choose(cluster, names, selector).map_err(|error| match in_zones(cluster, names) {
        Ok(nodes) if !nodes.is_empty() => anyhow!("{error}; for a zone, use --zone"),
        _ => error,
    })
}

/// The nodes of some zones, each of which must exist.
fn in_zones(cluster: &Cluster<'_>, names: &[String]) -> Result<NodeSet> {
    names.iter().try_fold(cluster.no_nodes(), |chosen, name| {
        let nodes = Origin::Zone(name.as_str().into()).nodes(cluster);
        if nodes.is_empty() {
            let zones = ensure_zones(cluster)?;
            let hint = suggestion(words::nearest(name, zones.keys().copied()));
            bail!("no node is in zone {name}; the zones are {}{hint}", words::listed(zones.keys()));
        }
        Ok(chosen | &nodes)
    })
}

/// Each zone with its nodes, if there is any.
pub fn ensure_zones<'a>(cluster: &Cluster<'a>) -> Result<BTreeMap<&'a Text, NodeSet>> {
    choose(cluster, &[], None)?;
    let zones = cluster.zones();
    ensure!(
        !zones.is_empty(),
        "no node has the label {}; choose nodes by another with -l",
        keys::ZONE
    );
    Ok(zones)
}

/// What the nodes have in place of a key or a value that none has.
fn near_miss(cluster: &Cluster<'_>, wanted: &Requirement) -> Option<String> {
    let Requirement { key, operator, values } = wanted;
    let found = cluster.values(key, cluster.all_nodes());
    if found.is_empty() && !wanted.accepts(None) {
        let labels = cluster.objects.nodes.iter().flat_map(|node| node.metadata.labels.iter());
        let keys = labels.map(|(key, _)| key).unique().collect_vec();
        let unprefixed =
            || keys.iter().copied().filter(|known| known.rsplit('/').next() == Some(key)).max();
        let meant = words::nearest(key, keys.iter().copied()).or_else(unprefixed);
        return Some(format!("; no node has the label {key}{}", suggestion(meant)));
    }
    let meant = values.iter().find_map(|value| words::nearest(value, found.iter().copied()));
    let unmet = *operator == Operator::In && !found.iter().any(|value| values.contains(value));
    unmet.then(|| {
        format!("; the values of {key} are {}{}", words::listed(&found), suggestion(meant))
    })
}
