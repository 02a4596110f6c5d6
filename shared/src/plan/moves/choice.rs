//! Which of a pod's claims to move, and where to: as few bytes as will do.

use itertools::Itertools;

use super::search::{Candidate, Search};
use super::ways::Carries;
use super::{By, Obstacle, Preferences, Transfer};
use crate::Text;
use crate::model::cluster::{Cluster, NodeId, NodeSet};
use crate::model::placement::{Check, Placement, Source};
use crate::objects::{Claim, Quantity, Resource};

/// Beyond so many partial choices, only the cheapest are followed up.
const BEAM: usize = 32;

/// One claim that a pod needs.
pub(super) struct Need<'a> {
    pub claim: &'a Claim,
    /// The nodes on which it can stay as it is.
    pub stays: NodeSet,
    /// The nodes with an attachment to spare for a volume of its driver.
    pub has_slot: NodeSet,
    /// Whether the user meant this claim. Others move only if they must.
    pub is_selected: bool,
    /// What is asked of it, in place of what is asked of all.
    pub preferences: Option<Preferences>,
}

/// Some claims to move, and the nodes on which the pod can then run.
#[derive(Clone)]
pub(super) struct Choice<'a> {
    pub ways: Vec<Candidate<'a>>,
    pub nodes: NodeSet,
    /// The bytes of claims that were not selected, then all bytes, then how many are copied.
    cost: (Quantity, Quantity, usize),
}

/// The nodes that a pod could use if its claims could go anywhere, and what holds each claim.
pub(super) fn needs_of<'a>(placement: &Placement<'a>) -> (NodeSet, Vec<Need<'a>>) {
    let is_claim =
        |index: usize| placement.mounts.get(index).is_some_and(|it| it.claim().is_some());
    let nodes =
        placement.allowed_by(|it| !matches!(it, Source::Mount(index, _) if is_claim(*index)));
    // Whoever else holds the volume is stopped for the move, or is no matter of place.
    let stays = placement.each_passing(|it| !matches!(it, Check::Exclusive | Check::SinglePod));
    let slots = placement.each_passing(|check| check == Check::AttachLimit);
    let needs = stays.into_iter().zip(slots).filter_map(|((mount, stays), (_, has_slot))| {
        Some(Need { claim: mount.claim()?, stays, has_slot, is_selected: true, preferences: None })
    });
    (nodes, needs.unique_by(|need| need.claim.name()).collect())
}

/// The cheapest choice among some nodes, of which there must be one. It may move nothing.
pub(super) fn choose<'a>(
    search: &Search<'_, 'a>,
    nodes: NodeSet,
    needs: &[Need<'a>],
) -> Result<Choice<'a>, Obstacle> {
    let cluster = search.model.cluster;
    let mut choices = vec![Choice { ways: Vec::new(), nodes, cost: Default::default() }];
    let mut obstacle = None;
    for need in needs {
        let preferences = need.preferences.as_ref().unwrap_or(search.preferences);
        let search = Search { preferences, ..*search };
        let open = cluster.within_any(choices.iter().map(|choice| choice.nodes.clone()));
        let elsewhere = open - &need.stays;
        let ways = match elsewhere.is_empty() {
            true => Ok(Vec::new()),
            false => search.ways(need.claim, &elsewhere),
        };
        let unserved = |way: &Candidate<'_>| Obstacle::NotServed {
            claim: need.claim.reference(),
            class: way.class.name().clone(),
            nodes: cluster.list_nodes(&elsewhere),
            only_by_snapshot: search.preferences.by == Some(By::Snapshot),
        };
        obstacle = ways.as_ref().map_or_else(|it| Some(it.clone()), |it| it.last().map(unserved));
        let ways = ways.unwrap_or_default();
        choices = choices.into_iter().flat_map(|it| it.split(cluster, need, &ways)).collect();
        choices.sort_by_key(|choice| choice.cost);
        choices.truncate(BEAM);
        if choices.is_empty() {
            break;
        }
    }
    let nowhere = || obstacle.unwrap_or(Obstacle::NoPlace("there is no such node".to_owned()));
    choices.into_iter().next().ok_or_else(nowhere)
}

impl<'a> Choice<'a> {
    /// What it comes to on one of its nodes. None if the free volumes there have been `taken`.
    pub fn on(&self, cluster: &Cluster<'a>, node: NodeId, taken: &[Text]) -> Option<Vec<Transfer>> {
        let mut taken = taken.to_vec();
        let each = self.ways.iter();
        each.map(|way| way.on(cluster, node, &taken).inspect(|it| taken.extend(it.target.clone())))
            .collect()
    }

    /// Its nodes, by what one more claim must do to be there.
    fn split(self, cluster: &Cluster<'a>, need: &Need<'a>, ways: &[Candidate<'a>]) -> Vec<Self> {
        let mut left = &self.nodes - &need.stays;
        let mut parts = vec![Self { nodes: &self.nodes & &need.stays, ..self.clone() }];
        for way in ways {
            let mut nodes = &left & &way.nodes;
            let old_driver = way.volume.and_then(|volume| cluster.driver_of_volume(volume));
            if old_driver.map(|it| &it.name)
                == cluster.driver_of_class(way.class).map(|it| &it.name)
            {
                nodes &= &need.has_slot;
            }
            left -= &nodes;
            let (unasked, all, copies) = self.cost;
            let unasked = if need.is_selected { unasked } else { unasked + way.size() };
            let copies = copies + usize::from(way.method.carries() == Carries::Files);
            // Even a claim of no size must cost something, or moving it would tie with staying.
            let cost = (unasked, all + way.size().max(Quantity::from_units(1)), copies);
            let ways = self.ways.iter().chain([way]).cloned().collect();
            parts.push(Self { ways, nodes, cost });
        }
        parts.retain(|part| !part.nodes.is_empty());
        parts
    }
}
