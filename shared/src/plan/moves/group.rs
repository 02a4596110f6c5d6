//! Pods that share a claim which only one node can mount, and so must find one node together.

use itertools::Itertools;

use super::choice::{self, Need};
use super::{Obstacle, new_node, proof};
use crate::model::cluster::{NodeSet, PodId};
use crate::model::growth::Pools;
use crate::model::placement::{Model, Source};
use crate::model::successor;
use crate::objects::{AccessMode, Resource};

pub(super) struct Group<'a> {
    /// Those that its pods could use if their claims could go anywhere.
    pub nodes: NodeSet,
    pub needs: Vec<Need<'a>>,
    /// A pod that cannot come along to those nodes.
    pub misfit: Option<PodId>,
}

pub(super) fn needs_of<'a>(
    model: &mut Model<'a>,
    pools: &mut Pools<'a>,
    pod: PodId,
    among: &NodeSet,
) -> Result<Group<'a>, Obstacle> {
    let cluster = model.cluster;
    let (mut group, mut pods, mut next) = (alone(model, pools, pod, among)?, vec![pod], 0);
    while let Some(claim) = group.needs.get(next).map(|need| need.claim) {
        next += 1;
        let is_tie = claim.spec.access_modes == [AccessMode::ReadWriteOnce] && claim.is_bound();
        for other in cluster.users_of(claim.namespace(), claim.name()) {
            if !is_tie || pods.contains(other) {
                continue;
            }
            pods.push(*other);
            let theirs = alone(model, pools, *other, among).ok();
            match theirs.as_ref().filter(|it| it.nodes.intersects(&group.nodes)) {
                Some(theirs) => group.nodes &= &theirs.nodes,
                None => group.misfit = Some(*other),
            }
            let needs = group.needs.into_iter().chain(theirs.into_iter().flat_map(|it| it.needs));
            group.needs = needs.unique_by(|need| need.claim.name()).collect();
        }
    }
    Ok(group)
}

fn alone<'a>(
    model: &mut Model<'a>,
    pools: &mut Pools<'a>,
    pod: PodId,
    among: &NodeSet,
) -> Result<Group<'a>, Obstacle> {
    let mut placement = model.place_among(pod, among.clone());
    let (nodes, needs) = choice::needs_of(&placement);
    if nodes.is_empty() {
        let has_claim = placement.mounts.iter().map(|it| it.claim().is_some()).collect_vec();
        let is_claims =
            |it: &Source<'_>| matches!(it, Source::Mount(index, _) if has_claim[*index]);
        placement.constraints.retain(|constraint| !is_claims(&constraint.source));
        return Err(Obstacle::NoPlace(proof::obstacles(model, &placement)));
    }
    let nodes = successor::among(model.cluster, pod, nodes).map_err(Obstacle::NoPlace)?;
    let nodes = new_node::suiting(model, pools, &placement, nodes).map_err(Obstacle::NoPlace)?;
    Ok(Group { nodes, needs, misfit: None })
}
