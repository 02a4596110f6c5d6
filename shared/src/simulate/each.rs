//! Single points of failure: the loss or the drain of each zone, or of each node, in turn.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::outcome::severity;
use super::scenario::Fate;
use super::{Action, OnlyCopy, Outcome, Simulator, Stuck, gaps};
use crate::diagnose::analysis::Severity;
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::{Kind, Resource};
use crate::{Gap, Text, keys};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Zone,
    Node,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Survey {
    pub each: Unit,
    /// One for each zone or node, worst first.
    pub scenarios: Vec<Loss>,
    /// Never to be taken for safe.
    pub not_checked: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    pub name: Text,
    pub node_count: usize,
    pub moved_count: usize,
    /// The pods that no node could take.
    pub stranded: Vec<Stuck>,
    /// The pods that find no room, or that nothing makes again.
    pub blocked: Vec<Stuck>,
    /// The volumes that no other node has or reaches.
    pub data: Vec<OnlyCopy>,
}

impl Loss {
    pub fn lost_volumes(&self) -> usize {
        self.data.iter().filter(|copy| copy.lost).count()
    }

    pub fn is_harmful(&self) -> bool {
        self.harm() != (0, 0, 0)
    }

    /// An outage ends, and a loss of data does not.
    fn harm(&self) -> (usize, usize, usize) {
        (self.lost_volumes(), self.stranded.len(), self.blocked.len())
    }
}

impl Survey {
    /// An error if any loss does harm, and a warning if one might.
    pub fn severity(&self) -> Option<Severity> {
        severity(self.scenarios.iter().any(Loss::is_harmful), !self.not_checked.is_empty())
    }
}

impl Simulator<'_, '_> {
    /// Drains or removes each zone or node in turn, and reports on one namespace or on all.
    pub fn survey(&mut self, action: Action, unit: Unit, namespace: Option<&Text>) -> Survey {
        let cluster = self.model.cluster;
        let mut not_checked = gaps(cluster, &[Kind::PodDisruptionBudget]);
        let real =
            cluster.all_nodes() - &cluster.set_of(self.replacements.iter().map(|(_, new)| *new));
        let mut play = |name: &Text, nodes: &NodeSet| {
            let zones = if unit == Unit::Zone { std::slice::from_ref(name) } else { &[] };
            let (mut outcome, unlisted) = match action {
                Action::Drain => (self.drain(nodes), 0),
                Action::Remove => self.lose(nodes, zones, namespace),
            };
            namespace.into_iter().for_each(|namespace| outcome.narrow(namespace));
            not_checked.append(&mut outcome.not_checked);
            let Outcome { stranded, blocked, data, moved, .. } = outcome;
            let moved_count = moved.len() + unlisted;
            Loss {
                name: name.clone(),
                node_count: nodes.len(),
                moved_count,
                stranded,
                blocked,
                data,
            }
        };
        let mut scenarios: Vec<Loss> = match unit {
            Unit::Zone => {
                cluster.zones().iter().map(|(zone, nodes)| play(zone, &(nodes & &real))).collect()
            }
            Unit::Node => real
                .iter()
                .map(|node| play(cluster.node(node).name(), &cluster.set_of([node])))
                .collect(),
        };
        scenarios.sort_by_cached_key(|loss| Reverse((loss.harm(), loss.data.len())));
        let mut not_checked = not_checked
            .into_iter()
            .unique_by(|it| (it.object.clone(), it.reason.clone()))
            .collect_vec();
        not_checked.retain(|gap| namespace.is_none_or(|ours| !gap.is_outside(ours)));
        not_checked.extend((unit == Unit::Zone).then(|| zoneless(cluster)).flatten());
        Survey { each: unit, scenarios, not_checked }
    }

    /// As `remove_with_zones`, but the pods that move are only counted, which spares looking for their risks.
    fn lose(
        &mut self,
        nodes: &NodeSet,
        zones: &[Text],
        namespace: Option<&Text>,
    ) -> (Outcome, usize) {
        let (mut outcome, mut moved_count) = (self.outline(Action::Remove, nodes), 0);
        let scenario = self.play(Action::Remove, nodes, zones);
        let cluster = scenario.model.cluster;
        for (pod, fate) in &scenario.fates {
            match fate {
                _ if namespace.is_some_and(|ours| ours != cluster.pod(*pod).namespace()) => {}
                Fate::Placed(_) | Fate::NewNode(_) => moved_count += 1,
                Fate::Left(_) => {}
                _ => outcome.record(scenario.model, nodes, *pod, *fate),
            }
        }
        (outcome, moved_count)
    }
}

fn zoneless(cluster: &Cluster<'_>) -> Option<Gap> {
    let nodes = cluster.nodes_where(|node| cluster.zone_of(node).is_none());
    let reason =
        format!("the loss of {}, without a label {}", cluster.list_nodes(&nodes), keys::ZONE);
    (!nodes.is_empty()).then(|| Gap::of_unknown(reason).decisive())
}
