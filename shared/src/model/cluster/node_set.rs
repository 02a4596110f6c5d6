//! Sets of nodes.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use fixedbitset::FixedBitSet;

/// A node's place in its [`Cluster`](super::Cluster), where nodes are in order of name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeSet(FixedBitSet);

impl NodeSet {
    pub(super) fn none(nodes: usize) -> Self {
        Self(FixedBitSet::with_capacity(nodes))
    }

    pub(super) fn all(nodes: usize) -> Self {
        let mut all = Self::none(nodes);
        all.0.insert_range(..);
        all
    }

    pub fn contains(&self, node: NodeId) -> bool {
        self.0.contains(node.0)
    }

    pub fn set(&mut self, node: NodeId, member: bool) {
        self.0.set(node.0, member);
    }

    pub fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    pub fn intersects(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.0.ones().map(NodeId)
    }

    /// The first few nodes after this one, going round to the beginning if need be.
    pub(crate) fn next_after(&self, start: NodeId, few: usize) -> Vec<NodeId> {
        let mut later = self.clone();
        later.0.remove_range(..start.0 + 1);
        later.iter().chain(self.iter().take_while(|node| *node <= start)).take(few).collect()
    }

    pub fn first(&self) -> Option<NodeId> {
        self.0.minimum().map(NodeId)
    }

    pub fn filter(&self, mut test: impl FnMut(NodeId) -> bool) -> Self {
        let mut passed = Self::none(self.0.len());
        passed.extend(self.iter().filter(|node| test(*node)));
        passed
    }
}

impl Extend<NodeId> for NodeSet {
    fn extend<I: IntoIterator<Item = NodeId>>(&mut self, nodes: I) {
        self.0.extend(nodes.into_iter().map(|node| node.0));
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident, $assign:ident $assign_method:ident => $bits:ident;)*) => {$(
        impl $assign<&NodeSet> for NodeSet {
            fn $assign_method(&mut self, other: &NodeSet) {
                self.0.$bits(&other.0);
            }
        }

        impl $operator<&NodeSet> for NodeSet {
            type Output = NodeSet;

            fn $method(mut self, other: &NodeSet) -> NodeSet {
                self.0.$bits(&other.0);
                self
            }
        }

        impl $operator<&NodeSet> for &NodeSet {
            type Output = NodeSet;

            fn $method(self, other: &NodeSet) -> NodeSet {
                self.clone().$method(other)
            }
        }
    )*};
}

operators! {
    BitAnd bitand, BitAndAssign bitand_assign => intersect_with;
    BitOr bitor, BitOrAssign bitor_assign => union_with;
    Sub sub, SubAssign sub_assign => difference_with;
}
