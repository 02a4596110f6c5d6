//! Gathers what was decoded, so that the order in which it arrives makes no difference.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;
use voltopo::objects::{Kind, Object, Objects, Ref, Resource};
use voltopo::{Gap, Version};

use super::damage::Damage;
use super::error::Fault;
use super::file::File;
use super::pages::{self, Page};
use super::snapshot::Header;
use super::trace::{Place, Places};

pub enum Decoded {
    Object(Object),
    Unusable(Gap),
    /// With the kinds of which it has objects.
    Snapshot(Header, Vec<Kind>),
    Page(Page),
    /// A manifest that is no object for the model, under the name that it states.
    Other(Ref, Value),
}

/// What files hold.
#[derive(Default)]
pub struct Collection {
    pub objects: Objects,
    /// The manifests that are no objects for the model.
    pub others: BTreeMap<Ref, Value>,
    pub places: Places,
    /// The time and server version of the latest snapshot among the files.
    pub capture: Option<(Timestamp, Option<Version>)>,
    pub has_snapshot_api: bool,
    damage: Damage,
    gaps: BTreeSet<Gap>,
    /// The kinds of which a snapshot could read nothing, and that another file may bring.
    lacking: Vec<Gap>,
    pages: Vec<Page>,
    /// Objects whose newest copies differ.
    disputed: BTreeSet<Ref>,
}

impl Collection {
    /// `place` is kept if it is given.
    pub fn add(&mut self, decoded: Decoded, place: Option<Place>) {
        match decoded {
            Decoded::Object(object) if object.is_relevant() => {
                if let Some(place) = place {
                    self.places.note(object.reference(), revision(&object), place);
                }
                self.keep_newest(object);
            }
            Decoded::Object(_) => {}
            Decoded::Other(reference, manifest) => {
                if let Some(place) = place {
                    self.places.note(reference.clone(), None, place);
                }
                let known =
                    self.others.entry(reference.clone()).or_insert_with(|| manifest.clone());
                if *known != manifest {
                    self.disputed.insert(reference);
                    *known = std::cmp::max_by_key(known.take(), manifest, Value::to_string);
                }
            }
            Decoded::Unusable(gap) => {
                match (gap.object.clone(), place) {
                    (Some(object), Some(place)) if gap.in_namespace().is_none() => {
                        self.places.note(object, None, place)
                    }
                    (_, Some(place)) => self.places.note_fault(gap.reason.clone(), place),
                    (_, None) => {}
                }
                self.gaps.insert(gap);
            }
            Decoded::Page(page) => self.pages.push(page),
            Decoded::Snapshot(header, held) => {
                self.capture = self.capture.max(Some((header.taken, header.server_version)));
                self.has_snapshot_api |= header.has_snapshot_api;
                for gap in header.into_gaps() {
                    match whole_kind(&gap) {
                        Some(kind) if !held.contains(&kind) => self.lacking.push(gap),
                        _ => self.gaps.extend([gap]),
                    }
                }
            }
        }
    }

    /// The kinds of which there is a server's list, even an empty one.
    pub fn listed(&self) -> impl Iterator<Item = Kind> {
        self.pages.iter().flat_map(|page| &page.kinds).copied()
    }

    fn keep_newest(&mut self, new: Object) {
        let Some(old) = self.objects.insert(new.clone()).filter(|old| *old != new) else { return };
        let old_stays = match revision(&old).cmp(&revision(&new)) {
            Ordering::Greater => true,
            Ordering::Less => {
                self.disputed.remove(&new.reference());
                false
            }
            Ordering::Equal => {
                // The two API groups serve the same event in slightly different forms.
                self.disputed.extend((new.kind() != Kind::Event).then(|| new.reference()));
                serde_json::to_string(&old).ok() > serde_json::to_string(&new).ok()
            }
        };
        if old_stays {
            self.objects.insert(old);
        }
    }

    /// The objects and files that could not be used, the lists that break off, and what a snapshot lacks.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = self.gaps.clone();
        let reason = "the files hold differing copies, and no resourceVersion says which is newer; \
                      remove all but one";
        gaps.extend(self.disputed.iter().map(|object| Gap::of_object(object.clone(), reason)));
        let unfilled = |gap: &&Gap| gap.kind.is_some_and(|kind| self.objects.count(kind) == 0);
        gaps.extend(self.lacking.iter().filter(unfilled).cloned());
        gaps.extend(pages::gaps(&self.pages));
        gaps.extend(self.damage.gaps());
        gaps.retain(|gap| gap.object.is_some() || gap.is_needed(&self.objects));
        gaps.into_iter().collect()
    }

    /// Takes note of a fault in a member of a folder or an archive, which has objects of `kinds`.
    pub fn add_damage(&mut self, file: &File, fault: Fault, kinds: impl IntoIterator<Item = Kind>) {
        let place = file.place(fault.line.unwrap_or(1));
        let error = fault.in_file(&file.name);
        if let Some(place) = place {
            self.places.note_fault(error.to_string().into(), place);
        }
        self.damage.add(file, error, kinds);
    }
}

/// An object without a resourceVersion was written by hand, and ranks below any from a server.
fn revision(object: &Object) -> Option<u128> {
    object.meta().resource_version.parse().ok()
}

/// The kind, if the gap spans all of it.
fn whole_kind(gap: &Gap) -> Option<Kind> {
    gap.kind.filter(|_| gap.object.is_none() && gap.except_namespace.is_none())
}
