//! Per-node tests whose answers are remembered, and mended when pods move.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::model::cluster::{NodeId, NodeSet};

/// Every node, and the log of those on which a pod arrived or left.
pub(super) struct Changes {
    nodes: NodeSet,
    log: Vec<NodeId>,
    /// How many older entries have been dropped.
    dropped: usize,
    /// Replaying more entries than there are nodes costs more than testing each node again.
    worth_keeping: usize,
}

impl Changes {
    pub fn new(nodes: &NodeSet) -> Self {
        Self { nodes: nodes.clone(), log: Vec::new(), dropped: 0, worth_keeping: nodes.len() }
    }

    pub fn record(&mut self, node: NodeId) {
        if self.log.len() > 2 * self.worth_keeping {
            self.dropped += self.log.drain(..self.log.len() - self.worth_keeping).len();
        }
        self.log.push(node);
    }

    fn now(&self) -> usize {
        self.dropped + self.log.len()
    }

    fn since(&self, then: usize) -> Option<&[NodeId]> {
        let recent = self.log.get(then.checked_sub(self.dropped)?..)?;
        (recent.len() <= self.worth_keeping).then_some(recent)
    }
}

/// How many answers a cache holds before it starts afresh.
pub(super) const REMEMBERED: usize = 4096;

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
        if self.0.len() >= REMEMBERED {
            self.0.clear();
        }
        let now = changes.now();
        let (passed, seen) =
            self.0.entry(key).or_insert_with(|| (changes.nodes.filter(&test), now));
        match changes.since(*seen) {
            Some(changed) => changed.iter().for_each(|node| passed.set(*node, test(*node))),
            None => *passed = changes.nodes.filter(test),
        }
        *seen = now;
        passed.clone()
    }
}
