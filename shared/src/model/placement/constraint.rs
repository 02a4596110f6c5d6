//! What filters yield.

use std::rc::Rc;

use super::Mount;
use crate::Text;
use crate::model::cluster::{NodeSet, PodId};
use crate::objects::{Pod, Port, Quantity, SpreadConstraint, Taint};

/// Something that keeps a pod off nodes.
#[derive(Clone, Debug)]
pub enum Source<'a> {
    /// The pod has a scheduling gate, or needs a feature gate that nodes do not declare.
    Gate,
    Assigned,
    Cordon,
    Taint(&'a Taint),
    NodeSelector,
    NodeAffinity,
    /// Another pod has this host port.
    Port(&'a Port),
    /// Nodes have less than this of a resource left.
    Resource(Text, Quantity),
    Spread(&'a SpreadConstraint),
    PodAffinity,
    /// The pod avoids domains of this key that hold one of these pods.
    Avoids(&'a Text, Rc<[PodId]>),
    /// These pods keep the pod out of their domains of this key.
    AvoidedBy(&'a Text, Rc<[PodId]>),
    /// A check on the mount with this index.
    Mount(usize, Check),
}

/// What a node must offer to one of a pod's volumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// The claim is in a state that lets the pod be scheduled at all.
    Claim,
    /// No other pod has the ReadWriteOncePod claim.
    SinglePod,
    /// No pod on the node has the same inline disk.
    DiskConflict,
    /// The node has an attachment left.
    AttachLimit,
    Affinity,
    /// The node's name is among the volume's hostnames.
    NodeName,
    ZoneLabels,
    SelectedNode,
    /// An existing volume fits there, since the class makes none.
    Static,
    ClassTopology,
    /// The driver has room for the volume there.
    Capacity,
    /// The scheduler has been told to look for the driver.
    DriverRequired,
    Driver,
    /// The node's agent does not find the driver failing.
    DriverHealth,
    /// The node has a label for each key of the driver.
    TopologyLabels,
    /// The provisioner accepts the claim for that node.
    Provisioner,
    /// No other node holds the volume, or is the only one that can.
    Exclusive,
}

impl Check {
    pub(crate) fn is_scheduled(self) -> bool {
        !matches!(
            self,
            Self::Driver
                | Self::DriverHealth
                | Self::TopologyLabels
                | Self::Provisioner
                | Self::Exclusive
        )
    }

    /// Whether it is about where the volume is or can be made, and not about what runs there.
    pub(crate) fn is_location(self) -> bool {
        use Check::{Affinity, ClassTopology, NodeName, SelectedNode, Static, ZoneLabels};
        matches!(self, Affinity | NodeName | ZoneLabels | SelectedNode | Static | ClassTopology)
    }
}

impl Source<'_> {
    /// The check, if the source is one of the pod's volumes.
    pub fn check(&self) -> Option<Check> {
        match self {
            Self::Mount(_, check) => Some(*check),
            _ => None,
        }
    }

    /// Whether kube-scheduler's default filters look at it.
    pub(crate) fn is_scheduled(&self) -> bool {
        self.check().is_none_or(Check::is_scheduled)
    }

    /// Whether it lifts by itself when other pods leave.
    pub(crate) fn is_crowding(&self) -> bool {
        use Source::{AvoidedBy, Avoids, Port, Resource, Spread};
        matches!(self, Port(_) | Resource(..) | Spread(_) | Avoids(..) | AvoidedBy(..))
            || matches!(
                self.check(),
                Some(Check::AttachLimit | Check::DiskConflict | Check::Capacity)
            )
    }
}

#[derive(Clone, Debug)]
pub struct Constraint<'a> {
    pub source: Source<'a>,
    pub allows: NodeSet,
}

#[derive(Clone)]
pub struct Placement<'a> {
    /// The pod's place in the cluster.
    pub id: PodId,
    pub pod: &'a Pod,
    pub mounts: Vec<Mount<'a>>,
    pub candidates: NodeSet,
    /// Every constraint that rules out a candidate, in the scheduler's order.
    pub constraints: Vec<Constraint<'a>>,
}

impl<'a> Placement<'a> {
    /// The nodes that kube-scheduler's default filters accept.
    pub fn feasible(&self) -> NodeSet {
        self.allowed_by(Source::is_scheduled)
    }

    /// The same, were it not told to look for a driver. Where the driver is missing, the cause is
    /// the same whether the pod waits before it gets such a node or after.
    pub(crate) fn feasible_on_trust(&self) -> NodeSet {
        self.allowed_by(|it| it.is_scheduled() && it.check() != Some(Check::DriverRequired))
    }

    /// The feasible nodes where every volume can also be provisioned, attached and mounted.
    pub fn usable(&self) -> NodeSet {
        self.allowed_by(|_| true)
    }

    /// The nodes that the pod could use if it had no volumes.
    pub(crate) fn without_volumes(&self) -> NodeSet {
        self.allowed_by(|source| source.check().is_none())
    }

    /// Whether its volumes rule out every node that the pod could otherwise use: now, once there is
    /// room, or once its peers have moved. If not, it waits for those.
    pub(crate) fn is_held_by_volumes(&self) -> bool {
        let serving = self.allowed_by(|source| source.check().is_some());
        let lifted: [fn(&Source<'_>) -> bool; 3] =
            [|_| false, |source| matches!(source, Source::Resource(..)), |it| it.is_crowding()];
        lifted.into_iter().any(|is_lifted| {
            let nodes = self.allowed_by(|source| source.check().is_none() && !is_lifted(source));
            !nodes.is_empty() && !nodes.intersects(&serving)
        })
    }

    /// The nodes that pass some of the checks on one mount.
    pub(crate) fn passing(&self, mount: &Mount<'_>, chosen: impl Fn(Check) -> bool) -> NodeSet {
        self.allowed_by(|source| matches!(source, Source::Mount(index, check) if *index == mount.index && chosen(*check)))
    }

    /// The nodes where a mount's volume is, or can be made.
    pub fn reach(&self, mount: &Mount<'_>) -> NodeSet {
        self.passing(mount, Check::is_location)
    }

    /// The nodes where all of the pod's volumes are, or can be made.
    pub(crate) fn joint_reach(&self) -> NodeSet {
        self.allowed_by(|source| source.check().is_some_and(Check::is_location))
    }

    /// Each mount with [`Self::passing`] for it, in one pass however many there are.
    pub(crate) fn each_passing(
        &self,
        chosen: impl Fn(Check) -> bool,
    ) -> Vec<(&Mount<'a>, NodeSet)> {
        let mut all: Vec<_> = self.mounts.iter().map(|it| (it, self.candidates.clone())).collect();
        for Constraint { source, allows } in &self.constraints {
            if let Source::Mount(index, check) = source
                && let Some((_, nodes)) = all.get_mut(*index).filter(|_| chosen(*check))
            {
                *nodes &= allows;
            }
        }
        all
    }

    pub(crate) fn allowed_by(&self, chosen: impl Fn(&Source<'a>) -> bool) -> NodeSet {
        let constraints = self.constraints.iter().filter(|constraint| chosen(&constraint.source));
        constraints.fold(self.candidates.clone(), |nodes, constraint| nodes & &constraint.allows)
    }

    pub(super) fn constrain(&mut self, source: Source<'a>, allows: NodeSet) {
        if !self.candidates.is_subset(&allows) {
            self.constraints.push(Constraint { source, allows });
        }
    }

    pub(super) fn check(&mut self, mount: &Mount<'_>, check: Check, allows: NodeSet) {
        self.constrain(Source::Mount(mount.index, check), allows);
    }
}
