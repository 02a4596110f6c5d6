use super::prelude::*;
use crate::diagnose::evidence::expected;
use crate::objects::TopologyTerm;

pub(super) const RULE: Rule = Rule {
    name: "class-omits-driver-key",
    level: Level::Warning,
    summary: "A class's allowedTopologies leaves out a key that tells the driver's nodes apart.",
    harm: "Without --strict-topology the provisioner hands the class's terms to the driver as they \
        are, and drops every key that they do not list. The driver then does not learn where the pod \
        is, and may make the volume in its own location. The rule fires only where the provisioner's \
        pod is seen to lack that flag.",
    remedy: "Safe: add the key with its present values. Running the provisioner with \
        --strict-topology also ends it.",
    messages: &[
        "node(s) had volume node affinity conflict",
        "pv \"NAME\" node affinity doesn't match node",
    ],
    needs: &[Kind::Node, Kind::CSINode],
    scan: Some(|cx| cx.of_classes(finding)),
    ..Rule::BLANK
};

fn finding<'a>(cx: &Context<'a>, class: &'a Class) -> Option<Finding> {
    let cluster = cx.cluster;
    let driver = cluster
        .driver_of_class(class)
        .filter(|driver| driver.reach() != Some(crate::Locality::Anywhere) && class.is_delayed())?;
    let served = cluster.served_by(class) & &driver.registered;
    let nodes_of = |term: &TopologyTerm| restriction::admitted(cluster, term) & &served;
    let omitted = |term: &TopologyTerm| omitted(cluster, driver, term, &nodes_of(term));
    let keys = class.allowed_topologies.iter().flat_map(omitted).unique().collect_vec();
    if keys.is_empty() {
        return None;
    }
    let (lax, _) = cluster
        .provisioners(driver)
        .find(|(_, container)| container.switch("strict-topology") != Some(true))?;

    let complete = |term: &TopologyTerm| {
        restriction::narrowed(cluster, driver, term, &omitted(term), &nodes_of(term))
    };
    let terms = class.allowed_topologies.iter().map(complete).collect_vec();
    let found = cluster.labels_found(&keys, &served);
    let plan = restriction::to_current_topology(
        class,
        &terms,
        &keys,
        format!("add {} to {}", restriction::described(&terms, &keys), class.reference()),
    );
    let message = format!(
        "It leaves out {}, so the driver is not told where a pod is and may make its volume elsewhere.",
        words::listed(&keys)
    );
    let evidence = [
        format!("its nodes span {found}"),
        format!("{} runs the provisioner without --strict-topology", lax.reference()),
    ];
    let fix = restriction::fix(
        format!("add {} to the class", words::listed(&keys)),
        plan,
        expected::boundless_pool(cluster, &keys),
    );
    Some(Finding::new(class, message, Data::new_volumes_only(), fix).because(evidence))
}

/// The keys that tell apart nodes which are all the same to a term.
fn omitted<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    term: &TopologyTerm,
    nodes: &NodeSet,
) -> Vec<&'a Text> {
    let listed = term.match_label_expressions.iter().map(|it| &it.key).collect_vec();
    let known = places::count(cluster, &listed, nodes);
    let telling = places::telling_keys(cluster, driver, nodes)
        .into_iter()
        .filter(|key| !places::names_nodes(cluster, key));
    telling
        .filter(|key| places::count(cluster, &[&listed[..], &[*key]].concat(), nodes) > known)
        .collect()
}
