//! What rules are given to look at.

use jiff::{SignedDuration, Timestamp};

use super::failure;
use crate::diagnose::finding::Finding;
use crate::model::cluster::{Cluster, NodeSet};
use crate::model::placement::{Binding, Check, Model, Mount, Placement, Source};
use crate::objects::{Claim, Class, Pod, PodState, Ref, Resource, StoragePhase, Volume};
use crate::{Text, words};

pub(crate) struct Context<'a> {
    pub cluster: &'a Cluster<'a>,
    pub model: &'a Model<'a>,
    grace: SignedDuration,
}

/// Whether something that began at `since` has had its grace. A clock that is behind never hides it
/// when there is no grace.
pub(crate) fn has_settled(since: Option<Timestamp>, now: Timestamp, grace: SignedDuration) -> bool {
    grace.is_zero() || since.is_none_or(|since| now.duration_since(since) >= grace)
}

impl<'a> Context<'a> {
    pub fn new(model: &'a Model<'a>, grace: SignedDuration) -> Self {
        Self { cluster: model.cluster, model, grace }
    }

    /// Those of some nodes that have had time to start their drivers.
    pub fn settled(&self, nodes: &NodeSet) -> NodeSet {
        let born = |node| self.cluster.node(node).metadata.creation_timestamp;
        nodes.filter(|node| has_settled(born(node), self.cluster.snapshot.taken, self.grace))
    }

    pub fn names(&self, nodes: &NodeSet) -> String {
        self.cluster.list_nodes(nodes)
    }

    /// How long ago something was, as ` for 3h`, or nothing if that is not known.
    pub fn lasting(&self, since: Option<Timestamp>) -> String {
        let age = since.map(|since| words::age(since, self.cluster.snapshot.taken));
        age.map(|age| format!(" for {age}")).unwrap_or_default()
    }

    /// Whether something is known to have begun within so many minutes.
    pub fn is_within(&self, minutes: i64, since: Option<Timestamp>) -> bool {
        let age = since.map(|since| self.cluster.snapshot.taken.duration_since(since));
        age.is_some_and(|age| age < SignedDuration::from_mins(minutes))
    }

    /// The claims that are not bound, and not on their way out.
    pub fn unbound_claims(&self) -> impl Iterator<Item = &'a Claim> + use<'a> {
        let claims = self.cluster.objects.claims.iter();
        claims.filter(|claim| !claim.is_bound() && !claim.metadata.is_terminating())
    }

    pub fn provisioning_classes(&self) -> impl Iterator<Item = &'a Class> + use<'a> {
        self.cluster.objects.classes.iter().filter(|class| class.provisions())
    }

    /// Asks a rule about each class that makes volumes.
    pub fn of_classes(&self, judge: fn(&Self, &'a Class) -> Option<Finding>) -> Vec<Finding> {
        self.provisioning_classes().filter_map(|class| judge(self, class)).collect()
    }

    /// Asks a rule about each stranded volume. What it finds affects the volume's dependants.
    pub fn of_stranded(&self, judge: fn(&Self, &Volume) -> Option<Finding>) -> Vec<Finding> {
        let finding = |volume| Some(judge(self, volume)?.affecting(self.dependants(volume)));
        self.stranded_volumes().filter_map(finding).collect()
    }

    pub fn live_volumes(&self) -> impl Iterator<Item = &'a Volume> + use<'a> {
        self.cluster.objects.volumes.iter().filter(|volume| volume.is_live())
    }

    /// The bound volumes that match no node.
    pub fn stranded_volumes(&self) -> impl Iterator<Item = &'a Volume> + use<'a> {
        let unreachable = self.cluster.unreachable_volumes.iter().copied();
        unreachable.filter(|volume| {
            volume.phase() == StoragePhase::Bound && !volume.metadata.is_terminating()
        })
    }

    pub fn claim_and_pods(&self, claim: &Claim) -> Vec<Ref> {
        let pods = self.cluster.pods_of_claim(claim).map(Resource::reference);
        pods.chain([claim.reference()]).collect()
    }

    /// A volume's claim and that claim's pods.
    pub fn dependants(&self, volume: &Volume) -> Vec<Ref> {
        self.cluster.claim_of(volume).map(|claim| self.claim_and_pods(claim)).unwrap_or_default()
    }

    /// Some nodes by what keeps a pod off them, a line for each obstacle.
    pub fn obstacles(&self, case: &Case<'a>, nodes: &NodeSet) -> Vec<String> {
        let obstacles = self.model.obstacles(case.placement, nodes).into_iter();
        obstacles
            .map(|obstacle| format!("{}: {}", self.names(&obstacle.nodes), obstacle.reason))
            .collect()
    }
}

/// One pod under diagnosis.
pub(crate) struct Case<'a> {
    pub placement: &'a Placement<'a>,
    pub pod: &'a Pod,
    /// The nodes that it could use if it had no volumes.
    pub otherwise: NodeSet,
    /// Whether it is in a changed copy of the cluster, where only its volumes' own harm counts.
    pub is_imagined: bool,
}

impl<'a> Case<'a> {
    pub fn new(placement: &'a Placement<'a>) -> Self {
        Self {
            placement,
            pod: placement.pod,
            otherwise: placement.without_volumes(),
            is_imagined: false,
        }
    }

    pub fn is_starting(&self) -> bool {
        self.pod.state() == PodState::Starting
    }

    /// Whether the default scheduler's filters are what decides where it goes next.
    pub fn is_for_default_scheduler(&self) -> bool {
        self.pod.state() != PodState::Waiting || self.pod.spec.uses_default_scheduler()
    }

    /// The node that it is assigned to, while nothing shows that its volumes are mounted there.
    pub fn mounting_on(&self, cluster: &Cluster<'a>) -> Option<&'a Text> {
        failure::is_mounting(cluster, self.pod).then_some(&self.pod.spec.node_name)
    }

    pub fn bindings(&self) -> Vec<Binding<'a>> {
        self.placement.mounts.iter().map(|mount| mount.binding).collect()
    }

    /// The nodes where a claim for which no volume is made finds an existing one.
    pub fn with_existing_volume(&self, claim: &Claim) -> NodeSet {
        self.placement.allowed_by(|source| {
            let Source::Mount(index, Check::Static | Check::Provisioner) = source else {
                return false;
            };
            let own = self.placement.mounts.get(*index).and_then(Mount::claim);
            own.is_some_and(|it| it.name() == claim.name())
        })
    }

    /// The nodes that pass one check on a mount.
    pub fn passing(&self, mount: &Mount<'a>, check: Check) -> NodeSet {
        self.placement.passing(mount, |other| other == check)
    }

    /// The nodes that would be usable but for some kinds of check, on whichever mount.
    pub fn usable_but_for(&self, checks: &[Check]) -> NodeSet {
        self.placement
            .allowed_by(|source| source.check().is_none_or(|check| !checks.contains(&check)))
    }

    /// The nodes that a check rules out, if it is to blame: the pod needs nothing else, or the
    /// check leaves nothing of the volume's reach.
    pub fn lost_to(&self, mount: &Mount<'a>, check: Check) -> Option<NodeSet> {
        let (passing, reach) = (self.passing(mount, check), self.placement.reach(mount));
        let wanted = self.usable_but_for(&[check]);
        [wanted, reach].into_iter().find(|nodes| !nodes.is_empty() && !nodes.intersects(&passing))
    }
}
