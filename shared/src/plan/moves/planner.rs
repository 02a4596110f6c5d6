//! Chooses one move after another, each on what those before it leave.

use itertools::Itertools;

use super::choice::{self, Need};
use super::replicas::Replicas;
use super::review::{self, review};
use super::search::Search;
use super::{Obstacle, Preferences, ProvedMove, Transfer, Waivers, group, new_node};
use crate::Text;
use crate::diagnose::evidence::quota::{self, Excess};
use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId};
use crate::model::growth::{self, Pools};
use crate::model::placement::Model;
use crate::model::provisioner::place_of;
use crate::objects::{Claim, PodState, Ref, Resource};

/// How many other nodes a move remembers.
const SPARES: usize = 3;

pub(super) struct Planner<'a> {
    pub model: Model<'a>,
    pub replicas: Replicas,
    /// With what the moves so far leave of their limits.
    pools: Pools<'a>,
    waivers: Waivers,
    taken: Vec<Text>,
    /// The pods that the moves so far leave running.
    freed: Vec<Ref>,
    /// Their claims that change class, and so stay in that class's quota.
    reclassed: Vec<Transfer>,
}

/// What one move has to solve.
pub(super) struct Problem<'a> {
    pub pod: Option<PodId>,
    /// Those that would do if the claims could go anywhere.
    pub nodes: NodeSet,
    pub needs: Vec<Need<'a>>,
    /// A node that comes before all others.
    pub favourite: Option<NodeId>,
}

/// Of the pods that use a claim, the one that most needs a place.
pub(super) fn main_user(cluster: &Cluster<'_>, claim: &Claim) -> Option<PodId> {
    let users = cluster.users_of(claim.namespace(), claim.name()).iter().copied();
    users.min_by_key(|pod| cluster.pod(*pod).state() != PodState::Waiting)
}

impl<'a> Planner<'a> {
    pub fn new(cluster: &'a Cluster<'a>, waivers: Waivers) -> Self {
        let (taken, freed, reclassed) = Default::default();
        let model = Model::new(cluster);
        Self {
            pools: Pools::new(&model),
            model,
            replicas: Replicas::of(cluster),
            waivers,
            taken,
            freed,
            reclassed,
        }
    }

    pub fn problem(&mut self, claim: &'a Claim, among: &NodeSet) -> Result<Problem<'a>, Obstacle> {
        let pod = main_user(self.model.cluster, claim);
        let (nodes, needs) = match pod {
            Some(pod) => group::needs_of(&mut self.model, &mut self.pools, pod, among)
                .map(|it| (it.nodes, it.needs))?,
            None => self.needs_without_a_pod(claim, among),
        };
        Ok(Problem { pod, nodes, needs, favourite: None })
    }

    /// `None` if every claim can stay.
    pub fn solve(
        &mut self,
        problem: &Problem<'a>,
        preferences: &Preferences,
    ) -> Result<Option<ProvedMove>, Obstacle> {
        let Some((node, proposal)) = self.consider(problem, preferences)? else { return Ok(None) };
        self.charge_classes(&proposal)?;
        self.freed.extend(proposal.pods.iter().cloned());
        self.taken.extend(proposal.claims.iter().filter_map(|transfer| transfer.target.clone()));
        if let Some(pod) = problem.pod {
            new_node::charge(&mut self.model, &mut self.pools, pod, node);
            self.model.assign(pod, node);
        }
        Ok(Some(proposal))
    }

    /// The move that would solve it, and its node. Later moves do not count on it.
    pub fn consider(
        &mut self,
        problem: &Problem<'a>,
        preferences: &Preferences,
    ) -> Result<Option<(NodeId, ProvedMove)>, Obstacle> {
        let cluster = self.model.cluster;
        let search = Search { model: &self.model, preferences, taken: &self.taken };
        let choice = choice::choose(&search, problem.nodes.clone(), &problem.needs)?;
        let Some(first) = choice.ways.first() else { return Ok(None) };
        let near = first.volume.map_or(cluster.no_nodes(), |volume| cluster.reach(volume));
        let mut ranked = self.ranked(problem, &choice.nodes, &near).into_iter();
        let on = |node| Some((node, choice.on(cluster, node, &self.taken)?));
        let (node, transfers) = ranked.find_map(on).ok_or_else(|| Obstacle::NotServed {
            claim: first.claim.reference(),
            class: first.class.name().clone(),
            nodes: cluster.list_nodes(&choice.nodes),
            only_by_snapshot: false,
        })?;
        let name = cluster.node(node).name();
        let mut proposal = review(cluster, transfers, name, &self.freed, self.waivers)?;
        let place = |node| place_of(cluster, first.class, node);
        let is_spare = |other: &_| {
            *other != node && place(*other) == place(node) && !growth::is_new(cluster.node(*other))
        };
        let spares = choice.nodes.iter().filter(is_spare).take(SPARES);
        proposal.spares = spares.map(|spare| cluster.node(spare).name().clone()).collect();
        Ok(Some((node, proposal)))
    }

    pub fn ranked(
        &mut self,
        problem: &Problem<'a>,
        nodes: &NodeSet,
        near: &NodeSet,
    ) -> Vec<NodeId> {
        let siblings = problem.pod.map(|pod| self.replicas.siblings(&self.model, pod));
        siblings.unwrap_or_default().rank(
            &mut self.model,
            problem.pod,
            problem.favourite,
            nodes,
            near,
        )
    }

    fn charge_classes(&mut self, proposal: &ProvedMove) -> Result<(), Obstacle> {
        let cluster = self.model.cluster;
        let is_reclassed = |Transfer { claim, class, .. }: &&Transfer| {
            let found = cluster.claim(&claim.namespace, &claim.name);
            found.is_some_and(|claim| claim.class_name() != Some(class))
        };
        let own = proposal.claims.iter().filter(is_reclassed).collect_vec();
        let Some(namespace) = own.first().map(|it| &it.claim.namespace) else { return Ok(()) };
        if cluster.objects.quotas.in_namespace(namespace).next().is_none() {
            return Ok(());
        }
        let earlier = self.reclassed.iter().filter(|it| it.claim.namespace == *namespace);
        let specs = earlier.chain(own.iter().copied()).map(|it| review::spec(&it.class, it.size));
        let specs = specs.collect_vec();
        if let Some(excess) =
            quota::excesses(cluster, namespace, &specs).find(Excess::is_of_a_class)
        {
            return Err(Obstacle::ClassQuota(excess.quota.reference(), excess.resource.clone()));
        }
        self.reclassed.extend(own.into_iter().cloned());
        Ok(())
    }

    /// A pod that has yet to be made is taken to want an ordinary node.
    fn needs_without_a_pod(&self, claim: &'a Claim, among: &NodeSet) -> (NodeSet, Vec<Need<'a>>) {
        let cluster = self.model.cluster;
        let open = (among - &self.model.cordoned).filter(|it| cluster.node(it).is_ready());
        let untainted = open.filter(|node| cluster.node(node).hard_taints().next().is_none());
        let stays = match cluster.volume(&claim.spec.volume_name) {
            Some(volume) => cluster.reach(volume),
            None if claim.is_lost() => cluster.no_nodes(),
            None => cluster.all_nodes().clone(),
        };
        let nodes = if untainted.is_empty() || stays.intersects(&open) { open } else { untainted };
        let has_slot = cluster.all_nodes().clone();
        (nodes, vec![Need { claim, stays, has_slot, is_selected: true, preferences: None }])
    }
}
