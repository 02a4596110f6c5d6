//! Tells each agent which local volumes to look for, so that none has to watch them all.

use std::collections::HashMap;
use std::time::Duration;

use http::StatusCode;
use itertools::Itertools;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tokio::time::Instant;
use voltopo::diagnose::overview::LocalPaths;
use voltopo::objects::{Kind, Resource};
use voltopo::{Text, keys};

use super::writer::Writer;
use crate::cluster::connection::{Connection, Error, collection};
use crate::serve::Analysis;

/// The least time before the same is written again, since an analysis may be older than a write.
const REST: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Paths {
    /// The last attempt for each node.
    sent: HashMap<Text, (Instant, LocalPaths)>,
}

impl Writer for Paths {
    type Item = (Text, LocalPaths);
    const KIND: Kind = Kind::NodeReport;
    const PAUSE: Duration = Duration::from_millis(40);

    fn due(&mut self, latest: &Analysis) -> Vec<Self::Item> {
        let reports = &latest.snapshot.objects.reports;
        self.sent.retain(|node, _| reports.named(node).is_some());
        let due = latest.paths.iter().filter_map(|item @ (node, paths)| {
            let (told, sent) =
                (LocalPaths::told_in(reports.named(node)?.meta()), self.sent.get(node));
            let is_underway = sent.is_some_and(|(at, sent)| sent == paths && at.elapsed() < REST);
            // A node's own volumes are one write, and a stranded one is a write for every node.
            let is_routine = told.unwrap_or_default().pinned == paths.pinned;
            (!is_underway).then_some(((is_routine, sent.map(|(at, _)| *at)), item))
        });
        due.sorted_by_key(|(rank, _)| *rank).map(|(_, item)| item.clone()).collect()
    }

    async fn write(&mut self, connection: &Connection, item: Self::Item) -> Result<(), Error> {
        let (node, paths) = item;
        let patch = json!({"metadata": {"annotations": {keys::PATHS: json!(paths).to_string()}}});
        let reports = collection(Kind::NodeReport, None);
        let request = reports.patch(&node, &PatchParams::default(), &Patch::Merge(patch));
        self.sent.insert(node, (Instant::now(), paths));
        match connection.fetch(request).await {
            // The report went with its node.
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}
