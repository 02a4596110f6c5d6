//! What the agent adds to the API's account of a node.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use crate::model::cluster::{Cluster, NodeId};
use crate::objects::{Health, Kind, Labels, Node, ReportStatus, Resource};
use crate::{Text, keys};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Agent {
    pub state: AgentState,
    pub heartbeat: Option<Timestamp>,
    pub version: Option<Text>,
    /// The provider that the machine's firmware names, by a fresh report.
    pub provider: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentState {
    None,
    Fresh,
    /// Its agent has stopped writing, so the report is evidence for nothing.
    Stale,
    /// The report could not be read.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    /// How its socket answers. `Gone` where it has none.
    pub health: Health,
    /// The folder that it registers in, if that is not the one that the kubelet watches.
    pub unwatched_dir: Option<Text>,
    pub version: Text,
    pub error: Text,
    /// Where it says that the node is.
    pub topology: Labels,
    /// How many volumes it says that the node can have.
    pub limit: Option<u32>,
}

impl Agent {
    pub fn can_run_on(node: &Node) -> bool {
        node.label(keys::OS).is_none_or(|os| os == "linux") && !node.is_virtual()
    }

    pub fn of(cluster: &Cluster<'_>, node: NodeId) -> Self {
        let (name, fresh) = (cluster.node(node).name(), cluster.report(node));
        let report = cluster.objects.reports.named(name).map(|report| &report.status);
        let state = match (fresh, report) {
            (Some(_), _) => AgentState::Fresh,
            (None, Some(_)) => AgentState::Stale,
            _ if cluster.would_see(Kind::NodeReport, &Text::EMPTY, name) => AgentState::None,
            _ => AgentState::Unknown,
        };
        Self {
            state,
            heartbeat: report.and_then(|report| report.heartbeat),
            version: report.map(|report| report.agent_version.clone()),
            provider: fresh
                .and_then(|it| it.machine.provider_by_dmi)
                .map(|it| it.to_string().into()),
        }
    }
}

impl AgentView {
    pub(super) fn of(report: &ReportStatus, driver: &str) -> Self {
        let Some(entry) = report.leading_entry(driver) else {
            let health = if report.kubelet.registry_read { Health::Gone } else { Health::Unknown };
            return Self { health, error: report.kubelet.error.clone(), ..Self::default() };
        };
        Self {
            health: entry.health,
            unwatched_dir: (!entry.watched).then(|| entry.kubelet_dir.clone()),
            version: entry.version.clone(),
            error: entry.error.clone(),
            topology: entry.node.as_ref().map(|node| node.topology.clone()).unwrap_or_default(),
            limit: entry.node.as_ref().and_then(|node| node.max_volumes),
        }
    }
}

impl fmt::Display for AgentState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for AgentView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.health {
            Health::Gone => f.write_str("no socket")?,
            health => write!(f, "{health}")?,
        }
        if !self.error.is_empty() {
            write!(f, " ({})", self.error)?;
        }
        if !self.version.is_empty() {
            write!(f, ", version {}", self.version)?;
        }
        if !self.topology.is_empty() {
            write!(f, ", reports {}", self.topology)?;
        }
        (self.unwatched_dir.iter())
            .try_for_each(|dir| write!(f, ", in {dir}, which the kubelet does not watch"))
    }
}
