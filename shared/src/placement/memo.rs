//! Per-node tests whose answers are remembered, and mended when pods move.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::cluster::{NodeId, NodeSet};

/// Every node, and the log of those on which a pod arrived or left.
pub(super) struct Changes {
    pub nodes: NodeSet,
    pub log: Vec<NodeId>,
}

/// The nodes that pass a test, for each key of the test, with the length of the log at that time.
pub(super) struct Memo<K>(FxHashMap<K, (NodeSet, usize)>);

impl<K> Default for Memo<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Hash + Eq> Memo<K> {
    /// Testing this many nodes is cheaper than remembering all.
    const FEW: usize = 8;

    /// The nodes that pass `test`. The answer holds for `candidates`, and maybe not for others.
    pub fn passing(
        &mut self,
        key: K,
        changes: &Changes,
        candidates: &NodeSet,
        test: impl Fn(NodeId) -> bool,
    ) -> NodeSet {
        if candidates.iter().nth(Self::FEW).is_none() {
            return candidates.filter(test);
        }
        let now = changes.log.len();
        let (passed, seen) =
            self.0.entry(key).or_insert_with(|| (changes.nodes.filter(&test), now));
        if now - *seen > changes.nodes.len() {
            *passed = changes.nodes.filter(test);
        } else {
            changes.log.iter().skip(*seen).for_each(|node| passed.set(*node, test(*node)));
        }
        *seen = now;
        passed.clone()
    }
}
