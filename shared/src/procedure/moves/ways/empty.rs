//! A new volume with nothing on it.

use super::Way;
use crate::procedure::moves::{ClaimMove, Flow, Part};
use crate::procedure::raw;

pub(super) struct Empty;

impl Way for Empty {
    /// A claim that never had a volume gets it as any new claim does.
    fn stages(&self, claim: &ClaimMove) -> bool {
        !raw::text(&claim.original["spec"]["volumeName"]).is_empty()
    }

    fn rehearse(&self, part: Part<'_>) -> Flow {
        self.fill(part)?;
        part.retain_new()
    }

    fn fill(&self, part: Part<'_>) -> Flow {
        if part.claim.is_staged() { part.stage(None) } else { Ok(()) }
    }
}
