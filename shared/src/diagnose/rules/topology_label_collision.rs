use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "topology-label-collision",
    level: Level::ErrorOrWarning,
    summary: "A driver reports one value for a topology key, and the node's label has another.",
    harm: "The kubelet refuses to register the driver, at once or at the plugin's next restart. Until \
        then the scheduler places volumes by the label, which may name the wrong place.",
    remedy: "Manual: find out which value is true. If it is the driver's, correct the label and \
        whatever sets it, then restart the plugin's pod.",
    messages: &["detected topology value collision: driver reported"],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Agent(judge)),
    scan: Some(|cx| agent::scan(cx, judge)),
    ..Rule::BLANK
};

fn judge<'a>(cx: &Context<'a>, driver: &Driver<'a>, id: NodeId) -> Option<Finding> {
    let node = cx.cluster.node(id);
    let entry = cx.cluster.report(id)?.driver(&driver.name)?;
    let collisions = Some(entry.collisions(node).collect_vec()).filter(|all| !all.is_empty())?;
    let evidence = collisions.iter().map(|(key, reported, label)| {
        format!("the driver reports {key}={reported}; the label is {key}={label}")
    });
    let relabel = collisions.iter().map(|(key, reported, _)| {
        kubectl("label", node, &["--overwrite", &format!("{key}={reported}")]).commented()
    });
    let steps = [commands::describe(node), comment("only if the driver is right:")]
        .into_iter()
        .chain(relabel);
    let fix = Fix::manual("correct whichever value is wrong, then restart the driver's pod", steps);
    let effect = if driver.registered.contains(id) {
        "It will not register again after a restart"
    } else {
        "The kubelet refuses to register it"
    };
    let message = format!(
        "{} and the labels of {} disagree on where the node is. {effect}.",
        driver.name,
        node.name()
    );
    let finding = agent::finding(cx, driver, id, Some(entry), message, fix).because(evidence);
    Some(Finding { data: Data::safe("nothing is at risk"), ..finding })
}
