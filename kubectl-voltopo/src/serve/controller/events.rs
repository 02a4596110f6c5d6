//! One Warning Event for each error on each pod and claim, kept alive for as long as the error is.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::time::Duration;

use http::StatusCode;
use itertools::Itertools;
use k8s_openapi::api::core::v1::Event;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use serde_json::json;
use voltopo::objects::Kind;
use voltopo::plan::Notice;

use super::writer::Writer;
use crate::cluster::Pages;
use crate::cluster::connection::{Connection, Error, collection};
use crate::serve::Analysis;

const REASON: &str = voltopo::objects::Event::DIAGNOSIS;
const COMPONENT: &str = "voltopo";
/// The least time before an Event gets new words, or is tried again after a failure.
const REST: Duration = Duration::from_secs(60);
const PAGE: u32 = 500;

pub(super) struct Events {
    refresh: Duration,
    /// By name.
    written: HashMap<String, Written>,
}

#[derive(Clone, Copy)]
struct Written {
    at: Timestamp,
    /// Of the text that the Event has. None if the write failed.
    gist: Option<u64>,
    count: i32,
}

impl Events {
    /// Goes on from what earlier leaders wrote. What cannot be listed is merely written once more.
    pub async fn resume(connection: &Connection, refresh: Duration) -> Self {
        let mut written = HashMap::new();
        let events = collection(Kind::Event, None);
        let own = ListParams::default().fields(&format!("reason={REASON}")).limit(PAGE);
        let mut pages = Pages::new(connection, &events, own);
        while let Ok(Some(page)) = pages.next::<Event>().await {
            written.extend(page.iter().filter_map(|event| {
                let at = event.last_timestamp.as_ref()?.0.min(Timestamp::now());
                let (gist, count) = (event.message.as_deref().map(gist), event.count?);
                Some((event.name_any(), Written { at, gist, count }))
            }));
        }
        Self { refresh, written }
    }
}

impl Writer for Events {
    type Item = Notice;
    const KIND: Kind = Kind::Event;
    const PAUSE: Duration = Duration::from_millis(200);

    fn due(&mut self, latest: &Analysis) -> Vec<Notice> {
        // The pod may have started long ago.
        if latest.stale.contains(&Kind::Pod) {
            return Vec::new();
        }
        let (now, refresh) = (Timestamp::now(), self.refresh);
        let age = |written: &Written| now.duration_since(written.at).unsigned_abs();
        // One that is remembered past its error is not written anew each time that the error is back.
        self.written.retain(|_, written| age(written) < refresh.saturating_mul(3).max(REST));
        let due = latest.notices.iter().filter_map(|notice| {
            let Some(last) = self.written.get(&name(notice)) else { return Some((None, notice)) };
            let is_same = last.gist == Some(gist(&notice.text));
            let rest = if is_same { refresh } else { REST.min(refresh) };
            (age(last) >= rest).then_some((Some(last.at), notice))
        });
        due.sorted_by_key(|(last, _)| *last).map(|(_, notice)| notice.clone()).collect()
    }

    async fn write(&mut self, connection: &Connection, notice: Notice) -> Result<(), Error> {
        let (Notice { object, uid, text, .. }, name) = (&notice, name(&notice));
        let (at, last) = (Timestamp::now(), self.written.get(&name).map_or(0, |it| it.count));
        let (now, count) = (format!("{at:.0}"), last.saturating_add(1));
        let event = json!({
            "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": "v1", "kind": object.kind, "namespace": object.namespace,
                "name": object.name, "uid": uid,
            },
            "type": "Warning", "reason": REASON, "message": text,
            "source": {"component": COMPONENT}, "reportingComponent": COMPONENT,
            "firstTimestamp": now, "lastTimestamp": now, "count": 1,
        });
        let events = collection(Kind::Event, Some(&object.namespace));
        let create = || events.create(&PostParams::default(), event.to_string().into_bytes());
        let news = Patch::Merge(json!({"message": text, "lastTimestamp": now, "count": count}));
        let patch = || events.patch(&name, &PatchParams::default(), &news);

        let (first, second, surprise) = match last {
            0 => (create(), patch(), StatusCode::CONFLICT),
            _ => (patch(), create(), StatusCode::NOT_FOUND),
        };
        let outcome = match connection.fetch(first).await {
            Err(error) if error.status() == Some(surprise) => connection.fetch(second).await,
            outcome => outcome,
        };
        let (gist, count) = if outcome.is_ok() { (Some(gist(text)), count) } else { (None, last) };
        self.written.insert(name, Written { at, gist, count });
        outcome.map(drop)
    }
}

/// The same on every replica, so that no error has two Events on one object.
fn name(Notice { uid, key, object, .. }: &Notice) -> String {
    let (rule, cause) = (key.rule, key.object.as_ref().unwrap_or(object));
    format!("{COMPONENT}-{:016x}", hash((uid, rule, cause)))
}

/// What a text says besides how long that has been so, which changes all the time.
fn gist(text: &str) -> u64 {
    let is_age = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_digit() || "smhd,.;:)".contains(c))
    };
    let words = text.split(' ').tuple_windows();
    hash(words.filter(|(before, word)| *before != "for" || !is_age(word)).map(|it| it.1).join(" "))
}

/// Replicas of different builds must agree on it, which the standard hasher does not promise.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_passing_of_time_is_no_news() {
        let told = |node, age| gist(&format!("[rule] {node} has been silent for {age}. Fix it."));
        assert_eq!(told("n1", "59m"), told("n1", "1h"));
        assert_ne!(told("n1", "59m"), told("n2", "59m"));
    }
}
