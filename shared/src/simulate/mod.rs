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
mod data;
mod drain;
mod each;
mod evacuation;
mod karpenter;
mod kubevirt;
mod longhorn;
mod new_nodes;
mod outcome;
mod retirement;
mod scale_down;
mod scenario;

pub use self::apply::{Applied, Manifests, Review};
use self::data::Holdings;
pub use self::each::{Loss, Survey, Unit};
pub use self::evacuation::{Evacuation, PlannedMove, RefusedMove};
pub use self::new_nodes::{add_nodes, add_replacements};
pub use self::outcome::{Action, Left, Moved, OnlyCopy, Outcome, Reason, Stuck};
pub use self::retirement::{Departure, Retirement};
pub use self::scale_down::{Autoscaler, NodeVerdict, ScaleDown};
use self::scenario::Scenario;
use crate::model::cluster::{Cluster, NodeId, NodeSet};
use crate::model::placement::Model;
use crate::objects::{Kind, Resource};
use crate::{Gap, Text};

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

    /// Takes some nodes away. Their replacements join, and no others, and Karpenter may add more.
    fn play(&mut self, action: Action, nodes: &NodeSet, lost_zones: &[Text]) -> Scenario<'_, 'a> {
        for (old, new) in &self.replacements {
            self.model.present.set(*new, nodes.contains(*old));
        }
        Scenario::play(self.model, action, nodes, |_| false).with_new_nodes(lost_zones)
    }
}

/// What could not be read, apart from kinds that have no bearing on a simulation.
fn gaps(cluster: &Cluster<'_>, irrelevant: &[Kind]) -> Vec<Gap> {
    let matters = |kind: Kind| {
        !matches!(kind, Kind::Event | Kind::NodePool)
            && !kind.is_supplementary()
            && !irrelevant.contains(&kind)
    };
    // An unrelated file, the journal and the agents' reports change no pod's fate.
    let is_decisive = |kind| !matches!(kind, Kind::ConfigMap | Kind::NodeReport);
    let gaps = cluster.snapshot.gaps.iter().filter(|gap| gap.kind.is_none_or(matters));
    gaps.map(|gap| gap.clone().decisive_if(gap.kind.is_some_and(is_decisive))).collect()
}
