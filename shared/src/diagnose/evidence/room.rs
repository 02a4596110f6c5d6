//! How much room a node lacks for a pod.

use super::{Case, Context};
use crate::Text;
use crate::model::cluster::NodeId;
use crate::model::placement::Source;
use crate::objects::Quantity;

/// How many nodes are looked at, since thousands of pods can lack room at once.
const SEARCHED: usize = 32;

/// A node that would take a pod but for its size.
pub struct Shortage {
    pub node: NodeId,
    /// Each resource that it has too little of, and how much is missing.
    pub missing: Vec<(Text, Quantity)>,
}

impl Shortage {
    /// The node that lacks the least, of those that lack only room.
    pub fn least<'a>(cx: &Context<'a>, case: &Case<'a>) -> Option<Self> {
        let nodes = case.placement.allowed_by(|source| !matches!(source, Source::Resource(..)));
        let of_node = |node| {
            let lacking = case.placement.constraints.iter().filter_map(|it| match &it.source {
                Source::Resource(name, amount) if !it.allows.contains(node) => {
                    Some((name.clone(), *amount - free(cx, node, name)))
                }
                _ => None,
            });
            Self { node, missing: lacking.collect() }
        };
        // Nothing is missing where the room is only promised to a nominated pod.
        let is_real = |it: &Self| it.missing.iter().all(|(_, amount)| *amount > Quantity::ZERO);
        let shortages = nodes.iter().take(SEARCHED).map(of_node).filter(is_real);
        shortages.min_by_key(|it| (it.missing.len(), it.missing.first().map(|(_, amount)| *amount)))
    }
}

fn free(cx: &Context<'_>, node: NodeId, resource: &str) -> Quantity {
    let has = cx.cluster.node(node).status.allocatable.get(resource).copied().unwrap_or_default();
    has - match resource {
        "pods" => Quantity::from_units(cx.model.pods_on(node).len().try_into().unwrap_or(i64::MAX)),
        _ => cx.model.requested(node, resource),
    }
}
