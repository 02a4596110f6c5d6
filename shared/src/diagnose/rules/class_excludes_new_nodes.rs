use super::prelude::*;
use crate::objects::TopologyTerm;

pub(super) const RULE: Rule = Rule {
    name: "class-excludes-new-nodes",
    level: Level::Warning,
    summary: "A class that a fix restricted now shuts out a place where its driver has since appeared.",
    harm: "A fix that lists today's places in allowedTopologies marks the class with \
        voltopo.dev/restricted. Nodes in a later place have the driver, yet get none of its claims.",
    remedy: "Safe: add the new place. If the class is meant to leave it out, remove the annotation.",
    messages: &["node(s) didn't find available persistent volumes to bind"],
    needs: &[Kind::Node, Kind::CSINode],
    scan: Some(|cx| cx.of_classes(finding)),
    ..Rule::BLANK
};

fn finding<'a>(cx: &Context<'a>, class: &'a Class) -> Option<Finding> {
    let cluster = cx.cluster;
    let added =
        class.metadata.annotations.get(keys::RESTRICTED)?.split(',').map(Text::from).collect_vec();
    let (added, driver) = (added.iter().collect_vec(), cluster.driver_of_class(class)?);
    let ready = cx.settled(&(&driver.registered - &driver.unlabelled));
    let widen = |term: &TopologyTerm| {
        let mut wider = term.clone();
        let mut own = term.clone();
        own.match_label_expressions.retain(|it| !added.contains(&&it.key));
        let nodes = restriction::admitted(cluster, &own) & &ready;
        for listed in wider.match_label_expressions.iter_mut().filter(|it| added.contains(&&it.key))
        {
            let values = listed.values.iter().chain(cluster.values(&listed.key, &nodes));
            listed.values = values.unique().cloned().collect();
        }
        wider
    };
    let terms = class.allowed_topologies.iter().map(widen).unique().collect_vec();
    let shut_out =
        (restriction::admitted_with(cluster, class, &terms) - &cluster.admitted_by(class)) & &ready;
    if shut_out.is_empty() {
        return None;
    }
    let found = cluster.labels_found(&added, &shut_out);
    let plan = restriction::to_current_topology(
        class,
        &terms,
        &added,
        format!("add {found} to {}", class.reference()),
    );
    let message = format!(
        "It was restricted to the places of its day, and leaves out {}, where its driver now runs.",
        cx.names(&shut_out)
    );
    let fix = Fix::safe(format!("add {found} to the class"), plan);
    Some(Finding::new(class, message, Data::new_volumes_only(), fix))
}
