//! NodeResourcesFit: a node must have room for the pod and for each thing that it requests.

use crate::Text;
use crate::model::cluster::{Cluster, NodeId, PodId};
use crate::model::placement::model::Load;
use crate::model::placement::requests::{counted, is_unlisted, requests};
use crate::model::placement::{Model, Placement, Source};
use crate::objects::{Node, Pod, Quantity};

const PODS: &str = "pods";

pub(super) fn filter<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    let Model { cluster, loads, changes, memos, .. } = model;
    for (name, amount) in asked(cluster, placement.pod) {
        let fits = |node: NodeId| fits(cluster.node(node), &loads[node.0], &name, amount);
        let room =
            memos.resources.passing((name.clone(), amount), changes, &placement.candidates, fits);
        placement.constrain(Source::Resource(name, amount), room);
    }
}

impl Model<'_> {
    /// Whether a node has what a pod that is elsewhere requests.
    pub(crate) fn has_room_for(&self, pod: PodId, node: NodeId) -> bool {
        let asked = asked(self.cluster, self.cluster.pod(pod));
        asked.iter().all(|(name, it)| fits(self.cluster.node(node), &self.loads[node.0], name, *it))
    }
}

fn asked<'a>(cluster: &Cluster<'a>, pod: &'a Pod) -> Vec<(Text, Quantity)> {
    let requests = requests(cluster, pod);
    // A pod that got a node without it shows that the scheduler looks for it elsewhere.
    let is_counted = |name: &str| pod.spec.node_name.is_empty() || !is_unlisted(cluster, pod, name);
    let asked = requests
        .iter()
        .filter(|(name, _)| is_counted(name))
        .map(|(name, amount)| (name.clone(), counted(name, *amount)));
    let one_pod = (Text::from(PODS), Quantity::from_units(1));
    [one_pod].into_iter().chain(asked).filter(|(_, amount)| *amount > Quantity::ZERO).collect()
}

fn fits(node: &Node, load: &Load, name: &Text, amount: Quantity) -> bool {
    let allocatable = &node.status.allocatable;
    let has = allocatable.get(name).map_or(Quantity::ZERO, |has| counted(name, *has));
    // Only a hand-written node states no size, and its author means "large enough".
    allocatable.is_empty()
        || if name == PODS {
            load.pods.len() < has.units()
        } else {
            load.requested(name) + amount <= has
        }
}
