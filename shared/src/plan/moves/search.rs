//! The ways in which one claim can get a new volume, and the nodes on which each works.

use super::change::Change;
use super::ways::{copy, snapshot};
use super::{By, Method, Obstacle, Preferences, Recipe, Transfer, folders};
use crate::Text;
use crate::diagnose::evidence::beta_keys;
use crate::drivers::Makes;
use crate::model::cluster::{Cluster, NodeId, NodeSet};
use crate::model::placement::{Binding, Model, mismatches};
use crate::objects::{AccessMode, Claim, Class, Quantity, Resource, Volume, VolumeMode};

/// So many existing volumes are choice enough.
const FREE_VOLUMES: usize = 64;

/// One way for one claim.
#[derive(Clone)]
pub(super) struct Candidate<'a> {
    pub claim: &'a Claim,
    pub volume: Option<&'a Volume>,
    pub class: &'a Class,
    pub method: Method,
    pub nodes: NodeSet,
    pub access_modes: Vec<AccessMode>,
    /// The size that the user has asked for.
    pub resized: Option<Quantity>,
    /// The volumes that it could take, smallest first, where the class makes none.
    pub free: Vec<&'a Volume>,
}

/// What a claim's ways are looked for among.
pub(super) struct Search<'s, 'a> {
    pub model: &'s Model<'a>,
    pub preferences: &'s Preferences,
    /// The existing volumes that other moves take.
    pub taken: &'s [Text],
}

impl<'a> Search<'_, 'a> {
    /// Best first, on some of the `wanted` nodes.
    pub fn ways(&self, claim: &'a Claim, wanted: &NodeSet) -> Result<Vec<Candidate<'a>>, Obstacle> {
        let (cluster, name) = (self.model.cluster, claim.reference());
        let Preferences { by, class, access_mode, size, .. } = self.preferences;
        let class = match class {
            Some(class) => cluster.objects.classes.named(class),
            None => cluster.class_of(claim),
        };
        let class = class.ok_or_else(|| Obstacle::NoClass(name.clone()))?;
        let access_modes = access_mode.map_or(claim.spec.access_modes.clone(), |mode| vec![mode]);
        let (method, nodes, free) = (Method::Empty, wanted.clone(), Vec::new());
        let mut empty = Candidate {
            claim,
            volume: None,
            class,
            method,
            nodes,
            access_modes,
            resized: *size,
            free,
        };
        match Binding::of_claim(cluster, claim) {
            Binding::Bound { volume, .. } => empty.volume = Some(volume),
            _ if claim.spec.volume_name.is_empty() && is_changed(claim, self.preferences) => {}
            _ if claim.spec.volume_name.is_empty() => return Err(Obstacle::Unbound(name)),
            _ if *by == Some(By::Empty) => {}
            _ => return Err(Obstacle::Lost(name)),
        }
        ensure_possible(empty.change(cluster), &empty.access_modes)?;
        self.narrow_to_class(&mut empty);
        let Some(volume) = empty.volume.filter(|_| *by != Some(By::Empty)) else {
            return Ok(vec![empty]);
        };

        let copy = copy::offer(cluster, empty.clone());
        // A snapshot is never restored onto less, nor sure to be grown.
        if let Some(size) = size.filter(|size| *size != volume.size()) {
            ensure_room(cluster, claim, volume, size)?;
            return Ok(vec![copy?]);
        }
        match (by, snapshot::offer(self, empty, volume, copy.is_ok()), copy) {
            (Some(By::Snapshot), snapshot, _) => Ok(vec![snapshot?]),
            (None, Err(other @ Obstacle::OtherDriver { .. }), _) => Err(other),
            (None, Ok(mut snapshot), Ok(copy)) => {
                snapshot::back_up(cluster, &mut snapshot, &copy);
                Ok(vec![snapshot, copy])
            }
            (None, Ok(snapshot), Err(_)) => Ok(vec![snapshot]),
            (_, _, Ok(copy)) => Ok(vec![copy]),
            (_, _, Err(Obstacle::Unreachable(_)))
                if beta_keys::kept_out(cluster, volume).is_some() =>
            {
                Err(Obstacle::OtherLabel(volume.reference()))
            }
            (
                None,
                Err(missing @ (Obstacle::NoSnapshotClass { .. } | Obstacle::SideEffect { .. })),
                Err(Obstacle::Unreachable(_)),
            ) => Err(missing),
            (None, Err(Obstacle::UnfitSnapshot { claim, why }), Err(_)) => {
                Err(Obstacle::NoWay { claim, why })
            }
            (_, _, Err(obstacle)) => Err(obstacle),
        }
    }

    fn narrow_to_class(&self, candidate: &mut Candidate<'a>) {
        let (cluster, class, size) = (self.model.cluster, candidate.class, candidate.size());
        if class.provisions() {
            let served = cluster.taking_disks_of(class, cluster.served_by(class));
            let roomy = cluster.with_room_for(class, size);
            candidate.nodes &= &cluster.within_all([served].into_iter().chain(roomy));
            return;
        }
        // The new claim names its volume, and so needs no selector. No driver would apply the
        // attributes of another class.
        let mut wanted = candidate.claim.clone();
        wanted.spec.resources.requests = [("storage".into(), size)].into_iter().collect();
        (wanted.spec.access_modes, wanted.spec.selector) = (candidate.access_modes.clone(), None);
        if !candidate.change(cluster).keeps_class() {
            wanted.spec.volume_attributes_class_name = Text::EMPTY;
        }
        let fits = |volume: &&Volume| {
            mismatches(volume, &wanted).next().is_none()
                && !self.taken.contains(volume.name())
                && self.preferences.target.as_ref().is_none_or(|it| it == volume.name())
                && cluster.reach(volume).intersects(&candidate.nodes)
        };
        let unclaimed = self.model.unclaimed_volumes(candidate.class.name()).iter().copied();
        candidate.free = unclaimed.filter(fits).take(FREE_VOLUMES).collect();
        candidate.nodes &=
            &cluster.within_any(candidate.free.iter().map(|volume| cluster.reach(volume)));
    }
}

impl<'a> Candidate<'a> {
    pub fn change<'c>(&self, cluster: &'c Cluster<'a>) -> Change<'c, 'a> {
        Change { cluster, claim: self.claim, volume: self.volume, class: self.class }
    }

    /// A volume can be larger than its claim asked for, and full.
    pub fn size(&self) -> Quantity {
        self.resized
            .unwrap_or(self.claim.size().max(self.volume.map_or(Quantity::ZERO, Volume::size)))
    }

    /// None if the last free volume there has been `taken`.
    pub fn on(&self, cluster: &Cluster<'_>, node: NodeId, taken: &[Text]) -> Option<Transfer> {
        let is_there =
            |it: &&&Volume| cluster.reach(it).contains(node) && !taken.contains(it.name());
        let target = match self.class.provisions() {
            true => None,
            false => Some(self.free.iter().find(is_there)?.name().clone()),
        };
        Some(Transfer {
            claim: self.claim.reference(),
            volume: self.volume.map(|volume| volume.name().clone()),
            size: self.size(),
            is_resized: self.resized.is_some_and(|size| size != self.claim.size()),
            usage: cluster.usage(self.claim).cloned(),
            method: self.method.clone(),
            class: self.class.name().clone(),
            access_modes: self.access_modes.clone(),
            target,
            recipe: Recipe::default(),
        })
    }
}

/// A fifth of a smaller volume is to stay free, for the file system and for what is written meanwhile.
fn ensure_room(
    cluster: &Cluster<'_>,
    claim: &Claim,
    volume: &Volume,
    size: Quantity,
) -> Result<(), Obstacle> {
    let used = cluster
        .usage(claim)
        .filter(|_| claim.spec.volume_mode == VolumeMode::Filesystem)
        .map(|it| it.used_bytes);
    let fits = used
        .is_some_and(|used| usize::try_from(used).is_ok_and(|used| used <= size.units() / 5 * 4));
    if size > volume.size() || fits {
        Ok(())
    } else {
        Err(Obstacle::TooSmall { claim: claim.reference(), size, used })
    }
}

/// Whether the user asks for another class, size or access mode than a claim has.
pub(super) fn is_changed(claim: &Claim, preferences: &Preferences) -> bool {
    preferences.class.as_ref().is_some_and(|class| claim.class_name() != Some(class))
        || preferences.size.is_some()
        || preferences.access_mode.is_some_and(|mode| claim.spec.access_modes != [mode])
}

/// Refuses what a class is known not to do, however the data would get there.
fn ensure_possible(change: Change<'_, '_>, modes: &[AccessMode]) -> Result<(), Obstacle> {
    let Change { claim, class, .. } = change;
    let has_many_writers = modes.contains(&AccessMode::ReadWriteMany)
        && claim.spec.volume_mode == VolumeMode::Filesystem;
    if has_many_writers && change.profile().makes == Makes::Disks {
        return Err(Obstacle::ManyWriters {
            claim: claim.reference(),
            class: class.name().clone(),
        });
    }
    let makes_folders =
        change.profile().makes == Makes::Volumes && change.profile().folder.is_some();
    if makes_folders && claim.spec.volume_mode == VolumeMode::Block {
        return Err(Obstacle::NoDevices { claim: claim.reference(), class: class.name().clone() });
    }
    // A claim that never bound gets what it would have got, and no rollback touches that.
    if claim.spec.volume_name.is_empty() { Ok(()) } else { folders::ensure_unique(change) }
}
