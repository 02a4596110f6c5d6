//! What a pod prefers. As in the scheduler, its node affinity, pod affinity and spread weigh alike.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Model;
use super::census::{Matcher, Query};
use crate::Text;
use crate::model::cluster::{NodeId, PodId};
use crate::objects::Pod;

/// A number for each of the nodes that were asked about, in their order.
type Points = Vec<i64>;

impl<'a> Model<'a> {
    /// The higher, the better a node suits the pod. One that has no preferences scores none.
    pub(crate) fn scores(&mut self, id: PodId, nodes: &[NodeId]) -> FxHashMap<NodeId, i64> {
        let (pod, home) = (self.cluster.pod(id), self.location(id));
        home.into_iter().for_each(|node| self.shift(id, node, false));
        let plugins =
            [self.by_labels(pod, nodes), self.by_pods(pod, nodes), self.by_spread(pod, nodes)];
        home.into_iter().for_each(|node| self.shift(id, node, true));

        let mut scores = FxHashMap::default();
        for points in plugins {
            let range = points.iter().minmax().into_option().filter(|(least, most)| least < most);
            let Some((least, most)) = range else { continue };
            for (node, points) in nodes.iter().zip(&points) {
                *scores.entry(*node).or_default() += (points - least) * 100 / (most - least);
            }
        }
        scores
    }

    fn by_labels(&self, pod: &Pod, nodes: &[NodeId]) -> Points {
        let mut points = vec![0; nodes.len()];
        for term in pod.spec.affinity.iter().flat_map(|it| &it.node_affinity.preferred) {
            let matching = self.cluster.matching_term(&term.preference);
            for (sum, _) in points.iter_mut().zip(nodes).filter(|(_, it)| matching.contains(**it)) {
                *sum += i64::from(term.weight);
            }
        }
        points
    }

    fn by_pods(&mut self, pod: &'a Pod, nodes: &[NodeId]) -> Points {
        let mut points = vec![0; nodes.len()];
        let Some(affinity) = &pod.spec.affinity else { return points };
        for (kind, sign) in [(&affinity.pod_affinity, 1), (&affinity.pod_anti_affinity, -1)] {
            for preferred in &kind.preferred {
                let (term, weight) = (&preferred.pod_affinity_term, i64::from(preferred.weight));
                let matcher = Matcher::of_term(pod, term, self.cluster.version);
                for (sum, count) in
                    points.iter_mut().zip(self.counts(matcher, &term.topology_key, nodes))
                {
                    *sum += sign * weight * count.unwrap_or_default();
                }
            }
        }
        points
    }

    /// A node without the key is worse than the fullest domain.
    fn by_spread(&mut self, pod: &'a Pod, nodes: &[NodeId]) -> Points {
        let mut points = vec![0; nodes.len()];
        for spread in pod.spec.topology_spread_constraints.iter().filter(|it| !it.is_required()) {
            let matcher = Matcher::of_spread(pod, spread);
            let counts = self.counts(matcher, &spread.topology_key, nodes);
            let worst = counts.iter().flatten().max().map_or(0, |most| most + 1);
            points.iter_mut().zip(counts).for_each(|(sum, count)| *sum -= count.unwrap_or(worst));
        }
        points
    }

    /// How many matching pods run in each node's domain, if it has one.
    fn counts(
        &mut self,
        matcher: Matcher<'a>,
        key: &'a Text,
        nodes: &[NodeId],
    ) -> Vec<Option<i64>> {
        let cluster = self.cluster;
        let tally = self.census.tally(Query { matchers: vec![matcher], key, spread_over: None });
        let count = |node: &NodeId| {
            let domain = cluster.node(*node).label(key)?;
            tally.counts.get(domain).copied().unwrap_or_default().try_into().ok()
        };
        nodes.iter().map(count).collect()
    }
}
