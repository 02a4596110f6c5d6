//! Which of the cluster's local volumes have a folder on this node.
//!
//! The API cannot select volumes by node or by source, so each agent has to read them all. It does
//! so a page at a time, keeps only the paths that matter here, and lists the less often the larger
//! the cluster is. In between it looks at the paths that it kept, and watches for new ones.

mod budget;
mod changes;
mod paths;
mod volume;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use kube::api::ListParams;
use kube::core::Request;
use serde::de::IgnoredAny;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{debug, warn};
use voltopo::objects::Meta;

use self::budget::Size;
use self::changes::Change;
use self::paths::Paths;
use self::volume::Volume;
use super::api::{Api, List, NODES, VOLUMES, cause};
use super::backoff::Backoff;
use crate::clock;
use crate::facts::Shared;
use crate::host::Host;

const PAGE: u32 = 100;
const RECHECK_EVERY: Duration = Duration::from_secs(30);

struct Survey<'a> {
    api: &'a Api,
    host: Host,
    facts: &'a Shared,
    paths: Paths,
    /// The version of the last list, if there has been one.
    listed: Option<String>,
}

pub async fn run(api: &Api, host: Host, facts: &Shared) -> Infallible {
    let mut survey = Survey { api, host, facts, paths: Paths::unlisted(), listed: None };
    let mut backoff = Backoff::default();
    let _ = facts.subscribe().wait_for(|facts| facts.node.is_some()).await;
    loop {
        if let Err(error) = survey.wait_and_list().await {
            let error = format!("cannot list the cluster's volumes: {}", cause(&error));
            warn!(error, "local volumes are not checked");
            facts.send_modify(|facts| facts.folders.get_or_insert_default().error = error.into());
            sleep(backoff.next_pause()).await;
        } else {
            backoff.reset();
        }
    }
}

impl Survey<'_> {
    async fn wait_and_list(&mut self) -> Result<()> {
        let api = self.api;
        let size = Size { nodes: count(api, NODES).await?, volumes: count(api, VOLUMES).await? };
        let node_age = self.node().creation_timestamp.map(|it| clock::now().duration_since(it));
        let wait = if self.listed.is_some() { size.period() } else { size.first_wait(node_age) };
        debug!(?wait, "the next list of volumes is planned");

        let (sender, receiver) = mpsc::channel(1);
        let watch = changes::feed(api, self.listed.clone(), size.changes_per_watch(), &sender);
        tokio::select! {
            never = watch, if size.period() > RECHECK_EVERY => match never {},
            () = self.keep_current(Instant::now() + wait, receiver) => self.list().await,
        }
    }

    async fn keep_current(&mut self, until: Instant, mut changes: mpsc::Receiver<Change>) {
        let mut recheck = Instant::now() + RECHECK_EVERY;
        loop {
            tokio::select! {
                () = sleep_until(until) => return,
                () = sleep_until(recheck) => {
                    self.paths.recheck(&self.host).await;
                    recheck = Instant::now() + RECHECK_EVERY;
                }
                Some(change) = changes.recv() => {
                    let labels = self.node().labels;
                    match change {
                        Change::Written(it) => self.paths.consider(&self.host, &it, &labels).await,
                        Change::Deleted(it) => self.paths.forget(&it, &labels),
                    }
                }
            }
            self.show();
        }
    }

    async fn list(&mut self) -> Result<()> {
        let (mut paths, mut page) = (Paths::default(), ListParams::default().limit(PAGE));
        let labels = self.node().labels;
        let version = loop {
            let List::<Volume> { metadata, items } =
                self.api.send(Request::new(VOLUMES).list(&page)?).await?;
            for volume in items.iter().flatten() {
                paths.consider(&self.host, volume, &labels).await;
            }
            match metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => page = page.continue_token(&token),
                None => break metadata.resource_version.unwrap_or_default(),
            }
        };
        debug!(version, "listed the volumes");
        (self.paths, self.listed) = (paths, Some(version));
        self.show();
        Ok(())
    }

    fn node(&self) -> Meta {
        self.facts.borrow().node.as_ref().map(|node| node.metadata.clone()).unwrap_or_default()
    }

    fn show(&self) {
        self.facts.send_modify(|facts| facts.folders = Some(self.paths.folders()));
    }
}

async fn count(api: &Api, collection: &str) -> Result<u64> {
    let request = Request::new(collection).list_metadata(&ListParams::default().limit(1))?;
    let List::<IgnoredAny> { metadata, items } = api.send(request).await?;
    let rest = metadata.remaining_item_count.unwrap_or_default().unsigned_abs();
    Ok(rest.saturating_add(items.unwrap_or_default().len() as u64))
}
