use super::prelude::*;
use crate::objects::NodeSelectorTerm;

pub(super) const RULE: Rule = Rule {
    name: "volume-affinity-ignored",
    level: Level::Warning,
    summary: "A term of a volume's affinity has only matchFields, which the scheduler ignores on volumes.",
    harm: "The term matches every node. When the pod is next scheduled it can land on another \
        machine, and there it finds an empty folder or none.",
    remedy: "Disruptive: replace the volume object by one that names the same node by its hostname \
        label. The disk is kept.",
    messages: &[
        "MountVolume.NewMounter initialization failed for volume \"NAME\": path does not exist",
    ],
    needs: &[Kind::Node],
    scan: Some(|cx| cx.live_volumes().filter_map(|volume| finding(cx, volume)).collect()),
    ..Rule::BLANK
};

fn is_ignored(term: &NodeSelectorTerm) -> bool {
    term.match_expressions.is_empty() && !term.match_fields.is_empty()
}

fn finding(cx: &Context<'_>, volume: &Volume) -> Option<Finding> {
    let cluster = cx.cluster;
    let affinity =
        volume.affinity().filter(|affinity| affinity.node_selector_terms.iter().any(is_ignored))?;
    let meant = cluster.matching(affinity);
    let astray = cluster
        .users_of_volume(volume)
        .iter()
        .filter_map(|pod| cx.model.location(*pod))
        .find(|node| !meant.contains(*node));
    let data = match astray {
        Some(node) => Data::at_risk(format!(
            "a pod is on {} already, so the data may be split between two machines",
            cluster.node(node).name()
        )),
        None => Data::safe("intact while the pod stays where it is"),
    };
    let fix = match by_hostname(cx, affinity).filter(|_| astray.is_none()) {
        Some(pinned) => Fix::disruptive(
            format!("replace the volume object by one that wants {pinned}"),
            steps::replace(volume, &pinned),
        ),
        None => Fix::manual(
            "find out which machine has the data, then make the volume again with matchExpressions",
            [commands::show(volume)],
        ),
    };
    let message = "Its affinity uses matchFields, which the scheduler ignores on volumes, so its pod can go to any node.";
    let evidence = format!(
        "it means {affinity}, and matches all {}",
        words::count(cluster.all_nodes().len(), "node")
    );
    Some(
        Finding::new(volume, message, data, fix)
            .because([evidence])
            .affecting(cx.dependants(volume)),
    )
}

/// The same affinity by hostname labels, if those single out the nodes that it means.
fn by_hostname(cx: &Context<'_>, affinity: &NodeSelector) -> Option<NodeSelector> {
    let cluster = cx.cluster;
    let mut pinned = affinity.clone();
    for term in pinned.node_selector_terms.iter_mut().filter(|term| is_ignored(term)) {
        let meant =
            cluster.matching(&NodeSelector { node_selector_terms: vec![std::mem::take(term)] });
        let hostnames = cluster.values(keys::HOSTNAME, &meant).into_iter().cloned().collect_vec();
        if meant.is_empty() || cluster.with_label(keys::HOSTNAME, &hostnames) != meant {
            return None;
        }
        term.match_expressions.push(Requirement::one_of(keys::HOSTNAME, hostnames));
    }
    Some(pinned)
}
