//! Pods.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Condition, Container, Kind, LabelSelector, Labels, Meta, NodeSelector, NodeSelectorTerm,
    PodVolume, Prune, ResourceRequirements, Resources, Shared, Toleration, resize, share, symptom,
};
use crate::Text;

pruned! {
    /// A pod, or the template of one.
    pub struct Pod {
        pub metadata: Meta,
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct PodSpec {
        pub node_name: Text,
        pub scheduler_name: Text,
        pub scheduling_gates: Vec<Named>,
        pub resource_claims: Vec<Named>,
        pub priority: i32,
        pub restart_policy: Text,
        pub termination_grace_period_seconds: Option<i64>,
        pub host_network: bool,
        pub host_users: Option<bool>,
        /// The gang that it belongs to: by the first in 1.35, and by the second from 1.36.
        pub workload_ref: Option<Present>,
        pub scheduling_group: Option<Present>,
        /// Kept only in pods with storage whose files the kubelet gives to a group.
        pub security_context: Option<Box<SecurityContext>>,
        pub node_selector: Labels,
        pub affinity: Option<Box<Affinity>>,
        pub tolerations: Shared<Toleration>,
        /// Those that only prefer are kept for pods with storage, as preferred affinity is.
        pub topology_spread_constraints: Vec<SpreadConstraint>,
        pub containers: Shared<Container>,
        pub init_containers: Vec<Container>,
        pub runtime_class_name: Text,
        pub overhead: Resources,
        pub resources: ResourceRequirements,
        /// Only storage: no secrets, config maps or projections.
        pub volumes: Vec<PodVolume>,
    }

    pub struct SecurityContext {
        pub fs_group: Option<i64>,
        pub fs_group_change_policy: Text,
    }

    pub struct Named {
        pub name: Text,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<PreferredNodes>,
    }

    pub struct PreferredNodes {
        pub weight: i32,
        pub preference: NodeSelectorTerm,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodAffinityTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<PreferredPods>,
    }

    pub struct PreferredPods {
        pub weight: i32,
        pub pod_affinity_term: PodAffinityTerm,
    }

    pub struct PodAffinityTerm {
        pub topology_key: Text,
        pub label_selector: Option<LabelSelector>,
        pub namespaces: Vec<Text>,
        pub namespace_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Text>,
        pub mismatch_label_keys: Vec<Text>,
    }

    pub struct SpreadConstraint {
        pub topology_key: Text,
        pub max_skew: usize,
        pub when_unsatisfiable: Text,
        pub label_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Text>,
        pub min_domains: usize,
        pub node_affinity_policy: Text,
        pub node_taints_policy: Text,
    }

    pub struct PodStatus {
        pub phase: PodPhase,
        pub reason: Text,
        pub nominated_node_name: Text,
        pub start_time: Option<Timestamp>,
        pub conditions: Vec<Condition>,
        /// Once the pod has left Pending, only those of containers that wait or are being resized.
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
        /// As a container's, for what the pod requests as a whole.
        pub resources: Option<Box<ResourceRequirements>>,
        pub allocated_resources: Resources,
    }

    pub struct ContainerStatus {
        pub name: Text,
        pub state: ContainerState,
        /// Only if it ended with a symptom.
        pub last_state: Option<Box<ContainerState>>,
        /// Whether that symptom was read from its log.
        #[serde(skip)]
        pub is_by_log: bool,
        /// What it holds of its node, if a resize has made that differ from its spec.
        pub resources: Option<Box<ResourceRequirements>>,
        /// Folded into `resources`.
        pub allocated_resources: Resources,
    }

    pub struct ContainerState {
        pub waiting: Option<Waiting>,
        pub running: Option<Present>,
        pub terminated: Option<Terminated>,
    }

    pub struct Waiting {
        pub reason: Text,
        /// Only its symptom.
        pub message: Text,
    }

    pub struct Terminated {
        /// Only its symptom. The rest may be the end of a log.
        pub message: Text,
    }

    /// An object of which only the presence matters.
    pub struct Present {}
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PodState {
    /// It has no node.
    Waiting,
    /// It has a node, and nothing shows that its volumes are mounted.
    Starting,
    /// Its volumes are mounted.
    Running,
    /// It has ended and occupies nothing.
    Finished,
}

const SCHEDULED: &str = "PodScheduled";
const SANDBOX_READY: &str = "PodReadyToStartContainers";

impl Pod {
    pub fn state(&self) -> PodState {
        match self.status.phase {
            PodPhase::Succeeded | PodPhase::Failed => PodState::Finished,
            _ if self.spec.node_name.is_empty() => PodState::Waiting,
            PodPhase::Pending if !self.is_past_mounting() => PodState::Starting,
            _ if self.is_restarting() && !self.is_past_mounting() => PodState::Starting,
            _ => PodState::Running,
        }
    }

    /// Whether it ran and has lost its sandbox, as when its node reboots. Its phase stays Running
    /// while the kubelet mounts its volumes again.
    pub(crate) fn is_restarting(&self) -> bool {
        self.status.phase == PodPhase::Running
            && !self.metadata.is_terminating()
            && self.condition(SANDBOX_READY).is_some_and(|it| it.status == "False")
    }

    /// What to call it while it waits for a node or for its volumes.
    pub(crate) fn waiting_status(&self) -> &'static str {
        if self.is_restarting() { "Restarting" } else { "Pending" }
    }

    /// The kubelet mounts every volume before it makes a sandbox or pulls an image.
    fn is_past_mounting(&self) -> bool {
        let began = |status: &ContainerStatus| {
            let ContainerState { waiting, running, terminated } = &status.state;
            let reason = waiting.as_ref().map_or("", |waiting| &waiting.reason);
            running.is_some()
                || terminated.is_some()
                || !matches!(reason, "" | "ContainerCreating" | "PodInitializing")
        };
        self.holds(SANDBOX_READY) || self.container_statuses().any(began)
    }

    /// Whether a kubelet has reported on it. Until then none has tried to mount its volumes.
    pub(crate) fn is_acknowledged(&self) -> bool {
        self.status.start_time.is_some()
            || self.container_statuses().next().is_some()
            || self.condition(SANDBOX_READY).is_some()
    }

    /// The containers that do not run, each with a reason such as `CrashLoopBackOff`.
    pub(crate) fn waiting_containers(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.container_statuses()
            .filter_map(|it| Some((&it.name, &it.state.waiting.as_ref()?.reason)))
            .filter(|(_, reason)| !reason.is_empty())
    }

    /// Whether its kubelet says that it is not ready. A hand-written pod says nothing.
    pub(crate) fn is_unready(&self) -> bool {
        self.status.is_unready()
    }

    pub(crate) fn host_ports(&self, with_sidecars: bool) -> impl Iterator<Item = &super::Port> {
        let init = self.spec.init_containers.iter();
        let sidecars = init.filter(move |it| with_sidecars && it.is_sidecar());
        self.spec.containers.iter().chain(sidecars).flat_map(|container| &container.ports)
    }

    pub(super) fn container_statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    pub fn is_ready(&self) -> bool {
        self.holds("Ready")
    }

    fn holds(&self, condition: &str) -> bool {
        self.condition(condition).is_some_and(|condition| condition.status == "True")
    }

    pub(super) fn condition(&self, name: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == name)
    }

    pub fn scheduler_message(&self) -> Option<&Text> {
        self.condition(SCHEDULED)?.message.non_empty()
    }

    /// When it began to wait for what it waits for now.
    pub(crate) fn waiting_since(&self) -> Option<Timestamp> {
        let scheduled = self.condition(SCHEDULED).filter(|condition| condition.status == "True");
        let stopped = self.condition(SANDBOX_READY).filter(|_| self.is_restarting());
        stopped
            .or(scheduled)
            .and_then(|condition| condition.last_transition_time)
            .max(self.metadata.creation_timestamp)
    }

    pub fn needs_storage(&self) -> bool {
        self.spec.volumes.iter().any(PodVolume::needs_storage)
    }

    /// The name of the claim behind one of this pod's volumes.
    pub(crate) fn claim_name(&self, volume: &PodVolume) -> Option<Text> {
        let named = volume.persistent_volume_claim.as_ref().map(|source| source.claim_name.clone());
        let generated = || format!("{}-{}", self.metadata.name, volume.name).into();
        named.or_else(|| volume.ephemeral.is_some().then(generated))
    }

    pub fn claim_names(&self) -> impl Iterator<Item = Text> {
        self.spec.volumes.iter().filter_map(|volume| self.claim_name(volume))
    }
}

impl PodSpec {
    pub(crate) fn required_node_affinity(&self) -> Option<&NodeSelector> {
        self.affinity.as_ref()?.node_affinity.required.as_ref()
    }

    pub(crate) fn affinity_terms(&self) -> &[PodAffinityTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_affinity.required)
    }

    pub(crate) fn anti_affinity_terms(&self) -> &[PodAffinityTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_anti_affinity.required)
    }

    pub(crate) fn has_required_affinity(&self) -> bool {
        self.required_node_affinity().is_some()
            || !self.affinity_terms().is_empty()
            || !self.anti_affinity_terms().is_empty()
    }

    /// The spread constraints that forbid scheduling.
    pub(crate) fn required_spreads(&self) -> impl Iterator<Item = &SpreadConstraint> + Clone {
        self.topology_spread_constraints.iter().filter(|spread| spread.is_required())
    }

    fn forget_preferences(&mut self) {
        self.topology_spread_constraints.retain(SpreadConstraint::is_required);
        if let Some(affinity) = &mut self.affinity {
            affinity.node_affinity.preferred.clear();
            affinity.pod_affinity.preferred.clear();
            affinity.pod_anti_affinity.preferred.clear();
        }
    }

    pub(crate) fn uses_default_scheduler(&self) -> bool {
        self.scheduler_name.is_empty()
    }

    /// Whether it is scheduled only together with other pods.
    pub(crate) fn is_in_a_gang(&self) -> bool {
        self.workload_ref.is_some() || self.scheduling_group.is_some()
    }

    /// The features that its node must declare.
    pub(crate) fn needed_features(&self) -> impl Iterator<Item = &'static str> + use<> {
        let mut containers = self.containers.iter().chain(&self.init_containers);
        let restarts_all = containers.any(|it| !it.restart_policy_rules.is_empty());
        let shares_only_network = self.host_network && self.host_users == Some(false);
        [
            restarts_all.then_some("RestartAllContainersOnContainerExits"),
            shares_only_network.then_some("UserNamespacesHostNetworkSupport"),
        ]
        .into_iter()
        .flatten()
    }
}

impl SpreadConstraint {
    pub(crate) fn is_required(&self) -> bool {
        self.when_unsatisfiable != "ScheduleAnyway"
    }
}

impl PodStatus {
    pub(super) fn is_unready(&self) -> bool {
        self.conditions.iter().any(|it| it.r#type == "Ready" && it.status != "True")
    }
}

impl Prune for Pod {
    fn prune(&mut self, _: Kind) {
        let Self { metadata, spec, status } = self;
        // A template's metadata are not pruned as an object's are.
        metadata.annotations.prune();
        if spec.scheduler_name == "default-scheduler" {
            spec.scheduler_name = Text::EMPTY;
        }
        if spec.restart_policy == "Always" {
            spec.restart_policy = Text::EMPTY;
        }
        share(&mut spec.tolerations);
        spec.volumes.retain(|it| {
            it.needs_storage()
                || it.host_path.is_some()
                || it.empty_dir.is_some()
                || it.nfs.is_some()
        });
        spec.volumes
            .iter_mut()
            .filter_map(|volume| volume.csi.as_mut())
            .for_each(|csi| csi.prune());
        let has_storage = spec.volumes.iter().any(PodVolume::needs_storage);
        if !has_storage {
            spec.forget_preferences();
        }
        spec.affinity.take_if(|affinity| **affinity == Affinity::default());
        spec.security_context.take_if(|context| !has_storage || context.fs_group.is_none());
        let has_symptom = symptom::prune(status, has_storage);
        prune_containers(spec, has_symptom);
        resize::prune(spec, status);

        let is_down = status.phase == PodPhase::Running
            && status.container_statuses.iter().all(|it| it.state.running.is_none());
        status.conditions.retain(|condition| match condition.r#type.as_str() {
            "Ready" => true,
            resize::PENDING => condition.reason == resize::INFEASIBLE,
            SANDBOX_READY if is_down => condition.status == "False",
            SCHEDULED | SANDBOX_READY => status.phase == PodPhase::Pending,
            _ => false,
        });
        for condition in
            status.conditions.iter_mut().filter(|condition| condition.r#type != SCHEDULED)
        {
            condition.message = Text::EMPTY;
        }
        if status.phase != PodPhase::Pending {
            let (main, init) =
                (&mut status.container_statuses, &mut status.init_container_statuses);
            main.retain(|it| {
                it.state.waiting.is_some() || it.resources.is_some() || it.last_state.is_some()
            });
            init.retain(|it| it.resources.is_some());
            let idle = main.iter_mut().filter(|it| it.state.waiting.is_none());
            idle.chain(init).for_each(|it| it.state = ContainerState::default());
        }
    }
}

fn prune_containers(spec: &mut PodSpec, has_symptom: bool) {
    let claims =
        spec.volumes.iter().filter_map(|it| Some(&it.persistent_volume_claim.as_ref()?.claim_name));
    let lists_one_twice = claims.clone().nth(1).is_some() && !claims.clone().all_unique();
    let containers = Arc::make_mut(&mut spec.containers);
    for container in containers.iter_mut().chain(&mut spec.init_containers) {
        container.prune(spec.host_network);
        let is_of_a_claim = |name: &Text| {
            spec.volumes.iter().any(|it| it.name == *name && it.persistent_volume_claim.is_some())
        };
        container
            .volume_mounts
            .retain(|it| (lists_one_twice || has_symptom) && is_of_a_claim(&it.name));
        container.volume_mounts.shrink_to_fit();
    }
    let telling = |c: &Container| c.is_csi_sidecar() || c.is_autoscaler();
    if !containers.iter().any(telling) {
        containers.iter_mut().for_each(|container| container.image = Text::EMPTY);
    }
    share(&mut spec.containers);
    spec.init_containers.iter_mut().for_each(|container| container.image = Text::EMPTY);
    // A pod-level limit stands in for a request only where no container asks for that resource.
    let containers = || spec.containers.iter().chain(&spec.init_containers);
    spec.resources.limits.retain(|name| !containers().any(|c| c.resources.requests.contains(name)));
    spec.resources.prune();
}
