//! A cluster at one moment, with an honest account of what could not be read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::objects::{Claim, Kind, Objects, Ref, Usage};
use crate::{Text, Version};

/// Everything that a source delivers and an analysis needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub objects: Objects,
    /// What could not be read.
    pub gaps: Vec<Gap>,
    /// The server's version, or the one that the user gave. Without it the newest kubelet's counts.
    pub version: Option<Version>,
    /// Whether the server was seen to serve volume snapshots, of which it may have none.
    pub has_snapshot_api: bool,
    /// The moment against which ages are measured.
    pub taken: Timestamp,
    /// How full some claims are, as their kubelets have said. It is not saved.
    pub usage: BTreeMap<Ref, Usage>,
}

/// Something that could not be read or judged. It is never taken for absent or healthy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The one object concerned, or the Namespace in which the kind is. Without it, the gap is the
    /// whole kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Ref>,
    /// The namespace in which the kind could be read after all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub except_namespace: Option<Text>,
    /// What is missing and why, with the way out where there is one.
    pub reason: Text,
    /// Whether it bears on the answer of the command that reports it, which then does not pass.
    #[serde(default, rename = "decisive", skip_serializing_if = "std::ops::Not::not")]
    pub is_decisive: bool,
}

const FORBIDDEN: &str = "no permission to list";

impl Snapshot {
    /// The cluster's release: the one that is stated, or else its newest kubelet's.
    pub fn release(&self) -> Version {
        let nodes = self.objects.nodes.iter();
        let kubelets = nodes.filter_map(|node| node.status.node_info.kubelet_version.parse().ok());
        self.version.or_else(|| kubelets.max()).unwrap_or(Version::ASSUMED)
    }
}

impl Gap {
    pub fn of_kind(kind: Kind, reason: impl Into<Text>) -> Self {
        Self { kind: Some(kind), ..Self::of_unknown(reason) }
    }

    pub fn of_object(object: Ref, reason: impl Into<Text>) -> Self {
        Self { kind: object.known_kind(), object: Some(object), ..Self::of_unknown(reason) }
    }

    pub fn of_namespace(kind: Kind, namespace: &Text, reason: impl Into<Text>) -> Self {
        let object = Some(Ref::cluster_scoped(Kind::Namespace, namespace));
        Self { object, ..Self::of_kind(kind, reason) }
    }

    /// Something of which not even the kind is known.
    pub fn of_unknown(reason: impl Into<Text>) -> Self {
        let reason = reason.into();
        Self { kind: None, object: None, except_namespace: None, reason, is_decisive: false }
    }

    pub fn decisive(self) -> Self {
        self.decisive_if(true)
    }

    pub fn decisive_if(self, is_decisive: bool) -> Self {
        Self { is_decisive, ..self }
    }

    /// Whether a stuck pod can go unseen behind it. What only tells of drivers is often left out of
    /// files, and then matters only where `is_in_doubt`.
    pub fn can_hide_a_fault(&self, is_in_doubt: bool) -> bool {
        match self.kind {
            Some(
                Kind::Node
                | Kind::Pod
                | Kind::PersistentVolume
                | Kind::PersistentVolumeClaim
                | Kind::StorageClass,
            ) => true,
            Some(
                Kind::CSINode | Kind::CSIDriver | Kind::CSIStorageCapacity | Kind::VolumeAttachment,
            ) => is_in_doubt || self.is_forbidden(),
            _ => false,
        }
    }

    /// The kind and the namespace, if the gap is all of a kind in one namespace.
    pub fn in_namespace(&self) -> Option<(Kind, &Text)> {
        let (kind, object) = (self.kind?, self.object.as_ref()?);
        (kind.is_namespaced() && object.kind == Kind::Namespace.name())
            .then_some((kind, &object.name))
    }

    /// Whether it lies within another namespace than this, and so does not bear on it.
    pub(crate) fn is_outside(&self, namespace: &Text) -> bool {
        let of_object = self.object.as_ref().and_then(|it| it.namespace.non_empty());
        let home = self.in_namespace().map(|(_, namespace)| namespace).or(of_object);
        home.is_some_and(|home| home != namespace)
    }

    pub fn subject(&self) -> Option<String> {
        let in_namespace = self.in_namespace();
        let part =
            in_namespace.map(|(kind, name)| format!("{} in namespace {name}", kind.plural()));
        part.or(self.object.as_ref().map(Ref::to_string))
            .or(self.kind.map(|kind| kind.plural().to_owned()))
    }

    /// A kind that may not be listed, or only in one namespace.
    pub fn forbidden(kind: Kind, except_namespace: Option<Text>) -> Self {
        let extent = if except_namespace.is_some() { " in all namespaces" } else { "" };
        let reason = format!("{FORBIDDEN} {}{extent}", kind.resource());
        Self { except_namespace, ..Self::of_kind(kind, reason) }
    }

    pub fn is_forbidden(&self) -> bool {
        self.reason.starts_with(FORBIDDEN)
    }

    /// Whether it leaves anything about these objects unjudged.
    pub fn is_needed(&self, objects: &Objects) -> bool {
        self.kind.is_none_or(|kind| !kind.is_supplementary() || is_depended_on(kind, objects))
    }
}

/// Whether an unbound claim waits for an object of a supplementary kind.
pub(crate) fn is_depended_on(kind: Kind, objects: &Objects) -> bool {
    let mut unbound = objects.claims.iter().filter(|claim| !claim.is_bound());
    let snapshot =
        |claim: &Claim| claim.source().filter(|it| it.kind == Kind::VolumeSnapshot.name());
    match kind {
        Kind::VolumeAttributesClass => {
            unbound.any(|claim| !claim.spec.volume_attributes_class_name.is_empty())
        }
        Kind::VolumeSnapshot => unbound.any(|claim| snapshot(claim).is_some()),
        Kind::VolumeSnapshotClass | Kind::VolumeSnapshotContent => unbound
            .filter_map(snapshot)
            .filter_map(|it| objects.snapshots.find(&it))
            .any(|it| kind == Kind::VolumeSnapshotContent || !it.status.ready_to_use),
        Kind::DataDownload => unbound.any(Claim::awaits_velero),
        _ => false,
    }
}
