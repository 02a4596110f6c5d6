//! The moves that must be made before some nodes can go, as `move` itself would plan them.

use itertools::Itertools;
use serde::Serialize;

use super::{OnlyCopy, Outcome, new_nodes};
use crate::Text;
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::{Command, Ref};
use crate::plan::moves::{Origin, Plan, ProvedMove, Request, Selection, advice};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evacuation {
    /// In the order in which to make them. They are proved together.
    pub moves: Vec<PlannedMove>,
    pub refused: Vec<RefusedMove>,
    /// The budgets that must be relaxed before the moves can stop their pods.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shut_budgets: Vec<Ref>,
    /// The one command that makes them all, where there is one.
    #[serde(rename = "moveCommand", skip_serializing_if = "Option::is_none")]
    pub command: Option<Command>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PlannedMove {
    /// Its first pod, or else its claim.
    #[serde(flatten)]
    pub object: Ref,
    pub claims: Vec<Ref>,
    pub place: Text,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RefusedMove {
    #[serde(flatten)]
    pub object: Ref,
    pub cause: String,
}

impl Evacuation {
    /// For what a drain of all the nodes would leave stuck, and the data that only they have.
    pub(super) fn plan(
        cluster: &Cluster<'_>,
        (nodes, zones): (&NodeSet, &[Text]),
        drained: &Outcome,
        data: &[OnlyCopy],
    ) -> (Self, Vec<ProvedMove>) {
        let pods =
            drained.stranded.iter().chain(&drained.blocked).filter(|it| !it.commands.is_empty());
        let claims = data.iter().map(|it| &it.object).filter(|it| !it.namespace.is_empty());
        let objects = pods.map(|it| &it.object).chain(claims).cloned().collect_vec();
        if objects.is_empty() {
            return Default::default();
        }
        let zone = nodes.first().and_then(|node| cluster.zone_of(cluster.node(node)));
        let zone = zone.filter(|zone| Origin::Zone((*zone).clone()).nodes(cluster) == *nodes);
        // Karpenter replaces the nodes of a zone that is not itself given up.
        let zone =
            zone.filter(|zone| zones.contains(zone) || cluster.objects.node_pools.is_empty());
        let selection = match zone {
            Some(zone) => {
                Selection { origins: vec![Origin::Zone(zone.clone())], ..Selection::default() }
            }
            None => Selection { objects, ..Selection::default() },
        };
        let to = zone
            .is_none()
            .then(|| cluster.names(&(cluster.all_nodes() - nodes)).cloned().collect());
        let plan = Plan::new(cluster.snapshot, &Request { selection, to, ..Request::default() });

        let planned = |proved: &ProvedMove| {
            let object = proved.subject()?.clone();
            let command = match &proved.new_node {
                Some(new) => Command::voltopo("move").on(&object).args(["--to-zone", &new.zone]),
                None => advice::to_its_place(cluster, &object, &proved.claims, &proved.node),
            };
            let (claims, commands) = (proved.claim_names(), new_nodes::once_joined(command));
            Some(PlannedMove { object, claims, place: proved.place.clone(), commands })
        };
        let shut_budgets = plan.shut_budgets();
        let refused = plan.refused.into_iter();
        let evacuation = Self {
            moves: plan.moves.iter().filter_map(planned).collect(),
            refused: refused
                .map(|it| RefusedMove { object: it.object, cause: it.obstacle.to_string() })
                .collect(),
            shut_budgets,
            command: zone.map(|zone| Command::voltopo("move").args(["--from-zone", zone])),
        };
        (evacuation, plan.moves)
    }
}
