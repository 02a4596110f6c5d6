//! How far a VolumeMove has come. All but its claims' statuses follows from those and the spec.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Gate, Order, VolumeMove};
use crate::objects::{Kind, Ref};
use crate::{Text, words};

pruned! {
    pub struct Status {
        pub phase: Option<Phase>,
        /// As `3/12`.
        pub moved: Text,
        pub message: Text,
        pub conditions: Vec<Condition>,
        pub claims: Vec<ClaimStatus>,
    }

    pub struct Condition {
        pub r#type: Text,
        pub status: Text,
        pub reason: Option<Phase>,
        pub message: Text,
        pub last_transition_time: Timestamp,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimStatus {
    pub namespace: Text,
    pub name: Text,
    pub stage: Stage,
    pub message: Text,
    /// Its entry in the journal, which `undo` takes.
    pub run: Text,
    pub new_volume: Text,
    /// What a copy has sent, or the size of a snapshot that has been restored.
    pub bytes: u64,
    /// Of a copy's latest pass.
    pub bytes_left: u64,
    pub bytes_per_second: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Timestamp>,
    pub downtime: Vec<Downtime>,
}

/// What any move, a VolumeMove's or a person's, last wrote into the journal for onlookers.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub at: Timestamp,
    pub claims: Vec<ClaimStatus>,
}

/// From a pod's eviction until its successor was as ready as it had been.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Downtime {
    pub pod: Ref,
    pub seconds: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    Waiting,
    Moving,
    Paused,
    /// The controller cannot go on, and keeps trying.
    Blocked,
    Cancelling,
    Complete,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Pending,
    /// The pods run, and the data are sent ahead.
    Warming,
    Stopping,
    /// The last pass or snapshot.
    Filling,
    Swapping,
    Starting,
    RollingBack,
    Moved,
    /// It has its new volume, but its pods were not seen to come back.
    Unverified,
    Failed,
}

impl Phase {
    pub const ALL: [Self; 7] = [
        Self::Waiting,
        Self::Moving,
        Self::Paused,
        Self::Blocked,
        Self::Cancelling,
        Self::Complete,
        Self::Failed,
    ];

    pub fn is_final(self) -> bool {
        matches!(self, Self::Complete | Self::Failed)
    }
}

impl Stage {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Moved | Self::Unverified | Self::Failed)
    }

    pub fn is_under_way(self) -> bool {
        self != Self::Pending && !self.is_final()
    }

    /// Whether pods may be held off.
    pub fn is_a_stop(self) -> bool {
        matches!(self, Self::Stopping | Self::Filling | Self::Swapping | Self::RollingBack)
    }
}

impl ClaimStatus {
    pub fn new(claim: &Ref, stage: Stage, message: impl Into<Text>) -> Self {
        let (namespace, name) = (claim.namespace.clone(), claim.name.clone());
        Self { namespace, name, stage, message: message.into(), ..Self::default() }
    }

    pub fn claim(&self) -> Ref {
        Ref::new(Kind::PersistentVolumeClaim, &self.namespace, &self.name)
    }
}

impl VolumeMove {
    /// The status of each of its claims. One that has none is pending.
    pub fn claims(&self) -> BTreeMap<Ref, ClaimStatus> {
        let pending = |claim| ClaimStatus::new(&claim, Stage::Pending, "");
        let all = self.spec.moves.iter().flat_map(Order::claim_names).map(pending);
        all.chain(self.status.claims.iter().cloned()).map(|it| (it.claim(), it)).collect()
    }

    /// Its status with these claims. `obstacle` is what keeps the controller from going on.
    pub fn status_with(
        &self,
        claims: Vec<ClaimStatus>,
        obstacle: Option<&Text>,
        now: Timestamp,
    ) -> Status {
        let (phase, message) = self.standing(&claims, obstacle, now);
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let condition = |(name, holds): (&str, bool)| {
            let status = Text::from(if holds { "True" } else { "False" });
            let same =
                self.status.conditions.iter().find(|it| it.r#type == name && it.status == status);
            Condition {
                r#type: name.into(),
                last_transition_time: same.map_or(now, |it| it.last_transition_time),
                status,
                reason: Some(phase),
                message: message.clone(),
            }
        };
        let conditions = [
            ("Progressing", !phase.is_final()),
            ("Complete", phase == Phase::Complete),
            ("Failed", phase == Phase::Failed),
        ];
        let moved = claims.iter().filter(|it| it.stage == Stage::Moved).count();
        Status {
            phase: Some(phase),
            moved: format!("{moved}/{}", claims.len()).into(),
            conditions: conditions.map(condition).into(),
            message,
            claims,
        }
    }

    fn standing(
        &self,
        claims: &[ClaimStatus],
        obstacle: Option<&Text>,
        now: Timestamp,
    ) -> (Phase, Text) {
        let such = |test: fn(Stage) -> bool| claims.iter().filter(move |it| test(it.stage));
        let failures = || such(|it| it.is_final() && it != Stage::Moved);
        if claims.iter().all(|it| it.stage.is_final()) {
            let Some(first) = failures().next() else {
                return (Phase::Complete, "every claim has moved".into());
            };
            let message =
                format!("{} failed. {}: {}", failures().count(), first.claim(), first.message);
            return (Phase::Failed, message.into());
        }
        let under_way = such(Stage::is_under_way).count();
        let (phase, message) = match (obstacle, self.gate(now)) {
            (Some(obstacle), _) => (Phase::Blocked, obstacle.to_string()),
            (None, Gate::Open) => {
                (Phase::Moving, format!("{} under way", words::count(under_way, "claim")))
            }
            (None, gate @ (Gate::Early(_) | Gate::Closed(_))) => (Phase::Waiting, gate.to_string()),
            (None, gate @ Gate::Paused) => (Phase::Paused, gate.to_string()),
            (None, Gate::Cancelled) => {
                (Phase::Cancelling, "what has not been swapped is rolled back".to_owned())
            }
        };
        (phase, message.into())
    }
}
