//! A move that a VolumeMove has asked for stops its pods only when that allows.

use jiff::Timestamp;
use serde::Deserialize;

use super::{Failure, Flow, MoveView, Stage, fail, wait};
use crate::objects::volume_move::{Gate, VolumeMove};
use crate::procedure::Wait;

/// After so many seconds a copy that waits makes new passes, which also keep its helpers alive.
const REST: i64 = 60;

impl MoveView<'_> {
    /// Until the swap, a deletion rolls it back. A stop that has begun outlasts its window.
    pub(super) fn ensure_wanted(self) -> Flow {
        let stage = &self.record.stage;
        if self.record.is_committed() || matches!(stage, Stage::RollingBack | Stage::Abandoned) {
            return Ok(());
        }
        match self.gate()? {
            gate @ Gate::Cancelled => fail(Failure::Shut(gate)),
            gate @ Gate::Closed(_) if *stage == Stage::Preparing => fail(Failure::Shut(gate)),
            _ => Ok(()),
        }
    }

    pub(super) fn await_gate(self) -> Flow {
        let gate = self.gate()?;
        let last_pass =
            self.record.passes.milliseconds.last().filter(|_| self.record.request.is_some());
        // A volume that takes long to read is not read over and over.
        let is_worth_it = |took: &u64| gate == Gate::Open || took / 1000 < REST.unsigned_abs();
        if last_pass.is_some_and(is_worth_it) && !self.is_within(REST)? {
            return self.note(|record| record.passes.milliseconds.clear());
        }
        match gate {
            Gate::Open => Ok(()),
            shut => wait(Wait::Moment(format!("its turn to stop: {shut}"))),
        }
    }

    /// A budget can put the first eviction off for long, so the gate is looked at once more.
    pub(super) fn ensure_may_stop(self) -> Flow {
        match self.record.outages.is_empty() && self.gate()? != Gate::Open {
            true => self.enter(Stage::Rewinding),
            false => Ok(()),
        }
    }

    fn gate(self) -> Flow<Gate> {
        let Some(request) = &self.record.request else { return Ok(Gate::Open) };
        let found =
            self.seen.get(&request.reference())?.and_then(|it| VolumeMove::deserialize(it).ok());
        let now = Timestamp::from_second(self.seen.now()?).unwrap_or_default();
        Ok(found.filter(|it| it.identity() == *request).map_or(Gate::Cancelled, |it| it.gate(now)))
    }
}
