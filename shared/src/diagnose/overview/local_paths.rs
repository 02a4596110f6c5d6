//! The paths that each node's agent should look at, worked out once for the whole cluster.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::cluster::Cluster;
use crate::objects::{Meta, NodeSelector, Resource, StoragePhase, Volume};
use crate::{Text, keys};

/// A node's own paths stay well within what an annotation holds.
const PINNED_BYTES: usize = 100_000;
/// Every report carries the stranded ones, so they get less room.
const STRANDED_BYTES: usize = 4_000;

/// The paths of local and hostPath volumes that matter to one node. Any beyond the limits are left
/// to the agent's own lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LocalPaths {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub pinned: BTreeSet<Text>,
    /// Of the bound volumes whose affinity admits no node, since this may be theirs renamed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub stranded: BTreeSet<Text>,
}

impl LocalPaths {
    /// The paths of each node that has a report, by its name.
    pub fn of_nodes<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = (&'a Text, Self)> {
        let (mut pinned, mut stranded) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for volume in cluster.objects.volumes.iter().filter(|it| it.local_path().is_some()) {
            let Some(nodes) = cluster.by_affinity(volume) else { continue };
            let terms = volume.affinity().into_iter().flat_map(NodeSelector::pinning_terms);
            let own = cluster.within_any(terms.map(|term| cluster.matching_term(term)));
            cluster.names(&own).for_each(|node| pinned.entry(node).or_default().push(volume));
            if nodes.is_empty() && volume.phase() == StoragePhase::Bound {
                stranded.push(volume);
            }
        }
        stranded.sort_by_key(|volume| cluster.users_of_volume(volume).is_empty());
        let stranded = first_paths(&stranded, STRANDED_BYTES);
        cluster.objects.reports.iter().map(Resource::name).map(move |node| {
            let own = pinned.get(node).map(Vec::as_slice).unwrap_or_default();
            (node, Self { pinned: first_paths(own, PINNED_BYTES), stranded: stranded.clone() })
        })
    }

    /// What the controller has written on a report.
    pub fn told_in(report: &Meta) -> Option<Self> {
        serde_json::from_str(report.annotations.get(keys::PATHS)?).ok()
    }
}

fn first_paths(volumes: &[&Volume], mut room: usize) -> BTreeSet<Text> {
    let fits = |path: &&Text| {
        // In JSON a character takes at most two, and a path has its quotes and a comma.
        let size = path.len() + path.matches(['"', '\\']).count() + 3;
        room.checked_sub(size).map(|rest| room = rest).is_some()
    };
    volumes.iter().filter_map(|volume| volume.local_path()).unique().filter(fits).cloned().collect()
}
