use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "selected-node-gone",
    level: Level::Error,
    summary: "An unbound claim was sent to a node that no longer exists.",
    harm: "The scheduler accepts no node but the selected one, even when that is gone. Some \
        provisioners let go of the node by themselves, and others never do.",
    remedy: "Safe: clear the claim's selected node, so that the scheduler chooses again.",
    messages: &[
        "node(s) didn't find available persistent volumes to bind",
        "failed to get target node",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Claim(Stage::Claim, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(
    cx: &Context<'a>,
    binding: Binding<'a>,
    case: Option<&Case<'a>>,
) -> Option<Finding> {
    let (claim, node) = orphaned(cx, binding)?;
    // A pod moves only if all of its claims let go.
    let all =
        case.map_or(vec![binding], Case::bindings).into_iter().filter_map(|it| orphaned(cx, it));
    let plan: Plan = all.map(|(claim, _)| steps::release(claim)).collect();
    let fix = Fix::safe("clear the selected node, so that the scheduler chooses again", plan);
    let message = format!("Waiting on {node}, which no longer exists.");
    Some(Finding::new(claim, message, Data::no_volume_yet(), fix).because([format!(
        "its annotation {} is {node}, and the scheduler accepts no other node",
        keys::SELECTED_NODE
    )]))
}

fn orphaned<'a>(cx: &Context<'a>, binding: Binding<'a>) -> Option<(&'a Claim, &'a Text)> {
    let Binding::Delayed { claim, selected: Some(node), .. } = binding else { return None };
    cx.cluster.node_is_gone(node).then_some((claim, node))
}
