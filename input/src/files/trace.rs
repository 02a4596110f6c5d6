//! What files tell beside their objects.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use voltopo::objects::{Kind, Ref};
use voltopo::{Gap, Snapshot, Text};

/// Empty for a source that is not files.
#[derive(Default)]
pub struct Trace {
    pub places: Places,
    /// A line about the files that held no objects.
    pub noise: Option<String>,
    pub(super) extent: Extent,
    /// Whether the files have a list of disruption budgets, which may be empty.
    pub(super) lists_budgets: bool,
}

/// How much of a cluster's pods a source claims to have.
#[derive(Clone, Copy, Default)]
pub(super) enum Extent {
    /// All, apart from its gaps.
    #[default]
    Whole,
    /// Those that someone saved.
    Unstated,
    /// Those of the platform's own namespaces, and of any that were asked for.
    MustGather,
}

/// Where an object is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: Arc<Path>,
    pub line: usize,
}

/// The place of each object's newest copy, with its revision, and of what could not be read.
#[derive(Default)]
pub struct Places {
    objects: HashMap<Ref, (Reverse<Option<u128>>, Place)>,
    /// By the reason of the gap that each left.
    faults: HashMap<Text, Place>,
}

impl Trace {
    /// What stands in the way of calling a node safe to empty, beyond the snapshot's own gaps.
    pub fn doubts_about_pods(&self, snapshot: &Snapshot) -> Vec<Gap> {
        let mut doubts = match self.extent {
            Extent::Whole => return Vec::new(),
            Extent::Unstated | Extent::MustGather => Gap::doubts_about_pods(&snapshot.objects),
        };
        let of_pods = snapshot.gaps.iter().filter(|gap| gap.kind == Some(Kind::Pod));
        let told: Vec<&Option<Ref>> = of_pods.map(|gap| &gap.object).collect();
        doubts.retain(|gap| !told.contains(&&gap.object) && !told.contains(&&None));
        if matches!(self.extent, Extent::MustGather) && told.is_empty() && doubts.is_empty() {
            let reason = "a must-gather leaves out the namespaces of applications; \
                take `kubectl voltopo snapshot` in its place";
            doubts.push(Gap::of_kind(Kind::Pod, reason));
        }
        doubts
    }

    /// The same, with what the files may lack of the budgets.
    pub fn doubts_about_emptying(&self, snapshot: &Snapshot) -> Vec<Gap> {
        let mut doubts = self.doubts_about_pods(snapshot);
        doubts.extend(self.doubt_about_budgets(snapshot));
        doubts
    }

    /// kubectl prints nothing of a kind that has no objects, so files may as well have left it out.
    pub fn doubt_about_budgets(&self, snapshot: &Snapshot) -> Option<Gap> {
        let kind = Kind::PodDisruptionBudget;
        let is_moot = matches!(self.extent, Extent::Whole)
            || self.lists_budgets
            || snapshot.objects.pods.is_empty()
            || snapshot.objects.count(kind) > 0
            || snapshot.gaps.iter().any(|gap| gap.kind == Some(kind));
        let reason = "the files hold none; add `kubectl get --raw /apis/policy/v1/poddisruptionbudgets`, \
            which also shows it if there are none";
        (!is_moot).then(|| Gap::of_kind(kind, reason))
    }
}

impl Places {
    pub fn get(&self, object: &Ref) -> Option<&Place> {
        self.objects.get(object).map(|(_, place)| place)
    }

    pub fn of_fault(&self, gap: &Gap) -> Option<&Place> {
        self.faults.get(&gap.reason)
    }

    pub(super) fn note_fault(&mut self, reason: Text, place: Place) {
        self.faults.insert(reason, place);
    }

    /// The first place wins among equal copies, in whichever order they arrive.
    pub(super) fn note(&mut self, object: Ref, revision: Option<u128>, place: Place) {
        let new = (Reverse(revision), place);
        let known = self.objects.entry(object).or_insert_with(|| new.clone());
        if new < *known {
            *known = new;
        }
    }
}
