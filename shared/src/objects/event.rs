//! Events. One counts as evidence for as long as its object is still stuck at that step.

use jiff::Timestamp;

use super::{Kind, Meta, ObjectReference, Prune};
use crate::Text;

pruned! {
    pub struct Event {
        pub metadata: Meta,
        #[serde(alias = "regarding")]
        pub involved_object: ObjectReference,
        pub reason: Text,
        #[serde(alias = "note")]
        pub message: Text,
        #[serde(alias = "deprecatedLastTimestamp")]
        pub last_timestamp: Option<Timestamp>,
        pub series: EventSeries,
    }

    pub struct EventSeries {
        pub last_observed_time: Option<Timestamp>,
    }
}

impl Event {
    /// The autoscaler's event for a pod that no new node would help.
    pub(crate) const NO_SCALE_UP: &str = "NotTriggerScaleUp";
    /// The autoscaler's event for a pod that it adds a node for.
    pub const SCALE_UP: &str = "TriggeredScaleUp";
    /// A provisioner's event for a claim that it could not serve.
    pub(crate) const PROVISIONING_FAILED: &str = "ProvisioningFailed";
    /// A provisioner's event for each attempt that it begins.
    pub(crate) const PROVISIONING: &str = "Provisioning";
    pub(crate) const FAILED_BINDING: &str = "FailedBinding";
    /// A StatefulSet's event for a claim that the server refused.
    pub(crate) const FAILED_CREATE: &str = "FailedCreate";
    pub(crate) const FAILED_SCHEDULING: &str = "FailedScheduling";
    pub(crate) const FAILED_ATTACH: &str = "FailedAttachVolume";
    pub(crate) const ATTACHED: &str = "SuccessfulAttachVolume";
    pub(crate) const FAILED_MOUNT: &str = "FailedMount";
    pub(crate) const FAILED_MAP: &str = "FailedMapVolume";
    /// A kubelet's event for a pod whose volumes it will not mount until the node has a network.
    pub(crate) const NO_NETWORK: &str = "NetworkNotReady";
    pub(crate) const POPULATOR_FAILED: &str = "PopulatorFailed";
    pub(crate) const CHANGING_OWNERSHIP: &str = "VolumePermissionChangeInProgress";

    /// The reasons that say something about volumes.
    pub const REASONS: [&str; 9] = [
        Self::NO_SCALE_UP,
        Self::PROVISIONING_FAILED,
        "ClaimLost",
        Self::FAILED_ATTACH,
        Self::FAILED_BINDING,
        Self::FAILED_MAP,
        Self::FAILED_MOUNT,
        Self::FAILED_SCHEDULING,
        "VolumeMismatch",
    ];

    /// What populators say of a claim that they cannot fill.
    pub(crate) const POPULATOR_FAILURES: [&str; 7] = [
        "PopulatorCreationError",
        "PopulatorDataSourceNotFound",
        Self::POPULATOR_FAILED,
        "UnrecognizedDataSourceKind",
        "VolSyncPopulatorError",
        "VolSyncPopulatorReplicationDestinationMissing",
        "VolSyncPopulatorReplicationDestinationNoLatestImage",
    ];

    /// The reasons that show a step under way, or done.
    pub const PROGRESS: [&str; 3] = [Self::PROVISIONING, Self::ATTACHED, Self::CHANGING_OWNERSHIP];

    /// What a kubelet says only once every volume is mounted. Before Kubernetes 1.36 it does not
    /// update the pod's status between mounting and the end of the pull, so nothing else tells a
    /// large image from a mount that hangs.
    pub const PAST_MOUNTING: [&str; 2] = ["Pulling", "FailedCreatePodSandBox"];

    /// Whether it tells of something that went wrong with a volume.
    pub(crate) fn is_failure(&self) -> bool {
        Self::REASONS.iter().chain(&Self::POPULATOR_FAILURES).any(|reason| self.reason == *reason)
    }

    pub fn last_seen(&self) -> Option<Timestamp> {
        self.series.last_observed_time.or(self.last_timestamp).or(self.metadata.creation_timestamp)
    }
}

impl Prune for Event {
    fn prune(&mut self, _: Kind) {
        match self.reason.as_str() {
            // Only that it happened matters, and an event without a message is dropped.
            reason
                if Self::PAST_MOUNTING.contains(&reason)
                    || [Self::NO_NETWORK, Self::SCALE_UP].contains(&reason) =>
            {
                self.message = self.reason.clone();
            }
            reason if self.is_failure() || Self::PROGRESS.contains(&reason) => {}
            Self::FAILED_CREATE if self.message.split(' ').nth(1) == Some("Claim") => {}
            _ => self.message = Text::EMPTY,
        }
    }
}
