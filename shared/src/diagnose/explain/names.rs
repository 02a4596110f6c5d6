//! Lists of node names that stay small however many explanations hold them.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::model::cluster::NodeSet;
use crate::{Text, words};

/// The names of some nodes, in order. It costs a bit for each node, and outlives its cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeNames {
    all: Arc<[Text]>,
    members: NodeSet,
}

impl NodeNames {
    pub(super) fn new(all: &Arc<[Text]>, members: NodeSet) -> Self {
        Self { all: Arc::clone(all), members }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Text> {
        self.members.iter().filter_map(|node| self.all.get(node.0))
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(super) fn first(&self, count: usize) -> Self {
        let mut left = 0..count;
        Self::new(&self.all, self.members.filter(|_| left.next().is_some()))
    }
}

impl fmt::Display for NodeNames {
    /// The first few, and how many more.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&words::listed(self.iter()))
    }
}

impl Serialize for NodeNames {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
