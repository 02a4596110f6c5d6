//! Keeps what is in one namespace from the readers of another.
//!
//! Findings are written for administrators, and may name anything. So a tenant's part of the
//! cluster is analysed again by itself, and a phrase is told only if it comes out of that too. What
//! can be said without another namespace's objects cannot name them.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use crate::diagnose::analysis::{self, Basis, Finding, Options};
use crate::diagnose::finding::Words;
use crate::model::cluster::Cluster;
use crate::model::placement::Model;
use crate::objects::{Command, Kind, Object, Ref, Resource};
use crate::plan::cures;
use crate::whatif::patched;
use crate::{Snapshot, Text};

/// How many common objects the analyses for all tenants may go through, all told.
const EFFORT: usize = 1_000_000;

/// A cluster, divided by who may be told of what.
pub struct Tenants {
    common: Snapshot,
    /// The objects of each tenant that has not been asked about yet.
    own: FxHashMap<Text, Vec<Object>>,
    readers: FxHashMap<Text, Reader>,
    /// How many more can be analysed. The rest are told only what is the same for everyone.
    analyses: usize,
}

/// Someone who can see one namespace.
#[derive(Default)]
pub struct Reader {
    namespace: Text,
    phrases: FxHashSet<String>,
    commands: FxHashSet<Command>,
}

impl Tenants {
    pub fn of(cluster: &Cluster<'_>) -> Self {
        let mut common = Snapshot { objects: Default::default(), ..cluster.snapshot.clone() };
        common.gaps.retain(|gap| gap.object.is_none());
        let (mut own, mut size) = (FxHashMap::<Text, Vec<Object>>::default(), 1);
        for object in cluster.objects.iter() {
            match home(cluster, &object).zip(without_errors(object)) {
                Some((home, object)) if home.is_empty() => {
                    common.objects.insert(object);
                    size += 1;
                }
                Some((home, object)) => own.entry(home).or_default().push(object),
                None => {}
            }
        }
        Self { common, own, readers: FxHashMap::default(), analyses: EFFORT / size }
    }

    pub fn reader(&mut self, whole: &Model<'_>, namespace: &Text) -> &Reader {
        self.readers.entry(namespace.clone()).or_insert_with(|| {
            let mut reader = Reader { namespace: namespace.clone(), ..Reader::default() };
            if self.analyses > 0 {
                self.analyses -= 1;
                let mut part = self.common.clone();
                part.objects.extend(self.own.remove(namespace).unwrap_or_default());
                reader.analyse(&part, whole);
            }
            reader
        })
    }
}

/// The namespace that may be told of an object: the empty one for all, and `None` for none.
fn home(cluster: &Cluster<'_>, object: &Object) -> Option<Text> {
    let of_claim = |claim: Option<Ref>| claim.map(|claim| claim.namespace).unwrap_or_default();
    match object {
        Object::Namespace(namespace) => Some(namespace.name().clone()),
        Object::PersistentVolume(volume) => Some(of_claim(volume.claim())),
        Object::VolumeAttachment(attachment) => {
            Some(of_claim(cluster.volume(attachment.volume_name())?.claim()))
        }
        // Of these two only what they say of nodes, classes, volumes and runs is kept.
        Object::CSIStorageCapacity(_) => Some(Text::EMPTY),
        Object::ConfigMap(entry) => Some(of_claim(entry.moving().next())),
        // A report lists everyone's folders, and an event about a node can name anyone's pods.
        _ if object.kind() == Kind::NodeReport => None,
        Object::Event(event) if event.involved_object.namespace != *event.namespace() => None,
        _ => Some(object.namespace().clone()),
    }
}

/// A driver's words can name anyone. A tenant is quoted only those in its own events and statuses.
fn without_errors(object: Object) -> Option<Object> {
    let errors = json!({"status": {"attachError": null, "detachError": null, "error": null}});
    match &object {
        Object::VolumeAttachment(it)
            if it.status.attach_error.is_none() && it.status.detach_error.is_none() =>
        {
            Some(object)
        }
        Object::VolumeAttachment(_) | Object::VolumeSnapshotContent(_) => {
            patched(&object, &errors).ok()
        }
        _ => Some(object),
    }
}

impl Reader {
    fn analyse(&mut self, part: &Snapshot, whole: &Model<'_>) {
        let (cluster, options) = (Cluster::new(part), Options::default());
        let mut model = Model::new(&cluster);
        model.fill_like(whole);
        let mut search = cures::searcher(&options);
        let report = analysis::analyse(
            &mut model,
            &options,
            Basis::Observation,
            &mut |model, placement, findings| {
                search(model, placement, findings);
                findings.iter().for_each(|finding| self.learn(finding));
            },
        );
        report.findings.iter().for_each(|finding| self.learn(finding));
    }

    fn learn(&mut self, finding: &Finding) {
        let Finding { message, evidence, data, fix, .. } = finding;
        let phrases = sentences(message).chain(evidence.iter().map(String::as_str));
        self.phrases.extend(phrases.chain([&*data.note, &*fix.summary]).map(str::to_owned));
        self.commands.extend(fix.commands.iter().cloned());
    }

    pub fn may_know_of(&self, object: &Ref) -> bool {
        object.namespace.is_empty() || object.namespace == self.namespace
    }

    pub fn may_read(&self, phrase: &str) -> bool {
        self.phrases.contains(phrase)
    }

    /// Some words, unless they are not for this reader.
    pub fn shown<'w>(&self, words: &'w Words) -> Option<&'w str> {
        (matches!(words, Words::Borrowed(_)) || self.may_read(words)).then_some(words)
    }

    pub fn may_see_steps(&self, finding: &Finding) -> bool {
        let own = finding.fix_command().filter(|_| self.may_know_of(&finding.object));
        finding.fix.commands.iter().all(|it| self.commands.contains(it) || own.as_ref() == Some(it))
    }

    /// The sentences of a message, up to the first that is not for this reader.
    pub fn opening(&self, message: &str) -> String {
        sentences(message).take_while(|it| self.may_read(it)).collect::<Vec<_>>().join(" ")
    }
}

fn sentences(message: &str) -> impl Iterator<Item = &str> {
    message.split_inclusive(". ").map(str::trim_end)
}
