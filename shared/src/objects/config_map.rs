//! The ConfigMaps that are read: the journal's entries, and the cluster autoscaler's status.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::volume_move::Progress;
use super::{Kind, Meta, Prune, Ref};
use crate::{Text, keys};

pruned! {
    /// An entry of the journal is kept only while its run moves claims, or may be keeping pods down.
    pub struct ConfigMap {
        pub metadata: Meta,
        pub data: ConfigMapData,
    }

    pub struct ConfigMapData {
        /// Only the autoscaler's, and of that only what [`NodeGroup`] holds.
        pub status: Text,
    }
}

/// One of the cluster autoscaler's node groups.
#[derive(Clone, Default)]
pub(crate) struct NodeGroup<'a> {
    pub name: &'a str,
    pub size: Option<usize>,
    pub max_size: Option<usize>,
    /// Whether it is left alone for a while, after a node failed to come.
    pub is_backing_off: bool,
}

impl ConfigMap {
    /// The name under which the cluster autoscaler writes its status.
    pub const AUTOSCALER_STATUS: &str = "cluster-autoscaler-status";

    /// The status is YAML from the autoscaler's 1.30 and prose before. Both use these words.
    pub(crate) fn node_groups(&self) -> Vec<NodeGroup<'_>> {
        let words = self.data.status.split(|c: char| c.is_whitespace() || "=(),\"".contains(c));
        let mut groups: Vec<NodeGroup<'_>> = Vec::new();
        for (key, value) in words.filter(|word| !word.is_empty()).tuple_windows() {
            match (key.trim_end_matches(':'), groups.last_mut()) {
                _ if key.eq_ignore_ascii_case("name:") => {
                    groups.push(NodeGroup { name: value, ..NodeGroup::default() });
                }
                ("cloudProviderTarget", Some(group)) => group.size = value.parse().ok(),
                ("maxSize", Some(group)) => group.max_size = value.parse().ok(),
                ("status" | "ScaleUp", Some(group)) => group.is_backing_off |= value == "Backoff",
                _ => {}
            }
        }
        groups
    }

    pub fn run(&self) -> Option<&Text> {
        self.metadata.labels.get(keys::RUN)
    }

    /// The class or volume that the run may have deleted, and has not made again.
    pub(crate) fn replacing(&self) -> Option<Ref> {
        let (kind, name) = self.metadata.annotations.get(keys::REPLACING)?.split_once('/')?;
        Some(Ref::cluster_scoped(Kind::recognize("", kind)?, &name.into()))
    }

    /// The claims whose pods the run holds off, while it moves them.
    pub(crate) fn moving(&self) -> impl Iterator<Item = Ref> {
        let named = self.metadata.annotations.get(keys::MOVING).and_then(|it| it.split_once('/'));
        named.into_iter().flat_map(|(namespace, names)| {
            let claim = move |name: &str| {
                Ref::new(Kind::PersistentVolumeClaim, &namespace.into(), &name.into())
            };
            names.split(',').map(claim)
        })
    }

    /// Whether a sign of life still counts. A move that copies or holds pods off gives three in that time.
    pub fn is_recent(sign: Timestamp, now: Timestamp) -> bool {
        now.duration_since(sign).abs() < SignedDuration::from_secs(45)
    }

    pub fn progress(&self) -> Option<Progress> {
        serde_json::from_str(self.metadata.annotations.get(keys::PROGRESS)?).ok()
    }

    /// The time in one of the run's annotations.
    pub(crate) fn time(&self, key: &str) -> Option<Timestamp> {
        self.metadata.annotations.get(key)?.parse().ok()
    }
}

impl Prune for ConfigMap {
    /// The times of its probes change every few seconds, and other ConfigMaps can hold secrets.
    fn prune(&mut self, _: Kind) {
        let is_status = self.metadata.name == Self::AUTOSCALER_STATUS;
        let groups = if is_status { self.node_groups() } else { Vec::new() };
        let mut kept = groups.into_iter().filter_map(|group| {
            let (name, size, max) = (group.name, group.size?, group.max_size?);
            let state = if group.is_backing_off { " status: Backoff" } else { "" };
            Some(format!("name: {name} cloudProviderTarget: {size} maxSize: {max}{state}"))
        });
        self.data.status = kept.join(", ").into();
    }
}
