//! No data: for a replica that its peers fill again, or a claim that never had any.

use itertools::Itertools;

use super::{Carries, Way};
use crate::model::cloudnative_pg;
use crate::objects::{Pod, Resource};
use crate::plan::moves::change::Change;
use crate::plan::moves::{Obstacle, Transfer, stopping};
use crate::words;

pub(super) struct Empty;

impl Way for Empty {
    fn name(&self) -> &'static str {
        "EMPTY"
    }

    fn describe(&self, transfer: &Transfer) -> String {
        if transfer.volume.is_some() { self.name() } else { "made again" }.to_owned()
    }

    fn carries(&self) -> Carries {
        Carries::Nothing
    }

    /// Says who would fill the volume.
    fn review(
        &self,
        Change { cluster, claim, .. }: Change<'_, '_>,
        pods: &[&Pod],
        is_forced: bool,
    ) -> Result<Vec<String>, Obstacle> {
        if claim.spec.volume_name.is_empty() {
            return Ok(Vec::new());
        }
        let name = claim.reference();
        if cloudnative_pg::manages(claim) || pods.iter().any(|pod| cloudnative_pg::manages(*pod)) {
            let command = cloudnative_pg::replacement(&name, pods).into();
            return Err(Obstacle::NeverFilled { claim: name, command });
        }
        let siblings = pods.iter().flat_map(|pod| stopping::siblings(cluster, pod, pods));
        let siblings = siblings.unique_by(|pod| pod.name()).collect_vec();
        let ready = siblings.iter().filter(|pod| stopping::is_serving(pod)).count();
        if ready == 0 && !is_forced {
            return Err(Obstacle::NoSibling(name));
        }
        let all = words::count(siblings.len(), "sibling");
        Ok(vec![format!("{} starts EMPTY, with {ready} of {all} ready to fill it.", name.short())])
    }
}
