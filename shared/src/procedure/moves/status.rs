//! A move as those see it who follow it.

use itertools::Itertools;
use jiff::Timestamp;

use super::{ClaimMove, Move, Stage};
use crate::objects::volume_move::{self, ClaimStatus};
use crate::plan::moves::Method;

impl Move {
    /// One for each of its claims.
    pub fn statuses(&self, started: Timestamp) -> Vec<ClaimStatus> {
        let stage = self.outward_stage();
        let ended = Timestamp::from_second(self.noted.max(started.as_second())).ok();
        let setback = self.setback.as_ref().map(|why| match self.stage {
            Stage::Abandoned => format!("{why}. It was rolled back."),
            _ => why.to_string(),
        });
        let retained = self.policies_kept().map(|notice| notice.to_string());
        let message = setback.into_iter().chain(retained).join(" ");
        let status = |claim: &ClaimMove| ClaimStatus {
            run: self.id.as_str().into(),
            new_volume: claim
                .new
                .as_ref()
                .filter(|_| self.is_committed())
                .map(|it| it.name.clone())
                .unwrap_or_default(),
            bytes: match claim.transfer.method {
                Method::Snapshot(_) if self.is_committed() => {
                    claim.transfer.size.units().try_into().unwrap_or_default()
                }
                _ => claim.meter.sent.saturating_add(claim.meter.sending),
            },
            bytes_left: claim.meter.left,
            bytes_per_second: claim.meter.per_second,
            started: Timestamp::from_second(started.as_second()).ok(),
            ended: ended.filter(|_| stage.is_final()),
            downtime: self.downtime.clone().unwrap_or_default(),
            ..ClaimStatus::new(&claim.transfer.claim, stage, message.as_str())
        };
        self.claims.iter().map(status).collect()
    }

    fn outward_stage(&self) -> volume_move::Stage {
        use volume_move::Stage as Outward;

        match self.stage {
            Stage::Preparing => Outward::Warming,
            Stage::Holding | Stage::Stopping | Stage::Detaching(_) | Stage::Rewinding => {
                Outward::Stopping
            }
            Stage::Filling => Outward::Filling,
            Stage::Reserving | Stage::Swapping | Stage::Releasing => Outward::Swapping,
            Stage::Settling => Outward::Starting,
            Stage::RollingBack => Outward::RollingBack,
            Stage::Made if self.downtime.is_some() => Outward::Moved,
            Stage::Made => Outward::Unverified,
            Stage::Abandoned if self.is_postponed => Outward::Pending,
            Stage::Abandoned => Outward::Failed,
        }
    }
}
