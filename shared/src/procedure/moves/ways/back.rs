//! Back to the volume that an earlier move kept, as it is.

use super::Way;
use crate::procedure::moves::{ClaimMove, Flow, Part};

pub(super) struct Back;

impl Way for Back {
    fn stages(&self, _: &ClaimMove) -> bool {
        false
    }

    fn rehearse(&self, part: Part<'_>) -> Flow {
        part.retain_new()
    }

    fn fill(&self, _: Part<'_>) -> Flow {
        Ok(())
    }
}
