//! Nodes and their labels, in words.

use itertools::Itertools;

use super::{Cluster, NodeSet};
use crate::objects::NodeSelector;
use crate::words::{listed, listed_of, some_of};

impl Cluster<'_> {
    pub(crate) fn list_nodes(&self, nodes: &NodeSet) -> String {
        listed_of(self.names(nodes), nodes.len())
    }

    /// The values that some nodes have for these labels: `zone=a and b, no rack`.
    pub(crate) fn labels_found<K: AsRef<str>>(
        &self,
        keys: impl IntoIterator<Item = K>,
        among: &NodeSet,
    ) -> String {
        let describe = |key: K| {
            let key = key.as_ref();
            let labelled = self.labelled(key) & among;
            // A key with a value for each node would cost a walk over all of them.
            let few = self.unordered_values(key, &labelled).nth(64).is_none();
            match labelled.first() {
                None => format!("no label {key}"),
                Some(_) if few => format!("{key}={}", listed(self.values(key, &labelled))),
                Some(_) => format!(
                    "{key}={}",
                    some_of(labelled.iter().filter_map(|node| self.node(node).label(key)).unique())
                ),
            }
        };
        keys.into_iter().map(describe).join("; ")
    }

    /// A selector, and what some nodes have in place of what it wants.
    pub(crate) fn unmet(&self, selector: &NodeSelector, among: &NodeSet) -> String {
        let failing = selector
            .requirements()
            .filter(|requirement| !among.is_subset(&self.meeting(requirement)));
        match self.labels_found(failing.map(|requirement| &requirement.key).unique(), among) {
            found if found.is_empty() => selector.to_string(),
            found => format!("{selector}; found {found}"),
        }
    }
}
