//! Ctrl-C ends a command at once, but while it writes only at the next safe point.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::time::timeout;
use voltopo::objects::Command;

use crate::engine::Deadline;
use crate::signals::Signals;
use crate::source::Flags;

/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;
/// `timeout` signals both its child and their group, and means it once.
const ECHO: Duration = Duration::from_millis(20);

/// Each further reference stands for some writing that is under way.
pub struct Interrupts(Arc<()>);

impl Interrupts {
    pub fn listen(deadline: Deadline, flags: Flags) -> anyhow::Result<Self> {
        let mut signals = Signals::new().context("could not listen for Ctrl-C")?;
        let interrupts = Self(Arc::default());
        let writers = Arc::downgrade(&interrupts.0);
        tokio::spawn(async move {
            signals.next().await;
            if writers.strong_count() > 1 {
                deadline.interrupt();
                timeout(ECHO, signals.next()).await.ok();
                let stopping = "Stopping at the next safe point. Ctrl-C again stops now.";
                writeln!(io::stderr(), "\n{stopping}").ok();
                signals.next().await;
                let list = flags.complete(&Command::voltopo("undo --list"));
                let advice = format!("Run this again to finish it, or see `{list}`.");
                writeln!(io::stderr(), "\nA step may be half made. {advice}").ok();
            }
            std::process::exit(INTERRUPTED);
        });
        Ok(interrupts)
    }

    /// While the result lives, the first signal only asks the work to stop.
    pub fn defer(&self) -> Arc<()> {
        self.0.clone()
    }
}
