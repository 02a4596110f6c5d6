//! Waits for a deleted class or volume to go, and to leave behind what it owns.
//!
//! Its successor has another UID, so the garbage collector would delete its dependents. The
//! deletion therefore orphans them, and the finalizer `orphan` keeps the object until the collector
//! has done that. If it does not act, we lift the finalizer, unless a dependent is found.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use voltopo::objects::Ref;

use super::limits::POLL;
use super::{Error, Run, dependents, raw};

const ORPHAN: &str = "orphan";
/// The object is missing for about this long before its successor is made.
const QUICK_POLL: Duration = Duration::from_millis(25);
/// A garbage collector that works needs a fraction of this.
const COLLECTOR_PATIENCE: Duration = Duration::from_secs(5);
/// The object is half-deleted meanwhile, so a large cluster is not searched to its end.
const SEARCH_TIME: Duration = Duration::from_secs(15);
/// An object that goes after we gave up stays missing, so a shorter timeout does not count.
const LEAST_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Departure {
    since: Instant,
    /// Known once the cluster has been searched.
    may_go: Option<bool>,
}

impl Departure {
    pub fn new() -> Self {
        Self { since: Instant::now(), may_go: None }
    }

    /// One pause. An interruption does not end this wait, which is no safe point.
    pub async fn wait(
        &mut self,
        run: &mut Run<'_>,
        object: &Ref,
        read: &Value,
    ) -> Result<(), Error> {
        let (waited, is_orphaning) =
            (self.since.elapsed(), raw::finalizers(read).any(|it| it == ORPHAN));
        let what = match is_orphaning {
            true => format!("the garbage collector to release whatever {object} owns"),
            false => format!("the finalizers of {object} to be lifted"),
        };
        if waited >= run.limits.timeout.max(LEAST_TIMEOUT) {
            return Err(Error::TimedOut(what));
        }
        run.announce_wait(&what);
        let is_late = waited >= COLLECTOR_PATIENCE;
        if is_orphaning && is_late && self.may_go(run, object, read).await {
            return run.api.stop_orphaning(object, read).await;
        }
        sleep(if is_late { POLL } else { QUICK_POLL }).await;
        Ok(())
    }

    /// Doubt does not hold the object: what stalls the collector also spoils the search, and an
    /// object that is left half-deleted would vanish later, with nobody there to make it again.
    async fn may_go(&mut self, run: &mut Run<'_>, object: &Ref, read: &Value) -> bool {
        if let Some(known) = self.may_go {
            return known;
        }
        let search = timeout(SEARCH_TIME, dependents::first(run.api, raw::uid(read))).await;
        let found = search.unwrap_or_else(|_| Err(Error::TimedOut("the lists".to_owned())));
        match &found {
            Ok(None) => {}
            Ok(Some(dependent)) => run.warn(format!(
                "the garbage collector is needed and has not acted; {object} owns {dependent}"
            )),
            Err(error) => run.warn(format!(
                "the garbage collector has not acted, and will later delete anything that names \
                 the old {object} as its owner. Not everything could be searched for that: {error}"
            )),
        }
        *self.may_go.insert(!matches!(found, Ok(Some(_))))
    }
}
