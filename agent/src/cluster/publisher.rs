//! Writes the report when it changes, and otherwise at each heartbeat.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use kube::api::{Patch, PatchParams};
use kube::core::Request;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{debug, info, warn};
use voltopo::Text;
use voltopo::objects::{Kind, Meta, MountState, ReportStatus};

use super::backoff::{Backoff, random_part};
use super::{Api, Named, REPORTS, cause};
use crate::facts::Shared;

/// How long the first report waits for the first list of volumes.
const HEAD_START: Duration = Duration::from_secs(2);
/// How long the coming and going of mounted volumes may gather, since that is no news.
const ROUTINE_DELAY: Duration = Duration::from_secs(60);

/// The last successful write.
struct Written {
    status: ReportStatus,
    at: Instant,
    next_beat: Instant,
    node_uid: Text,
    report_uid: Text,
    /// Whether the watch has shown this report. Until then, its absence there is no deletion.
    was_seen: bool,
}

pub async fn run(api: &Api, heartbeat: Duration, shared: &Shared) -> Infallible {
    let (mut facts, mut backoff) = (shared.subscribe(), Backoff::default());
    let mut written: Option<Written> = None;
    let _ = timeout(HEAD_START, facts.wait_for(|facts| facts.folders.is_some())).await;
    loop {
        let (node, status, report_uid) = {
            let facts = facts.borrow_and_update();
            let node = facts.node.as_ref().map(|node| node.metadata.clone());
            (node, facts.status(heartbeat), facts.report_uid.clone())
        };
        let (Some(node), Some(status)) = (node, status) else {
            let _ = facts.changed().await;
            continue;
        };
        written.take_if(|written| !written.still_stands(&node, report_uid.as_ref()));
        if let Some(due) =
            written.as_ref().map(|it| it.due(&status)).filter(|due| *due > Instant::now())
        {
            tokio::select! {
                () = sleep_until(due) => continue,
                _ = facts.changed() => continue,
            }
        }

        let outcome = write(api, &node, &status, written.is_some()).await;
        shared.send_modify(|facts| facts.writes.count(outcome.is_ok()));
        match outcome {
            Ok(report_uid) => {
                match written {
                    Some(_) => debug!(problems = %status.summary.problems, "updated the report"),
                    None => info!(problems = %status.summary.problems, "published the report"),
                }
                backoff.reset();
                // An early beat keeps agents that started together from writing together for ever.
                let (at, beat) = (Instant::now(), heartbeat - random_part(heartbeat / 10));
                let (next_beat, node_uid) = (at + beat, node.uid);
                written =
                    Some(Written { status, at, next_beat, node_uid, report_uid, was_seen: false });
            }
            Err(error) => {
                let pause = backoff.next_pause();
                warn!(error = cause(&error), retry_in = ?pause, "cannot write the report");
                written = None;
                sleep(pause).await;
            }
        }
    }
}

impl Written {
    fn still_stands(&mut self, node: &Meta, stored: Option<&Text>) -> bool {
        let is_stored = stored == Some(&self.report_uid);
        self.was_seen |= is_stored;
        node.uid == self.node_uid && (is_stored || !self.was_seen)
    }

    fn due(&self, status: &ReportStatus) -> Instant {
        let news = |status: &ReportStatus| {
            let mut news = status.clone();
            news.mounts.retain(|mount| mount.state != MountState::Mounted);
            news
        };
        if *status == self.status {
            self.next_beat
        } else if news(status) == news(&self.status) {
            self.next_beat.min(self.at + ROUTINE_DELAY)
        } else {
            self.at
        }
    }
}

/// Returns the report's UID.
async fn write(api: &Api, node: &Meta, status: &ReportStatus, exists: bool) -> Result<Text> {
    let (reports, apply) = (Request::new(REPORTS), PatchParams::apply("voltopo-agent").force());
    let (version, kind, name) =
        (Kind::NodeReport.api_version(), Kind::NodeReport.name(), &node.name);
    if !exists {
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": node.uid, "controller": true});
        let metadata = json!({"name": name, "ownerReferences": [owner]});
        let report = json!({"apiVersion": version, "kind": kind, "metadata": metadata});
        api.send::<Named>(reports.patch(name, &apply, &Patch::Apply(report))?).await?;
    }
    let status = ReportStatus { heartbeat: Some(crate::now()), ..status.clone() };
    let report =
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "status": status});
    let request = reports.patch_subresource("status", name, &apply, &Patch::Apply(report))?;
    Ok(api.send::<Named>(request).await?.metadata.uid)
}

#[cfg(test)]
mod tests {
    use voltopo::objects::PodMount;

    use super::*;

    #[test]
    fn only_news_is_written_at_once() {
        let with = |state| ReportStatus {
            mounts: vec![PodMount { state, ..PodMount::default() }],
            ..ReportStatus::default()
        };
        let (at, beat, none) = (Instant::now(), Duration::from_secs(600), ReportStatus::default());
        let delay = |status: &ReportStatus, next: &ReportStatus| {
            let (status, node_uid, report_uid) = (status.clone(), Text::EMPTY, Text::EMPTY);
            Written { status, at, next_beat: at + beat, node_uid, report_uid, was_seen: true }
                .due(next)
                - at
        };
        let (mounted, unmounted) = (with(MountState::Mounted), with(MountState::NotMounted));
        assert_eq!(delay(&mounted, &mounted), beat);
        assert_eq!(delay(&none, &mounted), ROUTINE_DELAY);
        assert_eq!(delay(&mounted, &unmounted), Duration::ZERO);
        assert_eq!(delay(&unmounted, &mounted), Duration::ZERO);
    }
}
