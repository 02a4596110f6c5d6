//! From what the user selects to moves in the order in which to make them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::planner::{Planner, Problem, main_user};
use super::replicas::{self, Homes, Spread};
use super::search::is_changed;
use super::{
    Method, Obstacle, Preferences, ProvedMove, Selection, Waivers, new_node, proof, rebinding,
    review, stopping,
};
use crate::model::cluster::{Cluster, NodeSet, PodId};
use crate::model::expand;
use crate::model::growth;
use crate::objects::{Claim, Ref, Resource};
use crate::{Snapshot, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub selection: Selection,
    /// The names of the nodes that may be the destination. Without any, all may.
    pub to: Option<Vec<Text>>,
    /// The zone that was asked for, in which a node that Karpenter would add may be too.
    pub zone: Option<Text>,
    /// Whether to move what evens each workload over its zones.
    pub spreads: bool,
    pub preferences: Preferences,
    pub waivers: Waivers,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// Stuck pods come first, since they use up their siblings' disruption budgets.
    pub moves: Vec<ProvedMove>,
    pub refused: Vec<Refusal>,
    /// The selected claims that are where they should be.
    pub settled: Vec<Ref>,
    homes: Homes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The pod, or the claim if it has none.
    pub object: Ref,
    pub obstacle: Obstacle,
}

impl Plan {
    /// Each move is chosen on what those before it leave, and all are then proved together.
    pub fn new(snapshot: &Snapshot, request: &Request) -> Self {
        if let Some(volume) = &request.preferences.volume {
            return rebinding::plan(snapshot, request, volume);
        }
        let snapshot = &*new_node::offered(snapshot, request);
        let cluster = &Cluster::new(snapshot);
        let selection = &request.selection;
        let to =
            request.to.as_ref().map_or(cluster.all_nodes().clone(), |it| cluster.nodes_named(it));
        let destination = (to | &cluster.nodes_where(growth::is_new)) - &selection.left(cluster);
        let mut planner = Planner::new(cluster, request.waivers);

        let selected = cluster.objects.claims.iter().filter(|it| selection.includes(cluster, it));
        let with_pods = selected.map(|claim| (claim, main_user(cluster, claim)));
        // A primary goes last, and a pod that its budget will not let go must not hold up the others.
        let turn = |pod: &Option<PodId>| {
            let pod = pod.map(|pod| cluster.pod(pod)).filter(|pod| pod.is_ready())?;
            let is_shut = cluster
                .guards_of(pod)
                .iter()
                .any(|budget| stopping::is_shut(cluster, budget, &[pod]));
            Some((is_shut, replicas::is_primary(pod)))
        };
        let (mut plan, mut seen) = (Self::default(), BTreeSet::new());
        for (claim, pod) in with_pods.sorted_by_cached_key(|(_, pod)| turn(pod)) {
            let object = pod.map_or(claim.reference(), |pod| cluster.pod(pod).reference());
            if !seen.insert(object.clone()) || seen.contains(&claim.reference()) && pod.is_some() {
                continue;
            }
            match request.propose(&mut planner, claim, &destination, &seen) {
                Ok(Some(proposal)) => {
                    seen.extend(proposal.claims.iter().map(|transfer| transfer.claim.clone()));
                    plan.moves.push(proposal);
                }
                Ok(None) => plan.settled.push(claim.reference()),
                Err(Obstacle::NoPlace(why))
                    if pod.is_some_and(|it| plan.moves_a_sibling(cluster, it)) =>
                {
                    plan.refused.push(Refusal { object, obstacle: Obstacle::NoPlaceLeft(why) });
                }
                Err(obstacle) => plan.refused.push(Refusal { object, obstacle }),
            }
        }
        plan.proved(&planner, request.waivers)
    }

    /// Where each workload's replicas are, and will be.
    pub fn spreads(&self) -> Vec<Spread> {
        self.homes.spreads(&self.moves)
    }

    pub fn shut_budgets(&self) -> Vec<Ref> {
        self.moves.iter().flat_map(|it| &it.shut_budgets).unique().cloned().collect()
    }

    /// Judges the moves together.
    pub(super) fn proved(mut self, planner: &Planner<'_>, waivers: Waivers) -> Self {
        let cluster = planner.model.cluster;
        if !waivers.force {
            self.keep_a_replica(cluster);
        }
        self.refused.extend(proof::retain_proved(cluster.snapshot, &mut self.moves));
        self.share_quotas(cluster);
        self.homes = planner.replicas.homes(cluster, &self.moves);
        self
    }

    fn moves_a_sibling(&self, cluster: &Cluster<'_>, pod: PodId) -> bool {
        let owner = cluster.owner_of(cluster.pod(pod));
        self.moves.iter().any(|it| it.workloads.contains(&owner))
    }

    fn share_quotas(&mut self, cluster: &Cluster<'_>) {
        let namespace =
            |it: &&mut ProvedMove| it.subject().map(|subject| subject.namespace.clone());
        for moves in self.moves.iter_mut().into_group_map_by(namespace).into_values() {
            let excess = review::over_quota(cluster, moves.iter().flat_map(|it| &it.claims));
            let quota = excess.map(|excess| excess.quota.reference());
            moves.into_iter().for_each(|proposal| proposal.quota.clone_from(&quota));
        }
    }

    /// Ready need not mean filled again, so replicas that all start empty can lose everything.
    fn keep_a_replica(&mut self, cluster: &Cluster<'_>) {
        let empties = |proposal: &ProvedMove| {
            proposal.claims.iter().any(|it| it.method == Method::Empty && it.volume.is_some())
        };
        let emptied: BTreeSet<Ref> =
            self.moves.iter().filter(|it| empties(it)).flat_map(|it| it.pods.clone()).collect();
        let keeps_one = |workload: &Ref| {
            let mut pods = cluster.objects.pods.in_namespace(&workload.namespace);
            pods.any(|it| {
                it.is_ready()
                    && !emptied.contains(&it.reference())
                    && cluster.owner_of(it) == *workload
            })
        };
        self.moves.retain(|proposal| {
            let lost = proposal.workloads.iter().find(|it| empties(proposal) && !keeps_one(it));
            let Some((workload, pod)) = lost.zip(proposal.subject()) else { return true };
            let obstacle = Obstacle::AllEmptied(workload.clone());
            self.refused.push(Refusal { object: pod.clone(), obstacle });
            false
        });
    }
}

impl Request {
    /// `moved` has the claims that earlier moves take, which none may take again.
    fn propose<'a>(
        &self,
        planner: &mut Planner<'a>,
        claim: &'a Claim,
        destination: &NodeSet,
        moved: &BTreeSet<Ref>,
    ) -> Result<Option<ProvedMove>, Obstacle> {
        let (cluster, Self { selection, preferences, .. }) = (planner.model.cluster, self);
        let mut problem = planner.problem(claim, destination)?;
        let Problem { pod, nodes, needs, .. } = &mut problem;
        if let Some(pod) = pod.filter(|_| self.spreads)
            && let Some(home) = planner.model.location(pod)
        {
            let class = cluster.class_of(claim).filter(|class| class.provisions());
            let served = cluster.within_all(class.map(|class| cluster.served_by(class)));
            let siblings = planner.replicas.siblings(&planner.model, pod);
            *nodes = siblings.evening(cluster, home, &(&*nodes & &served));
            if nodes.is_empty() {
                let meant = expand::meant_for(cluster, &cluster.pod(pod).spec) & &served;
                let short = siblings.evening(cluster, home, &(meant & destination));
                return match planner.problem(claim, &short) {
                    Err(Obstacle::NoPlace(why)) if !short.is_empty() => Err(Obstacle::Uneven(why)),
                    _ => Ok(None),
                };
            }
        }
        needs.retain(|need| pod.is_none() || !moved.contains(&need.claim.reference()));
        for need in needs {
            need.is_selected = selection.includes(cluster, need.claim);
            if need.is_selected
                && selection.singles_out(need.claim)
                && is_changed(need.claim, preferences)
            {
                need.stays = cluster.no_nodes();
            }
        }
        planner.solve(&problem, preferences)
    }
}
