//! Whether the cluster autoscaler may evict a pod, by its drainability rules in their order.

use jiff::SignedDuration;
use serde::Serialize;

use crate::model::cluster::Cluster;
use crate::objects::{Container, Kind, Owner, Pod, PodPhase, PodVolume, Ref, Resource};
use crate::{Text, Version, keys, words};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// `--scale-down-enabled`
    pub enabled: bool,
    /// `--scale-down-utilization-threshold`
    pub utilization_threshold: f64,
    /// `--ignore-daemonsets-utilization`
    pub ignore_daemon_utilization: bool,
    /// `--skip-nodes-with-custom-controller-pods`
    pub skip_custom_controllers: bool,
    /// `--skip-nodes-with-system-pods`
    pub skip_system_pods: bool,
    /// `--skip-nodes-with-local-storage`
    pub skip_local_storage: bool,
    /// `--min-replica-count`
    pub min_replica_count: usize,
    /// `--expendable-pods-priority-cutoff`
    pub priority_cutoff: i32,
    /// `--blocking-system-pod-distruption-timeout`, which exists from 1.33.
    pub system_pod_timeout: Option<SignedDuration>,
    /// The pod that the flags were read from. Without one, they are the defaults.
    pub source: Option<Ref>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocker {
    #[error("Its controller {} does not exist.", .0.short())]
    ControllerMissing(Ref),
    #[error("{} has fewer replicas than --min-replica-count.", .0.short())]
    TooFewReplicas(Ref),
    #[error("It is marked safe-to-evict=on-completion, and has not completed.")]
    AwaitsCompletion,
    #[error("It is not replicated: it has no controller, and is not marked safe-to-evict.")]
    NoController,
    #[error(
        "It is not replicated by a known kind: its controller is a {0} \
        (--skip-nodes-with-custom-controller-pods)."
    )]
    CustomController(Text),
    #[error("It is in kube-system and has no disruption budget (--skip-nodes-with-system-pods).")]
    SystemPod,
    #[error("It is marked safe-to-evict=false.")]
    NotSafeToEvict,
    #[error(
        "It has local storage that safe-to-evict-local-volumes does not list: {} \
        (--skip-nodes-with-local-storage).",
        words::listed(.0)
    )]
    LocalStorage(Vec<Text>),
    #[error("{} allows no disruption.", .0.short())]
    Budget(Ref),
}

impl Settings {
    /// The flags of the autoscaler's pod where that is visible, and otherwise the defaults.
    pub fn of(cluster: &Cluster<'_>) -> Self {
        let found = cluster.infrastructure().find(|(_, container)| container.is_autoscaler());
        let absent = Container::default();
        let flags = found.map_or(&absent, |(_, container)| container);
        let timeout = flags.parsed_flag("blocking-system-pod-distruption-timeout");
        Self {
            enabled: flags.switch("scale-down-enabled").unwrap_or(true),
            utilization_threshold: flags
                .parsed_flag("scale-down-utilization-threshold")
                .unwrap_or(0.5),
            ignore_daemon_utilization: flags
                .switch("ignore-daemonsets-utilization")
                .unwrap_or(false),
            skip_custom_controllers: flags
                .switch("skip-nodes-with-custom-controller-pods")
                .unwrap_or(true),
            skip_system_pods: flags.switch("skip-nodes-with-system-pods").unwrap_or(true),
            skip_local_storage: flags.switch("skip-nodes-with-local-storage").unwrap_or(true),
            min_replica_count: flags.parsed_flag("min-replica-count").unwrap_or(0),
            priority_cutoff: flags.parsed_flag("expendable-pods-priority-cutoff").unwrap_or(-10),
            system_pod_timeout: timeout
                .or((cluster.version >= Version::minor(33))
                    .then_some(SignedDuration::from_hours(1))),
            source: found.map(|(pod, _)| pod.reference()),
        }
    }

    /// Whether the autoscaler acts as if a pod were not there.
    pub(crate) fn disregards(&self, cluster: &Cluster<'_>, pod: &Pod) -> bool {
        let grace = pod.spec.termination_grace_period_seconds.unwrap_or(30);
        let patience = SignedDuration::from_secs(grace.saturating_add(30));
        let overdue = |deleted| cluster.snapshot.taken.duration_since(deleted) > patience;
        pod.spec.priority < self.priority_cutoff
            || pod.metadata.deletion_timestamp.is_some_and(overdue)
    }

    /// The first rule that forbids evicting a pod, unless an earlier one allows it.
    pub fn blocker(&self, cluster: &Cluster<'_>, pod: &Pod) -> Option<Blocker> {
        let now = cluster.snapshot.taken;
        let annotations = &pod.metadata.annotations;
        let controller = pod.metadata.controller();
        if self.disregards(cluster, pod) || annotations.contains(keys::MIRROR_POD) {
            return None;
        }
        if let Some(blocker) =
            controller.and_then(|owner| self.controller_blocker(cluster, pod, owner))
        {
            return Some(blocker);
        }
        let done = pod.status.phase == PodPhase::Failed
            || pod.status.phase == PodPhase::Succeeded && !pod.spec.restart_policy.is_empty();
        if is_exempt(pod) || done {
            return None;
        }
        if annotations.has(keys::SAFE_TO_EVICT, "on-completion")
            && cluster.version >= Version::minor(36)
        {
            return Some(Blocker::AwaitsCompletion);
        }
        match controller {
            None => return Some(Blocker::NoController),
            Some(owner) if self.skip_custom_controllers && replicated_kind(owner).is_none() => {
                return Some(Blocker::CustomController(owner.kind.clone()));
            }
            Some(_) => {}
        }
        let budgets = || cluster.budgets_of(pod);
        if self.skip_system_pods && pod.namespace() == "kube-system" && budgets().next().is_none() {
            let age = pod.metadata.creation_timestamp.map(|born| now.duration_since(born));
            let outlived =
                age.zip(self.system_pod_timeout).is_some_and(|(age, timeout)| age > timeout);
            return (!outlived).then_some(Blocker::SystemPod);
        }
        if annotations.has(keys::SAFE_TO_EVICT, "false") {
            return Some(Blocker::NotSafeToEvict);
        }
        let unlisted: Vec<Text> =
            unlisted_local_volumes(pod).map(|volume| volume.name.clone()).collect();
        if self.skip_local_storage && !unlisted.is_empty() {
            return Some(Blocker::LocalStorage(unlisted));
        }
        let exhausted = budgets().find(|budget| cluster.disruptions_allowed(budget) == 0);
        exhausted.map(|budget| Blocker::Budget(budget.reference()))
    }

    fn controller_blocker(
        &self,
        cluster: &Cluster<'_>,
        pod: &Pod,
        owner: &Owner,
    ) -> Option<Blocker> {
        let kind = looked_up(pod, owner).filter(|_| self.skip_custom_controllers)?;
        let reference = Ref::new(kind, pod.namespace(), &owner.name);
        let counted = matches!(kind, Kind::ReplicaSet | Kind::ReplicationController);
        match cluster.objects.workloads(kind)?.get(pod.namespace(), &owner.name) {
            Some(found) => (counted && found.replicas() < self.min_replica_count)
                .then_some(Blocker::TooFewReplicas(reference)),
            // Files often leave out a whole kind of controller.
            None if cluster.objects.count(kind) == 0 => None,
            None => cluster
                .would_see(kind, pod.namespace(), &owner.name)
                .then_some(Blocker::ControllerMissing(reference)),
        }
    }
}

/// Whether the autoscaler evicts a pod without looking at its volumes.
pub fn is_exempt(pod: &Pod) -> bool {
    is_daemon(pod) || pod.metadata.annotations.has(keys::SAFE_TO_EVICT, "true")
}

/// Whether Karpenter takes a node with only such pods for empty.
pub(crate) fn leaves_node_empty(pod: &Pod) -> bool {
    is_daemon(pod)
        || pod.metadata.is_terminating()
        || pod.metadata.annotations.contains(keys::MIRROR_POD)
}

/// Whether the autoscaler takes a pod for a DaemonSet's, which needs no other node.
pub(crate) fn is_daemon(pod: &Pod) -> bool {
    pod.metadata.controller_of_kind(Kind::DaemonSet).is_some()
        || pod.metadata.annotations.has(keys::DAEMONSET_POD, "true")
}

/// The kind under which the autoscaler checks that a pod's controller exists.
///
/// It spares the DaemonSets and StatefulSets of other API groups, but not their Jobs or ReplicaSets.
fn looked_up(pod: &Pod, owner: &Owner) -> Option<Kind> {
    let built_in = |kind| Kind::recognize(&owner.api_version, &owner.kind).filter(|it| *it == kind);
    match replicated_kind(owner) {
        Some(Kind::ReplicationController) => Some(Kind::ReplicationController),
        _ if is_daemon(pod) => built_in(Kind::DaemonSet),
        Some(Kind::StatefulSet) => built_in(Kind::StatefulSet),
        other => other,
    }
}

/// The local volumes that `safe-to-evict-local-volumes` does not name. Spaces are not trimmed.
pub fn unlisted_local_volumes(pod: &Pod) -> impl Iterator<Item = &PodVolume> {
    let listed = pod.metadata.annotations.get(keys::SAFE_TO_EVICT_VOLUMES).map_or("", Text::as_str);
    let local = pod.spec.volumes.iter().filter(|volume| volume.is_local_storage());
    local.filter(|volume| listed.split(',').all(|name| volume.name != name))
}

/// The autoscaler goes by the kind's name alone, whatever its group.
fn replicated_kind(owner: &Owner) -> Option<Kind> {
    let known = [Kind::ReplicaSet, Kind::ReplicationController, Kind::Job, Kind::StatefulSet];
    known.into_iter().find(|kind| owner.kind == kind.name())
}

/// The value of Karpenter's do-not-disrupt while it holds: for ever, or for a time from the pod's start.
pub(crate) fn protection<'p>(cluster: &Cluster<'_>, pod: &'p Pod) -> Option<&'p Text> {
    let value = pod.metadata.annotations.get(keys::DO_NOT_DISRUPT)?;
    let lasts = |time: jiff::SignedDuration| {
        let age = pod.status.start_time.map(|start| cluster.snapshot.taken.duration_since(start));
        time.is_positive() && age.is_none_or(|age| age < time)
    };
    (value == "true" || value.parse().is_ok_and(lasts)).then_some(value)
}
