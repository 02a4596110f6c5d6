//! Waits for a deleted class or volume to go, and to leave behind what it owns.
//!
//! Its successor has another UID, so the garbage collector would delete its dependents. The
//! deletion therefore orphans them, and the finalizer `orphan` keeps the object until the collector
//! has done that. If it does not act, we lift the finalizer, unless a dependent is found.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use voltopo::objects::Ref;
use voltopo::procedure::Wait;

use super::limits::POLL;
use super::run::Run;
use super::runner::LEAST_TIMEOUT;
use super::{Error, dependents};

/// The object is missing for about this long before its successor is made.
const QUICK_POLL: Duration = Duration::from_millis(25);
/// A garbage collector that works needs a fraction of this.
const COLLECTOR_PATIENCE: Duration = Duration::from_secs(5);
/// The object is half-deleted meanwhile, so a large cluster is not searched to its end.
const SEARCH_TIME: Duration = Duration::from_secs(15);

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
    pub async fn wait(&mut self, run: &mut Run<'_>, wait: Wait) -> Result<(), Error> {
        let waited = self.since.elapsed();
        if waited >= run.engine.limits.timeout.max(LEAST_TIMEOUT) {
            return Err(Error::TimedOut(wait.into()));
        }
        let is_late = waited >= COLLECTOR_PATIENCE;
        if let Wait::Collector(object, version) = &wait
            && is_late
            && self.may_go(run, object, &version.uid).await
        {
            return run.engine.api.stop_orphaning(object, version).await;
        }
        sleep(if is_late { POLL } else { QUICK_POLL }).await;
        Ok(())
    }

    /// Doubt does not hold the object: what stalls the collector also spoils the search, and an
    /// object that is left half-deleted would vanish later, with nobody there to make it again.
    async fn may_go(&mut self, run: &mut Run<'_>, object: &Ref, uid: &str) -> bool {
        if let Some(known) = self.may_go {
            return known;
        }
        let search = timeout(SEARCH_TIME, dependents::first(&run.engine.api, uid)).await;
        let found = match search {
            Ok(found) => found.map_err(|error| error.to_string()),
            Err(_) => Err(format!("the lists took more than {SEARCH_TIME:?}")),
        };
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
