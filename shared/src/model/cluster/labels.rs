//! Nodes by label, so that a selector costs a few set operations however many nodes there are.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Cluster, NodeId, NodeSet};
use crate::Text;
use crate::objects::{
    LabelSelector, Labels, Node, NodeSelector, NodeSelectorTerm, Operator, Requirement,
};

#[derive(Default)]
pub(super) struct LabelIndex<'a>(FxHashMap<&'a str, Key<'a>>);

#[derive(Default)]
struct Key<'a> {
    labelled: Members,
    values: FxHashMap<&'a Text, Members>,
}

/// A list while it is short, as for hostnames, which would otherwise cost a set for each node.
enum Members {
    Few(Vec<NodeId>),
    Many(NodeSet),
}

impl Default for Members {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

impl Members {
    const FEW: usize = 16;

    fn push(&mut self, node: NodeId, cluster_size: usize) {
        match self {
            Self::Few(few) if few.len() < Self::FEW => few.push(node),
            Self::Few(few) => {
                let mut many = NodeSet::none(cluster_size);
                many.extend(few.iter().copied().chain([node]));
                *self = Self::Many(many);
            }
            Self::Many(many) => many.set(node, true),
        }
    }

    fn set_in(&self, set: &mut NodeSet, member: bool) {
        match self {
            Self::Few(few) => few.iter().for_each(|node| set.set(*node, member)),
            Self::Many(many) if member => *set |= many,
            Self::Many(many) => *set -= many,
        }
    }

    fn intersects(&self, set: &NodeSet) -> bool {
        match self {
            Self::Few(few) => few.iter().any(|node| set.contains(*node)),
            Self::Many(many) => many.intersects(set),
        }
    }
}

impl<'a> LabelIndex<'a> {
    pub(super) fn new(nodes: &[&'a Node]) -> Self {
        let mut index = Self::default();
        for (id, node) in nodes.iter().enumerate() {
            for (key, value) in node.metadata.labels.iter() {
                let key = index.0.entry(key).or_default();
                key.labelled.push(NodeId(id), nodes.len());
                key.values.entry(value).or_default().push(NodeId(id), nodes.len());
            }
        }
        index
    }
}

impl<'a> Cluster<'a> {
    /// The nodes that have a label, whatever its value.
    pub fn labelled(&self, key: &str) -> NodeSet {
        let mut nodes = self.no_nodes();
        if let Some(key) = self.labels.0.get(key) {
            key.labelled.set_in(&mut nodes, true);
        }
        nodes
    }

    pub(crate) fn with_label<'v>(
        &self,
        key: &str,
        values: impl IntoIterator<Item = &'v Text>,
    ) -> NodeSet {
        let mut nodes = self.no_nodes();
        values.into_iter().for_each(|value| self.set_domain(&mut nodes, key, value, true));
        nodes
    }

    /// Puts all nodes with `key=value` in a set, or takes them out.
    pub(crate) fn set_domain(&self, set: &mut NodeSet, key: &str, value: &Text, member: bool) {
        if let Some(members) = self.labels.0.get(key).and_then(|key| key.values.get(value)) {
            members.set_in(set, member);
        }
    }

    /// The values that a label has among some nodes, in order.
    pub fn values(&self, key: &str, among: &NodeSet) -> Vec<&'a Text> {
        self.unordered_values(key, among).sorted_unstable().collect()
    }

    pub(crate) fn unordered_values(
        &self,
        key: &str,
        among: &NodeSet,
    ) -> impl Iterator<Item = &'a Text> {
        let values = self.labels.0.get(key).into_iter().flat_map(|key| &key.values);
        values.filter(|(_, members)| members.intersects(among)).map(|(value, _)| *value)
    }

    /// The keys under which some node has this value, in order.
    pub(crate) fn keys_with_value(&self, value: &Text) -> Vec<&'a str> {
        let keys = self.labels.0.iter().filter(|(_, key)| key.values.contains_key(value));
        keys.map(|(name, _)| *name).sorted_unstable().collect()
    }

    pub(crate) fn meeting(&self, requirement: &Requirement) -> NodeSet {
        let Requirement { key, values, operator } = requirement;
        match operator {
            _ if !requirement.is_valid() => self.no_nodes(),
            Operator::In => self.with_label(key, values),
            Operator::NotIn => self.all_nodes() - &self.with_label(key, values),
            Operator::Exists => self.labelled(key),
            Operator::DoesNotExist => self.all_nodes() - &self.labelled(key),
            Operator::Gt | Operator::Lt => {
                let found = self.unordered_values(key, self.all_nodes());
                self.with_label(key, found.filter(|value| requirement.accepts(Some(value))))
            }
        }
    }

    pub(crate) fn with_labels(&self, labels: &Labels) -> NodeSet {
        self.within_all(labels.iter().map(|(key, value)| self.with_label(key, [value])))
    }

    pub fn selected_by(&self, selector: &LabelSelector) -> NodeSet {
        let expressions =
            selector.match_expressions.iter().map(|requirement| self.meeting(requirement));
        self.within_all(expressions) & &self.with_labels(&selector.match_labels)
    }

    /// The nodes that match a pod's node affinity.
    pub(crate) fn matching(&self, selector: &NodeSelector) -> NodeSet {
        let named = |field: &Requirement| {
            let listed = self.nodes_named(&field.values);
            if field.operator == Operator::NotIn { self.all_nodes() - &listed } else { listed }
        };
        self.within_any(selector.node_selector_terms.iter().map(|term| {
            self.matching_term(term) & &self.within_all(term.match_fields.iter().map(named))
        }))
    }

    /// The nodes that match a volume's affinity or a class's topology, where only labels count.
    pub(crate) fn matching_labels(&self, selector: &NodeSelector) -> NodeSet {
        self.within_any(selector.node_selector_terms.iter().map(|term| self.matching_term(term)))
    }

    /// The nodes that match a term's label requirements. An empty term matches none.
    pub(crate) fn matching_term(&self, term: &NodeSelectorTerm) -> NodeSet {
        if term.match_expressions.is_empty() && term.match_fields.is_empty() {
            return self.no_nodes();
        }
        self.within_all(term.match_expressions.iter().map(|requirement| self.meeting(requirement)))
    }

    pub(crate) fn within_all(&self, sets: impl IntoIterator<Item = NodeSet>) -> NodeSet {
        sets.into_iter().reduce(|a, b| a & &b).unwrap_or_else(|| self.all_nodes().clone())
    }

    pub(crate) fn within_any(&self, sets: impl IntoIterator<Item = NodeSet>) -> NodeSet {
        sets.into_iter().reduce(|a, b| a | &b).unwrap_or_else(|| self.no_nodes())
    }
}
