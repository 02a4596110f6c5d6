use super::prelude::*;
use crate::objects::{TopologyRequirement, TopologyTerm};

pub(super) const RULE: Rule = Rule {
    name: "class-key-not-reported",
    level: Level::ErrorOrWarning,
    summary: "A class restricts by a label that its driver does not report as topology.",
    harm: "The scheduler compares allowedTopologies with all of a node's labels, and accepts the \
        node. The provisioner knows the node only by the driver's own keys, and refuses it for ever.",
    remedy: "Safe where one of the driver's keys selects the same nodes: use that key in the class. \
        Otherwise manual: restrict the pods in place of the class.",
    messages: &[
        "topology ... from selected node ... is not in requisite",
        "selected node ... is not in allowed topologies",
    ],
    needs: &[Kind::Node, Kind::CSINode],
    diagnosis: Some(Diagnosis::Mount(Stage::Class, diagnose)),
    scan: Some(|cx| cx.of_classes(|cx, class| class.is_delayed().then(|| finding(cx, class))?)),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (_, class) =
        mount.binding.awaiting_class().filter(|(claim, _)| claim.spec.selector.is_none())?;
    let to_blame = match mount.binding {
        Binding::Delayed { .. } => case.lost_to(mount, Check::Provisioner).is_some(),
        _ => cx.cluster.served_by(class).is_empty(),
    };
    to_blame.then(|| finding(cx, class))?
}

fn finding<'a>(cx: &Context<'a>, class: &'a Class) -> Option<Finding> {
    let cluster = cx.cluster;
    let driver = cluster.driver_of_class(class)?;
    let refused = cluster.refused_by_provisioner(class) & &cluster.admitted_by(class);
    let is_unreported =
        |key: &&Text| driver.keys.get(*key).is_none_or(|nodes| !refused.is_subset(nodes));
    let topology = cluster.provisioner_topology(class)?;
    let unreported =
        topology.requirements().map(|it| &it.key).unique().filter(is_unreported).collect_vec();
    if refused.is_empty() || unreported.is_empty() {
        return None;
    }
    let terms: Option<Vec<TopologyTerm>> =
        class.allowed_topologies.iter().map(|term| in_driver_keys(cluster, driver, term)).collect();
    let admits_no_more = |terms: &Vec<TopologyTerm>| {
        restriction::admitted_with(cluster, class, terms)
            .is_subset(&(cluster.admitted_by(class) | &driver.registered))
    };
    let fix = match terms.filter(admits_no_more) {
        Some(terms) => rewrite(class, terms),
        None => Fix::manual(
            "use only the driver's keys in the class, and a nodeSelector in the pods for the rest",
            [kubectl("edit", class, &[])],
        ),
    };
    let message = format!(
        "It restricts by {}, which {} does not report, so no volume is made for {}.",
        words::listed(&unreported),
        driver.name,
        cx.names(&refused)
    );
    let reported =
        driver.keys.iter().filter(|(_, nodes)| nodes.intersects(&refused)).map(|(key, _)| key);
    let evidence =
        format!("the class allows {topology}; the driver reports {}", words::listed(reported));
    Some(
        Finding::new(class, message, Data::no_volume_yet(), fix)
            .because([evidence])
            .once_settled(class),
    )
}

fn rewrite(class: &Class, terms: Vec<TopologyTerm>) -> Fix {
    let rewritten = Class { allowed_topologies: terms.clone(), ..class.clone() };
    let selector = rewritten.topology().map(|it| it.to_string()).unwrap_or_default();
    let listed = |terms: &[TopologyTerm]| {
        terms
            .iter()
            .flat_map(|term| &term.match_label_expressions)
            .flat_map(|it| it.values.clone())
            .collect_vec()
    };
    let action = Action::Patch(serde_json::json!({"allowedTopologies": terms}));
    let step = Step::new(class, action, format!("let {} allow {selector}", class.reference()));
    let mut plan = Plan::from(step);
    if listed(&terms) != listed(&class.allowed_topologies) {
        plan = plan.caveat("The class then names today's places, whatever labels later nodes have, there or elsewhere.");
    }
    Fix::safe(format!("name the same nodes by the driver's key: {selector}"), plan)
}

/// A term in the driver's own keys that admits the same nodes.
fn in_driver_keys<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    term: &TopologyTerm,
) -> Option<TopologyTerm> {
    let nodes: NodeSet = restriction::admitted(cluster, term) & &driver.registered;
    let is_reported =
        |key: &Text| driver.keys.get(key).is_some_and(|reporting| nodes.is_subset(reporting));
    let translate = |wanted: &TopologyRequirement| {
        if is_reported(&wanted.key) {
            return Some(wanted.clone());
        }
        // The same label under another name: every node with the driver has equal values under both.
        let synonym = driver.place_keys().filter(|key| is_reported(key)).find(|key| {
            let both = &driver.registered & &cluster.labelled(&wanted.key);
            !both.is_empty()
                && both.iter().all(|node| {
                    cluster.node(node).label(key) == cluster.node(node).label(&wanted.key)
                })
        });
        let by_values = || {
            let same = cluster.with_label(&wanted.key, &wanted.values) & &driver.registered;
            let mut keys = driver
                .place_keys()
                .filter(|key| is_reported(key) && !places::names_nodes(cluster, key));
            keys.find_map(|key| {
                let values = cluster.values(key, &same).into_iter().cloned().collect_vec();
                (!same.is_empty() && cluster.with_label(key, &values) & &driver.registered == same)
                    .then(|| TopologyRequirement { key: key.clone(), values })
            })
        };
        synonym
            .map(|key| TopologyRequirement { key: key.clone(), values: wanted.values.clone() })
            .or_else(by_values)
    };
    let translated: Vec<TopologyRequirement> =
        term.match_label_expressions.iter().map(translate).collect::<Option<_>>()?;
    // The server refuses a term that has a key twice.
    let term = TopologyTerm { match_label_expressions: translated.into_iter().unique().collect() };
    term.match_label_expressions.iter().map(|it| &it.key).all_unique().then_some(term)
}
