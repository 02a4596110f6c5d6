//! NodeResourcesFit: a node must have room for the pod and for each thing that it requests.

use crate::Text;
use crate::model::cluster::NodeId;
use crate::model::placement::requests::{counted, is_unlisted, requests};
use crate::model::placement::{Model, Placement, Source};
use crate::objects::Quantity;

const PODS: &str = "pods";

pub(super) fn filter<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    let Model { cluster, loads, changes, memos, .. } = model;
    let (pod, requests) = (placement.pod, requests(cluster, placement.pod));
    // A pod that got a node without it shows that the scheduler looks for it elsewhere.
    let is_counted = |name: &str| pod.spec.node_name.is_empty() || !is_unlisted(cluster, pod, name);
    let asked = requests
        .iter()
        .filter(|(name, _)| is_counted(name))
        .map(|(name, amount)| (name.clone(), counted(name, *amount)));
    let one_pod = (Text::from(PODS), Quantity::from_units(1));
    for (name, amount) in
        [one_pod].into_iter().chain(asked).filter(|(_, amount)| *amount > Quantity::ZERO)
    {
        let fits = |node: NodeId| {
            let (allocatable, load) = (&cluster.node(node).status.allocatable, &loads[node.0]);
            let has = allocatable.get(&name).map_or(Quantity::ZERO, |has| counted(&name, *has));
            // Only a hand-written node states no size, and its author means "large enough".
            allocatable.is_empty()
                || if name == PODS {
                    load.pods.len() < has.units()
                } else {
                    load.requested(&name) + amount <= has
                }
        };
        let room =
            memos.resources.passing((name.clone(), amount), changes, &placement.candidates, fits);
        placement.constrain(Source::Resource(name, amount), room);
    }
}
