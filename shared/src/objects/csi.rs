//! What CSI drivers and their sidecars publish.

use super::{Kind, LabelSelector, Meta, Node, Prune, Quantity};
use crate::{Text, keys};

pruned! {
    pub struct CsiNode {
        pub metadata: Meta,
        pub spec: CsiNodeSpec,
    }

    pub struct CsiNodeSpec {
        pub drivers: Vec<Registration>,
    }

    /// One driver's entry for one node.
    pub struct Registration {
        pub name: Text,
        #[serde(rename = "nodeID")]
        pub node_id: Text,
        pub topology_keys: Vec<Text>,
        pub allocatable: AttachLimit,
    }

    pub struct AttachLimit {
        pub count: Option<usize>,
    }

    pub struct CsiDriver {
        pub metadata: Meta,
        pub spec: CsiDriverSpec,
    }

    pub struct CsiDriverSpec {
        pub attach_required: Option<bool>,
        pub storage_capacity: bool,
        pub prevent_pod_scheduling_if_missing: bool,
    }

    /// A CSIStorageCapacity.
    pub struct Capacity {
        pub metadata: Meta,
        pub storage_class_name: Text,
        /// Absent means no node, and empty means all.
        pub node_topology: Option<LabelSelector>,
        pub capacity: Option<Quantity>,
        pub maximum_volume_size: Option<Quantity>,
    }

    /// A VolumeAttachment.
    pub struct Attachment {
        pub metadata: Meta,
        pub spec: AttachmentSpec,
        pub status: AttachmentStatus,
    }

    pub struct AttachmentSpec {
        pub attacher: Text,
        pub node_name: Text,
        pub source: AttachmentSource,
    }

    pub struct AttachmentSource {
        pub persistent_volume_name: Text,
    }

    pub struct AttachmentStatus {
        pub attached: bool,
        pub attach_error: Option<AttachmentError>,
        pub detach_error: Option<AttachmentError>,
    }

    pub struct AttachmentError {
        pub message: Text,
    }
}

impl CsiNode {
    pub fn registration(&self, driver: &str) -> Option<&Registration> {
        self.spec.drivers.iter().find(|registration| registration.name == driver)
    }

    /// Whether the node's kubelet hands this in-tree plugin's volumes to its CSI driver.
    pub(crate) fn migrates(&self, plugin: &str) -> bool {
        let plugins = self.metadata.annotations.get(keys::MIGRATED_PLUGINS);
        plugins.is_some_and(|plugins| plugins.split(',').any(|listed| listed == plugin))
    }
}

impl Registration {
    /// Its topology keys for which a node has no label.
    pub(crate) fn keys_missing_on<'r>(&'r self, node: &'r Node) -> impl Iterator<Item = &'r Text> {
        self.topology_keys.iter().filter(|key| node.label(key).is_none())
    }
}

impl Attachment {
    /// Empty for a volume that is written into a pod.
    pub(crate) fn volume_name(&self) -> &Text {
        &self.spec.source.persistent_volume_name
    }
}

impl Capacity {
    /// The largest volume that can be made.
    pub fn room(&self) -> Option<Quantity> {
        self.maximum_volume_size.or(self.capacity)
    }
}

impl Prune for CsiNode {}
impl Prune for Capacity {}
impl Prune for Attachment {}

impl Prune for CsiDriver {
    fn prune(&mut self, _: Kind) {
        self.spec.attach_required.get_or_insert(true);
    }
}
