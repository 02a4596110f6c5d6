//! What support bundles tell beside their objects: when they were made, and what they lack.

mod layout;
mod notes;
mod nulls;

use std::collections::BTreeSet;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use voltopo::objects::{Kind, Objects, Resource};
use voltopo::{Gap, Text, Version};

use self::layout::Collector;
pub use self::layout::{Holds, Layout, is_log};
pub use self::notes::Note;
use super::trace::Extent;

/// How far a local time can be from UTC, and a collector's run on top.
const FARTHEST_ZONE: SignedDuration = SignedDuration::from_hours(15);
/// How long a collector may go on finding new objects.
const LONGEST_RUN: SignedDuration = SignedDuration::from_hours(1);

/// All the bundles among the inputs, of which there is seldom more than one.
#[derive(Default)]
pub struct Bundle {
    collectors: BTreeSet<Collector>,
    has_insights: bool,
    taken: Option<Timestamp>,
    version: Option<Version>,
    /// troubleshoot.sh states no time. It has one in its name, and its files have theirs.
    named: Option<Timestamp>,
    written: Option<Timestamp>,
    /// The lists that were read, even if they were empty.
    lists: BTreeSet<(Kind, Option<Text>)>,
    /// The namespaces whose pods were collected.
    covered: BTreeSet<Text>,
    failures: Vec<Gap>,
}

impl Bundle {
    /// Takes note of a file that was read to its end.
    pub fn add_file(&mut self, path: &Path, layout: &Layout, modified: Option<Timestamp>) {
        let Layout { collector, holds, covers } = layout;
        self.collectors.extend(*collector);
        self.covered.extend(covers.clone());
        if let Some(Holds { kind, namespace, name: None }) = holds {
            self.lists.insert((*kind, namespace.clone()));
        }
        if *collector == Some(Collector::Troubleshoot) {
            self.named = self.named.max(notes::time_in_name(path));
            self.written = self.written.max(modified);
        }
    }

    /// Takes note of the lists that other files have brought.
    pub fn add_lists(&mut self, kinds: impl Iterator<Item = Kind>) {
        self.lists.extend(kinds.map(|kind| (kind, None)));
    }

    /// Whether an Insights archive is all there is. A must-gather has one inside.
    pub fn is_insights(&self, objects: &Objects) -> bool {
        self.has_insights && objects.claims.is_empty() && objects.csi_nodes.is_empty()
    }

    pub fn has_list_of(&self, kind: Kind) -> bool {
        self.lists.iter().any(|(listed, _)| *listed == kind)
    }

    pub fn extent(&self) -> Extent {
        match self.collectors.contains(&Collector::MustGather) {
            true => Extent::MustGather,
            false => Extent::Unstated,
        }
    }

    /// When the cluster was read, and its version.
    pub fn capture(&self, objects: &Objects, now: Timestamp) -> (Timestamp, Option<Version>) {
        (self.taken.or_else(|| self.estimated_time(objects)).unwrap_or(now), self.version)
    }

    /// The time of the files, unless they have been copied since. Then that in the name must do.
    fn estimated_time(&self, objects: &Objects) -> Option<Timestamp> {
        self.named.or(self.written)?;
        let made = objects.iter().filter_map(|object| object.meta().creation_timestamp);
        let newest = made.chain(objects.events.iter().filter_map(|it| it.last_seen())).max();
        let is_true = |written: &Timestamp| {
            newest.is_none_or(|newest| newest.duration_since(*written) < LONGEST_RUN)
                && self.named.is_none_or(|it| it.duration_since(*written).abs() < FARTHEST_ZONE)
        };
        self.written.filter(is_true).or(self.named.and(self.named.max(newest)))
    }

    /// What is missing, with the best informed accounts first. `inferred` is what the objects show.
    pub fn gaps(&self, objects: &Objects, inferred: Vec<Gap>) -> impl Iterator<Item = Gap> {
        let is_absent = |gap: &Gap| match gap.in_namespace() {
            Some((Kind::Pod, name)) => objects.pods.in_namespace(name).next().is_none(),
            Some((Kind::PersistentVolumeClaim, name)) => {
                objects.claims.in_namespace(name).next().is_none()
            }
            Some(_) => true,
            None => gap.kind.is_none_or(|kind| objects.count(kind) == 0),
        };
        let is_empty_list = move |gap: &Gap| {
            gap.in_namespace().is_some_and(|(kind, namespace)| {
                self.lists.contains(&(kind, Some(namespace.clone()))) && is_absent(gap)
            })
        };
        let stated = self.failures.iter().cloned().chain(self.never_collected(objects));
        let stated = stated.chain(self.other_namespaces(objects));
        // Another file may have brought what a bundle lacks.
        let stated = stated.filter(move |gap| is_absent(gap) && gap.is_needed(objects));
        stated.chain(inferred).filter(move |gap| !is_empty_list(gap))
    }

    /// The kinds whose absence from a troubleshoot.sh bundle says nothing of the cluster.
    fn never_collected(&self, objects: &Objects) -> Vec<Gap> {
        if !self.collectors.contains(&Collector::Troubleshoot) {
            return Vec::new();
        }
        let has_csi = objects.volumes.iter().any(|volume| volume.spec.csi.is_some());
        let kinds =
            [(Kind::CSINode, true), (Kind::CSIDriver, has_csi), (Kind::VolumeAttachment, has_csi)];
        let needed = kinds.into_iter().filter_map(|(kind, matters)| matters.then_some(kind));
        let gap = |kind: Kind| {
            let command = format!("kubectl get {} -o yaml", kind.plural());
            Gap::of_kind(kind, format!("this troubleshoot.sh bundle has none; add `{command}`"))
        };
        needed.filter(|kind| !self.lists.contains(&(*kind, None))).map(gap).collect()
    }

    /// The namespaces that a bundle lists and did not look into.
    fn other_namespaces(&self, objects: &Objects) -> impl Iterator<Item = Gap> {
        let names = objects.namespaces.iter().map(Resource::name);
        let others = names.filter(|name| !self.covered.is_empty() && !self.covered.contains(*name));
        others.flat_map(|name| {
            [Kind::Pod, Kind::PersistentVolumeClaim].map(|it| Gap::namespace_left_out(it, name))
        })
    }
}
