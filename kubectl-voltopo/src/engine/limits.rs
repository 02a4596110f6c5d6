//! When to stop waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::outcome::Listener;
use super::{Error, Progress};

pub(super) const POLL: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A timeout, and an interruption that all clones share.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For each wait, and for each outage.
    pub timeout: Duration,
    interrupted: Arc<AtomicBool>,
}

/// Failures in a row, which are tried again until the timeout.
#[derive(Default)]
pub(super) struct Retry {
    since: Option<Instant>,
    failures: u32,
}

impl Limits {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, interrupted: Arc::default() }
    }

    /// Makes every clone stop at the next point where that leaves no object missing.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub async fn interruption(&self) {
        while !self.is_interrupted() {
            sleep(POLL).await;
        }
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

impl Default for Limits {
    fn default() -> Self {
        Self::new(Duration::from_secs(120))
    }
}

impl Retry {
    /// Pauses before the next try, or hands the error back once the time is up.
    pub async fn pause(
        &mut self,
        error: Error,
        limits: &Limits,
        listener: Listener<'_>,
    ) -> Result<(), Error> {
        let since = *self.since.get_or_insert_with(Instant::now);
        // One conflict is a controller at work, and no reason to give up however short the timeout.
        if self.failures > 0 && since.elapsed() >= limits.timeout {
            return Err(error);
        }
        if self.failures == 1 {
            let what = format!("up to {:?}, to try again: {error}", limits.timeout);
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
        limits: &Limits,
        listener: Listener<'_>,
    ) -> Result<(), Error> {
        if !error.is_transient() || limits.is_interrupted() {
            return Err(error);
        }
        self.pause(error, limits, listener).await
    }
}
