//! The cluster node by node and driver by driver, as `nodes` and the dashboard show it.
//!
//! What could not be read is `None` or [`Presence::Unknown`], and never zero or absent.

mod agent;
mod cell;
mod claims;
mod local_paths;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::agent::{Agent, AgentState, AgentView};
pub use self::cell::{DriverOnNode, Presence};
pub use self::claims::{ClaimOverview, Place};
pub use self::local_paths::LocalPaths;
use crate::Text;
use crate::model::cluster::{NodeId, NodeSet};
use crate::model::placement::Model;
use crate::objects::{Kind, Node, Resource, Volume};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Overview {
    /// Every driver that is installed or that something needs, by name.
    pub drivers: Vec<Text>,
    pub nodes: Vec<NodeOverview>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeOverview {
    pub name: Text,
    pub ready: bool,
    pub cordoned: bool,
    /// The taints that keep new pods away.
    pub taints: Vec<String>,
    pub provider: Option<Text>,
    pub region: Option<Text>,
    pub zone: Option<Text>,
    /// Its zone and region labels, and those under a key that some driver reports.
    pub topology: BTreeMap<Text, Text>,
    /// One entry for each of [`Overview::drivers`], in that order.
    pub drivers: Vec<DriverOnNode>,
    pub pods_with_volumes: Option<usize>,
    pub agent: Agent,
}

impl Overview {
    pub fn of(model: &Model<'_>, nodes: &NodeSet) -> Self {
        Self {
            drivers: model.cluster.drivers().map(|driver| driver.name.clone()).collect(),
            nodes: nodes.iter().map(|node| NodeOverview::of(model, node)).collect(),
        }
    }
}

impl NodeOverview {
    pub fn of(model: &Model<'_>, id: NodeId) -> Self {
        let (cluster, node) = (model.cluster, model.cluster.node(id));
        let reported = cluster.drivers().flat_map(|driver| driver.keys.keys());
        let keys = Volume::ZONE_LABELS.into_iter().chain(reported.map(|key| key.as_str()));
        let pods = model.pods_on(id).iter().filter(|pod| cluster.pod(**pod).needs_storage());
        Self {
            name: node.name().clone(),
            ready: node.is_ready(),
            cordoned: node.spec.unschedulable,
            taints: node.hard_taints().map(ToString::to_string).collect(),
            provider: provider(node),
            region: node.region().cloned(),
            zone: cluster.zone_of(node).cloned(),
            topology: keys.filter_map(|key| Some((key.into(), node.label(key)?.clone()))).collect(),
            drivers: cluster.drivers().map(|driver| DriverOnNode::of(model, driver, id)).collect(),
            pods_with_volumes: cluster.sees(Kind::Pod).then(|| pods.count()),
            agent: Agent::of(cluster, id),
        }
    }

    pub fn status(&self) -> &'static str {
        match (self.ready, self.cordoned) {
            (true, false) => "Ready",
            (true, true) => "Ready,SchedulingDisabled",
            (false, false) => "NotReady",
            (false, true) => "NotReady,SchedulingDisabled",
        }
    }
}

/// A provider that voltopo does not know still has a name: the scheme of the `providerID`.
fn provider(node: &Node) -> Option<Text> {
    let scheme = || node.spec.provider_id.split_once("://").map(|(scheme, _)| scheme.into());
    node.provider().map(|known| known.to_string().into()).or_else(scheme)
}
