//! How far the work has come, for other threads to see.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::Result;
use crate::protocol::{Failure, Progress};

#[derive(Default)]
pub struct Meter {
    read: AtomicU64,
    total: AtomicU64,
    changed: AtomicU64,
    steps: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Meter {
    pub(crate) fn progress(&self) -> Progress {
        Progress {
            read: self.read.load(Relaxed),
            total: self.total.load(Relaxed),
            changed: self.changed.load(Relaxed),
            steps: self.steps.load(Relaxed),
        }
    }

    /// While this is set, all work fails at its next step.
    pub(crate) fn set_cancelled(&self, is_cancelled: bool) {
        self.is_cancelled.store(is_cancelled, Relaxed);
    }

    pub(super) fn begin(&self, total: u64) {
        self.read.store(0, Relaxed);
        self.changed.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub(super) fn step(&self) -> Result {
        self.steps.fetch_add(1, Relaxed);
        if self.is_cancelled.load(Relaxed) { Err(Failure::Cancelled) } else { Ok(()) }
    }

    pub(super) fn advance(&self, read: u64, changed: u64) -> Result {
        self.read.fetch_add(read, Relaxed);
        self.changed.fetch_add(changed, Relaxed);
        self.step()
    }
}
