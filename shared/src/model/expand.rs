//! The pods and claims that a workload's controller would make.
//!
//! To ask where they could go, add them to a copy of the snapshot and index it again.

use std::sync::Arc;

use crate::Text;
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::{
    Claim, ClaimSource, ClaimTemplate, Kind, Labels, Meta, NodeSelector, NodeSelectorTerm, Object,
    Owner, Pod, PodSpec, PodVolume, Requirement, Resource, Taint, Toleration, Workload,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replica {
    /// The pod. A StatefulSet's has its true name, and any other is called `NAME-new-N`.
    pub pod: Pod,
    /// The claims that are made along with it. Those of a StatefulSet that exist are reused instead.
    pub claims: Vec<Claim>,
}

/// Stands for the hash by which controllers tell a template's pods from those of earlier ones.
const REVISION: &str = "new";

/// The conditions of a node that a DaemonSet's pods put up with.
const DAEMON_TOLERATES: [&str; 6] = [
    "not-ready",
    "unreachable",
    "disk-pressure",
    "memory-pressure",
    "pid-pressure",
    "unschedulable",
];

/// A workload's pods, in the order in which they are made. A manifest can ask for any number, so
/// take only as many as are needed.
pub fn replicas<'w>(
    cluster: &'w Cluster<'_>,
    workload: &'w Workload,
) -> impl ExactSizeIterator<Item = Replica> + 'w {
    replicas_after(cluster, workload, 0)
}

/// The same without the first few, which `skip` would make only to drop them.
pub(crate) fn replicas_after<'w>(
    cluster: &'w Cluster<'_>,
    workload: &'w Workload,
    skipped: usize,
) -> impl ExactSizeIterator<Item = Replica> + 'w {
    let mut template = workload.template().cloned().unwrap_or_default();
    let mut hosts = Vec::new();
    let wanted = match workload.kind {
        _ if workload.spec.template.is_none() => 0,
        Kind::DaemonSet => {
            tolerate_as_daemon(&mut template.spec);
            hosts = daemon_hosts(cluster, &template.spec);
            hosts.len()
        }
        _ => workload.replicas(),
    };
    (skipped..wanted).map(move |index| {
        let mut pod = named(workload, &template, index);
        if let Some(host) = hosts.get(index) {
            pin(&mut pod.spec, host);
        }
        let templates = workload.spec.volume_claim_templates.iter();
        let kept: Vec<Claim> =
            templates.filter_map(|template| mount(cluster, &mut pod, template)).collect();
        let mut replica = Replica::of(cluster, pod);
        replica.claims.extend(kept);
        replica
    })
}

/// A new claim as the server stores it: one that names no class gets the default.
pub fn admitted(cluster: &Cluster<'_>, mut claim: Claim) -> Claim {
    if claim.class_name().is_none() {
        claim.spec.storage_class_name = cluster.default_class().map(|class| class.name().clone());
    }
    claim
}

impl Replica {
    /// A new pod, with the claims of its ephemeral volumes.
    pub fn of(cluster: &Cluster<'_>, mut pod: Pod) -> Self {
        pod.metadata.uid = format!("{REVISION}-{}", pod.name()).into();
        let claims = pod.spec.volumes.iter().filter_map(|volume| {
            let template = &volume.ephemeral.as_ref()?.volume_claim_template;
            let mut claim = claim_for(cluster, &pod, pod.claim_name(volume)?, template);
            claim.metadata.owner_references = controlled_by(&pod);
            Some(claim)
        });
        Self { claims: claims.collect(), pod }
    }

    pub(crate) fn into_objects(self) -> impl Iterator<Item = Object> {
        let claims = self.claims.into_iter().map(Arc::new).map(Object::PersistentVolumeClaim);
        claims.chain([Object::Pod(Arc::new(self.pod))])
    }
}

/// The template with the name, labels and owner that the controller gives it.
fn named(workload: &Workload, template: &Pod, index: usize) -> Pod {
    let (owner, ordinal) = (workload.name(), workload.spec.ordinals.start.saturating_add(index));
    let name = match workload.kind {
        Kind::StatefulSet => format!("{owner}-{ordinal}"),
        _ => format!("{owner}-{REVISION}-{index}"),
    };
    let ordinal = ordinal.to_string();
    let added: &[(&str, &str)] = match workload.kind {
        Kind::StatefulSet => &[
            ("statefulset.kubernetes.io/pod-name", &name),
            ("apps.kubernetes.io/pod-index", &ordinal),
            ("controller-revision-hash", REVISION),
        ],
        Kind::DaemonSet => &[("controller-revision-hash", REVISION)],
        Kind::Deployment => &[("pod-template-hash", REVISION)],
        Kind::Job => &[("job-name", owner), ("batch.kubernetes.io/job-name", owner)],
        _ => &[],
    };
    let added = added.iter().map(|(key, value)| (Text::from(*key), Text::from(*value)));
    let labels: Labels = added.chain(template.metadata.labels.cloned()).collect();
    let metadata = Meta {
        name: name.into(),
        namespace: workload.namespace().clone(),
        labels,
        annotations: template.metadata.annotations.clone(),
        owner_references: controlled_by(workload),
        ..Meta::default()
    };
    Pod { metadata, spec: template.spec.clone(), ..Pod::default() }
}

/// Gives a StatefulSet's pod the claim of a template, and returns that claim unless it exists.
fn mount(cluster: &Cluster<'_>, pod: &mut Pod, template: &ClaimTemplate) -> Option<Claim> {
    let volume = &template.metadata.name;
    let claim_name = Text::from(format!("{volume}-{}", pod.name()));
    pod.spec.volumes.retain(|other| other.name != *volume);
    pod.spec.volumes.push(PodVolume {
        name: volume.clone(),
        persistent_volume_claim: Some(ClaimSource {
            claim_name: claim_name.clone(),
            read_only: false,
        }),
        ..PodVolume::default()
    });
    let exists = cluster.claim(pod.namespace(), &claim_name).is_some();
    (!exists).then(|| claim_for(cluster, pod, claim_name, template))
}

fn claim_for(cluster: &Cluster<'_>, pod: &Pod, name: Text, template: &ClaimTemplate) -> Claim {
    let metadata = Meta {
        name,
        namespace: pod.namespace().clone(),
        labels: template.metadata.labels.clone(),
        annotations: template.metadata.annotations.clone(),
        ..Meta::default()
    };
    admitted(cluster, Claim { metadata, spec: template.spec.clone(), ..Claim::default() })
}

fn controlled_by(owner: &impl Resource) -> Arc<Vec<Owner>> {
    Arc::new(vec![Owner {
        api_version: owner.kind().api_version().into(),
        kind: owner.kind().name().into(),
        name: owner.name().clone(),
        uid: owner.meta().uid.clone(),
        controller: true,
    }])
}

fn tolerate_as_daemon(spec: &mut PodSpec) {
    let added = daemon_tolerations(spec);
    Arc::make_mut(&mut spec.tolerations).extend(added);
}

/// Whether a taint keeps a DaemonSet's pod off a node even once that is up.
pub(crate) fn bars_daemon(taint: &Taint, template: &PodSpec) -> bool {
    !taint.is_tolerated_by(&template.tolerations)
        && daemon_tolerations(template).iter().all(|it| it.key != taint.key)
}

/// What the controller adds to a DaemonSet's template.
fn daemon_tolerations(spec: &PodSpec) -> Vec<Toleration> {
    let conditions =
        DAEMON_TOLERATES.into_iter().chain(spec.host_network.then_some("network-unavailable"));
    let toleration = |condition| Toleration {
        key: format!("node.kubernetes.io/{condition}").into(),
        operator: "Exists".into(),
        // A pod stays on a node that is down, but no new one is made for it.
        effect: match condition {
            "not-ready" | "unreachable" => "NoExecute".into(),
            _ => "NoSchedule".into(),
        },
        ..Toleration::default()
    };
    conditions.map(toleration).collect()
}

pub(crate) fn hosts_of(cluster: &Cluster<'_>, daemon_set: &Workload) -> Vec<Text> {
    let Some(template) = &daemon_set.spec.template else { return Vec::new() };
    let mut spec = template.spec.clone();
    tolerate_as_daemon(&mut spec);
    daemon_hosts(cluster, &spec)
}

/// The nodes for which the DaemonSet controller makes a pod.
fn daemon_hosts(cluster: &Cluster<'_>, spec: &PodSpec) -> Vec<Text> {
    let named = |name: &&Text| spec.node_name.is_empty() || spec.node_name == **name;
    cluster.names(&admitting(cluster, spec)).filter(named).cloned().collect()
}

/// The nodes whose labels suit a pod.
pub(super) fn selected(cluster: &Cluster<'_>, spec: &PodSpec) -> NodeSet {
    let by_affinity = spec.required_node_affinity().map(|affinity| cluster.matching(affinity));
    cluster.within_all(by_affinity.into_iter().chain([cluster.with_labels(&spec.node_selector)]))
}

/// The nodes that would suit a pod if none were cordoned, down or on its way out.
pub(crate) fn meant_for(cluster: &Cluster<'_>, spec: &PodSpec) -> NodeSet {
    selected(cluster, spec).filter(|node| {
        let mut taints = cluster.node(node).hard_taints();
        taints.all(|taint| taint.is_passing() || taint.is_tolerated_by(&spec.tolerations))
    })
}

/// The nodes whose labels and taints suit a pod.
pub(crate) fn admitting(cluster: &Cluster<'_>, spec: &PodSpec) -> NodeSet {
    let mut nodes = selected(cluster, spec);
    cluster.untolerated(spec).for_each(|(_, tainted)| nodes -= tainted);
    nodes
}

/// A DaemonSet's pod goes through the scheduler, with an affinity for its one node.
fn pin(spec: &mut PodSpec, host: &Text) {
    let match_fields = vec![Requirement::one_of("metadata.name", [host.clone()])];
    let term = NodeSelectorTerm { match_fields, ..NodeSelectorTerm::default() };
    spec.node_name = Text::EMPTY;
    spec.affinity.get_or_insert_default().node_affinity.required =
        Some(NodeSelector { node_selector_terms: vec![term] });
}
