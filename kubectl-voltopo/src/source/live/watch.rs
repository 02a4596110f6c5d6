//! Keeps a snapshot current, and says how far it can be trusted.
//!
//! A session lists every kind and then follows each. When any part of it fails, the whole session
//! is dropped and a new one starts from fresh lists, so nothing that happened in between is missed.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use futures::future::try_join_all;
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use voltopo::objects::Kind;
use voltopo::{Snapshot, Text, Version};

use super::follow::{Change, follow, jittered};
use super::inventory::{Inventory, server_version};
use super::list::Lister;
use super::{Error, Progress};
use crate::connection::{self, Connection};

/// How long changes are gathered before they are published together.
const BURST: Duration = Duration::from_millis(50);
/// A quiet watch and a dead one look alike, so the server is asked something this often.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How late its answer may be before the data counts as stale. The session still waits for it.
const LATE: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// A session that lasts this long resets the time between retries.
const STABLE: Duration = Duration::from_secs(120);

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
    /// The snapshot follows the cluster.
    Fresh,
    /// The server was lost at `since`. The last snapshot stays while it is tried again.
    Stale { since: Timestamp, reason: Error },
    /// The first lists failed. Nothing more will be published.
    Failed(Error),
}

/// Follows a cluster until the last receiver is dropped. `namespace` is as for [`super::read`].
///
/// Receivers wake only when the state or a kept field changes. The snapshot's `taken` and its
/// resourceVersions advance every few seconds without waking them, so whoever judges ages should
/// also look again on a timer.
pub fn watch(connection: &Connection, namespace: Option<&Text>) -> watch::Receiver<View> {
    let lister = Lister::new(connection, namespace);
    let (views, receiver) =
        watch::channel(View { snapshot: None, state: State::Loading(Progress::default()) });
    tokio::spawn(async move {
        tokio::select! {
            () = run_sessions(&lister, &views) => {}
            () = views.closed() => {}
        }
    });
    receiver
}

async fn run_sessions(lister: &Lister, views: &watch::Sender<View>) {
    let mut retry = FIRST_RETRY;
    loop {
        let started = Instant::now();
        let Err(reason) = session(lister, views).await;
        if views.borrow().snapshot.is_none() {
            return views.send_modify(|view| view.state = State::Failed(reason));
        }
        mark_stale(views, reason);
        if started.elapsed() > STABLE {
            retry = FIRST_RETRY;
        }
        sleep(jittered(retry)).await;
        retry = LONGEST_RETRY.min(retry * 2);
    }
}

async fn session(lister: &Lister, views: &watch::Sender<View>) -> Result<Infallible, Error> {
    let show = |progress| {
        views.send_if_modified(|view| {
            let State::Loading(shown) = &mut view.state else { return false };
            std::mem::replace(shown, progress) != progress
        });
    };
    let mut inventory = Inventory::take(lister, show).await?;

    let (sender, mut changes) = mpsc::channel(256);
    let followers = inventory.listings.iter();
    let followers =
        followers.map(|(kind, of_kind)| follow(lister, *kind, of_kind.position.clone(), &sender));
    let mut followers = pin!(try_join_all(followers.collect::<Vec<_>>()));
    let mut heartbeat = Box::pin(beat(&lister.connection, views));
    let (mut contact, mut due) = (Timestamp::now(), None);
    publish(views, inventory.snapshot(contact), true);
    loop {
        tokio::select! {
            Err(error) = &mut followers => return Err(error),
            version = &mut heartbeat => {
                let known = std::mem::replace(&mut inventory.version, version?);
                contact = Timestamp::now();
                publish(views, inventory.snapshot(contact), known != inventory.version);
                heartbeat = Box::pin(beat(&lister.connection, views));
            }
            Some((kind, change)) = changes.recv() => {
                if apply(&mut inventory, kind, change) {
                    contact = Timestamp::now();
                    due.get_or_insert_with(|| Instant::now() + BURST);
                }
            }
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                due = None;
                publish(views, inventory.snapshot(contact), true);
            }
        }
    }
}

async fn beat(
    connection: &Connection,
    views: &watch::Sender<View>,
) -> Result<Option<Version>, Error> {
    sleep(HEARTBEAT).await;
    let mut answer = pin!(server_version(connection));
    if let Ok(answer) = timeout(LATE, &mut answer).await {
        return answer;
    }
    let server = connection.server().clone();
    mark_stale(views, connection::Error::Silent { server, waited: LATE }.into());
    answer.await
}

/// Returns whether anyone needs to hear of the change.
fn apply(inventory: &mut Inventory, kind: Kind, change: Change) -> bool {
    let listing = inventory.listings.entry(kind).or_default();
    match change {
        Change::Put(item) => listing.put(item),
        Change::Removed(object) => listing.remove(&object),
        Change::Listed(new) => !std::mem::replace(listing, *new).says_the_same(listing),
    }
}

fn publish(views: &watch::Sender<View>, snapshot: Snapshot, has_changed: bool) {
    views.send_if_modified(|view| {
        let was_fresh = matches!(view.state, State::Fresh);
        *view = View { snapshot: Some(snapshot), state: State::Fresh };
        has_changed || !was_fresh
    });
}

fn mark_stale(views: &watch::Sender<View>, reason: Error) {
    views.send_modify(|view| {
        let since =
            if let State::Stale { since, .. } = view.state { since } else { Timestamp::now() };
        view.state = State::Stale { since, reason };
    });
}
