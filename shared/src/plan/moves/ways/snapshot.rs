//! Whether a snapshot of the old disk would serve as the new volume, and the class that takes it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ByCopy, Carries, Method, Outage, Way};
use crate::diagnose::evidence::snapshot_classes::{self, side_effect};
use crate::drivers::{self, Restore};
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Pod, PodState, Resource, Volume};
use crate::plan::moves::change::Change;
use crate::plan::moves::search::{Candidate, Search};
use crate::plan::moves::{By, Obstacle, Recipe, Transfer, encryption, recipe};
use crate::{Text, words};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BySnapshot {
    /// Without one, the move makes a class for its own use.
    pub snapshot_class: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Box<Fallback>>,
}

/// The copy that is made if a driver of which little is known fails to restore on trial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fallback {
    #[serde(flatten)]
    pub way: ByCopy,
    pub recipe: Recipe,
}

/// What speaks against restoring a snapshot into a class. The words follow "a snapshot".
pub enum Objection {
    /// It would fail, or spoil or expose the data.
    Fatal(String),
    /// The driver loses something of the files.
    Lossy(String),
    /// The data are whole, but not as the class asks. That is better than no move.
    Partial(String),
}

impl Way for BySnapshot {
    fn name(&self) -> &'static str {
        "by snapshot"
    }

    fn describe(&self, _: &Transfer) -> String {
        match &self.snapshot_class {
            Some(class) => format!("by snapshot with VolumeSnapshotClass {class}"),
            None => "by snapshot with a VolumeSnapshotClass of its own".to_owned(),
        }
    }

    fn carries(&self) -> Carries {
        Carries::Image
    }

    fn outage(&self, transfer: &Transfer) -> Option<Outage> {
        let name = transfer.claim.short();
        let snapshots = &drivers::profile(&transfer.recipe.provisioner).snapshots;
        let when = match snapshots.interval {
            0 => "beforehand".to_owned(),
            seconds => format!("{} beforehand, as its cloud demands", words::span(seconds)),
        };
        Some(match snapshots.cannot_be_tried {
            true => Outage::Cold(format!("{name} is snapshotted and restored during the stop")),
            false => Outage::Warm(format!(
                "a first snapshot of {name} is taken {when}; a second is taken and restored during the stop"
            )),
        })
    }

    fn outage_in_short(&self, transfer: &Transfer) -> &'static str {
        match drivers::profile(&transfer.recipe.provisioner).snapshots.cannot_be_tried {
            true => "until a WHOLE snapshot is taken and restored",
            false => "until a second snapshot is taken and restored",
        }
    }

    fn review(
        &self,
        change: Change<'_, '_>,
        pods: &[&Pod],
        is_forced: bool,
    ) -> Result<Vec<String>, Obstacle> {
        let (claim, driver) = (change.claim.reference(), change.provisioner());
        let (name, snapshots) = (claim.short(), &change.profile().snapshots);
        let mut caveats = Vec::new();
        match objection(change) {
            Some(Objection::Fatal(why)) => return Err(Obstacle::UnfitSnapshot { claim, why }),
            Some(Objection::Lossy(why)) if !is_forced => {
                return Err(Obstacle::LossySnapshot { claim, why });
            }
            Some(objection) => caveats.push(format!("The snapshot of {name} {objection}.")),
            None => {}
        }
        let class = self.snapshot_class.as_ref();
        let class = class.and_then(|name| change.cluster.objects.snapshot_classes.named(name));
        if let Some((class, effect)) = class.and_then(|it| Some((it, side_effect(it)?))) {
            caveats.push(format!("VolumeSnapshotClass {} {effect}.", class.name()));
        }
        if matches!(snapshots.restore, Restore::Unknown | Restore::SamePlaceByDefault) {
            let is_tried = pods.iter().any(|pod| pod.state() != PodState::Waiting);
            let then = match self.fallback {
                Some(_) if is_tried => "the data are copied",
                _ => "the move is rolled back",
            };
            caveats.push(format!("If {driver} cannot restore a snapshot there, {then}."));
        }
        if change.profile().name.is_empty() && !change.keeps_class() {
            caveats.push(format!(
            "Some drivers restore as a clone, which keeps the old disk's settings whatever the new \
             class says. Check the new volume of {name}, or use --by copy."
        ));
        }
        if snapshots.clones {
            caveats.push(format!(
                "The new volume of {name} is a clone, so --prune may not free the old disk's space."
            ));
        }
        Ok(caveats)
    }
}

/// Narrows a candidate to where a snapshot can be restored.
pub fn offer<'a>(
    search: &Search<'_, 'a>,
    mut candidate: Candidate<'a>,
    volume: &Volume,
    can_copy: bool,
) -> Result<Candidate<'a>, Obstacle> {
    let (cluster, claim) = (search.model.cluster, candidate.claim.reference());
    let change = candidate.change(cluster);
    if !is_possible(change) {
        return Err(Obstacle::NoSnapshots(claim));
    }
    let has_choice = can_copy && search.preferences.by != Some(By::Snapshot);
    match objection(change) {
        Some(Objection::Fatal(why)) => return Err(Obstacle::UnfitSnapshot { claim, why }),
        Some(Objection::Lossy(why) | Objection::Partial(why)) if has_choice => {
            return Err(Obstacle::UnfitSnapshot { claim, why });
        }
        _ => {}
    }
    let snapshot_class = class(change, search.preferences.snapshot_class.as_ref(), can_copy)?;
    let reach = cluster.reach(volume);
    match change.profile().snapshots.restore {
        Restore::SamePlace => candidate.nodes &= &reach,
        Restore::SamePlaceByDefault if has_choice => candidate.nodes &= &reach,
        _ => {}
    }
    // Few clouds' snapshots leave their region.
    if let Some(region) = reach.first().and_then(|node| cluster.node(node).region()) {
        let is_there = |node| cluster.node(node).region().is_none_or(|it| it == region);
        candidate.nodes = candidate.nodes.filter(is_there);
    }
    let method = Method::Snapshot(BySnapshot { snapshot_class, fallback: None });
    Ok(Candidate { method, ..candidate })
}

/// Gives a snapshot that may not restore the `copy` to fall back on, if that needs no other consent.
pub fn back_up<'a>(cluster: &Cluster<'a>, snapshot: &mut Candidate<'a>, copy: &Candidate<'a>) {
    let change = copy.change(cluster);
    let is_doubtful = change.profile().snapshots.restore == Restore::Unknown;
    let reaches = (&snapshot.nodes - &copy.nodes).is_empty();
    let is_secret = encryption::review(change, Carries::Files, None, false).is_ok();
    if let (Method::Snapshot(way), Method::Copy(other)) = (&mut snapshot.method, &copy.method)
        && is_doubtful
        && reaches
        && is_secret
        && let Ok((recipe, _)) = recipe::new(change, Carries::Files, false)
    {
        way.fallback = Some(Fallback { way: other.clone(), recipe }.into());
    }
}

/// Any other provisioner would ignore the snapshot, and hand out an empty volume.
pub fn is_possible(change: Change<'_, '_>) -> bool {
    change.keeps_driver()
        && change.volume.is_some_and(|volume| volume.handle().is_some())
        && change.profile().snapshots.restore != Restore::Never
}

pub fn objection(change: Change<'_, '_>) -> Option<Objection> {
    let (snapshots, parameters) = (&change.profile().snapshots, change.parameters());
    let (class, driver) = (change.class.name(), change.provisioner());
    if !encryption::is_alike(change) {
        let why = format!("is not encrypted the way that class {class} expects");
        return Some(Objection::Fatal(why));
    }
    let differs = |key: &&&str| parameters.get(key) != change.old_setting(key);
    if let Some(key) = snapshots.same.iter().find(differs).filter(|_| !change.keeps_class()) {
        return Some(Objection::Fatal(format!("cannot be restored with another {key}")));
    }
    if let Some(flaw) = (snapshots.flaw)(parameters) {
        return Some(Objection::Lossy(format!("is no safe way: {driver} {flaw}")));
    }
    if change.keeps_class() {
        return None;
    }
    if let Some((old, new)) = change.old_file_system().zip(change.other_file_system()) {
        let why = format!("keeps the file system {old}, where class {class} asks for {new}");
        return Some(Objection::Partial(why));
    }
    let why = format!("keeps the old disk's settings in place of those of class {class}");
    snapshots.clones.then_some(Objection::Partial(why))
}

/// The class to take the snapshot with. `None` stands for one that the move makes.
fn class(
    change: Change<'_, '_>,
    wanted: Option<&Text>,
    can_copy: bool,
) -> Result<Option<Text>, Obstacle> {
    let (cluster, driver) = (change.cluster, change.provisioner());
    let classes = &cluster.objects.snapshot_classes;
    if let Some(wanted) = wanted {
        return match classes.named(wanted).filter(|class| class.driver == *driver) {
            Some(_) => Ok(Some(wanted.clone())),
            None => Err(Obstacle::OtherDriver { class: wanted.clone(), driver: driver.clone() }),
        };
    }
    let best = snapshot_classes::best(cluster, driver);
    if let Some(class) = best.filter(|it| side_effect(it).is_none()) {
        return Ok(Some(class.name().clone()));
    }
    if change.profile().snapshots.own_class.is_some() && has_snapshot_api(cluster) {
        return Ok(None);
    }
    let claim = change.claim.reference();
    Err(match best.and_then(|class| Some((class, side_effect(class)?))) {
        Some((class, effect)) => Obstacle::SideEffect { class: class.name().clone(), effect },
        None => Obstacle::NoSnapshotClass { claim, driver: driver.clone(), can_copy },
    })
}

/// The snapshot controller lets no claim go while a snapshot of it is not ready.
pub fn ensure_none_unready(cluster: &Cluster<'_>, claim: &Claim) -> Result<(), Obstacle> {
    let mut all = cluster.objects.snapshots.in_namespace(claim.namespace());
    let unready = all.find(|snapshot| {
        snapshot.spec.source.persistent_volume_claim_name == *claim.name()
            && !snapshot.status.ready_to_use
    });
    unready.map_or(Ok(()), |snapshot| {
        Err(Obstacle::UnreadySnapshot {
            claim: claim.name().clone(),
            snapshot: snapshot.reference(),
        })
    })
}

fn has_snapshot_api(cluster: &Cluster<'_>) -> bool {
    let objects = cluster.objects;
    cluster.snapshot.has_snapshot_api
        || !objects.snapshot_classes.is_empty()
        || !objects.snapshots.is_empty()
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Fatal(why) | Self::Lossy(why) | Self::Partial(why)) = self;
        f.write_str(why)
    }
}
