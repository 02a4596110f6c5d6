//! Nodes.

use std::fmt;

use jiff::Timestamp;

use super::{Kind, Meta, Prune, Resources};
use crate::{Provider, Text, keys};

pruned! {
    pub struct Node {
        pub metadata: Meta,
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        #[serde(rename = "providerID")]
        pub provider_id: Text,
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
    }

    pub struct NodeStatus {
        pub allocatable: Resources,
        pub capacity: Resources,
        pub conditions: Vec<Condition>,
        pub daemon_endpoints: DaemonEndpoints,
        pub node_info: NodeInfo,
        pub declared_features: Vec<Text>,
    }

    pub struct DaemonEndpoints {
        pub kubelet_endpoint: Endpoint,
    }

    pub struct Endpoint {
        #[serde(rename = "Port")]
        pub port: i32,
    }

    pub struct NodeInfo {
        pub kernel_version: Text,
        pub os_image: Text,
        pub kubelet_version: Text,
    }

    pub struct Condition {
        pub r#type: Text,
        pub status: Text,
        pub reason: Text,
        pub message: Text,
        pub last_transition_time: Option<Timestamp>,
    }

    pub struct Taint {
        pub key: Text,
        pub value: Text,
        pub effect: Text,
    }

    pub struct Toleration {
        pub key: Text,
        pub operator: Text,
        pub value: Text,
        pub effect: Text,
        pub toleration_seconds: Option<i64>,
    }
}

impl Node {
    /// Whether a label's value is its name or its hostname.
    pub(crate) fn is_called(&self, value: &Text) -> bool {
        *value == self.metadata.name || self.label(keys::HOSTNAME) == Some(value)
    }

    /// Whether Karpenter made it, so that its rules hold there and not the cluster autoscaler's.
    pub(crate) fn is_karpenters(&self) -> bool {
        self.label(keys::NODE_POOL).is_some()
    }

    pub fn label(&self, key: &str) -> Option<&Text> {
        self.metadata.labels.get(key)
    }

    /// Whether it has no kubelet of its own, so that no DaemonSet runs there.
    pub(crate) fn is_virtual(&self) -> bool {
        self.is_fargate() || self.metadata.labels.has("type", "virtual-kubelet")
    }

    pub(crate) fn runs_windows(&self) -> bool {
        self.metadata.labels.has(keys::OS, "windows")
    }

    pub(crate) fn is_fargate(&self) -> bool {
        self.metadata.labels.has("eks.amazonaws.com/compute-type", "fargate")
    }

    pub fn provider(&self) -> Option<Provider> {
        Provider::of(&self.spec.provider_id)
    }

    pub fn zone(&self) -> Option<&Text> {
        self.label(keys::ZONE).or_else(|| self.label(keys::BETA_ZONE))
    }

    pub fn region(&self) -> Option<&Text> {
        self.label(keys::REGION).or_else(|| self.label(keys::BETA_REGION))
    }

    /// A node that reports nothing, as a hand-written one, counts as ready.
    pub fn is_ready(&self) -> bool {
        self.status.conditions.iter().all(|ready| ready.status == "True")
    }

    /// Whether its kubelet has stopped reporting, so that nothing on it can be started or stopped.
    pub(crate) fn is_unreachable(&self) -> bool {
        self.status.conditions.iter().any(|ready| ready.status == "Unknown")
    }

    /// When it last became ready, or ceased to be.
    pub(crate) fn readiness_changed(&self) -> Option<Timestamp> {
        self.status.conditions.first()?.last_transition_time
    }

    /// Whether it is marked as switched off, so that its pods and volumes are taken from it.
    pub(crate) fn is_out_of_service(&self) -> bool {
        self.spec.taints.iter().any(|taint| taint.key == keys::OUT_OF_SERVICE)
    }

    /// The taints that keep new pods away.
    pub(crate) fn hard_taints(&self) -> impl Iterator<Item = &Taint> {
        self.spec.taints.iter().filter(|taint| taint.is_hard())
    }
}

impl Taint {
    /// What a cordon stands for.
    pub fn unschedulable() -> Self {
        let key = "node.kubernetes.io/unschedulable".into();
        Self { key, value: Text::EMPTY, effect: "NoSchedule".into() }
    }

    pub(crate) fn out_of_service() -> Self {
        Self {
            key: keys::OUT_OF_SERVICE.into(),
            value: "nodeshutdown".into(),
            effect: "NoExecute".into(),
        }
    }

    /// Whether it tells of one machine's state, and not of its pool.
    pub(crate) fn is_passing(&self) -> bool {
        const STARTS: [&str; 7] = [
            "DeletionCandidateOfClusterAutoscaler",
            "ToBeDeletedByClusterAutoscaler",
            "aws-node-termination-handler/",
            "cloud.google.com/impending-node-termination",
            "karpenter.sh/disrupt",
            "node.cloudprovider.kubernetes.io/",
            "node.kubernetes.io/",
        ];
        STARTS.iter().any(|start| self.key.starts_with(start))
    }

    pub(crate) fn is_hard(&self) -> bool {
        self.effect == "NoSchedule" || self.effect == "NoExecute"
    }

    pub(crate) fn is_tolerated_by(&self, tolerations: &[Toleration]) -> bool {
        tolerations.iter().any(|toleration| toleration.tolerates(self))
    }
}

impl Toleration {
    fn tolerates(&self, taint: &Taint) -> bool {
        // No sign but a minus, and no leading zero.
        let number = |text: &Text| text.parse::<i64>().ok().filter(|it| it.to_string() == **text);
        let numbers = || number(&taint.value).zip(number(&self.value));
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator.as_str() {
                "" | "Equal" => self.value == taint.value,
                "Exists" => true,
                "Gt" => numbers().is_some_and(|(found, bound)| found > bound),
                "Lt" => numbers().is_some_and(|(found, bound)| found < bound),
                _ => false,
            }
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value.as_str() {
            "" => write!(f, "{}:{}", self.key, self.effect),
            value => write!(f, "{}={value}:{}", self.key, self.effect),
        }
    }
}

impl Prune for Node {
    fn prune(&mut self, _: Kind) {
        let capacity = std::mem::take(&mut self.status.capacity);
        if self.status.allocatable.is_empty() {
            self.status.allocatable = capacity;
        }
        self.status.conditions.retain(|condition| condition.r#type == "Ready");
        for ready in &mut self.status.conditions {
            ready.message = Text::EMPTY;
        }
    }
}
