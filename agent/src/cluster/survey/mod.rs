//! Which of the cluster's local volumes have a folder on this node.
//!
//! The API cannot select volumes by node or by source, so each agent has to read them all. It does
//! so a page at a time, keeps only the paths that matter here, and lists the less often the larger
//! the cluster is. In between it looks at the paths that it kept. New ones it is told by the
//! controller, which reads the volumes once for all nodes, or else it watches for them.

mod budget;
mod changes;
mod paths;
mod volume;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use kube::api::ListParams;
use kube::core::Request;
use kube::runtime::utils::Backoff;
use serde::de::IgnoredAny;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{debug, warn};
use voltopo::diagnose::overview::LocalPaths;
use voltopo::objects::Meta;

use self::budget::Size;
use self::changes::Change;
use self::paths::Paths;
use self::volume::Volume;
use super::api::{Api, NODES, VOLUMES, cause};
use super::backoff::pauses;
use crate::clock;
use crate::facts::Shared;
use crate::host::Host;
use voltopo::objects::List;

const PAGE: u32 = 100;
const RECHECK_EVERY: Duration = Duration::from_secs(30);

/// What the controller has written on this node's report, if there is a controller.
type Told = watch::Receiver<Option<LocalPaths>>;

struct Survey<'a> {
    api: &'a Api,
    host: Host,
    facts: &'a Shared,
    paths: Paths,
    /// The version of the last list, if there has been one.
    listed: Option<String>,
    told: Told,
    /// What has been taken over from `told`.
    last_told: LocalPaths,
    /// Whether the last list had a path that the controller has not told of, as when it is gone.
    is_controller_behind: bool,
}

pub async fn run(api: &Api, host: Host, facts: &Shared, told: Told) -> Infallible {
    let (paths, (listed, last_told, is_controller_behind)) =
        (Paths::unlisted(), Default::default());
    let mut survey =
        Survey { api, host, facts, paths, listed, told, last_told, is_controller_behind };
    let mut backoff = pauses();
    let _ = facts.subscribe().wait_for(|facts| facts.node.is_some()).await;
    loop {
        if let Err(error) = survey.wait_and_list().await {
            let error = format!("cannot list the cluster's volumes: {}", cause(&error));
            warn!(error, "local volumes are not checked");
            facts.send_modify(|facts| facts.folders.get_or_insert_default().error = error.into());
            sleep(backoff.next().unwrap_or_default()).await;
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
        let (mut version, mut told) = (self.listed.clone(), self.told.clone());
        let is_controller_behind = self.is_controller_behind;
        let is_enough = |told: &Option<LocalPaths>| told.is_some() && !is_controller_behind;
        let watch = async {
            // The sender outlives the survey, so neither wait can fail.
            while told.wait_for(|told| !is_enough(told)).await.is_ok() {
                let feed = changes::feed(api, version.take(), size.changes_per_watch(), &sender);
                tokio::select! {
                    never = feed => match never {},
                    _ = told.wait_for(is_enough) => debug!("the controller tells the paths"),
                }
            }
        };
        tokio::select! {
            () = watch, if size.period() > RECHECK_EVERY => Ok(()),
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
                    self.paths.look_for(&self.host, &self.last_told.stranded, false).await;
                    recheck = Instant::now() + RECHECK_EVERY;
                }
                Ok(()) = self.told.changed() => self.take_told_paths().await,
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

    async fn take_told_paths(&mut self) {
        let Some(told) = self.told.borrow_and_update().clone() else { return };
        self.last_told.pinned.difference(&told.pinned).for_each(|path| self.paths.remove(path));
        self.paths.look_for(&self.host, &told.pinned, true).await;
        self.paths.look_for(&self.host, &told.stranded, false).await;
        self.last_told = told;
    }

    async fn list(&mut self) -> Result<()> {
        let (mut paths, mut page) = (Paths::default(), ListParams::default().limit(PAGE));
        let labels = self.node().labels;
        let version = loop {
            let List::<Volume> { metadata, items } =
                self.api.send(Request::new(VOLUMES).list(&page)?).await?;
            for volume in &items {
                paths.consider(&self.host, volume, &labels).await;
            }
            match metadata.next(page.continue_token.as_deref())? {
                Some(token) => page = page.continue_token(token),
                None => break metadata.resource_version.to_string(),
            }
        };
        debug!(version, "listed the volumes");
        self.is_controller_behind = (self.told.borrow().as_ref())
            .is_some_and(|told| paths.pinned().any(|path| !told.pinned.contains(path)));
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
    let rest = metadata.remaining_item_count.unwrap_or_default();
    Ok(rest.saturating_add(items.len() as u64))
}
