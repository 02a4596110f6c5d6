//! What files show of the objects that were left out of them.
//!
//! Files cannot say "there are none". But objects point at each other, and a dump of some
//! namespaces still has the volumes and attachments of all.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::objects::snapshot::is_depended_on;
use crate::objects::{
    Claim, Kind, Objects, Pod, PodState, PodStatus, Ref, Resource, StoragePhase, Workload,
};
use crate::{Gap, Text, keys, words};

const STRIPPED: &str = "the files give neither their nodes nor their status; \
    give `kubectl get pods -A -o yaml` as kubectl prints it";

impl Gap {
    /// What someone must have left out of the files that hold these objects.
    pub fn left_out_of_files(objects: &Objects) -> Vec<Self> {
        let bound = objects.volumes.iter().filter(|it| it.phase() == StoragePhase::Bound);
        let bound = bound.filter_map(|volume| volume.claim()).collect_vec();
        let mut gaps = kinds(objects);
        gaps.extend(nodes(objects));
        if !objects.claims.is_empty() {
            gaps.extend(claims(objects, &bound));
        }
        gaps.extend(pods(objects, &bound));
        gaps
    }

    /// A kind of which files hold nothing in a namespace, although it has some or may have.
    pub fn namespace_left_out(kind: Kind, namespace: &Text) -> Self {
        let reason = "left out of the files; add `kubectl get pods,pvc -A -o yaml`";
        Self::of_namespace(kind, namespace, reason)
    }

    /// Why files may not show every pod of a node. A check can live with these doubts, but not a
    /// verdict that a node is safe to empty.
    pub fn doubts_about_pods(objects: &Objects) -> Vec<Self> {
        if objects.pods.is_empty() {
            return vec![whole(Kind::Pod)];
        }
        // A pod that a server has just made has no node or status either.
        let has_placed = objects.pods.iter().any(|pod| !is_stripped(pod));
        let is_new = |pod: &Pod| has_placed && pod.metadata.creation_timestamp.is_some();
        let stripped = objects.pods.iter().filter(|pod| is_stripped(pod) && !is_new(pod));
        let namespaces = stripped.map(Resource::namespace).dedup();
        let stripped = namespaces.map(|it| Self::of_namespace(Kind::Pod, it, STRIPPED));

        let used: FxHashSet<(&Text, Text)> = (objects.pods.iter())
            .flat_map(|pod| pod.claim_names().map(|name| (pod.namespace(), name)))
            .collect();
        let unused = attached(objects)
            .filter(|claim| !used.contains(&(&claim.namespace, claim.name.clone())))
            .into_group_map_by(|claim| claim.namespace.clone());
        let unused = unused.into_iter().map(|(namespace, claims)| {
            let claims = words::listed(claims.iter().map(Ref::short).sorted().dedup());
            let reason = format!(
                "none in the files uses {claims}, attached all the same; add `kubectl get pods -A -o yaml`"
            );
            Self::of_namespace(Kind::Pod, &namespace, reason)
        });
        stripped
            .chain(unused.sorted())
            .chain(sets_without_pods(objects))
            .unique_by(|it| it.object.clone())
            .collect()
    }
}

/// A StatefulSet makes its first pod at once, whether or not that can run.
fn sets_without_pods(objects: &Objects) -> impl Iterator<Item = Gap> {
    let has_none = |set: &&Workload| {
        set.replicas() > 0
            && !set.spec.volume_claim_templates.is_empty()
            && objects.pods.starting_with(set.namespace(), set.name()).next().is_none()
    };
    objects.stateful_sets.iter().filter(has_none).map(|set| {
        let name = set.short();
        let reason =
            format!("none in the files belongs to {name}; add `kubectl get pods -A -o yaml`");
        Gap::of_namespace(Kind::Pod, set.namespace(), reason)
    })
}

fn whole(kind: Kind) -> Gap {
    let (plural, all) = (kind.plural(), if kind.is_namespaced() { " -A" } else { "" });
    Gap::of_kind(kind, format!("the files hold none; add `kubectl get {plural}{all} -o yaml`"))
}

/// Nodes and CSINodes exist in every cluster. Claims, volumes and classes were left out if another
/// object depends on one and does not itself show that it is gone.
fn kinds(objects: &Objects) -> Vec<Gap> {
    let needs_volume = |claim: &Claim| !claim.spec.volume_name.is_empty() && !claim.is_lost();
    let needs_claim = |pod: &Pod| {
        let said_missing = scheduler_said(pod, "persistentvolumeclaim")
            && scheduler_said(pod, "\" not found")
            || scheduler_said(pod, "waiting for ephemeral volume controller");
        pod.state() != PodState::Finished && pod.claim_names().next().is_some() && !said_missing
    };
    let needs_class = |claim: &Claim| {
        !claim.is_bound()
            && claim.spec.volume_name.is_empty()
            && claim.class_name().map_or(claim.status.phase.is_none(), |name| !name.is_empty())
            && !shows_missing_class(objects, claim)
    };
    let has_claims = objects.volumes.iter().any(|volume| volume.phase() == StoragePhase::Bound);
    let supplementary = Kind::ALL.iter().filter(|kind| kind.is_supplementary());
    [
        (Kind::Node, true),
        (Kind::CSINode, true),
        (Kind::StorageClass, objects.classes.is_empty() && objects.claims.iter().any(needs_class)),
        (Kind::PersistentVolume, objects.claims.iter().any(needs_volume)),
        (Kind::PersistentVolumeClaim, has_claims || objects.pods.iter().any(needs_claim)),
    ]
    .into_iter()
    .chain(supplementary.map(|kind| (*kind, is_depended_on(*kind, objects))))
    .filter(|(kind, needed)| *needed && objects.count(*kind) == 0)
    .map(|(kind, _)| whole(kind))
    .collect()
}

/// A node's CSINode and pods are collected soon after it has gone.
fn nodes(objects: &Objects) -> Option<Gap> {
    let is_left_out = |node: &&Text| {
        objects.nodes.named(node).is_none() && objects.csi_nodes.named(node).is_some()
    };
    let running =
        objects.pods.iter().filter(|pod| pod.state() == PodState::Running && !pod.is_unready());
    let absent: BTreeSet<&Text> =
        running.map(|pod| &pod.spec.node_name).filter(is_left_out).collect();
    (!absent.is_empty() && !objects.nodes.is_empty()).then(|| {
        let absent = words::some_of(absent);
        Gap::of_kind(
            Kind::Node,
            format!("the files lack {absent}, where pods run; add `kubectl get nodes -o yaml`"),
        )
    })
}

/// A claim outlasts the pods that run on it, and its volume is Bound only while it exists.
fn claims(objects: &Objects, bound: &[Ref]) -> BTreeSet<Gap> {
    let kind = Kind::PersistentVolumeClaim;
    let has_claims: FxHashSet<&Text> =
        objects.claims.iter().map(Resource::namespace).dedup().collect();
    let running = objects.pods.iter().filter(|pod| {
        pod.state() == PodState::Running
            && pod.claim_names().next().is_some()
            && !has_claims.contains(pod.namespace())
    });
    let absent = bound.iter().filter(|it| objects.claims.find(it).is_none());
    let gap = |claim: &Ref| {
        if !has_claims.contains(&claim.namespace) {
            return Gap::namespace_left_out(kind, &claim.namespace);
        }
        let reason = "a volume is bound to it, but it is not in the files; \
            add `kubectl get pvc -A -o yaml`";
        Gap::of_object(claim.clone(), reason)
    };
    absent
        .map(gap)
        .chain(running.map(|pod| Gap::namespace_left_out(kind, pod.namespace())))
        .collect()
}

/// The namespaces with bound volumes whose pods are absent, or say nothing of where they are.
fn pods(objects: &Objects, bound: &[Ref]) -> Vec<Gap> {
    let attached: FxHashSet<Text> = attached(objects).map(|claim| claim.namespace).collect();
    // Every cluster has pods in several namespaces, and `kubectl get -n` in one.
    let is_narrowed = objects.pods.iter().map(Resource::namespace).dedup().take(2).count() == 1;
    let gap = |namespace: &Text| {
        let mut pods = objects.pods.in_namespace(namespace).peekable();
        let mut claims = objects.claims.in_namespace(namespace).peekable();
        let is_in_use = attached.contains(namespace);
        if pods.peek().is_some() {
            let lost_its_status = |claim: &Claim| claim.is_bound() && claim.status.phase.is_none();
            return (pods.all(is_stripped) && (is_in_use || claims.any(lost_its_status)))
                .then(|| Gap::of_namespace(Kind::Pod, namespace, STRIPPED));
        }
        (is_in_use || is_narrowed || claims.peek().is_none() || wants_pods(objects, namespace))
            .then(|| Gap::namespace_left_out(Kind::Pod, namespace))
    };
    let namespaces: BTreeSet<&Text> = bound.iter().map(|claim| &claim.namespace).collect();
    namespaces.into_iter().filter_map(gap).collect()
}

/// The claims whose volumes are attached and meant to stay so, as only a pod makes them.
fn attached(objects: &Objects) -> impl Iterator<Item = Ref> {
    let wanted = objects.attachments.iter().filter(|it| !it.metadata.is_terminating());
    wanted.filter_map(|it| objects.volumes.named(it.volume_name())?.claim())
}

fn wants_pods(objects: &Objects, namespace: &Text) -> bool {
    let sets = objects.stateful_sets.in_namespace(namespace);
    sets.chain(objects.deployments.in_namespace(namespace)).map(Workload::replicas).any(|it| it > 0)
}

fn is_stripped(pod: &Pod) -> bool {
    pod.spec.node_name.is_empty() && pod.status == PodStatus::default()
}

fn scheduler_said(pod: &Pod, words: &str) -> bool {
    pod.scheduler_message().is_some_and(|message| message.contains(words))
}

/// An existing class would have delayed the claim, or had it handed to a provisioner.
fn shows_missing_class(objects: &Objects, claim: &Claim) -> bool {
    !claim.metadata.annotations.contains(keys::STORAGE_PROVISIONER)
        && objects.pods.in_namespace(claim.namespace()).any(|pod| {
            scheduler_said(pod, "unbound immediate")
                && pod.claim_names().any(|name| name == *claim.name())
        })
}
