//! Follows the changes of one kind.

use std::convert::Infallible;
use std::ops::Range;
use std::time::Duration;

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use voltopo::objects::{Kind, Ref};

use super::Error;
use super::list::{Lister, Listing, Position, is_optional};
use super::page::{Item, item_from_json};
use crate::connection::{Connection, Reply};
use crate::source::json::Identity;

/// How often a kind that is absent, forbidden or not watchable is listed again.
const RECHECK: Duration = Duration::from_secs(20);
/// After how many seconds the server ends a watch. One that goes on is a dead connection.
const LIFETIME: Range<u64> = 60..120;
const OVERDUE: Duration = Duration::from_secs(10);
/// The least time between two requests for one kind, however soon they end.
const PACE: Duration = Duration::from_millis(500);
/// Several times the largest object that etcd takes.
const LONGEST_LINE: usize = 32 << 20;

pub enum Change {
    Put(Item),
    Removed(Ref),
    Listed(Box<Listing>),
}

/// Why watching from a position cannot go on.
enum End {
    /// The server cannot go on from there, mostly because it no longer has the history.
    Expired,
    /// The kind is gone, or may not be watched.
    Unavailable,
}

/// Sends every change after `position`. It ends only when the server fails.
pub async fn follow(
    lister: &Lister,
    kind: Kind,
    mut position: Option<Position>,
    changes: &Sender<(Kind, Change)>,
) -> Result<Infallible, Error> {
    let mut rested = Instant::now();
    loop {
        let end = match position {
            Some(position) => Watch { position, changes }.run(&lister.connection).await,
            None => Ok(End::Unavailable),
        };
        match end {
            Ok(End::Expired) => {}
            Err(error) if !is_optional(kind) => return Err(error),
            Ok(End::Unavailable) | Err(_) => sleep(jittered(RECHECK)).await,
        }
        sleep_until(rested).await;
        let started = Instant::now();
        let listing = lister.list(kind, |_| {}).await?;
        // However often it is needed, listing takes a small share of the server's time.
        rested = Instant::now() + (PACE + started.elapsed()) * 10;
        position = listing.position.clone();
        changes.send((kind, Change::Listed(Box::new(listing)))).await.ok();
    }
}

/// Between half of `time` and all of it, so that many clients do not return together.
pub fn jittered(time: Duration) -> Duration {
    time.mul_f64(0.5 + fastrand::f64() / 2.0)
}

struct Watch<'a> {
    position: Position,
    changes: &'a Sender<(Kind, Change)>,
}

impl Watch<'_> {
    async fn run(mut self, connection: &Connection) -> Result<End, Error> {
        loop {
            let (pace, lifetime) = (sleep(PACE), fastrand::u64(LIFETIME));
            let path = self.position.scope.path(&[
                ("watch", "true"),
                ("allowWatchBookmarks", "true"),
                ("resourceVersion", &self.position.resource_version),
                ("timeoutSeconds", &lifetime.to_string()),
            ]);
            let end = match connection.watch(&path).await {
                Ok(reply) => {
                    let limit = Duration::from_secs(lifetime) + OVERDUE;
                    let end = timeout(limit, self.read(reply)).await.unwrap_or(Ok(None));
                    end.map_err(|cause| Error::malformed(connection, cause))?
                }
                Err(error) => match error.status() {
                    Some(StatusCode::GONE) => Some(End::Expired),
                    Some(
                        StatusCode::FORBIDDEN
                        | StatusCode::NOT_FOUND
                        | StatusCode::METHOD_NOT_ALLOWED,
                    ) => Some(End::Unavailable),
                    _ => return Err(error.into()),
                },
            };
            pace.await;
            if let Some(end) = end {
                return Ok(end);
            }
        }
    }

    /// Reads events, one to a line. A stream that ends or breaks can simply be resumed.
    async fn read(&mut self, mut reply: Reply) -> Result<Option<End>, String> {
        let mut line = Vec::new();
        while let Ok(Some(chunk)) = reply.chunk().await {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.len() > LONGEST_LINE {
                    return Err("a watch event does not end".to_owned());
                }
                if piece.ends_with(b"\n") {
                    let event = serde_json::from_slice(&std::mem::take(&mut line))
                        .map_err(|cause| format!("a watch event is broken ({cause})"))?;
                    if let Some(end) = self.take(event).await {
                        return Ok(Some(end));
                    }
                }
            }
        }
        Ok(None)
    }

    async fn take(&mut self, Event { r#type, object }: Event) -> Option<End> {
        let (kind, identity) = (self.position.scope.kind, Identity::of(object.get()));
        let change = match r#type {
            Type::Added | Type::Modified => Some(Change::Put(item_from_json(kind, object.get()))),
            Type::Deleted => Some(Change::Removed(identity.reference(kind))),
            Type::Bookmark => None,
            Type::Error => return Some(End::Expired),
        };
        if let Some(change) = change {
            self.changes.send((kind, change)).await.ok();
        }
        if !identity.resource_version.is_empty() {
            self.position.resource_version = identity.resource_version;
        }
        None
    }
}

#[derive(Deserialize)]
struct Event {
    r#type: Type,
    object: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Type {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}
