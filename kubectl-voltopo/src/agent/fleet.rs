//! How far the agents have come, node by node.

use std::collections::BTreeMap;

use serde::Serialize;
use voltopo::Text;
use voltopo::diagnose::overview::{Agent, AgentState};
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Pod, Ref, Resource};

use super::manifests::NAME;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fleet {
    pub daemon_set: Option<Ref>,
    /// The nodes that can run an agent.
    pub nodes: Vec<Member>,
    /// The pod of a node that has no fresh report, if there is one.
    #[serde(skip)]
    pub silent_pod: Option<Ref>,
}

#[derive(Serialize)]
pub struct Member {
    pub name: Text,
    pub agent: Agent,
    /// The state of its pod, if it has one.
    pub pod: Option<Text>,
    /// What its report finds wrong, if that is fresh.
    pub problems: Option<Text>,
}

impl Fleet {
    pub fn of(cluster: &Cluster<'_>) -> Self {
        let objects = cluster.objects;
        let daemon_set = objects.daemon_sets.iter().find(|it| it.name() == NAME);
        let is_agent = |pod: &&Pod| pod.metadata.controller().is_some_and(|it| it.name == NAME);
        let pods: BTreeMap<_, _> =
            objects.pods.iter().filter(is_agent).map(|pod| (&pod.spec.node_name, pod)).collect();
        let member = |id| {
            let name = cluster.node(id).name();
            Member {
                name: name.clone(),
                agent: Agent::of(cluster, id),
                pod: pods.get(name).copied().map(pod_state),
                problems: cluster.report(id).map(|report| report.summary.problems.clone()),
            }
        };
        let nodes: Vec<_> = cluster.nodes_where(Agent::can_run_on).iter().map(member).collect();
        let mut silent = nodes.iter().filter(|node| !node.reports());
        let silent_pod = silent.find_map(|node| pods.get(&node.name)).map(|pod| pod.reference());
        Self { daemon_set: daemon_set.map(Resource::reference), nodes, silent_pod }
    }

    pub fn reporting(&self) -> usize {
        self.nodes.iter().filter(|node| node.reports()).count()
    }

    pub fn is_absent(&self) -> bool {
        self.daemon_set.is_none()
            && self.nodes.iter().all(|node| node.agent.state == AgentState::None)
    }

    pub fn is_complete(&self) -> bool {
        !self.is_absent() && self.reporting() == self.nodes.len()
    }
}

impl Member {
    fn reports(&self) -> bool {
        self.agent.state == AgentState::Fresh
    }
}

fn pod_state(pod: &Pod) -> Text {
    let waiting = pod.status.container_statuses.iter().find_map(|it| it.state.waiting.as_ref());
    match waiting {
        Some(waiting) => waiting.reason.clone(),
        None => if pod.is_ready() { "Ready" } else { "NotReady" }.into(),
    }
}
