//! The ways in which the program is asked to stop.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal as Stream, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Stream, ctrl_c};

/// Signals that are caught from now on, so that they no longer end the program.
pub struct Signals(Vec<Stream>);

impl Signals {
    /// Ctrl-C, and on Unix a plain `kill` or a closed terminal.
    pub fn new() -> io::Result<Self> {
        let signals = Self::without_hangup()?;
        #[cfg(unix)]
        let signals = Self(signals.0.into_iter().chain([signal(SignalKind::hangup())?]).collect());
        Ok(signals)
    }

    /// For a command with nothing to clean up. To catch a hangup would undo `nohup`.
    pub fn without_hangup() -> io::Result<Self> {
        #[cfg(unix)]
        let streams = vec![signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        #[cfg(windows)]
        let streams = vec![ctrl_c()?];
        Ok(Self(streams))
    }

    pub async fn next(&mut self) {
        futures::future::select_all(self.0.iter_mut().map(|it| Box::pin(it.recv()))).await;
    }
}
