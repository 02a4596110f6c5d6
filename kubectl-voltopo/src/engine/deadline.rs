//! When to stop waiting.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::outcome::Listener;
use super::{Error, Progress};

pub(super) const POLL: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(120);
/// A snapshot, a copy or a disk's growth takes longer than any step of a fix.
const LONG_TIMEOUT: Duration = Duration::from_secs(600);

/// A timeout, and an interruption that all clones share.
#[derive(Clone, Debug, Default)]
pub struct Deadline {
    timeout: Option<Duration>,
    interrupted: CancellationToken,
}

/// Failures in a row, which are tried again until the timeout.
#[derive(Default)]
pub(super) struct Retry {
    since: Option<Instant>,
    failures: u32,
}

impl Deadline {
    pub fn new(timeout: Option<Duration>) -> Self {
        Self { timeout, ..Self::default() }
    }

    pub(super) fn patient(&self) -> Self {
        Self { timeout: self.timeout.or(Some(LONG_TIMEOUT)), ..self.clone() }
    }

    /// For each wait, and for each outage.
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(TIMEOUT)
    }

    /// Makes every clone stop at the next point where that leaves no object missing.
    pub fn interrupt(&self) {
        self.interrupted.cancel();
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.is_cancelled()
    }

    pub async fn interruption(&self) {
        self.interrupted.cancelled().await;
    }

    /// Outlasts an outage, for work that changes nothing.
    pub async fn with_retries<T, F>(
        &self,
        listener: Listener<'_>,
        mut work: impl FnMut() -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut retry = Retry::default();
        loop {
            match work().await {
                Err(error) => retry.wait_if_transient(error, self, listener).await?,
                done => return done,
            }
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl Retry {
    /// Pauses before the next try, or hands the error back once the time is up.
    pub async fn pause(
        &mut self,
        error: Error,
        deadline: &Deadline,
        listener: Listener<'_>,
    ) -> Result<(), Error> {
        let since = *self.since.get_or_insert_with(Instant::now);
        // One conflict is a controller at work, and no reason to give up however short the timeout.
        if self.failures > 0 && since.elapsed() >= deadline.timeout() {
            return Err(error);
        }
        if self.failures == 1 {
            let what = format!("up to {:?}, to try again: {error}", deadline.timeout());
            listener(Progress::Waiting(what.into()));
        }
        sleep(LONGEST_PAUSE.min(POLL * self.failures)).await;
        self.failures += 1;
        Ok(())
    }

    /// As [`Self::pause`], where nothing is half made: only an outage is waited out.
    pub async fn wait_if_transient(
        &mut self,
        error: Error,
        deadline: &Deadline,
        listener: Listener<'_>,
    ) -> Result<(), Error> {
        if !error.is_transient() || deadline.is_interrupted() {
            return Err(error);
        }
        self.pause(error, deadline, listener).await
    }
}
