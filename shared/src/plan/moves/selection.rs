//! The claims that the user means.

use crate::diagnose::analysis::Scope;
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::{AccessMode, Claim, Ref, Resource, Volume};
use crate::{Text, keys};

/// Where claims are now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Zone(Text),
    Node(Text),
    Class(Text),
}

/// A claim is selected if all of this holds for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// It or one of its pods is among these, if there are any.
    pub objects: Vec<Ref>,
    /// It or one of its pods is in this scope.
    pub scope: Scope,
    pub origins: Vec<Origin>,
}

impl Selection {
    pub(super) fn includes(&self, cluster: &Cluster<'_>, claim: &Claim) -> bool {
        let pods = || cluster.pods_of_claim(claim);
        let is_named = self.objects.is_empty()
            || self.objects.contains(&claim.reference())
            || pods().any(|pod| self.objects.contains(&pod.reference()));
        is_named
            && self.scope.contains_claim(cluster, claim)
            && self.origins.iter().all(|origin| origin.holds(cluster, claim))
    }

    /// Whether a selected claim was meant itself. To name a pod does not name the share that it mounts.
    pub(super) fn singles_out(&self, claim: &Claim) -> bool {
        !claim.is_bound()
            || !claim.spec.access_modes.iter().any(AccessMode::is_shared)
            || !self.origins.is_empty()
            || self.objects.contains(&claim.reference())
    }

    /// The nodes that are being left.
    pub(super) fn left(&self, cluster: &Cluster<'_>) -> NodeSet {
        cluster.within_any(self.origins.iter().map(|origin| origin.nodes(cluster)))
    }
}

impl Origin {
    /// Whether any claim is there or any node or class is so called. If not, it may be a typo.
    pub fn exists(&self, cluster: &Cluster<'_>) -> bool {
        let mut volumes = cluster.objects.volumes.iter();
        match self {
            Self::Class(name) => {
                cluster.objects.classes.named(name).is_some()
                    || volumes.any(|volume| volume.class_name() == name)
            }
            Self::Zone(name) | Self::Node(name) => {
                !self.nodes(cluster).is_empty() || volumes.any(|it| names(cluster, it, name))
            }
        }
    }

    /// A zone also goes by the name that a driver has for it.
    pub fn nodes(&self, cluster: &Cluster<'_>) -> NodeSet {
        match self {
            Self::Zone(zone) => {
                let own_keys = cluster.drivers().flat_map(|driver| driver.place_keys());
                let keys = own_keys.map(Text::as_str).chain([keys::ZONE, keys::BETA_ZONE]);
                cluster.within_any(keys.map(|key| cluster.with_label(key, [zone])))
            }
            Self::Node(node) => cluster.nodes_named([node]),
            Self::Class(_) => cluster.no_nodes(),
        }
    }

    /// A volume is in a place if nothing else reaches it. One that every node reaches is in none.
    fn holds(&self, cluster: &Cluster<'_>, claim: &Claim) -> bool {
        let name = match self {
            Self::Class(name) => return claim.class_name() == Some(name),
            Self::Zone(name) | Self::Node(name) => name,
        };
        let Some(volume) = cluster.volume(&claim.spec.volume_name) else { return false };
        match cluster.reach(volume) {
            reach if reach.is_empty() => names(cluster, volume, name),
            reach => cluster.demands(volume).is_some() && reach.is_subset(&self.nodes(cluster)),
        }
    }
}

/// Whether a volume asks for a place of this name, which may have no node any more.
fn names(cluster: &Cluster<'_>, volume: &Volume, place: &Text) -> bool {
    let demands = cluster.demands(volume);
    demands.is_some_and(|it| it.requirements().any(|wanted| wanted.values.contains(place)))
}
