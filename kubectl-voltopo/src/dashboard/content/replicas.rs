//! The workloads that have claims, replica by replica, and what holds each replica in its place.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use voltopo::diagnose::{is_scaffolding, overview};
use voltopo::model::cluster::{NodeId, NodeSet};
use voltopo::objects::{Claim, Kind, Pod, PodState, Ref, Resource, Volume};

use super::{Place, Survey};

/// Where a disk can be used, from the loosest to the tightest. A zone goes by its position.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pin {
    #[default]
    Free,
    Zone(usize),
    Node(NodeId),
    Stranded,
}

/// A pod with its claims, or the claims that wait for one.
pub struct Replica<'a> {
    pub pod: Option<&'a Pod>,
    pub node: Option<NodeId>,
    pub claims: Vec<&'a Claim>,
    /// Each of its disks.
    pub disks: Vec<(&'a Volume, Pin)>,
}

impl Replica<'_> {
    /// The tightest of its disks'.
    pub fn pin(&self) -> Pin {
        self.disks.iter().map(|(_, pin)| *pin).max().unwrap_or_default()
    }
}

pub type Workloads<'a> = BTreeMap<Ref, Vec<Replica<'a>>>;

impl<'a> Survey<'_, 'a> {
    /// A claim that has neither a pod nor a StatefulSet stands alone. What a move makes is left out.
    pub(super) fn workloads(&self, zones: &[(Place, NodeSet)]) -> Workloads<'a> {
        let cluster = self.cluster;
        let replica = |pod, node, claims: Vec<&'a Claim>| {
            let volumes = claims.iter().filter_map(|it| cluster.volume(&it.spec.volume_name));
            let disks = volumes.map(|volume| (volume, self.pin(volume, zones))).collect_vec();
            Replica { pod, node, claims, disks }
        };
        let mut workloads = Workloads::new();
        for (id, pod) in cluster.pods().filter(|(_, it)| it.needs_storage() && self.shows(*it)) {
            let claims = pod.claim_names().filter_map(|name| cluster.claim(pod.namespace(), &name));
            let claims = claims.unique_by(|claim| claim.name()).collect_vec();
            if !claims.is_empty() && pod.state() != PodState::Finished {
                let found = replica(Some(pod), self.model.location(id), claims);
                workloads.entry(cluster.owner_of(pod)).or_default().push(found);
            }
        }
        for ((workload, _), claims) in self.unused_claims() {
            workloads.entry(workload).or_default().push(replica(None, None, claims));
        }
        workloads
    }

    pub(super) fn pin(&self, volume: &Volume, zones: &[(Place, NodeSet)]) -> Pin {
        let serving = self.cluster.serving(volume);
        let is_local = || !overview::Place::of(self.cluster, volume).nodes.is_empty();
        match serving.first() {
            None if self.cluster.sees(Kind::Node) => Pin::Stranded,
            None => Pin::Free,
            Some(node) if serving.len() == 1 && is_local() => Pin::Node(node),
            Some(_) => {
                let zone = zones.iter().position(|(_, nodes)| serving.is_subset(nodes));
                zone.map_or(Pin::Free, Pin::Zone)
            }
        }
    }

    /// By their workload and ordinal.
    fn unused_claims(&self) -> BTreeMap<(Ref, usize), Vec<&'a Claim>> {
        let cluster = self.cluster;
        let is_unused = |claim: &&Claim| {
            cluster.users_of(claim.namespace(), claim.name()).is_empty() && self.shows(*claim)
        };
        let mut makers = HashMap::new();
        for set in cluster.objects.stateful_sets.iter() {
            let templates = set.spec.volume_claim_templates.iter();
            let own = templates.flat_map(|template| cluster.claims_from(set, template));
            let own = own.filter(|(_, claim)| is_unused(claim));
            makers.extend(own.map(|(ordinal, it)| (it.reference(), (set.reference(), ordinal))));
        }
        let mut claims = BTreeMap::<_, Vec<_>>::new();
        for claim in cluster.objects.claims.iter().filter(is_unused) {
            let maker = makers.remove(&claim.reference()).unwrap_or((claim.reference(), 0));
            claims.entry(maker).or_default().push(claim);
        }
        claims
    }

    fn shows(&self, object: &impl Resource) -> bool {
        self.in_scope(object.namespace()) && !is_scaffolding(object)
    }
}
