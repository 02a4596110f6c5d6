//! The existing volumes that claims could bind, and which one a claim gets on each node.

use itertools::{Either, Itertools};
use rustc_hash::{FxHashMap, FxHashSet};

use super::mismatch::{Mismatch, mismatches, offer};
use crate::Text;
use crate::model::cluster::{Cluster, NodeId, NodeSet, group};
use crate::objects::{Claim, ClaimSpec, Class, Resource, Volume};

/// The nodes on which a claim would bind an existing volume.
#[derive(Clone)]
pub(super) struct Found {
    pub nodes: NodeSet,
    /// Those of them that have the driver of the volume chosen there.
    pub mountable: NodeSet,
}

/// The volumes of one class that name no claim.
#[derive(Default)]
struct Shelf<'a> {
    /// Smallest first.
    volumes: Vec<&'a Volume>,
    /// For each volume, its node if it has only one. Most do, and are then passed over unread.
    pins: Vec<Option<NodeId>>,
    /// The places of the volumes that offer the same but for size and labels.
    by_offer: Vec<Vec<usize>>,
    /// The places of the volumes that have a label.
    by_label: FxHashMap<(&'a Text, &'a Text), Vec<usize>>,
}

impl<'a> Shelf<'a> {
    fn new(cluster: &Cluster<'a>, mut volumes: Vec<&'a Volume>) -> Self {
        volumes.sort_by_cached_key(|volume| volume.size());
        let pins = volumes
            .iter()
            .map(|volume| nodes_of(cluster, volume).iter().exactly_one().ok())
            .collect();
        let labels = volumes
            .iter()
            .enumerate()
            .flat_map(|(at, volume)| volume.metadata.labels.iter().map(move |label| (label, at)));
        let offers = group(volumes.iter().enumerate().map(|(at, volume)| (offer(volume), at)));
        Self { pins, by_offer: offers.into_values().collect(), by_label: group(labels), volumes }
    }

    fn too_small_for(&self, claim: &Claim) -> usize {
        self.volumes.partition_point(|volume| volume.size() < claim.size())
    }

    /// The volumes that are worth comparing with a claim, smallest first.
    fn candidates(&self, claim: &'a Claim) -> impl Iterator<Item = (&'a Volume, Option<NodeId>)> {
        let selected = claim.spec.selector.iter().flat_map(|selector| selector.match_labels.iter());
        let fewest = selected
            .map(|label| self.by_label.get(&label).map_or(&[][..], Vec::as_slice))
            .min_by_key(|places| places.len());
        let places = match fewest {
            Some(places) => Either::Left(places.iter().copied()),
            None => Either::Right(self.fitting(claim)),
        };
        places.map(|at| (self.volumes[at], self.pins[at]))
    }

    /// The places of the volumes that suit a claim but for its selector. One speaks for its group.
    fn fitting(&self, claim: &'a Claim) -> impl Iterator<Item = usize> {
        let too_small = self.too_small_for(claim);
        let suits =
            |at: &usize| mismatches(self.volumes[*at], claim).all(|it| it == Mismatch::Selector);
        let large_enough =
            self.by_offer.iter().map(|all| &all[all.partition_point(|at| *at < too_small)..]);
        large_enough.filter(|places| places.first().is_some_and(suits)).kmerge().copied()
    }
}

/// Unbound volumes are matched as written: no migration, and no zone labels.
fn nodes_of(cluster: &Cluster<'_>, volume: &Volume) -> NodeSet {
    volume
        .affinity()
        .map_or_else(|| cluster.all_nodes().clone(), |affinity| cluster.matching_labels(affinity))
}

/// All that a search depends on: the class, how many of its volumes are too small, and the spec
/// without its size.
type Want<'a> = (&'a Text, usize, ClaimSpec);

/// The volumes that are not bound yet.
pub(super) struct Unclaimed<'a> {
    cluster: &'a Cluster<'a>,
    shelves: FxHashMap<&'a Text, Shelf<'a>>,
    /// Volumes that name a claim, by that claim's namespace and name.
    reserved: FxHashMap<(&'a Text, &'a Text), Vec<&'a Volume>>,
    /// Volumes that pods have taken since, in a simulation.
    taken: FxHashSet<&'a Text>,
    known: FxHashMap<Vec<Want<'a>>, Vec<Found>>,
}

impl<'a> Unclaimed<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let (open, reserved): (Vec<_>, Vec<_>) =
            cluster.objects.volumes.iter().partition_map(|volume| match &volume.spec.claim_ref {
                None => Either::Left((volume.class_name(), volume)),
                Some(claim) => Either::Right(((&claim.namespace, &claim.name), volume)),
            });
        let shelves = group(open.into_iter())
            .into_iter()
            .map(|(class, volumes)| (class, Shelf::new(cluster, volumes)))
            .collect();
        let (taken, known) = Default::default();
        Self { cluster, shelves, reserved: group(reserved.into_iter()), taken, known }
    }

    /// The volumes whose `claimRef` has this claim's name, whatever their UID.
    pub fn naming(&self, namespace: &'a Text, claim: &'a Text) -> &[&'a Volume] {
        self.reserved.get(&(namespace, claim)).map_or(&[], Vec::as_slice)
    }

    /// The volumes of a class that name no claim, smallest first.
    pub fn of_class(&self, class: &Text) -> &[&'a Volume] {
        self.shelves.get(class).map_or(&[], |shelf| &shelf.volumes)
    }

    /// Whether some volume of a class suits a claim, on whichever node.
    pub fn has_one_for(&self, claim: &'a Claim, class: &Text) -> bool {
        self.candidates(claim, class).any(|(volume, _)| self.suits(volume, claim))
    }

    /// Where each of a pod's claims, smallest first, finds a volume that no earlier one took.
    pub fn find(&mut self, claims: &[(&'a Claim, &'a Class)]) -> Vec<Found> {
        if claims.iter().any(|(claim, class)| self.reserved_for(claim, class.name()).is_some()) {
            return self.search(claims);
        }
        let want = |(claim, class): &(&'a Claim, &'a Class)| {
            let too_small =
                self.shelves.get(class.name()).map_or(0, |shelf| shelf.too_small_for(claim));
            (
                class.name(),
                too_small,
                ClaimSpec { resources: Default::default(), ..claim.spec.clone() },
            )
        };
        let key = claims.iter().map(want).collect_vec();
        self.known.get(&key).cloned().unwrap_or_else(|| {
            let found = self.search(claims);
            self.known.insert(key, found.clone());
            found
        })
    }

    /// Takes the volume that a claim would bind on a node, if there is one.
    pub fn take(&mut self, claim: &'a Claim, class: &'a Class, node: NodeId) -> Option<&'a Volume> {
        let (volume, _) = self.candidates(claim, class.name()).find(|(volume, pin)| {
            pin.map_or_else(|| nodes_of(self.cluster, volume).contains(node), |pin| pin == node)
                && self.suits(volume, claim)
        })?;
        self.taken.insert(volume.name());
        self.known.clear();
        Some(volume)
    }

    pub fn release(&mut self, volume: &Volume) {
        self.taken.remove(volume.name());
        self.known.clear();
    }

    fn search(&self, claims: &[(&'a Claim, &'a Class)]) -> Vec<Found> {
        let cluster = self.cluster;
        let mut chosen_earlier: FxHashSet<(&Text, NodeId)> = FxHashSet::default();
        let find = |(index, (claim, class)): (usize, &(&'a Claim, &'a Class))| {
            let mut found = Found { nodes: cluster.no_nodes(), mountable: cluster.no_nodes() };
            let mut unserved = cluster.all_nodes().len();
            for (volume, pin) in self.candidates(claim, class.name()) {
                if pin.is_some_and(|node| found.nodes.contains(node)) || !self.suits(volume, claim)
                {
                    continue;
                }
                let open = pin.map_or_else(
                    || (nodes_of(cluster, volume) - &found.nodes).iter().collect(),
                    |node| vec![node],
                );
                let driver = cluster.driver_of_volume(volume);
                for node in open {
                    if !chosen_earlier.contains(&(volume.name(), node)) {
                        chosen_earlier
                            .extend((index + 1 < claims.len()).then_some((volume.name(), node)));
                        found.nodes.set(node, true);
                        found
                            .mountable
                            .set(node, driver.is_none_or(|driver| driver.serves.contains(node)));
                        unserved -= 1;
                    }
                }
                if unserved == 0 {
                    break;
                }
            }
            found
        };
        claims.iter().enumerate().map(find).collect()
    }

    /// A volume that is reserved for the claim rules out all others.
    fn candidates(
        &self,
        claim: &'a Claim,
        class: &Text,
    ) -> impl Iterator<Item = (&'a Volume, Option<NodeId>)> {
        let reserved = self.reserved_for(claim, class);
        let shelf = self.shelves.get(class).filter(|_| reserved.is_none());
        reserved
            .map(|volume| (volume, None))
            .into_iter()
            .chain(shelf.into_iter().flat_map(|shelf| shelf.candidates(claim)))
    }

    fn suits(&self, volume: &Volume, claim: &Claim) -> bool {
        (self.taken.is_empty() || !self.taken.contains(volume.name()))
            && mismatches(volume, claim).next().is_none()
    }

    fn reserved_for(&self, claim: &'a Claim, class: &Text) -> Option<&'a Volume> {
        let fits = |volume: &&Volume| {
            volume.class_name() == class && mismatches(volume, claim).next().is_none()
        };
        self.naming(claim.namespace(), claim.name()).iter().copied().find(fits)
    }
}
