//! Which of the cluster's local volumes have a folder on this node.
//!
//! The API cannot select volumes by node or by source, so each agent has to read them all. It does
//! so a page at a time, keeps only the paths that matter here, and lists the less often the larger
//! the cluster is. In between it looks at the paths that it kept.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;
use kube::api::ListParams;
use kube::core::Request;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{debug, warn};
use voltopo::Text;
use voltopo::objects::{Folder, FolderState, Labels, NodeSelectorTerm, PathSource, VolumeAffinity};

use super::backoff::{Backoff, random_part};
use super::{Api, List, NODES, VOLUMES, cause};
use crate::facts::Shared;
use crate::host::{Folders, Host, MOST_FOLDERS, folder_state};

/// How many volumes a second all agents together may have the server send.
const BUDGET: u64 = 2_000;
/// What a list costs even if it is empty, in volumes.
const LIST_COST: u64 = 500;
const PAGE: u32 = 100;
const SHORTEST_PERIOD: Duration = Duration::from_secs(5);
const RECHECK_EVERY: Duration = Duration::from_secs(30);
/// A new node may be an old machine under a new name, with data that pods are waiting for.
const NEW_NODE: SignedDuration = SignedDuration::from_hours(1);
const LONGEST_PATH: usize = 1024;

#[derive(Deserialize)]
struct Volume {
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    local: Option<PathSource>,
    host_path: Option<PathSource>,
    node_affinity: Option<VolumeAffinity>,
}

/// The paths that matter here.
#[derive(Default)]
struct Kept {
    paths: BTreeMap<Text, Place>,
    error: Text,
}

struct Place {
    is_pinned: bool,
    state: FolderState,
}

pub async fn run(api: &Api, host: Host, facts: &Shared) -> Infallible {
    let (mut kept, mut backoff) = (None::<Kept>, Backoff::default());
    let _ = facts.subscribe().wait_for(|facts| facts.node.is_some()).await;
    loop {
        if let Err(error) = next_survey(api, &host, &mut kept, facts).await {
            let error = format!("cannot list the cluster's volumes: {}", cause(&error));
            warn!(error, "local volumes are not checked");
            facts.send_modify(|facts| facts.folders.get_or_insert_default().error = error.into());
            sleep(backoff.next_pause()).await;
        } else {
            backoff.reset();
        }
    }
}

async fn next_survey(
    api: &Api,
    host: &Host,
    kept: &mut Option<Kept>,
    facts: &Shared,
) -> Result<()> {
    let show = |kept: &Kept| facts.send_modify(|facts| facts.folders = Some(kept.folders()));
    let period = period(count(api, NODES).await?, count(api, VOLUMES).await?);
    let node =
        || facts.borrow().node.as_ref().map(|node| node.metadata.clone()).unwrap_or_default();
    let wait = match kept {
        Some(_) => period,
        None => {
            first_wait(period, node().creation_timestamp.map(|it| crate::now().duration_since(it)))
        }
    };
    debug!(?wait, "the next list of volumes is planned");

    let due = Instant::now() + wait;
    while let Some(kept) = kept.as_mut().filter(|_| Instant::now() + RECHECK_EVERY < due) {
        sleep(RECHECK_EVERY).await;
        kept.recheck(host).await;
        show(kept);
    }
    sleep_until(due).await;
    show(kept.insert(survey(api, host, &node().labels).await?));
    Ok(())
}

fn period(nodes: u64, volumes: u64) -> Duration {
    const MONTH: Duration = Duration::from_secs(30 * 24 * 60 * 60);
    let cost = nodes.saturating_mul(volumes.saturating_add(LIST_COST));
    Duration::from_secs(cost / BUDGET).clamp(SHORTEST_PERIOD, MONTH)
}

/// Spreads the first lists of a rollout over the period. In a small cluster there is no wait.
fn first_wait(period: Duration, node_age: Option<SignedDuration>) -> Duration {
    let is_new = node_age.is_some_and(|age| age < NEW_NODE);
    random_part(if is_new { period.min(NEW_NODE.unsigned_abs()) } else { period } - SHORTEST_PERIOD)
}

async fn count(api: &Api, collection: &str) -> Result<u64> {
    let request = Request::new(collection).list_metadata(&ListParams::default().limit(1))?;
    let List::<IgnoredAny> { metadata, items } = api.send(request).await?;
    let rest = metadata.remaining_item_count.unwrap_or_default().unsigned_abs();
    Ok(rest.saturating_add(items.unwrap_or_default().len() as u64))
}

async fn survey(api: &Api, host: &Host, labels: &Labels) -> Result<Kept> {
    let (mut kept, mut page) = (Kept::default(), ListParams::default().limit(PAGE));
    loop {
        let List::<Volume> { metadata, items } =
            api.send(Request::new(VOLUMES).list(&page)?).await?;
        for Volume { spec } in items.into_iter().flatten() {
            let is_pinned = spec.pins_to(labels);
            if let Some(PathSource { path }) = spec.local.or(spec.host_path) {
                kept.consider(host, path, is_pinned).await;
            }
        }
        match metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => page = page.continue_token(&token),
            None => return Ok(kept),
        }
    }
}

impl Spec {
    fn pins_to(&self, labels: &Labels) -> bool {
        let holds = |term: &NodeSelectorTerm| {
            let wanted = &term.match_expressions;
            !wanted.is_empty() && wanted.iter().all(|it| it.matches(labels))
        };
        let required = self.node_affinity.iter().flat_map(|affinity| &affinity.required);
        required.flat_map(|selector| &selector.node_selector_terms).any(holds)
    }
}

impl Kept {
    async fn consider(&mut self, host: &Host, path: Text, is_pinned: bool) {
        if let Some(known) = self.paths.get_mut(&path) {
            known.is_pinned |= is_pinned;
            return;
        }
        let place = Place { is_pinned, state: folder_state(host, &path).await };
        if place.state == FolderState::Unknown {
            self.error = "some paths hang, or may not be read".into();
        }
        if !place.matters() {
            return;
        }
        if self.paths.len() < MOST_FOLDERS && path.len() <= LONGEST_PATH {
            self.paths.insert(path, place);
        } else {
            self.error =
                format!("only {MOST_FOLDERS} paths of up to {LONGEST_PATH} bytes are listed")
                    .into();
        }
    }

    async fn recheck(&mut self, host: &Host) {
        for (path, place) in &mut self.paths {
            place.state = folder_state(host, path).await;
        }
    }

    fn folders(&self) -> Folders {
        let listed = self.paths.iter().filter(|(_, place)| place.matters());
        let found = listed.map(|(path, place)| Folder { path: path.clone(), state: place.state });
        Folders { found: found.collect(), error: self.error.clone() }
    }
}

impl Place {
    fn matters(&self) -> bool {
        self.is_pinned || !matches!(self.state, FolderState::Missing | FolderState::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_agents_together_keep_to_the_budget() {
        for (nodes, volumes) in [(3, 10), (100, 1_000), (1_000, 0), (5_000, 50_000)] {
            assert!(nodes * volumes <= BUDGET * period(nodes, volumes).as_secs());
        }
        assert_eq!(period(100, 1_000), Duration::from_secs(75));
        assert_eq!(first_wait(period(3, 10), None), Duration::ZERO);
        let of_new_node = first_wait(period(5_000, 50_000), Some(SignedDuration::ZERO));
        assert!(of_new_node < NEW_NODE.unsigned_abs());
    }
}
