//! The controllers that make pods, and the budgets that limit evicting them.

use serde::{Deserialize, Serialize};

use super::{ClaimTemplate, Condition, Container, Kind, LabelSelector, Meta, Pod, Prune, revision};
use crate::Text;

pruned! {
    /// A Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController or Job.
    pub struct Workload {
        #[serde(skip)]
        pub kind: Kind,
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
    }

    pub struct WorkloadStatus {
        /// Only the refusal of its pods.
        pub conditions: Vec<Condition>,
        /// That of a StatefulSet's present template.
        pub update_revision: Text,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<usize>,
        pub parallelism: Option<usize>,
        /// Absent from a ReplicaSet that a Deployment controls, which has its own.
        pub template: Option<Box<Pod>>,
        /// Ours: it changes with the images, command lines, environment and checksums of the template.
        pub revision: Option<u16>,
        pub strategy: Strategy,
        pub update_strategy: Strategy,
        pub ordinals: Ordinals,
        pub pod_management_policy: Text,
        pub volume_claim_templates: Vec<ClaimTemplate>,
    }

    pub struct CronJob {
        pub metadata: Meta,
        pub spec: CronJobSpec,
    }

    pub struct CronJobSpec {
        pub job_template: JobTemplate,
    }

    pub struct JobTemplate {
        pub spec: WorkloadSpec,
    }

    pub struct Strategy {
        pub r#type: Text,
        pub rolling_update: RollingUpdate,
    }

    pub struct RollingUpdate {
        pub partition: usize,
        pub max_unavailable: Option<CountOrPercent>,
    }

    pub struct Ordinals {
        pub start: usize,
    }

    /// A PodDisruptionBudget.
    pub struct Budget {
        pub metadata: Meta,
        pub spec: BudgetSpec,
        pub status: BudgetStatus,
    }

    pub struct BudgetSpec {
        /// Absent selects no pod, and empty selects all in the namespace.
        pub selector: Option<LabelSelector>,
        pub min_available: Option<CountOrPercent>,
        pub max_unavailable: Option<CountOrPercent>,
        pub unhealthy_pod_eviction_policy: Text,
    }

    pub struct BudgetStatus {
        pub disruptions_allowed: Option<i64>,
        pub current_healthy: i64,
        pub desired_healthy: i64,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number or a percentage")]
pub enum CountOrPercent {
    Count(usize),
    Percent(Text),
}

impl CountOrPercent {
    /// The number that it stands for among `total`, rounded up as a budget's is.
    pub fn of(&self, total: usize) -> usize {
        match self {
            Self::Count(count) => *count,
            Self::Percent(text) => {
                let percent = text.trim_end_matches('%').parse().unwrap_or(0);
                total.saturating_mul(percent).div_ceil(100)
            }
        }
    }
}

impl Workload {
    /// How many pods it wants at a time. A DaemonSet's number depends on the nodes instead.
    pub fn replicas(&self) -> usize {
        self.spec.replicas.or(self.spec.parallelism).unwrap_or(1)
    }

    /// Whether a StatefulSet wants the replica with this number.
    pub(crate) fn has_ordinal(&self, ordinal: usize) -> bool {
        ordinal.checked_sub(self.spec.ordinals.start).is_some_and(|it| it < self.replicas())
    }

    /// The number of the StatefulSet's pod that has this name.
    pub(crate) fn ordinal_of(&self, pod: &str) -> Option<usize> {
        pod.strip_prefix(self.metadata.name.as_str())?.strip_prefix('-')?.parse().ok()
    }

    /// The same for a claim, if one of its templates makes such a one.
    pub(crate) fn ordinal_of_claim(&self, template: &ClaimTemplate, claim: &str) -> Option<usize> {
        self.ordinal_of(claim.strip_prefix(template.metadata.name.as_str())?.strip_prefix('-')?)
    }

    /// Whether a StatefulSet wants a pod of this name.
    pub fn wants_pod(&self, pod: &str) -> bool {
        self.ordinal_of(pod).is_some_and(|it| self.has_ordinal(it))
    }

    /// Whether a change of its template replaces a pod, which is otherwise meant to stay behind.
    pub(crate) fn rolls_out_to(&self, pod: &Pod) -> bool {
        self.spec.update_strategy.r#type != "OnDelete" && !self.pins_revision_of(pod)
    }

    /// A pod below a StatefulSet's partition is even made again from its old template.
    pub(crate) fn pins_revision_of(&self, pod: &Pod) -> bool {
        let partition = self.spec.update_strategy.rolling_update.partition;
        let first = self.spec.ordinals.start.saturating_add(partition);
        partition > 0 && self.ordinal_of(&pod.metadata.name).is_some_and(|it| it < first)
    }

    /// How many of a Deployment's old pods stay until a new one is up. Its `maxUnavailable` is a
    /// quarter by default, and is rounded down.
    pub(crate) fn outlasting_pods(&self) -> usize {
        let (strategy, replicas) = (&self.spec.strategy, self.replicas());
        let going = match &strategy.rolling_update.max_unavailable {
            _ if self.kind != Kind::Deployment || strategy.r#type == "Recreate" => replicas,
            None => replicas / 4,
            Some(CountOrPercent::Count(count)) => *count,
            Some(percent) => percent.of(replicas.saturating_mul(100)) / 100,
        };
        replicas.saturating_sub(going)
    }

    pub(crate) fn template(&self) -> Option<&Pod> {
        self.spec.template.as_deref()
    }

    /// Whether its pods register a CSI driver with their kubelets.
    pub(crate) fn is_node_plugin(&self) -> bool {
        self.template().is_some_and(|pod| pod.spec.containers.iter().any(Container::is_registrar))
    }
}

impl Budget {
    pub fn covers(&self, pod: &Pod) -> bool {
        self.metadata.namespace == pod.metadata.namespace
            && self
                .spec
                .selector
                .as_ref()
                .is_some_and(|selector| selector.matches(&pod.metadata.labels))
    }
}

impl Prune for Workload {
    fn prune(&mut self, kind: Kind) {
        self.kind = kind;
        self.status
            .conditions
            .retain(|it| it.r#type == "ReplicaFailure" && kind == Kind::Deployment);
        self.status.conditions.shrink_to_fit();
        if self.metadata.controller_of_kind(Kind::Deployment).is_some() {
            self.spec.template = None;
        }
        if let Some(template) = &mut self.spec.template {
            self.spec.revision = self.spec.revision.or_else(|| revision::of(template));
            template.prune(Kind::Pod);
            template.metadata.namespace = self.metadata.namespace.clone();
        }
    }
}

impl Prune for CronJob {
    fn prune(&mut self, _: Kind) {
        self.spec.job_template.spec.template.iter_mut().for_each(|pod| pod.prune(Kind::Pod));
    }
}

impl Prune for Budget {}
