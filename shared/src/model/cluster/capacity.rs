//! The room that drivers report for each class.

use std::cmp::Reverse;
use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Cluster, NodeSet, group};
use crate::Text;
use crate::objects::{Capacity, Class, Kind, Objects, Quantity, Resource};

/// Each class's reports, and their steps once a claim has asked.
pub(super) struct CapacityIndex<'a>(FxHashMap<&'a Text, (Vec<&'a Capacity>, OnceLock<Vec<Step>>)>);

/// A reported size, and the nodes with at least that much room. Later steps are smaller and wider.
struct Step {
    room: Quantity,
    nodes: NodeSet,
}

impl<'a> CapacityIndex<'a> {
    pub fn new(objects: &'a Objects) -> Self {
        let by_class = group(objects.capacities.iter().map(|it| (&it.storage_class_name, it)));
        Self(by_class.into_iter().map(|(class, all)| (class, (all, OnceLock::new()))).collect())
    }
}

impl Cluster<'_> {
    /// The nodes with room for a volume, if its driver publishes capacity. Claims are not summed.
    pub(crate) fn with_room_for(&self, class: &Class, size: Quantity) -> Option<NodeSet> {
        let is_known = self.driver(&class.provisioner)?.tracks_capacity()
            && self.sees(Kind::CSIStorageCapacity);
        is_known.then(|| self.reporting_at_least(class, size))
    }

    fn reporting_at_least(&self, class: &Class, size: Quantity) -> NodeSet {
        let steps = self.steps(class);
        self.widest(&steps[..steps.partition_point(|step| step.room.round_up() >= size.round_up())])
    }

    /// The nodes that report their room, however little it is.
    pub(crate) fn reporting_room(&self, class: &Class) -> NodeSet {
        self.widest(self.steps(class))
    }

    /// The most room that one of these nodes reports.
    pub(crate) fn most_room(&self, class: &Class, among: &NodeSet) -> Option<Quantity> {
        let steps = self.steps(class);
        steps.get(steps.partition_point(|step| !step.nodes.intersects(among))).map(|step| step.room)
    }

    fn widest(&self, steps: &[Step]) -> NodeSet {
        steps.last().map_or_else(|| self.no_nodes(), |step| step.nodes.clone())
    }

    fn steps(&self, class: &Class) -> &[Step] {
        let Some((reports, steps)) = self.capacities.0.get(class.name()) else { return &[] };
        steps.get_or_init(|| {
            let offers = reports
                .iter()
                .filter_map(|report| Some((report.room()?, report.node_topology.as_ref()?)))
                .sorted_by_key(|(room, _)| Reverse(*room));
            let mut nodes = self.no_nodes();
            let step = |(room, topology)| {
                nodes |= &self.selected_by(topology);
                Step { room, nodes: nodes.clone() }
            };
            offers.map(step).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Snapshot;

    #[test]
    fn a_node_has_the_most_room_that_any_report_gives_it() {
        let node = |(name, rack)| {
            let labels = json!({"name": name, "rack": rack});
            Kind::Node.decode(json!({"metadata": {"name": name, "labels": labels}}))
        };
        let report = |(class, key, value, room): (&str, &str, &str, &str)| {
            Kind::CSIStorageCapacity.decode(json!({
                "metadata": {"name": format!("{class}-{value}")},
                "storageClassName": class,
                "capacity": room,
                "nodeTopology": {"matchLabels": {key: value}},
            }))
        };
        let nodes = [("a", "r1"), ("b", "r1"), ("c", "r2"), ("d", "r2")].map(node);
        let reports = [
            ("fast", "rack", "r1", "5"),
            ("fast", "name", "a", "9"),
            ("fast", "name", "c", "0"),
            ("slow", "name", "d", "99"),
        ];
        let objects = nodes.into_iter().chain(reports.map(report)).map(Result::unwrap).collect();
        let snapshot = Snapshot { objects, ..Snapshot::default() };
        let (cluster, mut fast) = (Cluster::new(&snapshot), Class::default());
        fast.metadata.name = "fast".into();

        let names = |nodes: NodeSet| cluster.names(&nodes).join("");
        let fitting = |size| names(cluster.reporting_at_least(&fast, Quantity::from_units(size)));
        assert_eq!([1, 5, 6, 9, 10].map(fitting), ["ab", "ab", "a", "a", ""]);
        assert_eq!(names(cluster.reporting_room(&fast)), "abc");

        let most = |node: &str| cluster.most_room(&fast, &cluster.nodes_named([&node.into()]));
        let expected = [Some(9), Some(5), Some(0), None].map(|it| it.map(Quantity::from_units));
        assert_eq!(["a", "b", "c", "d"].map(most), expected);
    }
}
