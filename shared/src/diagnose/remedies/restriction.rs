//! Rewriting a class's `allowedTopologies`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::diagnose::evidence::{expected, plugin};
use crate::diagnose::finding::{Action, Fix, Plan, Step};
use crate::model::cluster::{Cluster, Driver, NodeSet};
use crate::model::places;
use crate::objects::{Class, Resource, TopologyRequirement, TopologyTerm};
use crate::{Text, keys, words};

/// A change that keeps a class to the places where its driver runs.
pub struct Restriction {
    pub plan: Plan,
    /// The places that are left, in words.
    pub places: String,
    /// A NodePool that may add a node elsewhere.
    pub boundless_pool: Option<Text>,
}

/// The nodes that a class would admit with other terms.
pub fn admitted_with(cluster: &Cluster<'_>, class: &Class, terms: &[TopologyTerm]) -> NodeSet {
    cluster.admitted_by(&Class { allowed_topologies: terms.to_vec(), ..class.clone() })
}

/// The nodes that one term admits. An empty one stands for a class that has no terms.
pub fn admitted(cluster: &Cluster<'_>, term: &TopologyTerm) -> NodeSet {
    cluster.within_all(
        term.match_label_expressions.iter().map(|it| cluster.with_label(&it.key, &it.values)),
    )
}

/// A term that also lists, for each key, the values that some nodes have, and those that it allows
/// of the places where the driver is expected.
pub fn narrowed<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    term: &TopologyTerm,
    keys: &[&Text],
    nodes: &NodeSet,
) -> TopologyTerm {
    let kept = term.match_label_expressions.iter().filter(|it| !keys.contains(&&it.key)).cloned();
    let listed = |key: &&Text| {
        let mut values = expected::values(cluster, driver, key);
        values.retain(|value| allows(term, key, value));
        values.extend(cluster.values(key, nodes).into_iter().cloned());
        TopologyRequirement { key: (*key).clone(), values: values.into_iter().collect() }
    };
    TopologyTerm { match_label_expressions: kept.chain(keys.iter().map(listed)).collect() }
}

fn allows(term: &TopologyTerm, key: &Text, value: &Text) -> bool {
    term.match_label_expressions.iter().all(|it| it.key != *key || it.values.contains(value))
}

/// Every value that some terms list for some keys.
fn listed<'t>(terms: &'t [TopologyTerm], keys: &[&Text]) -> Vec<&'t Text> {
    let requirements = terms.iter().flat_map(|term| &term.match_label_expressions);
    requirements.filter(|it| keys.contains(&&it.key)).flat_map(|it| &it.values).unique().collect()
}

/// The same with their keys, in words.
pub fn described(terms: &[TopologyTerm], keys: &[&Text]) -> String {
    keys.iter().map(|key| format!("{key}={}", words::listed(listed(terms, &[key])))).join(", ")
}

/// A fix that lists places is safe unless a pool may add a node outside any list.
pub fn fix(summary: String, plan: Plan, boundless_pool: Option<&Text>) -> Fix {
    match boundless_pool {
        None => Fix::safe(summary, plan),
        Some(pool) => Fix::disruptive(
            summary,
            plan.caveat(format!(
                "NodePool {pool} may add nodes in any zone, and the class will serve only these."
            )),
        ),
    }
}

/// Sets the terms, and marks the class so that a place which they shut out is reported later.
pub fn to_current_topology(
    class: &Class,
    terms: &[TopologyTerm],
    keys: &[&Text],
    summary: String,
) -> Plan {
    let patch: Value = json!({"allowedTopologies": terms, "metadata": {"annotations": {keys::RESTRICTED: keys.iter().join(",")}}});
    Plan::from(Step::new(class, Action::Patch(patch), summary))
        .caveat("The class will not serve a place that is added later; `check` reports that when it happens.")
}

/// The untainted nodes that a class admits although they lack its driver.
pub fn driverless<'a>(cluster: &Cluster<'a>, class: &Class, driver: &Driver<'a>) -> NodeSet {
    let windows = cluster.with_label(keys::OS, [&Text::from("windows")]);
    let lacking = cluster.admitted_by(class) - &driver.serves;
    // Pods select their system, so a driver for one need not run on the other.
    let same_system =
        if driver.registered.intersects(&windows) { lacking } else { lacking - &windows };
    same_system.filter(|id| {
        let node = cluster.node(id);
        node.hard_taints().next().is_none()
            && !node.spec.unschedulable
            && node.is_ready()
            && !node.is_virtual()
            && !plugin::lost_csi_node(cluster, driver, id)
    })
}

/// Shuts some nodes out of a class by the driver's own keys, and keeps every node that it serves
/// and every place where it is expected to.
///
/// Only those keys will do, since the provisioner refuses any other.
pub fn excluding<'a>(
    cluster: &Cluster<'a>,
    class: &Class,
    driver: &Driver<'a>,
    unwanted: &NodeSet,
) -> Option<Restriction> {
    let served = cluster.served_by(class) & &driver.registered;
    let everywhere = |key: &&Text| {
        driver.keys.get(*key).is_some_and(|nodes| served.is_subset(nodes))
            && !places::names_nodes(cluster, key)
    };
    let usable = driver.place_keys().filter(everywhere).collect_vec();
    let all_places = places::count(cluster, &usable, &served);
    let alone = usable
        .iter()
        .filter(|key| places::count(cluster, &[key], &served) == all_places)
        .map(|key| vec![*key]);
    let every_key =
        driver.keys.keys().copied().filter(|key| everywhere(key) && *key != keys::OS).collect_vec();
    let blank = [TopologyTerm::default()];
    let current =
        if class.allowed_topologies.is_empty() { &blank[..] } else { &class.allowed_topologies };

    alone.chain([every_key]).filter(|keys| !keys.is_empty() && !served.is_empty()).find_map(
        |keys| {
            let rewrite = |term: &TopologyTerm| match admitted(cluster, term) {
                nodes if !nodes.intersects(unwanted) => Some(term.clone()),
                nodes => nodes
                    .intersects(&served)
                    .then(|| narrowed(cluster, driver, term, &keys, &(nodes & &served))),
            };
            let terms = current.iter().filter_map(rewrite).unique().collect_vec();
            let after = admitted_with(cluster, class, &terms);
            let drops = |key: &&Text| {
                let is_in =
                    |terms: &[TopologyTerm], value| terms.iter().any(|it| allows(it, key, value));
                let values = expected::values(cluster, driver, key);
                values.iter().any(|value| is_in(current, value) && !is_in(&terms, value))
            };
            (served.is_subset(&after) && !after.intersects(unwanted) && !keys.iter().any(drops))
                .then(|| {
                    let summary =
                        format!("restrict {} to {}", class.reference(), described(&terms, &keys));
                    Restriction {
                        plan: to_current_topology(class, &terms, &keys, summary),
                        places: words::listed(listed(&terms, &keys)),
                        boundless_pool: expected::boundless_pool(cluster, &keys).cloned(),
                    }
                })
        },
    )
}
