//! Volume snapshots, their contents and their classes.

use super::{Kind, Labels, Meta, Prune};
use crate::Text;

pruned! {
    pub struct VolumeSnapshot {
        pub metadata: Meta,
        pub spec: SnapshotSpec,
        pub status: SnapshotStatus,
    }

    pub struct SnapshotSpec {
        pub source: SnapshotSource,
        pub volume_snapshot_class_name: Text,
    }

    pub struct SnapshotSource {
        pub persistent_volume_claim_name: Text,
        pub volume_snapshot_content_name: Text,
    }

    pub struct SnapshotStatus {
        pub ready_to_use: bool,
        pub bound_volume_snapshot_content_name: Text,
        /// Set once the snapshot is cut. Uploading it can take hours more.
        pub creation_time: Option<jiff::Timestamp>,
        pub restore_size: Option<super::Quantity>,
        pub error: SnapshotError,
    }

    pub struct SnapshotError {
        pub message: Text,
    }

    /// A VolumeSnapshotContent.
    pub struct SnapshotContent {
        pub metadata: Meta,
        pub spec: SnapshotContentSpec,
        pub status: SnapshotContentStatus,
    }

    pub struct SnapshotContentSpec {
        pub driver: Text,
    }

    pub struct SnapshotContentStatus {
        pub error: SnapshotError,
    }

    /// A VolumeSnapshotClass.
    pub struct SnapshotClass {
        pub metadata: Meta,
        pub driver: Text,
        /// Only those that say what kind of snapshot it takes.
        pub parameters: Labels,
    }
}

impl VolumeSnapshot {
    /// The content that it is bound to or asks for, if any.
    pub(crate) fn content_name(&self) -> Option<&Text> {
        let bound = self.status.bound_volume_snapshot_content_name.non_empty();
        bound.or(self.spec.source.volume_snapshot_content_name.non_empty())
    }
}

impl SnapshotClass {
    pub fn is_default(&self) -> bool {
        self.metadata.annotations.has(crate::keys::DEFAULT_SNAPSHOT_CLASS, "true")
    }
}

impl Prune for VolumeSnapshot {}
impl Prune for SnapshotContent {}

impl Prune for SnapshotClass {
    fn prune(&mut self, _: Kind) {
        self.parameters.prune_settings();
    }
}
