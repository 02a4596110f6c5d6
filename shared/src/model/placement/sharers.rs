//! The pods of each claim that are on a node. Thousands more can be waiting for the same claim.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::Text;
use crate::model::cluster::{Cluster, NodeId, PodId};
use crate::objects::{Claim, PodState, Resource};

/// Only claims that several pods name are listed.
pub(super) struct Sharers<'a>(FxHashMap<(&'a Text, &'a Text), Placed>);

#[derive(Default)]
pub(super) struct Placed {
    pub all: BTreeSet<(NodeId, PodId)>,
    /// Those that run, or that a simulation has put on their node. The others have yet to start.
    pub holding: BTreeSet<(PodId, NodeId)>,
}

impl<'a> Sharers<'a> {
    pub fn new(cluster: &Cluster<'a>) -> Self {
        Self(cluster.shared_claims().map(|claim| (key(claim), Placed::default())).collect())
    }

    pub fn of(&self, claim: &'a Claim) -> Option<&Placed> {
        self.0.get(&key(claim))
    }

    /// Records that one of a claim's pods arrives on a node, or leaves it.
    pub fn shift(
        &mut self,
        cluster: &Cluster<'a>,
        claim: &'a Claim,
        (id, node): (PodId, NodeId),
        arrives: bool,
    ) {
        let Some(Placed { all, holding }) = self.0.get_mut(&key(claim)) else { return };
        let pod = cluster.pod(id);
        if !arrives {
            all.remove(&(node, id));
            holding.remove(&(id, node));
            return;
        }
        all.insert((node, id));
        if pod.state() == PodState::Running || pod.spec.node_name != *cluster.node(node).name() {
            holding.insert((id, node));
        }
    }
}

fn key(claim: &Claim) -> (&Text, &Text) {
    (claim.namespace(), claim.name())
}
