//! Events. They expire and their wording changes, so they only ever support a verdict.

use jiff::Timestamp;

use super::{Kind, Meta, ObjectReference, Prune};
use crate::Text;

pruned! {
    /// An Event of either API group.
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
    pub const NO_SCALE_UP: &str = "NotTriggerScaleUp";
    /// A provisioner's event for a claim that it could not serve.
    pub const PROVISIONING_FAILED: &str = "ProvisioningFailed";

    /// The reasons that say something about volumes. Other events are dropped.
    pub const REASONS: [&str; 9] = [
        Self::NO_SCALE_UP,
        Self::PROVISIONING_FAILED,
        "ClaimLost",
        "FailedAttachVolume",
        "FailedBinding",
        "FailedMapVolume",
        "FailedMount",
        "FailedScheduling",
        "VolumeMismatch",
    ];

    pub fn last_seen(&self) -> Option<Timestamp> {
        self.series.last_observed_time.or(self.last_timestamp).or(self.metadata.creation_timestamp)
    }
}

impl Prune for Event {
    fn prune(&mut self, _: Kind) {
        if !Self::REASONS.contains(&self.reason.as_str()) {
            self.message = Text::EMPTY;
        }
    }
}
