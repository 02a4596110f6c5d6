//! The logs that may have the cause of what is stuck. They are for a person's eyes alone.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use itertools::Itertools;
use kube::api::LogParams;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use voltopo::Snapshot;
use voltopo::diagnose::analysis::{Finding, Log, Scope};
use voltopo::objects::{Kind, Object, Resource};
use voltopo_input::files;

use super::{Origin, Source};
use crate::cluster::connection::{Connection, collection};

const MOST_LOGS: usize = 8;
/// Each is a search through a log.
const MOST_FINDINGS: usize = 64;
const LINES: i64 = 2000;
const BYTES: i64 = 2 << 20;
const DEADLINE: Duration = Duration::from_secs(3);

impl Source {
    /// Adds to the first of these findings what the logs of their components say.
    pub async fn read_logs<'f>(&self, findings: impl Iterator<Item = &'f mut Finding>) {
        let findings = findings.filter(|it| it.wanted_log().is_some()).collect_vec();
        let wanted = findings.iter().filter_map(|it| it.wanted_log().cloned());
        let wanted = wanted.unique().take(MOST_LOGS).collect_vec();
        let logs = self.logs(wanted).await;
        for (place, finding) in findings.into_iter().enumerate() {
            match finding
                .wanted_log()
                .and_then(|log| logs.get(log))
                .filter(|_| place < MOST_FINDINGS)
            {
                Some(text) => finding.read_log(text),
                None => finding.lacks_log(),
            }
        }
    }

    /// Looks for a full disk or a dead mount in the last words of a scope's pods that do not work.
    pub async fn read_last_words(&self, snapshot: &mut Snapshot, scope: &Scope) {
        let chosen =
            snapshot.objects.pods.iter().filter(|pod| scope.contains_pod(&snapshot.objects, pod));
        let ailing = chosen.flat_map(|pod| {
            pod.ailing_on_claims().map(|(name, is_previous)| Log {
                pod: pod.reference(),
                container: name.clone(),
                is_previous,
            })
        });
        let wanted = ailing.sorted_by_key(|log| !log.is_previous).take(MOST_LOGS);
        for (log, text) in self.logs(wanted.collect()).await {
            let Some(mut pod) = snapshot.objects.pods.find(&log.pod).cloned() else { continue };
            pod.note_last_words(&log.container, &text);
            snapshot.objects.insert(Object::Pod(pod.into()));
        }
    }

    async fn logs(&self, wanted: Vec<Log>) -> BTreeMap<Log, String> {
        match &self.origin {
            Origin::Live(connection) => {
                join_all(wanted.into_iter().map(|log| fetch(connection, log)))
                    .await
                    .into_iter()
                    .flatten()
                    .collect()
            }
            Origin::Files if !wanted.is_empty() => {
                let paths = self.args.files.clone();
                spawn_blocking(move || files::read_logs(&paths, &wanted)).await.unwrap_or_default()
            }
            Origin::Files | Origin::Demo => BTreeMap::new(),
        }
    }
}

async fn fetch(connection: &Connection, log: Log) -> Option<(Log, String)> {
    let part = LogParams {
        container: Some(log.container.to_string()),
        previous: log.is_previous,
        tail_lines: Some(LINES),
        limit_bytes: Some(BYTES),
        ..LogParams::default()
    };
    let request = collection(Kind::Pod, Some(&log.pod.namespace)).logs(&log.pod.name, &part);
    let text = timeout(DEADLINE, connection.fetch(request)).await.ok()?.ok()?;
    Some((log, String::from_utf8_lossy(&text).into_owned()))
}
