//! The VolumeMove: an exact plan that has been approved, and when it may stop pods.
//!
//! Its schema is `deploy/volume-move-crd.yaml`. No analysis reads it, so it is no [`Kind`].

mod status;

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::status::{ClaimStatus, Condition, Downtime, Phase, Progress, Stage, Status};
use super::{AccessMode, Kind, Meta, Quantity, Ref};
use crate::Text;

pub const GROUP_VERSION: &str = "voltopo.dev/v1alpha1";
pub const KIND: &str = "VolumeMove";
pub const MOST_MOVES: usize = 500;
/// An eviction that is sent later than this before a window's end might arrive after it.
const MARGIN: SignedDuration = SignedDuration::from_secs(3);

pruned! {
    pub struct VolumeMove {
        pub api_version: Text,
        pub kind: Text,
        pub metadata: Meta,
        pub spec: Spec,
        pub status: Status,
    }

    pub struct Spec {
        pub reason: Text,
        pub window: Option<Window>,
        pub paused: bool,
        pub parallel: usize,
        /// A duration, such as `30s`.
        pub max_downtime: Text,
        pub force: bool,
        pub force_managed: bool,
        pub moves: Vec<Order>,
    }

    pub struct Window {
        pub start: Timestamp,
        pub end: Timestamp,
        /// For how long before the start the data may be sent ahead.
        pub warm_up: Text,
    }

    /// The claims that move together.
    pub struct Order {
        pub namespace: Text,
        /// Those whose pods may be stopped, as `statefulset/db`.
        pub workloads: Vec<Text>,
        /// The place to which the new volumes are tied.
        pub to: Text,
        /// The node of that place to use, if it still suits.
        pub node: Text,
        pub claims: Vec<ClaimOrder>,
    }

    pub struct ClaimOrder {
        pub name: Text,
        /// The volume that it must still have.
        pub volume: Text,
        /// Without a way, `to_volume` has the data already.
        pub by: Option<By>,
        /// Whether it is copied if its snapshot does not restore.
        pub or_copy: bool,
        pub snapshot_class: Text,
        pub class: Text,
        pub access_modes: Vec<AccessMode>,
        /// Only if that is to change.
        pub size: Option<Quantity>,
        pub to_volume: Text,
    }

    /// One VolumeMove, and not a later one of its name.
    pub struct Identity {
        pub name: Text,
        pub uid: Text,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum By {
    Snapshot,
    Copy,
    Empty,
}

/// Whether a stop may begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Open,
    Early(Timestamp),
    Paused,
    Closed(Timestamp),
    Cancelled,
}

impl VolumeMove {
    pub fn new(name: Text, spec: Spec) -> Self {
        let metadata = Meta { name, ..Meta::default() };
        Self {
            api_version: GROUP_VERSION.into(),
            kind: KIND.into(),
            metadata,
            spec,
            ..Self::default()
        }
    }

    pub fn identity(&self) -> Identity {
        Identity { name: self.metadata.name.clone(), uid: self.metadata.uid.clone() }
    }

    pub fn gate(&self, now: Timestamp) -> Gate {
        match &self.spec.window {
            _ if self.metadata.is_terminating() => Gate::Cancelled,
            Some(window) if window.end.duration_since(now) <= MARGIN => Gate::Closed(window.end),
            _ if self.spec.paused => Gate::Paused,
            Some(window) if now < window.start => Gate::Early(window.start),
            _ => Gate::Open,
        }
    }

    /// Whether a move may begin to send its data ahead.
    pub fn is_due(&self, now: Timestamp) -> bool {
        let warm_up = self.spec.window.as_ref().and_then(|it| it.warm_up.parse().ok());
        match self.gate(now) {
            Gate::Open => true,
            Gate::Early(start) => start.duration_since(now) <= warm_up.unwrap_or_default(),
            Gate::Paused | Gate::Closed(_) | Gate::Cancelled => false,
        }
    }
}

impl Identity {
    pub fn reference(&self) -> Ref {
        Ref { kind: KIND.into(), namespace: Text::EMPTY, name: self.name.clone() }
    }
}

impl Order {
    pub fn claim_names(&self) -> impl Iterator<Item = Ref> {
        self.claims
            .iter()
            .map(|it| Ref::new(Kind::PersistentVolumeClaim, &self.namespace, &it.name))
    }

    pub fn shares_a_workload(&self, other: &Self) -> bool {
        self.namespace == other.namespace
            && self.workloads.iter().any(|it| other.workloads.contains(it))
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open => write!(f, "pods may be stopped"),
            Self::Early(start) => write!(f, "the window opens at {start}"),
            Self::Paused => write!(f, "spec.paused is set"),
            Self::Closed(end) => write!(f, "the window closed at {end}. Set a new spec.window"),
            Self::Cancelled => write!(f, "the VolumeMove was deleted"),
        }
    }
}
