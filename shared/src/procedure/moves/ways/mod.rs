//! How each way of moving data is carried out, a file for each.

mod back;
mod copy;
mod empty;
mod snapshot;

use serde_json::Value;

use super::rights::Right;
use super::{ClaimMove, Flow, Part};
use crate::objects::Ref;
use crate::plan::moves::{Method, Transfer};

/// What a way adds to the stages, in the order in which they come to it. Each is a condition.
pub(super) trait Way {
    fn rights(&self, _: &Transfer) -> Vec<Right> {
        Vec::new()
    }

    /// What it would create, for a dry run.
    fn objects(&self, _: Part<'_>) -> Vec<(Ref, Value)> {
        Vec::new()
    }

    /// Whether the new volume is made under a staging claim.
    fn stages(&self, _: &ClaimMove) -> bool {
        true
    }

    /// Asks for what takes long. This comes for all claims before any is waited for.
    fn begin(&self, _: Part<'_>) -> Flow {
        Ok(())
    }

    /// Tries all that can fail, while the pod runs.
    fn rehearse(&self, part: Part<'_>) -> Flow;

    /// Does all that shortens the outage, once every claim has been rehearsed.
    fn warm(&self, _: Part<'_>) -> Flow {
        Ok(())
    }

    /// Whether it reads the old disk from outside its node, and so only once that has detached it.
    fn needs_detachment(&self) -> bool {
        false
    }

    /// As [`Self::begin`], once the pod has stopped.
    fn cut(&self, _: Part<'_>) -> Flow {
        Ok(())
    }

    /// Holds once the new volume has the last write.
    fn fill(&self, part: Part<'_>) -> Flow;

    /// Has whatever it has attached or mounted let go of the volumes.
    fn let_go(&self, _: Part<'_>) -> Flow {
        Ok(())
    }

    /// Gives up what it took from the old disk after the stop, since the pod may have written again.
    fn rewind(&self, _: Part<'_>) -> Flow {
        Ok(())
    }

    /// Whether it has shown that the new volume held nothing before.
    fn vouches(&self, _: &ClaimMove) -> bool {
        false
    }

    /// Deletes what only served to make the new volume.
    fn tidy(&self, _: Part<'_>) -> Flow {
        Ok(())
    }

    /// What it keeps until a pod has shown that the new volume works.
    fn kept(&self, _: Part<'_>) -> Option<Ref> {
        None
    }

    fn delete_kept(&self, _: Part<'_>) -> Flow {
        Ok(())
    }
}

pub(super) fn of(transfer: &Transfer) -> &dyn Way {
    match &transfer.method {
        Method::Snapshot(way) => way,
        Method::Copy(way) => way,
        Method::Empty => &empty::Empty,
        Method::Back => &back::Back,
    }
}
