//! Keeps a snapshot current, and says how far it can be trusted.
//!
//! Every kind is listed once, and then has a follower of its own. The last data always stays.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, interval, sleep, sleep_until, timeout};
use voltopo::objects::Kind;
use voltopo::{Snapshot, Version};

use super::follow::{Follower, News};
use super::freshness::Freshness;
use super::inventory::{Inventory, server_version};
use super::list::Lister;
use super::{Error, Progress};
use crate::cluster::connection::{self, Connection};

/// How long changes are gathered before they are published together.
const BURST: Duration = Duration::from_millis(50);
/// How long the first view waits for the watches to open, so that a refused one is not called fresh.
const OPENING: Duration = Duration::from_secs(1);
/// The server is asked something this often, which shows its loss sooner than the watches do.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How late its answer may be before the data counts as stale.
const LATE: Duration = Duration::from_secs(3);

/// The newest knowledge of a cluster. Cheap to clone.
#[derive(Clone, Debug)]
pub struct View {
    /// None until every kind has been read. Its `taken` is the last good contact with the server.
    pub snapshot: Option<Snapshot>,
    pub state: State,
}

/// How far a [`View`] can be trusted.
#[derive(Clone, Debug)]
pub enum State {
    /// The first lists are under way.
    Loading(Progress),
    /// Every kind follows the cluster.
    Fresh,
    /// These kinds may have changed `since` then. The reason is that of the first.
    Stale { since: Timestamp, reason: Error, kinds: Vec<Kind> },
    /// The first lists failed. Nothing more will be published.
    Failed(Error),
}

impl View {
    /// When all of it was last known to be current.
    pub fn synced(&self) -> Option<Timestamp> {
        match self.state {
            State::Stale { since, .. } => Some(since),
            _ => self.snapshot.as_ref().map(|snapshot| snapshot.taken),
        }
    }
}

/// Follows a cluster until the last receiver is dropped.
///
/// Receivers wake only when the state or a kept field changes. The snapshot's `taken` and its
/// resourceVersions advance every few seconds without waking them, so whoever judges ages should
/// also look again on a timer.
pub fn watch(lister: Lister) -> watch::Receiver<View> {
    let (views, receiver) =
        watch::channel(View { snapshot: None, state: State::Loading(Progress::default()) });
    tokio::spawn(async move {
        tokio::select! {
            Err(error) = follow(&lister, &views) => {
                views.send_modify(|view| view.state = State::Failed(error));
            }
            () = views.closed() => {}
        }
    });
    receiver
}

async fn follow(lister: &Lister, views: &watch::Sender<View>) -> Result<Infallible, Error> {
    let show = |progress| {
        views.send_if_modified(|view| {
            let State::Loading(shown) = &mut view.state else { return false };
            std::mem::replace(shown, progress) != progress
        });
    };
    let mut inventory = Inventory::take(lister, show).await?;
    let mut freshness = Freshness::new(&inventory);

    let ((sender, mut news), (pulse, mut beats)) = (mpsc::channel(256), mpsc::channel(1));
    let followers = (inventory.listings.iter())
        .map(|(kind, listing)| Follower::new(lister, *kind, listing.position.clone(), &sender));
    let followers = join_all(followers.map(Follower::run).collect::<Vec<_>>());
    let mut workers = pin!(futures::future::join(followers, beat(&lister.connection, pulse)));
    let mut clock = interval(Duration::from_secs(1));
    let mut due = Some(Instant::now() + OPENING);
    let watched = inventory.listings.iter().filter(|(_, listing)| listing.position.is_some());
    let mut unheard: BTreeSet<Kind> = watched.map(|(kind, _)| *kind).collect();
    let publish = |inventory: &Inventory, freshness: &Freshness, wakes: bool| {
        let snapshot = Some(inventory.snapshot(freshness.contact));
        views.send_if_modified(|view| {
            *view = View { snapshot, state: freshness.state() };
            wakes
        });
    };
    loop {
        let has_changed = tokio::select! {
            (_, never) = &mut workers => match never {},
            Some(version) = beats.recv() => {
                let before = (inventory.version, freshness.lost.take().is_some());
                match version {
                    Ok(now) => (inventory.version, freshness.contact) = (now, Timestamp::now()),
                    Err(error) => freshness.lost = Some(error),
                }
                publish(&inventory, &freshness, false);
                before != (inventory.version, freshness.lost.is_some())
            }
            Some((kind, news)) = news.recv() => {
                if unheard.remove(&kind) && unheard.is_empty() {
                    due = Some(Instant::now());
                }
                freshness.note(kind, &news) | apply(&mut inventory, kind, news)
            }
            _ = clock.tick() => freshness.expire(Instant::now()),
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                due = None;
                publish(&inventory, &freshness, true);
                false
            }
        };
        if has_changed {
            due.get_or_insert_with(|| Instant::now() + BURST);
        }
    }
}

async fn beat(
    connection: &Connection,
    pulse: mpsc::Sender<Result<Option<Version>, Error>>,
) -> Infallible {
    loop {
        sleep(HEARTBEAT).await;
        let mut answer = pin!(server_version(connection));
        let answer = match timeout(LATE, &mut answer).await {
            Ok(answer) => answer,
            Err(_) => {
                let server = connection.server().clone();
                pulse
                    .send(Err(connection::Error::Silent { server, waited: LATE }.into()))
                    .await
                    .ok();
                answer.await
            }
        };
        pulse.send(answer).await.ok();
    }
}

/// Returns whether anyone needs to hear of the change.
fn apply(inventory: &mut Inventory, kind: Kind, news: News) -> bool {
    let listing = inventory.listings.entry(kind).or_default();
    match news {
        News::Put(item) => listing.put(item),
        News::Removed(object) => listing.remove(&object),
        News::Listed(new) => !std::mem::replace(listing, *new).says_the_same(listing),
        News::Current(_) | News::Stale(_) => false,
    }
}
