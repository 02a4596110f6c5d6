//! What a drain, a lost zone, a scale-down or a deploy would do, before it does.
//!
//! ```text
//! nodes -> scenario (evict, reschedule, put back) -> drain | remove | each | retire | scale-down
//! manifests -> expand -> a changed snapshot -> apply
//! ```
//!
//! Which node a replacement gets is one possible outcome. That a pod is stranded seldom depends on it.

mod apply;
mod budgets;
mod cause;
mod copies;
mod data;
mod drain;
mod each;
mod karpenter;
mod kubevirt;
mod longhorn;
mod new_nodes;
mod outcome;
mod retirement;
mod scale_down;
mod scenario;

pub use self::apply::{Applied, Manifests, Review, apply};
use self::data::Holdings;
pub use self::each::{Loss, Survey, Unit, zones};
pub use self::new_nodes::{add_nodes, add_replacements};
pub use self::outcome::{Action, Left, Moved, OnlyCopy, Outcome, Reason, Stuck};
pub use self::retirement::{Departure, Retirement};
pub use self::scale_down::{Autoscaler, NodeVerdict, ScaleDown};
use crate::Gap;
use crate::model::cluster::{Cluster, NodeId, NodeSet};
use crate::model::placement::Model;
use crate::objects::{Kind, Resource};

/// Runs any number of scenarios on one model, and leaves that as it was after each.
pub struct Simulator<'m, 'a> {
    model: &'m mut Model<'a>,
    holdings: Holdings<'a>,
    /// Each node that has an assumed replacement, with that.
    replacements: Vec<(NodeId, NodeId)>,
}

impl<'m, 'a> Simulator<'m, 'a> {
    pub fn new(model: &'m mut Model<'a>) -> Self {
        let cluster = model.cluster;
        let replaced = |new| {
            let old = cluster.node(new).name().strip_suffix(new_nodes::REPLACEMENT)?;
            Some((cluster.node_id(old)?, new))
        };
        let replacements = cluster.all_nodes().iter().filter_map(replaced).collect();
        Self { holdings: Holdings::new(cluster), replacements, model }
    }

    /// Lets the replacements of these nodes join, and no others.
    fn replace(&mut self, nodes: &NodeSet) {
        self.replacements
            .iter()
            .for_each(|(old, new)| self.model.present.set(*new, nodes.contains(*old)));
    }
}

/// What could not be read, apart from kinds that have no bearing on a simulation.
fn gaps(cluster: &Cluster<'_>, irrelevant: &[Kind]) -> Vec<Gap> {
    let matters = |kind: Kind| {
        !matches!(kind, Kind::Event | Kind::NodePool)
            && !kind.is_supplementary()
            && !irrelevant.contains(&kind)
    };
    cluster.snapshot.gaps.iter().filter(|gap| gap.kind.is_none_or(matters)).cloned().collect()
}
