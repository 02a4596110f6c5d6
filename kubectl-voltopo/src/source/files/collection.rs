//! Gathers what was decoded, so that the order in which it arrives makes no difference.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use jiff::Timestamp;
use voltopo::objects::{Kind, Object, Objects, Ref, Resource};
use voltopo::{Gap, Version};

use super::decode::Decoded;

/// What files hold.
pub struct Contents {
    pub objects: Objects,
    /// The objects that could not be used, and what a snapshot says it lacks.
    pub gaps: Vec<Gap>,
    /// The time and server version of the latest snapshot among the files.
    pub(super) capture: Option<(Timestamp, Option<Version>)>,
}

#[derive(Default)]
pub(super) struct Collection {
    objects: Objects,
    gaps: BTreeSet<Gap>,
    capture: Option<(Timestamp, Option<Version>)>,
    /// Objects whose newest copies differ.
    disputed: BTreeSet<Ref>,
}

impl Collection {
    pub fn add(&mut self, decoded: Decoded) {
        match decoded {
            Decoded::Object(object) if object.is_relevant() => self.keep_newest(object),
            Decoded::Object(_) => {}
            Decoded::Unusable(gap) => self.gaps.extend([gap]),
            Decoded::Snapshot(header) => {
                self.capture = self.capture.max(Some((header.taken, header.server_version)));
                self.gaps.extend(header.gaps);
            }
        }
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

    pub fn finish(self) -> Contents {
        let Self { objects, mut gaps, capture, disputed } = self;
        let reason = "the files hold differing copies, and no resourceVersion says which is newer; \
                      remove all but one";
        gaps.extend(disputed.into_iter().map(|object| Gap::of_object(object, reason)));
        gaps.retain(|gap| !is_filled(gap, &objects));
        Contents { objects, gaps: gaps.into_iter().collect(), capture }
    }
}

/// An object without a resourceVersion was written by hand, and ranks below any from a server.
fn revision(object: &Object) -> Option<u128> {
    object.meta().resource_version.parse().ok()
}

/// Whether another file has brought a kind of which a snapshot has none.
fn is_filled(gap: &Gap, objects: &Objects) -> bool {
    matches!(gap, Gap { kind: Some(kind), object: None, except_namespace: None, .. }
        if objects.count(*kind) > 0)
}
