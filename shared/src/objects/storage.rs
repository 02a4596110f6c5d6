//! Claims, volumes and classes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    AccessMode, Condition, Kind, LabelSelector, Labels, Meta, NodeSelector, Prune, Quantity, Ref,
    Requirement, ResourceRequirements, Resources, VolumeMode, VolumeSpec,
};
use crate::drivers::Migration;
use crate::{Text, keys};

pruned! {
    /// A PersistentVolumeClaim.
    pub struct Claim {
        pub metadata: Meta,
        pub spec: ClaimSpec,
        pub status: ClaimStatus,
    }

    pub struct ClaimSpec {
        pub access_modes: Vec<AccessMode>,
        pub volume_mode: VolumeMode,
        pub resources: ResourceRequirements,
        pub selector: Option<Box<LabelSelector>>,
        /// No class and the empty class differ: only the first is ever given the default.
        pub storage_class_name: Option<Text>,
        pub volume_attributes_class_name: Text,
        pub volume_name: Text,
        /// Folded into `dataSourceRef`, as a server does.
        pub data_source: Option<Box<DataSource>>,
        pub data_source_ref: Option<Box<DataSource>>,
    }

    /// What a new volume is filled from.
    pub struct DataSource {
        pub api_group: Text,
        pub kind: Text,
        pub namespace: Text,
        pub name: Text,
    }

    /// A VolumeAttributesClass.
    pub struct AttributesClass {
        pub metadata: Meta,
        pub driver_name: Text,
    }

    /// A PersistentVolume.
    pub struct Volume {
        pub metadata: Meta,
        pub spec: VolumeSpec,
        pub status: VolumeStatus,
    }

    pub struct ClaimStatus {
        /// Absent from manifests that no server has seen.
        pub phase: Option<StoragePhase>,
        /// Only while it is not what the claim asks for.
        pub capacity: Resources,
        pub conditions: Vec<Condition>,
        pub allocated_resource_statuses: Labels,
        /// As `capacity`.
        pub allocated_resources: Resources,
        pub current_volume_attributes_class_name: Text,
        pub modify_volume_status: Option<Box<Modification>>,
    }

    pub struct Modification {
        pub status: Text,
    }

    pub struct VolumeStatus {
        pub phase: Option<StoragePhase>,
        /// These two only once it has lost its claim.
        pub message: Text,
        pub last_phase_transition_time: Option<Timestamp>,
    }

    /// A StorageClass.
    pub struct Class {
        pub metadata: Meta,
        pub provisioner: Text,
        /// Only those that bear on where a volume is made, and on how its data are read.
        pub parameters: Labels,
        pub reclaim_policy: Text,
        /// Without their values, which can be passwords.
        pub mount_options: Vec<Text>,
        pub allow_volume_expansion: bool,
        pub volume_binding_mode: BindingMode,
        pub allowed_topologies: Vec<TopologyTerm>,
    }

    pub struct TopologyTerm {
        pub match_label_expressions: Vec<TopologyRequirement>,
    }

    pub struct TopologyRequirement {
        pub key: Text,
        pub values: Vec<Text>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StoragePhase {
    Pending,
    Available,
    Bound,
    Released,
    Failed,
    Lost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BindingMode {
    #[default]
    Immediate,
    WaitForFirstConsumer,
}

impl Claim {
    /// The finalizer that holds a claim while a scheduled pod names it.
    pub const PROTECTION: &str = "kubernetes.io/pvc-protection";

    /// Bound as the scheduler sees it, which ignores the phase.
    pub fn is_bound(&self) -> bool {
        !self.spec.volume_name.is_empty()
            && self.metadata.annotations.contains(keys::BIND_COMPLETED)
    }

    pub fn is_lost(&self) -> bool {
        self.status.phase == Some(StoragePhase::Lost)
    }

    /// The class that it names. The beta annotation overrides the field.
    pub fn class_name(&self) -> Option<&Text> {
        self.metadata.annotations.get(keys::BETA_CLASS).or(self.spec.storage_class_name.as_ref())
    }

    pub fn selected_node(&self) -> Option<&Text> {
        self.metadata.annotations.get(keys::SELECTED_NODE)
    }

    /// The snapshot, claim or populator's object that it is filled from.
    pub fn source(&self) -> Option<Ref> {
        let DataSource { kind, namespace, name, .. } = self.spec.data_source_ref.as_deref()?;
        let namespace = if namespace.is_empty() { &self.metadata.namespace } else { namespace };
        Some(Ref { kind: kind.clone(), namespace: namespace.clone(), name: name.clone() })
    }

    /// Whether Velero made it, and will bring the volume that its selector asks for.
    pub(crate) fn awaits_velero(&self) -> bool {
        let selector = self.spec.selector.as_ref().filter(|_| !self.is_bound());
        selector.is_some_and(|selector| selector.match_labels.contains(keys::VELERO_RESTORE))
    }

    pub fn size(&self) -> Quantity {
        self.spec.resources.requests.get("storage").copied().unwrap_or_default()
    }

    /// The size that it has, while that is less than it asks for.
    pub fn size_before_growth(&self) -> Option<Quantity> {
        self.status.capacity.get("storage").copied().filter(|size| *size < self.size())
    }

    pub(crate) fn condition(&self, name: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|it| it.r#type == name && it.status == "True")
    }
}

impl Volume {
    /// The finalizer that holds a volume while it is Bound.
    pub const PROTECTION: &str = "kubernetes.io/pv-protection";
    /// How the finalizer begins that holds it while it is attached.
    pub const ATTACHER: &str = "external-attacher/";
    /// The finalizers that hold it until its disk is deleted.
    pub const DELETERS: [&str; 2] =
        ["external-provisioner.volume.kubernetes.io/finalizer", "kubernetes.io/pv-controller"];

    pub(crate) const ZONE_LABELS: [&str; 4] =
        [keys::ZONE, keys::REGION, keys::BETA_ZONE, keys::BETA_REGION];

    /// Its zone and region labels, as what they demand of a node.
    pub(crate) fn zone_labels(&self) -> impl Iterator<Item = Requirement> {
        Self::ZONE_LABELS.into_iter().filter_map(|key| {
            let label = Requirement::one_of(key, zones_in(self.metadata.labels.get(key)?));
            label.values.iter().all(|zone| !zone.is_empty()).then_some(label)
        })
    }

    pub fn class_name(&self) -> &Text {
        self.metadata.annotations.get(keys::BETA_CLASS).unwrap_or(&self.spec.storage_class_name)
    }

    pub fn affinity(&self) -> Option<&NodeSelector> {
        self.spec.node_affinity.as_ref()?.required.as_ref()
    }

    pub fn size(&self) -> Quantity {
        self.spec.capacity.get("storage").copied().unwrap_or_default()
    }

    /// The phase, or the one that a hand-written volume would be given.
    pub fn phase(&self) -> StoragePhase {
        self.status.phase.unwrap_or(match &self.spec.claim_ref {
            Some(claim) if !claim.uid.is_empty() => StoragePhase::Bound,
            _ => StoragePhase::Available,
        })
    }

    pub fn is_released(&self) -> bool {
        matches!(self.phase(), StoragePhase::Released | StoragePhase::Failed)
    }

    /// Whether a pod uses it or could come to.
    pub(crate) fn is_live(&self) -> bool {
        !self.is_released() && !self.metadata.is_terminating()
    }

    pub fn deletes_its_disk(&self) -> bool {
        self.spec.persistent_volume_reclaim_policy != "Retain"
    }

    /// Whether even a volume that is attached nowhere may have this finalizer.
    pub(crate) fn is_idle_finalizer(name: &str) -> bool {
        name == Self::PROTECTION || Self::DELETERS.contains(&name)
    }

    /// Whether it is a folder on a server or a node, which nothing holds to its size.
    pub(crate) fn ignores_size(&self) -> bool {
        let is_share = self.spec.csi.as_ref().is_some_and(|it| it.driver == crate::drivers::NFS);
        is_share || self.spec.nfs.is_some() || self.local_path().is_some()
    }

    /// Whether a provisioner still holds it in order to delete its disk.
    pub(crate) fn has_deletion_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().any(|it| Self::DELETERS.contains(&it.as_str()))
    }

    /// The claim that it is bound to or reserved for.
    pub fn claim(&self) -> Option<Ref> {
        let claim = self.spec.claim_ref.as_ref()?;
        Some(Ref::new(Kind::PersistentVolumeClaim, &claim.namespace, &claim.name))
    }

    /// Whether it is reserved for this very claim, and not an earlier one of its name.
    pub(crate) fn is_reserved_for(&self, claim: &Claim) -> bool {
        self.spec.claim_ref.as_ref().is_some_and(|reserved| {
            (&reserved.namespace, &reserved.name)
                == (&claim.metadata.namespace, &claim.metadata.name)
                && (reserved.uid.is_empty() || reserved.uid == claim.metadata.uid)
        })
    }

    /// What its driver, and so its provider, knows its disk by.
    pub fn handle(&self) -> Option<Text> {
        if let Some(csi) = &self.spec.csi {
            return Some(csi.volume_handle.clone());
        }
        let (plugin, disk) = self.spec.in_tree()?;
        let translate = Migration::of_source(plugin)?.handle?;
        let zones = self.zone_labels().find(|label| label.key.ends_with("/zone"));
        Some(translate(disk.id(), zones.as_ref().map_or(&[], |label| &label.values)).into())
    }

    /// The address of its file server.
    pub(crate) fn server(&self) -> Option<&Text> {
        let of_driver = || self.spec.csi.as_ref()?.volume_attributes.get("server");
        self.spec.nfs.as_ref().map(|nfs| &nfs.server).or_else(of_driver)
    }

    /// What a provider's console knows its disk by.
    pub fn disk_id(&self) -> Option<Text> {
        let in_tree = || Some(self.spec.in_tree()?.1.id().clone());
        self.handle()
            .or_else(in_tree)
            .or_else(|| self.local_path().cloned())
            .filter(|id| !id.is_empty())
    }

    /// The file system that it names, if any.
    pub fn file_system(&self) -> Option<&Text> {
        let named = match &self.spec.csi {
            Some(csi) => csi.volume_attributes.settings().file_system().unwrap_or(&csi.fs_type),
            None => &self.spec.in_tree()?.1.fs_type,
        };
        named.non_empty()
    }

    /// The folder or device on its node, for a local or hostPath volume.
    pub(crate) fn local_path(&self) -> Option<&Text> {
        self.spec.local.as_ref().or(self.spec.host_path.as_ref()).map(|source| &source.path)
    }

    /// Whether the attach controller lets only one node have it.
    pub(crate) fn is_single_node(&self) -> bool {
        let modes = &self.spec.access_modes;
        !modes.is_empty() && !modes.iter().any(AccessMode::is_shared)
    }
}

impl Class {
    pub fn is_default(&self) -> bool {
        [keys::DEFAULT_CLASS, keys::BETA_DEFAULT_CLASS]
            .iter()
            .any(|key| self.metadata.annotations.has(key, "true"))
    }

    /// Whether claims wait for a pod before they bind.
    pub(crate) fn is_delayed(&self) -> bool {
        self.volume_binding_mode == BindingMode::WaitForFirstConsumer
    }

    pub fn provisions(&self) -> bool {
        !self.provisioner.is_empty() && self.provisioner != "kubernetes.io/no-provisioner"
    }

    /// `allowedTopologies` as a node selector, which means the same.
    pub fn topology(&self) -> Option<NodeSelector> {
        let term = |term: &TopologyTerm| super::NodeSelectorTerm {
            match_expressions: (term.match_label_expressions.iter())
                .map(|allowed| Requirement::one_of(&allowed.key, allowed.values.clone()))
                .collect(),
            match_fields: Vec::new(),
        };
        let node_selector_terms: Vec<_> = self.allowed_topologies.iter().map(term).collect();
        (!node_selector_terms.is_empty()).then_some(NodeSelector { node_selector_terms })
    }
}

/// Whether Kubernetes or a CSI sidecar puts this finalizer on claims or volumes.
pub(crate) fn is_storage_finalizer(name: &str) -> bool {
    name == Claim::PROTECTION
        || Volume::is_idle_finalizer(name)
        || name.starts_with(Volume::ATTACHER)
}

impl Prune for Claim {
    fn prune(&mut self, _: Kind) {
        self.spec.resources.limits = Resources::default();
        if self.size_before_growth().is_none() {
            (self.status.capacity, self.status.allocated_resources) = Default::default();
        }
        let source = self.spec.data_source.take();
        self.spec.data_source_ref = self.spec.data_source_ref.take().or(source);
    }
}

impl Prune for AttributesClass {}

impl Prune for Volume {
    fn prune(&mut self, _: Kind) {
        if let Some(csi) = &mut self.spec.csi {
            csi.prune();
        }
        drop_values(&mut self.spec.mount_options);
        if !self.is_released() {
            self.status = VolumeStatus { phase: self.status.phase, ..VolumeStatus::default() };
        }
        if self.spec.persistent_volume_reclaim_policy.is_empty() {
            self.spec.persistent_volume_reclaim_policy = "Retain".into();
        }
    }
}

impl Prune for Class {
    fn prune(&mut self, _: Kind) {
        self.parameters.prune_settings();
        drop_values(&mut self.mount_options);
        if self.reclaim_policy.is_empty() {
            self.reclaim_policy = "Delete".into();
        }
    }
}

pub(crate) fn zones_in(label: &str) -> impl Iterator<Item = Text> {
    label.split("__").map(|zone| zone.trim().into())
}

fn drop_values(mount_options: &mut Vec<Text>) {
    let each = mount_options.iter().flat_map(|options| options.split(','));
    let names = each.map(|option| option.split_once('=').map_or(option, |(name, _)| name));
    *mount_options = names.map(Text::from).collect();
}
