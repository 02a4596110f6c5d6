//! One driver on one node.

use std::fmt;

use serde::Serialize;

use super::agent::AgentView;
use crate::Text;
use crate::model::cluster::{Driver, NodeId};
use crate::model::placement::Model;
use crate::objects::{Health, Kind};

/// The kinds from which the scheduler counts attachments.
const COUNTED: [Kind; 4] =
    [Kind::Pod, Kind::PersistentVolumeClaim, Kind::PersistentVolume, Kind::VolumeAttachment];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DriverOnNode {
    pub name: Text,
    /// What the node's CSINode says.
    pub state: Presence,
    /// The driver's own name for the node.
    #[serde(rename = "nodeID")]
    pub node_id: Option<Text>,
    pub topology_keys: Vec<Text>,
    /// Those for which the node has no label.
    pub missing_labels: Vec<Text>,
    /// How many attachments the scheduler counts there.
    pub attachments: Option<usize>,
    /// How many the driver allows, if it says.
    pub limit: Option<usize>,
    pub agent: Option<AgentView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Registered,
    BuiltIn,
    Absent,
    /// The node's CSINode could not be read.
    Unknown,
}

impl DriverOnNode {
    pub(crate) fn of(model: &Model<'_>, driver: &Driver<'_>, id: NodeId) -> Self {
        let (cluster, node) = (model.cluster, model.cluster.node(id));
        let entry = cluster.csi_node(id).and_then(|csi_node| csi_node.registration(&driver.name));
        let state = match (driver.registered.contains(id), driver.serves.contains(id)) {
            (true, _) => Presence::Registered,
            (false, false) => Presence::Absent,
            (false, true) if cluster.csi_node_is_unread(id) => Presence::Unknown,
            (false, true) => Presence::BuiltIn,
        };
        let topology_keys = entry.map(|entry| entry.topology_keys.clone()).unwrap_or_default();
        let unlabelled = entry.into_iter().flat_map(|it| it.keys_missing_on(node));
        let countable = COUNTED.iter().all(|kind| cluster.sees(*kind));
        Self {
            name: driver.name.clone(),
            state,
            node_id: entry.map(|entry| entry.node_id.clone()),
            missing_labels: unlabelled.cloned().collect(),
            topology_keys,
            attachments: countable.then(|| model.attachments_used(id, &driver.name)),
            limit: cluster.attach_limit(id, &driver.name),
            agent: cluster.report(id).map(|report| AgentView::of(report, &driver.name)),
        }
    }

    /// Attachments used, of the limit if there is one: `3/16`, `3`, `?/16`.
    pub fn usage(&self) -> String {
        let used = self.attachments.map_or_else(|| "?".to_owned(), |used| used.to_string());
        self.limit.map_or_else(|| used.clone(), |limit| format!("{used}/{limit}"))
    }

    /// What the API itself shows to be amiss.
    pub fn troubles(&self) -> impl Iterator<Item = &'static str> {
        let troubles = [("full", self.is_full()), ("unlabelled", !self.missing_labels.is_empty())];
        troubles.into_iter().filter_map(|(word, holds)| holds.then_some(word))
    }

    /// The agent's view, where that is not what the API leads one to expect.
    pub fn disagreement(&self) -> Option<String> {
        let AgentView { health, unwatched_dir, .. } = self.agent.as_ref()?;
        Some(match (self.state, *health, unwatched_dir) {
            (_, Health::Healthy, Some(_)) => "wrong folder".to_owned(),
            // To the kubelet, a driver that is only in another folder is gone.
            (Presence::Registered, _, Some(_)) => Health::Gone.to_string(),
            (Presence::Absent, Health::Healthy, _) => "unregistered".to_owned(),
            (_, Health::Healthy | Health::Unknown, _) => return None,
            (Presence::Registered, health, _) => health.to_string(),
            // An uninstalled driver leaves a dead socket behind, and that harms nothing.
            (_, Health::Gone, _) | (Presence::Absent, Health::Dead, _) => return None,
            (_, health, _) => health.to_string(),
        })
    }

    pub fn is_full(&self) -> bool {
        self.attachments.zip(self.limit).is_some_and(|(used, limit)| used >= limit)
    }
}

impl fmt::Display for Presence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::Health::{Dead, Gone, Healthy};
    use super::Presence::{Absent, Registered, Unknown};
    use super::*;

    #[test]
    fn the_agent_disagrees_only_with_what_the_api_says() {
        let cases = [
            (Registered, Healthy, None, None),
            (Registered, Dead, None, Some("dead")),
            (Registered, Healthy, Some("/elsewhere"), Some("wrong folder")),
            (Absent, Gone, None, None),
            (Absent, Dead, None, None),
            (Absent, Healthy, None, Some("unregistered")),
            (Unknown, Healthy, None, None),
            (Unknown, Dead, None, Some("dead")),
        ];
        for (state, health, dir, expected) in cases {
            let agent = AgentView { health, unwatched_dir: dir.map(Text::from), ..<_>::default() };
            let cell = DriverOnNode {
                name: Text::EMPTY,
                state,
                node_id: None,
                topology_keys: Vec::new(),
                missing_labels: Vec::new(),
                attachments: None,
                limit: None,
                agent: Some(agent),
            };
            assert_eq!(cell.disagreement().as_deref(), expected, "{state}, {health}, {dir:?}");
        }
    }
}
