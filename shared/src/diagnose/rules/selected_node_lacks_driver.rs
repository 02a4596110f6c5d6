use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "selected-node-lacks-driver",
    level: Level::Error,
    summary: "An unbound claim was sent to a node where its CSI driver does not run.",
    harm: "The scheduler does not check that a node has the driver. It writes its choice into the \
        claim, and the provisioner then fails on that node for ever. The pod has no condition and \
        no event, and deleting it changes nothing. This is typical of a dedicated server in a cloud \
        cluster, and of a node pool whose taint the driver's DaemonSet does not tolerate.",
    remedy: "Safe where the pod can run elsewhere: restrict the class to the places that have the \
        driver, and only then clear the claim's selected node, or the same node is chosen again. \
        Otherwise the DaemonSet gets a toleration, which is disruptive, or the fix is manual.",
    messages: &[
        "error generating accessibility requirements: no topology key found on CSINode",
        "no topology key found for node",
        "running PreBind plugin \"VolumeBinding\": binding volumes: context deadline exceeded",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Claim(Stage::Driver, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(
    cx: &Context<'a>,
    binding: Binding<'a>,
    case: Option<&Case<'a>>,
) -> Option<Finding> {
    let cluster = cx.cluster;
    let Binding::Delayed { claim, class, selected: Some(name) } = binding else { return None };
    let (node, driver) = (cluster.node_id(name)?, cluster.driver_of_class(class)?);
    if driver.serves.contains(node) || driver.registered.is_empty() {
        return None;
    }
    // A pod moves only if it has somewhere to go, and all of its claims let go of the node.
    let movable = match case {
        Some(case) if case.usable_but_for(&[Check::SelectedNode]).is_empty() => Vec::new(),
        Some(case) => case.bindings(),
        None => vec![binding],
    };
    let admitted = cluster.admitted_by(class);
    let coverage = format!(
        "{} allows {}, {} of them with the driver",
        class.reference(),
        words::count(admitted.len(), "node"),
        (admitted & &driver.registered).len()
    );
    let fix = node_plugin::mend(cluster, driver, node)
        .or_else(|| send_elsewhere(cx, node, &movable))
        .or_else(|| node_plugin::tolerate(cluster, driver, node))
        .unwrap_or_else(|| {
            let release = steps::release(claim).by_hand();
            let after = [
                comment("or keep the pod off that node, and then let the scheduler choose again"),
                release,
            ];
            Fix::manual(
                format!("get the driver running on {name}"),
                node_plugin::inspect(cluster, driver, node).into_iter().chain(after),
            )
        });
    let outlook = if plugin::is_expected(cluster, driver, node) {
        "It waits until the driver registers there."
    } else {
        "This does not resolve by itself."
    };
    let message = format!("Waiting on {name}, where {} does not run. {outlook}", driver.name);
    let finding = Finding::new(claim, message, Data::no_volume_yet(), fix);
    Some(
        finding
            .because(plugin::absence(cluster, driver, node))
            .because([coverage])
            .once_settled(cluster.node(node)),
    )
}

/// Shuts the node out of each class that fails on it, then releases every claim that was sent there.
fn send_elsewhere<'a>(cx: &Context<'a>, node: NodeId, bindings: &[Binding<'a>]) -> Option<Fix> {
    let cluster = cx.cluster;
    let (mut restrictions, mut releases, mut places) = (Plan::default(), Plan::default(), None);
    let mut boundless_pool = None;
    for binding in bindings {
        let Binding::Delayed { claim, class, selected: Some(name) } = *binding else { continue };
        if cluster.node_id(name) != Some(node) {
            continue;
        }
        let lacking = cluster.driver_of_class(class).filter(|driver| !driver.serves.contains(node));
        if let Some(driver) = lacking.filter(|_| cluster.admitted_by(class).contains(node)) {
            let unwanted =
                restriction::driverless(cluster, class, driver) | &cluster.set_of([node]);
            let restriction = restriction::excluding(cluster, class, driver, &unwanted)?;
            restrictions = restrictions.then(restriction.plan);
            places = Some(restriction.places);
            boundless_pool = boundless_pool.or(restriction.boundless_pool);
        }
        releases = releases.then(steps::release(claim).into());
    }
    let summary = match places {
        Some(places) => format!("restrict the class to {places}, then release the claim"),
        None => "release the claim; its class no longer allows that node".to_owned(),
    };
    (!releases.steps.is_empty())
        .then(|| restriction::fix(summary, restrictions.then(releases), boundless_pool.as_ref()))
}
