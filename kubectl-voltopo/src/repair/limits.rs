//! When to stop waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Error;

pub(super) const POLL: Duration = Duration::from_millis(200);

/// A timeout, and an interruption that all clones share.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For each wait.
    pub timeout: Duration,
    interrupted: Arc<AtomicBool>,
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

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// One pause of a wait that began at `since`.
    pub(super) async fn pause(&self, since: Instant, what: &str) -> Result<(), Error> {
        self.check()?;
        if since.elapsed() >= self.timeout {
            return Err(Error::TimedOut(what.to_owned()));
        }
        sleep(POLL).await;
        Ok(())
    }
}
