//! Polling with a deadline.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Long enough for a starved machine: only a failing test waits this long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(180);

/// Polls until `probe` yields a value. An error from it ends the wait at once.
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = probe().with_context(|| format!("waiting for {what}"))? {
            return Ok(value);
        }
        ensure!(start.elapsed() < DEADLINE, "gave up waiting for {what} after {DEADLINE:?}");
        sleep((start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(250)));
    }
}

/// Polls until `probe` holds. An error from it ends the wait at once.
pub fn wait_until(what: &str, mut probe: impl FnMut() -> Result<bool>) -> Result<()> {
    wait_for(what, || Ok(probe()?.then_some(())))
}
