//! The journal in the cluster: a ConfigMap for each run.
//!
//! A ConfigMap holds 1 MiB, and is written whole before each step. So a long run's earlier steps
//! move to pages, which are ConfigMaps of their own and are written once.

use std::collections::{BTreeMap, BTreeSet};

use http::StatusCode;
use itertools::Itertools;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, ListParams, ObjectMeta};
use kube::core::{ObjectList, PartialObjectMeta, Request};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use voltopo::keys::RUN;
use voltopo::objects::Kind;
use voltopo::objects::volume_move::Progress;
use voltopo::patch::touched;
use voltopo::plan::fixes::Action;
use voltopo::procedure::class;
use voltopo::procedure::{ObjectVersion, Record, raw};
use voltopo::{Text, keys};

use super::entry::Unreadable;
use super::{Author, Entry, State};
use crate::engine::Error;
use crate::engine::api::Api;

/// How many finished runs are kept.
const KEPT: usize = 50;
const STEPS_PER_PAGE: usize = 32;
const DATA: &str = "entry.json";
const PAGE: &str = "page";
const CLOSED: &str = "closed";
/// The label of a run that was undone.
const UNDONE: &str = "voltopo.dev/undone";

pub(super) struct ConfigMaps {
    api: Api,
    pub namespace: Text,
    cluster: String,
    author: Author,
    /// The resourceVersion of each that this process has written, by name.
    written: Mutex<BTreeMap<String, Option<String>>>,
}

impl ConfigMaps {
    pub fn new(api: &Api, namespace: &Text, cluster: &str, author: Author) -> Self {
        let (api, namespace, cluster) = (api.clone(), namespace.clone(), cluster.to_owned());
        Self { api, namespace, cluster, author, written: Mutex::default() }
    }

    /// Every entry or why it cannot be read. None if the user may not list them.
    pub async fn entries(&self) -> Result<Option<Vec<Result<Entry, super::Error>>>, Error> {
        let request = self.collection().list(&ListParams::default().labels(keys::JOURNAL));
        let Some(all) = permitted::<ObjectList<ConfigMap>>(self.api.send(request).await)? else {
            return Ok(None);
        };
        let by_name: BTreeMap<_, _> = all.iter().map(|it| (it.name_any(), it)).collect();
        let heads = all.iter().filter(|it| label(*it, keys::JOURNAL) != PAGE);
        let mut entries: Vec<_> = heads
            .map(|head| {
                assemble(head, &by_name).map_err(|cause| super::Error::ConfigMap {
                    namespace: self.namespace.clone(),
                    name: head.name_any().into(),
                    cause: cause.to_string().into(),
                })
            })
            .collect();
        // A backup that was restored here brings another cluster's runs along.
        entries.retain(|entry| entry.as_ref().ok().is_none_or(|it| it.cluster == self.cluster));
        Ok(Some(entries))
    }

    /// Costs far less than reading the entries.
    pub async fn has_open_entry(&self) -> Result<bool, Error> {
        let open = permitted(self.metadata(keys::OPEN_JOURNAL).await)?;
        Ok(open.is_some_and(|open| !open.is_empty()))
    }

    pub async fn save(&self, entry: &Entry) -> Result<(), Error> {
        for (number, records) in pages(entry) {
            if !self.written.lock().await.contains_key(&name(&entry.id, Some(number))) {
                self.put(page(entry, number, records), None).await?;
            }
        }
        let name = name(&entry.id, None);
        let version = self.written.lock().await.get(&name).cloned().flatten();
        match self.put(head(entry, self.author), version).await {
            Err(error) if error.status() == Some(StatusCode::CONFLICT) => {}
            saved => return saved,
        }
        // A run that was frozen just before this write must not take back what its successor did.
        let stored: ConfigMap =
            self.api.find_in(&self.collection(), &name).await?.unwrap_or_default();
        let data = stored.data.as_ref().and_then(|data| data.get(DATA)?.parse::<Value>().ok());
        match data.and_then(|data| data["revision"].as_u64()) {
            Some(revision) if revision >= entry.revision => Err(super::Error::TakenOver.into()),
            _ => self.put(head(entry, self.author), stored.resource_version()).await,
        }
    }

    async fn put(&self, mut map: ConfigMap, version: Option<String>) -> Result<(), Error> {
        let (collection, name) = (self.collection(), map.name_any());
        map.metadata.resource_version = version;
        let stored: PartialObjectMeta = match self.api.put(&collection, &name, &map).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => {
                map.metadata.resource_version = None;
                self.api.post(&collection, &map).await?
            }
            replaced => replaced?,
        };
        self.written.lock().await.insert(name, stored.metadata.resource_version);
        Ok(())
    }

    pub async fn remove(&self, id: &str) -> Result<(), Error> {
        self.delete(&name(id, None)).await
    }

    /// Deletes the oldest finished runs. An open one may hold the only trace of a disk, and an
    /// undone one is what keeps the controller from making it again.
    pub async fn prune(&self) -> Result<(), Error> {
        let all = self.metadata(keys::JOURNAL).await?;
        let with = |state| all.iter().filter(move |it| label(*it, keys::JOURNAL) == state);
        let newest =
            with(CLOSED).sorted_by_key(|it| (it.creation_timestamp(), it.name_any())).rev();
        let undone = all.iter().filter(|it| it.labels().contains_key(UNDONE));
        let kept = newest.take(KEPT).chain(with(keys::OPEN)).chain(undone);
        let kept: BTreeSet<&str> = kept.map(|it| label(it, RUN)).collect();
        // An entry goes before its pages, so that none is ever left without them.
        for map in with(CLOSED).chain(with(PAGE)).filter(|it| !kept.contains(label(*it, RUN))) {
            self.delete(&map.name_any()).await?;
        }
        Ok(())
    }

    async fn delete(&self, name: &str) -> Result<(), Error> {
        let request = self.collection().delete(name, &DeleteParams::default());
        match self.api.send::<Value>(request).await {
            Err(error) if error.status() != Some(StatusCode::NOT_FOUND) => Err(error),
            _ => Ok(()),
        }
    }

    async fn metadata(&self, labels: &str) -> Result<Vec<PartialObjectMeta>, Error> {
        let request = self.collection().list_metadata(&ListParams::default().labels(labels));
        Ok(self.api.send::<ObjectList<_>>(request).await?.items)
    }

    fn collection(&self) -> Request {
        Request::new(ConfigMap::url_path(&(), Some(&self.namespace)))
    }
}

fn permitted<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.status() == Some(StatusCode::FORBIDDEN) => Ok(None),
        result => result.map(Some),
    }
}

fn label<'a>(object: &'a impl Resource, key: &str) -> &'a str {
    object.labels().get(key).map_or("", String::as_str)
}

pub(super) fn name(id: &str, page: Option<usize>) -> String {
    format!("voltopo-{id}{}", page.map(|page| format!("-{page}")).unwrap_or_default())
}

/// The ConfigMap of an entry, with the steps that fill no page yet.
pub(super) fn head(entry: &Entry, author: Author) -> ConfigMap {
    let mut pages = entry.writes.chunks(STEPS_PER_PAGE);
    let last = pages.next_back().unwrap_or_default().iter().map(redacted).collect();
    let mut data = json!(entry.with_writes(last));
    data["pages"] = json!(pages.len());

    let mut head =
        config_map(entry, None, if entry.is_open() { keys::OPEN } else { CLOSED }, &data);
    if author == Author::Mover {
        head.labels_mut().insert(keys::BY_MOVER.to_owned(), "true".to_owned());
    }
    if entry.state == State::Undone {
        head.labels_mut().insert(UNDONE.to_owned(), "true".to_owned());
    }
    if let Some(record) = entry.in_flight().filter(|it| it.deleted_after().is_some()) {
        let object = format!("{}/{}", record.step.object.kind, record.step.object.name);
        head.annotations_mut().insert(keys::REPLACING.to_owned(), object);
    }
    if entry.unfinished_move().is_some() {
        let progress = Progress { at: jiff::Timestamp::now(), claims: entry.statuses() };
        head.annotations_mut().insert(keys::PROGRESS.to_owned(), json!(progress).to_string());
    }
    if let Some(record) = entry.unfinished_move().filter(|record| record.is_holding()) {
        let claims = record.claims.iter().map(|claim| &claim.transfer.claim.name).join(",");
        let annotations = head.annotations_mut();
        annotations.insert(keys::MOVING.to_owned(), format!("{}/{claims}", record.namespace()));
        for (key, seconds) in
            [(keys::HEARD, Some(record.heard())), (keys::HELD_UNTIL, record.held_until)]
        {
            let time = seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
            annotations.extend(time.map(|time| (key.to_owned(), time.to_string())));
        }
    }
    head
}

/// The steps of each full page, by its number.
fn pages(entry: &Entry) -> impl Iterator<Item = (usize, &[Record])> {
    entry.writes.chunks(STEPS_PER_PAGE).dropping_back(1).enumerate()
}

fn page(entry: &Entry, number: usize, records: &[Record]) -> ConfigMap {
    config_map(entry, Some(number), PAGE, &json!(records.iter().map(redacted).collect_vec()))
}

fn config_map(entry: &Entry, page: Option<usize>, state: &str, data: &Value) -> ConfigMap {
    let author = entry.is_controllers().then_some((keys::BY_CONTROLLER, "true"));
    let labels = [(keys::JOURNAL, state), (RUN, &entry.id)].into_iter().chain(author);
    ConfigMap {
        metadata: ObjectMeta {
            name: Some(name(&entry.id, page)),
            labels: Some(labels.map(owned).collect()),
            ..ObjectMeta::default()
        },
        data: Some([(DATA.to_owned(), data.to_string())].into()),
        ..ConfigMap::default()
    }
}

fn owned((key, value): (&str, &str)) -> (String, String) {
    (key.to_owned(), value.to_owned())
}

fn assemble(head: &ConfigMap, all: &BTreeMap<String, &ConfigMap>) -> Result<Entry, Unreadable> {
    fn data(map: &ConfigMap) -> &str {
        map.data.as_ref().and_then(|data| data.get(DATA)).map_or("", String::as_str)
    }

    let (id, value) = (label(head, RUN), data(head).parse::<Value>()?);
    let pages = value["pages"].as_u64().unwrap_or_default();
    let mut entry = Entry::parse(id, value)?;
    // The chart's policy makes the controller put one of these labels on whatever it writes.
    let writer_of = |map: &ConfigMap| {
        let marks = [(keys::BY_CONTROLLER, Author::Controller), (keys::BY_MOVER, Author::Mover)];
        marks
            .into_iter()
            .find(|(key, _)| map.labels().contains_key(*key))
            .map_or(Author::Person, |(_, it)| it)
    };
    let (mut earlier, mut writer) = (Vec::new(), writer_of(head));
    for number in 0..usize::try_from(pages).unwrap_or(usize::MAX) {
        let page = all.get(&name(id, Some(number))).ok_or(Unreadable::Misplaced)?;
        writer = writer.max(writer_of(page));
        earlier.extend(serde_json::from_str::<Vec<Record>>(data(page))?);
    }
    entry.writes.splice(..0, earlier);
    entry.checked(writer)
}

/// A pod's template may hold a password in its environment. So no more is shared than it takes to
/// make the object again, or else to undo the step.
fn redacted(record: &Record) -> Record {
    let Record { step, original, .. } = record;
    let original = match step.object.known_kind() {
        Some(Kind::StorageClass | Kind::PersistentVolume) => original.clone(),
        Some(Kind::PersistentVolumeClaim) if step.action == Action::Undelete => original.clone(),
        Some(Kind::StatefulSet) if matches!(step.action, Action::Recreate(_)) => {
            class::without_template(original)
        }
        _ => {
            let ObjectVersion { uid, resource_version } = ObjectVersion::of(original);
            let touched = step.action.patch().map_or(json!({}), |patch| touched(patch, original));
            let version = json!({"metadata": {"uid": uid, "resourceVersion": resource_version}});
            raw::merged(&touched, &version)
        }
    };
    Record { original, ..record.clone() }
}

#[cfg(test)]
mod tests {
    use voltopo::objects::Ref;
    use voltopo::plan::fixes::Step;

    use super::*;

    fn run_of(steps: usize) -> Entry {
        let patch = json!({"metadata": {"annotations": {"a": "new", "b": "added"}}});
        let record = |index: usize| {
            let object = Ref::new(Kind::Pod, &"app".into(), &index.to_string().into());
            let action = Action::Patch(patch.clone());
            let step = Step { summary: String::new(), object, action, assumes: Vec::new() };
            let metadata = json!({"uid": "u", "resourceVersion": "1", "annotations": {"a": "old"}});
            Record::new(&step, json!({"metadata": metadata, "spec": {"env": "hunter2"}}))
        };
        let mut entry = Entry::new("cluster".to_owned(), Text::EMPTY, Text::EMPTY);
        entry.writes = (0..steps).map(record).collect();
        entry
    }

    fn round_trip(entry: &Entry, lost_pages: usize) -> Result<Entry, Unreadable> {
        let pages = pages(entry).map(|(number, steps)| page(entry, number, steps)).collect_vec();
        assemble(
            &head(entry, Author::Person),
            &pages.iter().skip(lost_pages).map(|it| (it.name_any(), it)).collect(),
        )
    }

    #[test]
    fn a_run_of_any_length_comes_back_in_order() {
        for steps in [0, 1, STEPS_PER_PAGE, STEPS_PER_PAGE + 1, 3 * STEPS_PER_PAGE] {
            let entry = run_of(steps);
            let mut expected = entry.clone();
            expected.writes = entry.writes.iter().map(redacted).collect();
            assert_eq!(round_trip(&entry, 0).unwrap(), expected);
        }
        assert!(matches!(round_trip(&run_of(40), 1), Err(Unreadable::Misplaced)));
    }

    #[test]
    fn of_a_pod_only_the_replaced_values_are_shared() {
        let annotations = json!({"a": "old", "b": null});
        assert_eq!(
            round_trip(&run_of(1), 0).unwrap().writes[0].original,
            json!({"metadata": {"uid": "u", "resourceVersion": "1", "annotations": annotations}})
        );
    }
}
