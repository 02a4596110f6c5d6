//! The model with some nodes drained or removed, for as long as a scenario lives.

use itertools::Itertools;

use super::Action;
use crate::model::cluster::{NodeId, NodeSet, PodId};
use crate::model::growth::{Answer, Demand, Pools};
use crate::model::placement::{Binding, Model, Mount};
use crate::model::successor;
use crate::objects::{Kind, Pod, PodState};
use crate::whatif::scheduler;
use crate::{Text, keys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// Its replacement gets this node.
    Placed(NodeId),
    /// Karpenter adds a node for its replacement, from the NodePool at this index.
    NewNode(usize),
    /// Its replacement gets none.
    Waiting,
    /// Its template names its node, so that its replacement never meets the scheduler.
    Pinned,
    Bare,
    /// It belongs to its node, or is nothing to worry about, for this reason.
    Left(&'static str),
    /// Where its replacement would go cannot be told, for this reason.
    Unknown(&'static str),
}

const MIRROR: Fate = Fate::Left("a mirror pod");
pub(super) const DAEMON: Fate = Fate::Left("a DaemonSet's pod");
const LEAVING: Fate = Fate::Left("being deleted already");
const DISREGARDED: Fate = Fate::Left("disregarded");
const STUCK_BEFORE: Fate = Fate::Left(STUCK_ALREADY);

pub(super) const STUCK_ALREADY: &str = "stuck already";
pub(super) const MAY_GET_NO_NODE: &str = "it may get no node: none has a place for it now";
const NEWER_TEMPLATE: &str =
    "its template now asks for other nodes than it does; `explain` its workload";

/// Dropping it puts every node and pod back.
pub(super) struct Scenario<'m, 'a> {
    pub model: &'m mut Model<'a>,
    /// Each pod that was on the nodes, in order.
    pub fates: Vec<(PodId, Fate)>,
    present: NodeSet,
    cordoned: NodeSet,
}

impl<'m, 'a> Scenario<'m, 'a> {
    /// Evicts the nodes' pods all at once, and places the replacements of those not disregarded.
    pub fn play(
        model: &'m mut Model<'a>,
        action: Action,
        nodes: &NodeSet,
        disregarded: impl Fn(&Pod) -> bool,
    ) -> Self {
        let foreseen = |pod| {
            if disregarded(model.cluster.pod(pod)) { DISREGARDED } else { foreseen(model, pod) }
        };
        let pods = nodes.iter().flat_map(|node| model.pods_on(node)).copied().sorted_unstable();
        let mut fates = pods.map(|pod| (pod, foreseen(pod))).collect_vec();
        let replaced = fates.iter().filter(|(_, fate)| *fate == Fate::Waiting);
        let replaced = replaced.map(|(pod, _)| *pod).collect_vec();
        let stuck_before =
            replaced.iter().copied().filter(|pod| is_stuck(model, *pod)).collect_vec();

        let (present, cordoned) = (model.present.clone(), model.cordoned.clone());
        for (pod, fate) in &fates {
            if action == Action::Remove || !fate.stays_in_a_drain() {
                model.evict(*pod);
            }
        }
        match action {
            Action::Drain => {
                model.cordoned |= nodes;
                model.draining = nodes.clone();
            }
            Action::Remove => model.present -= nodes,
        }
        scheduler::schedule(model, &replaced, nodes);

        for (pod, fate) in fates.iter_mut().filter(|(_, fate)| *fate == Fate::Waiting) {
            *fate = match model.location(*pod) {
                Some(_) if let Some(reason) = doubt(model, *pod) => Fate::Unknown(reason),
                Some(node) if is_refused_by_template(model, *pod, node) => {
                    Fate::Unknown(NEWER_TEMPLATE)
                }
                Some(node) => Fate::Placed(node),
                None if stuck_before.binary_search(pod).is_ok() => STUCK_BEFORE,
                None => Fate::Waiting,
            };
        }
        Self { model, fates, present, cordoned }
    }

    /// Lets Karpenter answer the pods that are left waiting, anywhere but in some zones.
    pub fn with_new_nodes(mut self, lost_zones: &[Text]) -> Self {
        let mut pools = Pools::new(self.model);
        for (pod, fate) in self.fates.iter_mut().filter(|(_, fate)| *fate == Fate::Waiting) {
            if pools.is_empty() {
                break;
            }
            let placement = self.model.place(*pod);
            let demand = Demand::of_pod(self.model, &placement).map(|it| it.outside(lost_zones));
            let cluster = self.model.cluster;
            let is_in_doubt = successor::strictest(cluster, cluster.pod(*pod)).is_some();
            match demand.map(|it| pools.add_node(it)) {
                Some(Answer::Could(_)) if is_in_doubt => *fate = Fate::Unknown(NEWER_TEMPLATE),
                Some(Answer::Could(pool)) => *fate = Fate::NewNode(pool),
                Some(Answer::Unknown(_)) => *fate = Fate::Unknown(MAY_GET_NO_NODE),
                Some(Answer::Cannot(_)) | None => {}
            }
        }
        self
    }
}

impl Drop for Scenario<'_, '_> {
    fn drop(&mut self) {
        self.model.present.clone_from(&self.present);
        self.model.cordoned.clone_from(&self.cordoned);
        self.model.draining = self.model.cluster.no_nodes();
        self.model.advised.clear();
        self.fates.iter().for_each(|(pod, _)| self.model.restore(*pod));
    }
}

impl Fate {
    pub fn belongs_to_its_node(self) -> bool {
        self == MIRROR || self == DAEMON
    }

    /// Whether `kubectl drain` leaves the pod where it is, or it is back at once.
    fn stays_in_a_drain(self) -> bool {
        self.belongs_to_its_node() || matches!(self, Self::Bare | Self::Pinned)
    }
}

/// A pod's fate as far as it follows from the pod alone. `Waiting` leaves it to the scheduler.
fn foreseen(model: &Model<'_>, id: PodId) -> Fate {
    let (cluster, pod) = (model.cluster, model.cluster.pod(id));
    let controller = pod.metadata.controller().map(|owner| owner.kind.as_str());
    match controller {
        _ if pod.metadata.annotations.contains(keys::MIRROR_POD) => MIRROR,
        Some(kind) if kind == Kind::DaemonSet.name() => DAEMON,
        // Other controllers have made its replacement already.
        _ if pod.metadata.is_terminating() && controller != Some(Kind::StatefulSet.name()) => {
            LEAVING
        }
        None => Fate::Bare,
        _ if successor::pinned_to(cluster, pod) == Some(&pod.spec.node_name) => Fate::Pinned,
        _ => successor::beyond_the_model(pod).map_or(Fate::Waiting, Fate::Unknown),
    }
}

fn is_refused_by_template(model: &Model<'_>, id: PodId, node: NodeId) -> bool {
    successor::sure_nodes(model.cluster, model.cluster.pod(id)).is_some_and(|it| !it.contains(node))
}

/// Whether a pod has its node and cannot start there.
fn is_stuck(model: &Model<'_>, id: PodId) -> bool {
    let pod = model.cluster.pod(id);
    pod.state() == PodState::Starting && pod.needs_storage() && model.start(id).usable().is_empty()
}

/// Why the node that the model has found for a pod may not be one that it can have.
pub(super) fn doubt(model: &Model<'_>, id: PodId) -> Option<&'static str> {
    let cluster = model.cluster;
    let is_unread = |mount: Mount<'_>| matches!(mount.binding, Binding::Unknown { .. });
    if !cluster.snapshot.gaps.is_empty() && Mount::all(cluster, cluster.pod(id)).any(is_unread) {
        return Some("its volumes could not be read, and may hold it in place");
    }
    let unlisted =
        "it asks for a resource that nodes do not list, so which of them have it is not known";
    model.unlisted_request(id).map(|_| unlisted)
}
