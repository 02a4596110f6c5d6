//! Follows the changes of one kind, and says for how long its silence can be trusted.
//!
//! A quiet watch and a stalled one look alike. So watches are short: one that the server does not
//! end on time has stalled. One that ends without a word proves nothing either, since a proxy may
//! have swallowed its events, and a second watch must then deliver an object that is known to exist.

use std::convert::Infallible;
use std::ops::Range;
use std::time::Duration;

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use voltopo::objects::{Kind, Ref};
use voltopo_input::api::{Identity, Item, item_from_json};

use super::Error;
use super::list::{Lister, Listing, Position};
use crate::cluster::connection::Reply;

/// How often a kind that is absent, forbidden or not watchable is listed again.
const RECHECK: Duration = Duration::from_secs(20);
/// After how many seconds the server ends a watch.
const LIFETIME: Range<u32> = 14..20;
/// How long it may then take until the next one is open.
pub const OVERDUE: Duration = Duration::from_secs(6);
/// The least time between two requests for one kind, however soon they end.
const PACE: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// Several times the largest object that etcd takes.
const LONGEST_LINE: usize = 32 << 20;

pub enum News {
    Put(Item),
    Removed(Ref),
    Listed(Box<Listing>),
    /// Every change is on its way, and will be until this moment.
    Current(Instant),
    Stale(Error),
}

pub struct Follower<'a> {
    lister: &'a Lister,
    kind: Kind,
    position: Option<Position>,
    news: &'a Sender<(Kind, News)>,
    /// Whether the last watch stalled, so that the next is not trusted for merely being open.
    has_stalled: bool,
    retry: Duration,
}

/// How one watch ended.
enum End {
    Delivered,
    Silent,
    /// The server cannot go on from there, mostly because it no longer has the history.
    Expired,
}

impl<'a> Follower<'a> {
    pub fn new(
        lister: &'a Lister,
        kind: Kind,
        position: Option<Position>,
        news: &'a Sender<(Kind, News)>,
    ) -> Self {
        Self { lister, kind, position, news, has_stalled: false, retry: FIRST_RETRY }
    }

    /// After any failure it lists anew, so nothing that happened in between is missed.
    pub async fn run(mut self) -> Infallible {
        let mut rested = Instant::now();
        loop {
            match self.position.clone() {
                Some(position) => {
                    if let Err(error) = self.follow(position).await {
                        self.fail(error).await;
                    }
                }
                None => sleep(jittered(RECHECK)).await,
            }
            sleep_until(rested).await;
            let mut started = Instant::now();
            while let Err(error) = self.list().await {
                self.fail(error).await;
                started = Instant::now();
            }
            // However often it is needed, listing takes a small share of the server's time.
            rested = Instant::now() + (PACE + started.elapsed()) * 10;
        }
    }

    async fn fail(&mut self, error: Error) {
        let is_refused = matches!(error, Error::Unwatchable(_) | Error::Unreadable(..));
        self.tell(News::Stale(error)).await;
        sleep(jittered(if is_refused { RECHECK } else { self.retry })).await;
        self.retry = LONGEST_RETRY.min(self.retry * 2);
    }

    /// What could be read before and cannot now is not thrown away: its findings would go with it.
    async fn list(&mut self) -> Result<(), Error> {
        let listing = self.lister.list(self.kind, |_| {}).await?;
        let reach = |at: &Option<Position>| at.as_ref().map(|at| at.scope.namespace.is_none());
        let whole_kind = listing.gaps.iter().find(|gap| gap.object.is_none());
        if let Some(gap) = whole_kind.filter(|_| reach(&listing.position) < reach(&self.position)) {
            return Err(Error::Unreadable(self.kind, gap.reason.clone()));
        }
        self.position.clone_from(&listing.position);
        self.tell(News::Listed(Box::new(listing))).await;
        Ok(())
    }

    /// Watches until a new list is needed.
    async fn follow(&mut self, mut position: Position) -> Result<(), Error> {
        loop {
            let pace = sleep(PACE);
            match (self.watch(&mut position).await?, &position.witness) {
                (End::Delivered, _) => {}
                (End::Silent, Some(witness)) => self.probe(&position, witness).await?,
                // With no object to ask for, a list costs little and tells as much.
                (End::Silent, None) => {
                    self.has_stalled = false;
                    return Ok(());
                }
                (End::Expired, _) => return Ok(()),
            }
            self.retry = FIRST_RETRY;
            pace.await;
            if position.is_partial {
                return Ok(());
            }
        }
    }

    async fn watch(&mut self, position: &mut Position) -> Result<End, Error> {
        let seconds = fastrand::u32(LIFETIME);
        let request = position.scope.watch(&position.resource_version, seconds);
        let reply = match self.lister.connection.watch(request).await {
            Ok(reply) => reply,
            Err(error) => {
                return match error.status() {
                    Some(StatusCode::GONE | StatusCode::NOT_FOUND) => Ok(End::Expired),
                    Some(StatusCode::FORBIDDEN | StatusCode::METHOD_NOT_ALLOWED) => {
                        Err(Error::Unwatchable(self.kind))
                    }
                    _ => Err(error.into()),
                };
            }
        };
        let limit = Duration::from_secs(seconds.into()) + OVERDUE;
        let until = Instant::now() + limit;
        if !self.has_stalled {
            self.tell(News::Current(until)).await;
        }
        match timeout(limit, self.read(reply, position, until)).await {
            Ok(end) => end.map_err(|cause| self.lister.connection.malformed(cause).into()),
            Err(_) => Err(self.stalled()),
        }
    }

    /// A watch from no particular version begins with the objects that there are.
    async fn probe(&mut self, position: &Position, witness: &Ref) -> Result<(), Error> {
        let mut reply = self.lister.connection.watch(position.scope.watch_one(witness)).await?;
        match timeout(OVERDUE, reply.chunk()).await {
            Ok(Ok(Some(_))) => {
                self.has_stalled = false;
                Ok(())
            }
            _ => Err(self.stalled()),
        }
    }

    fn stalled(&mut self) -> Error {
        self.has_stalled = true;
        Error::Stalled(self.kind)
    }

    /// Reads events, one to a line. A stream that ends or breaks can simply be resumed.
    async fn read(
        &mut self,
        mut reply: Reply,
        position: &mut Position,
        until: Instant,
    ) -> Result<End, String> {
        let (mut line, mut end) = (Vec::new(), End::Silent);
        while let Ok(Some(chunk)) = reply.chunk().await {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.len() > LONGEST_LINE {
                    return Err("a watch event does not end".to_owned());
                }
                if !piece.ends_with(b"\n") {
                    continue;
                }
                let event: Event = serde_json::from_slice(&std::mem::take(&mut line))
                    .map_err(|cause| format!("a watch event is broken ({cause})"))?;
                if event.r#type == Type::Error {
                    return Ok(End::Expired);
                }
                self.take(event, position).await;
                end = End::Delivered;
                if std::mem::take(&mut self.has_stalled) {
                    self.tell(News::Current(until)).await;
                }
            }
        }
        Ok(end)
    }

    async fn take(&self, Event { r#type, object }: Event, position: &mut Position) {
        let identity = Identity::of(object.get());
        let name = identity.reference(self.kind);
        match r#type {
            Type::Added | Type::Modified => {
                position.witness.get_or_insert(name);
                self.tell(News::Put(item_from_json(self.kind, object.get()))).await;
            }
            Type::Deleted => {
                position.witness.take_if(|witness| *witness == name);
                self.tell(News::Removed(name)).await;
            }
            Type::Bookmark | Type::Error => {}
        }
        if !identity.resource_version.is_empty() {
            position.resource_version = identity.resource_version;
        }
    }

    async fn tell(&self, news: News) {
        self.news.send((self.kind, news)).await.ok();
    }
}

/// Between half of `time` and all of it, so that many clients do not return together.
fn jittered(time: Duration) -> Duration {
    time.mul_f64(0.5 + fastrand::f64() / 2.0)
}

#[derive(Deserialize)]
struct Event {
    r#type: Type,
    object: Box<RawValue>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Type {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}
