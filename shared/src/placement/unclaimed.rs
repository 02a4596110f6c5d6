//! Existing volumes that a claim could bind, matched as `FindMatchingVolume` matches them.

use std::fmt;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Text;
use crate::cluster::{Cluster, NodeId, NodeSet, group};
use crate::objects::{Claim, ClaimSpec, Class, Resource, StoragePhase, Volume};

/// One reason why a volume does not suit a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    Reserved,
    Terminating,
    NotAvailable,
    TooSmall,
    VolumeMode,
    AttributesClass,
    Selector,
    AccessModes,
}

/// Why a volume of the right class does not suit a claim, wherever the pod runs.
pub(crate) fn mismatches(volume: &Volume, claim: &Claim) -> impl Iterator<Item = Mismatch> {
    let (offer, want) = (&volume.spec, &claim.spec);
    // A volume reserved for the claim is spared the checks of phase, selector and access modes.
    let open = !volume.is_reserved_for(claim);
    let selected =
        want.selector.as_ref().is_none_or(|selector| selector.matches(&volume.metadata.labels));
    [
        (Mismatch::Reserved, open && offer.claim_ref.is_some()),
        (Mismatch::Terminating, volume.metadata.is_terminating()),
        (
            Mismatch::NotAvailable,
            offer.claim_ref.is_none() && volume.phase() != StoragePhase::Available,
        ),
        (Mismatch::TooSmall, volume.size() < claim.size()),
        (Mismatch::VolumeMode, offer.volume_mode != want.volume_mode),
        (
            Mismatch::AttributesClass,
            offer.volume_attributes_class_name != want.volume_attributes_class_name,
        ),
        (Mismatch::Selector, open && !selected),
        (
            Mismatch::AccessModes,
            open && !want.access_modes.iter().all(|mode| offer.access_modes.contains(mode)),
        ),
    ]
    .into_iter()
    .filter_map(|(mismatch, found)| found.then_some(mismatch))
}

impl Mismatch {
    /// The values wanted and found.
    pub fn describe<'v>(self, volume: &'v Volume, claim: &'v Claim) -> impl fmt::Display + 'v {
        let (offer, want) = (&volume.spec, &claim.spec);
        fmt::from_fn(move |f| match self {
            Self::Reserved => {
                let holder = volume.claim().map(|holder| holder.to_string()).unwrap_or_default();
                write!(f, "is {:?} and belongs to {holder}", volume.phase())
            }
            Self::Terminating => write!(f, "is being deleted"),
            Self::NotAvailable => write!(f, "is {:?}, not Available", volume.phase()),
            Self::TooSmall => {
                write!(f, "has {}, and the claim wants {}", volume.size(), claim.size())
            }
            Self::VolumeMode => write!(
                f,
                "has volumeMode {:?}, and the claim wants {:?}",
                offer.volume_mode, want.volume_mode
            ),
            Self::AttributesClass => {
                let (found, wanted) =
                    (&offer.volume_attributes_class_name, &want.volume_attributes_class_name);
                write!(f, "has volumeAttributesClassName {found:?}, and the claim wants {wanted:?}")
            }
            Self::Selector => write!(
                f,
                "lacks the labels that the claim selects: {}",
                want.selector.iter().format("")
            ),
            Self::AccessModes => {
                let (found, wanted) =
                    (offer.access_modes.iter().format(", "), want.access_modes.iter().format(", "));
                write!(f, "offers {found:?}, and the claim wants {wanted:?}")
            }
        })
    }
}

/// The nodes on which a claim would bind an existing volume.
#[derive(Clone)]
pub(super) struct Found {
    pub nodes: NodeSet,
    /// Those of them that have the driver of the volume chosen there.
    pub mountable: NodeSet,
}

/// The volumes that are not bound yet.
pub(super) struct Unclaimed<'a> {
    cluster: &'a Cluster<'a>,
    /// Available volumes by class, smallest first.
    available: FxHashMap<&'a Text, Vec<&'a Volume>>,
    /// Volumes that wait for a claim, by that claim's namespace and name.
    reserved: FxHashMap<(&'a Text, &'a Text), Vec<&'a Volume>>,
    /// Volumes that pods have taken since, in a simulation.
    taken: FxHashSet<&'a Text>,
    /// Claims with equal specs, as a StatefulSet's, share one search.
    known: FxHashMap<Vec<(&'a Text, &'a ClaimSpec)>, Vec<Found>>,
}

impl<'a> Unclaimed<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let volumes = || cluster.objects.volumes.iter();
        let open = volumes().filter(|volume| volume.spec.claim_ref.is_none());
        let mut available = group(open.map(|volume| (volume.class_name(), volume)));
        available
            .values_mut()
            .for_each(|volumes| volumes.sort_by_cached_key(|volume| volume.size()));
        let reserved = group(volumes().filter_map(|volume| {
            volume.spec.claim_ref.as_ref().map(|claim| ((&claim.namespace, &claim.name), volume))
        }));
        Self {
            cluster,
            available,
            reserved,
            taken: FxHashSet::default(),
            known: FxHashMap::default(),
        }
    }

    /// The volumes whose `claimRef` has this claim's name, whatever their UID.
    pub fn naming(&self, namespace: &'a Text, claim: &'a Text) -> &[&'a Volume] {
        self.reserved.get(&(namespace, claim)).map_or(&[], Vec::as_slice)
    }

    /// The volumes of a class that name no claim, smallest first.
    pub fn of_class(&self, class: &Text) -> &[&'a Volume] {
        self.available.get(class).map_or(&[], Vec::as_slice)
    }

    /// Where each of a pod's claims, smallest first, finds a volume that no earlier one took.
    pub fn find(&mut self, claims: &[(&'a Claim, &'a Class)]) -> Vec<Found> {
        if claims.iter().any(|(claim, class)| self.reserved_for(claim, class).is_some()) {
            return self.search(claims);
        }
        let key = claims.iter().map(|(claim, class)| (class.name(), &claim.spec)).collect_vec();
        self.known.get(&key).cloned().unwrap_or_else(|| {
            let found = self.search(claims);
            self.known.insert(key, found.clone());
            found
        })
    }

    /// Takes the volume that a claim would bind on a node, if there is one.
    pub fn take(&mut self, claim: &'a Claim, class: &'a Class, node: NodeId) -> Option<&'a Volume> {
        let volume =
            self.suitable(claim, class).find(|volume| self.nodes_of(volume).contains(node))?;
        self.taken.insert(volume.name());
        self.known.clear();
        Some(volume)
    }

    /// Gives back a volume that was taken.
    pub fn release(&mut self, volume: &Volume) {
        self.taken.remove(volume.name());
        self.known.clear();
    }

    fn search(&self, claims: &[(&'a Claim, &'a Class)]) -> Vec<Found> {
        let cluster = self.cluster;
        let mut chosen_on: FxHashMap<&Text, NodeSet> = FxHashMap::default();
        let find = |(claim, class): &(&'a Claim, &'a Class)| {
            let mut found = Found { nodes: cluster.no_nodes(), mountable: cluster.no_nodes() };
            for volume in self.suitable(claim, class) {
                let mut chosen = self.nodes_of(volume) - &found.nodes;
                if let Some(earlier) = chosen_on.get(volume.name()) {
                    chosen -= earlier;
                }
                if chosen.is_empty() {
                    continue;
                }
                found.nodes |= &chosen;
                found.mountable |= &cluster
                    .driver_of_volume(volume)
                    .map_or(chosen.clone(), |driver| &chosen & &driver.serves);
                *chosen_on.entry(volume.name()).or_insert_with(|| cluster.no_nodes()) |= &chosen;
                if found.nodes == *cluster.all_nodes() {
                    break;
                }
            }
            found
        };
        claims.iter().map(find).collect()
    }

    /// The volumes that suit a claim, best first. One reserved for it rules out all others.
    fn suitable(&self, claim: &'a Claim, class: &'a Class) -> impl Iterator<Item = &'a Volume> {
        let reserved = self.reserved_for(claim, class);
        let open = if reserved.is_some() { &[] } else { self.of_class(class.name()) };
        let large_enough =
            open.iter().skip(open.partition_point(|volume| volume.size() < claim.size()));
        let fits = move |volume: &&Volume| {
            !self.taken.contains(volume.name()) && mismatches(volume, claim).next().is_none()
        };
        reserved.into_iter().chain(large_enough.copied().filter(fits))
    }

    fn reserved_for(&self, claim: &'a Claim, class: &Class) -> Option<&'a Volume> {
        let fits = |volume: &&Volume| {
            volume.class_name() == class.name() && mismatches(volume, claim).next().is_none()
        };
        self.naming(claim.namespace(), claim.name()).iter().copied().find(fits)
    }

    /// Unbound volumes are matched as written: no migration, and no zone labels.
    fn nodes_of(&self, volume: &Volume) -> NodeSet {
        let cluster = self.cluster;
        volume.affinity().map_or_else(
            || cluster.all_nodes().clone(),
            |affinity| cluster.matching_labels(affinity),
        )
    }
}
