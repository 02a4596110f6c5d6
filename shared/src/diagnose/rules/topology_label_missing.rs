use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "topology-label-missing",
    level: Level::ErrorOrWarning,
    summary: "A node lacks the label for a topology key that a driver registered there.",
    harm: "The kubelet sets a driver's labels once, when it registers. If one is removed later, the \
        provisioner refuses every claim sent to that node, and volumes that need the label no \
        longer match it.",
    remedy: "Disruptive: restart the driver's pod on that node, so that it registers again and the \
        kubelet restores the label. voltopo never invents a label's value.",
    messages: &[
        "topology labels from selected node ... does not match topology keys from CSINode",
        "topologyKeys ... were not found on any nodes",
    ],
    needs: &[Kind::Node, Kind::CSINode],
    diagnosis: Some(Diagnosis::Mount(Stage::Driver, diagnose)),
    scan: Some(scan),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let cluster = cx.cluster;
    let driver = mount.driver(cluster).filter(|driver| !driver.unlabelled.is_empty())?;
    let wanted = mount.topology(cluster);
    let node = match mount.binding {
        Binding::Inline => None,
        Binding::Delayed { selected: Some(node), .. } => {
            cluster.node_id(node).filter(|node| driver.unlabelled.contains(*node))
        }
        Binding::Immediate { .. } => {
            driver.unlabelled.first().filter(|_| driver.registered == driver.unlabelled)
        }
        _ => {
            let otherwise_fine = case.usable_but_for(&[
                Check::TopologyLabels,
                Check::Affinity,
                Check::ClassTopology,
                Check::Provisioner,
            ]);
            (otherwise_fine & &driver.unlabelled)
                .iter()
                .find(|node| could_match(cx, driver, *node, wanted.as_ref()))
        }
    }?;
    // A volume that matches this node as it is has another problem.
    (mount.volume().is_none() || !case.passing(mount, Check::Affinity).contains(node))
        .then(|| finding(cx, driver, node))
}

/// Whether a node would match with its labels back, as far as its other labels tell.
fn could_match<'a>(
    cx: &Context<'a>,
    driver: &Driver<'a>,
    id: NodeId,
    wanted: Option<&NodeSelector>,
) -> bool {
    let (node, missing) = (cx.cluster.node(id), missing_keys(cx, driver, id));
    let hinted = |values: &[Text]| {
        values.contains(node.name())
            || node.metadata.labels.iter().any(|(_, value)| values.contains(value))
    };
    // A value that no node shows under any label could be this node's.
    let unheard_of = |values: &[Text]| {
        says_nothing_of_its_place(node)
            && values.iter().all(|value| cx.cluster.keys_with_value(value).is_empty())
    };
    wanted.is_none_or(|wanted| {
        wanted.holds(|it| {
            it.matches(&node.metadata.labels)
                || missing.contains(&&it.key) && (hinted(&it.values) || unheard_of(&it.values))
        })
    })
}

fn says_nothing_of_its_place(node: &Node) -> bool {
    node.zone().is_none() && node.region().is_none()
}

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    cx.cluster
        .drivers()
        .flat_map(|driver| driver.unlabelled.iter().map(|node| finding(cx, driver, node)))
        .collect()
}

fn missing_keys<'a>(cx: &Context<'a>, driver: &Driver<'a>, node: NodeId) -> Vec<&'a Text> {
    let entry = cx.cluster.csi_node(node).and_then(|it| it.registration(&driver.name));
    entry.into_iter().flat_map(|it| it.keys_missing_on(cx.cluster.node(node))).sorted().collect()
}

fn finding<'a>(cx: &Context<'a>, driver: &Driver<'a>, id: NodeId) -> Finding {
    let (cluster, node) = (cx.cluster, cx.cluster.node(id));
    let summary = "restart the driver's pod there, so that the kubelet restores the label";
    let fix = node_plugin::restart(cluster, driver, id, summary, None).unwrap_or_else(|| {
        let summary =
            "restart the driver's pod on that node, so that the kubelet restores the label";
        let on_node = format!("spec.nodeName={}", node.name());
        Fix::manual(summary, [Command::kubectl("get pods -A --field-selector").args([on_node])])
    });
    let missing = words::listed(missing_keys(cx, driver, id));
    let message = format!(
        "{} registered {missing} on {}, but the node has no such label.",
        driver.name,
        node.name()
    );
    let evidence =
        "without it no volume is made for the node, and none that needs the label matches it"
            .to_owned();
    Finding::new(node, message, Data::safe("nothing is at risk"), fix)
        .because([evidence])
        .once_settled(node)
}
