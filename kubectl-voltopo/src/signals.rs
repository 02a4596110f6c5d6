//! The ways in which the program is asked to stop.

use std::io;

/// Ctrl-C, and on Unix a plain `kill` or a closed terminal.
pub struct Signals {
    #[cfg(unix)]
    streams: [tokio::signal::unix::Signal; 3],
}

impl Signals {
    #[cfg(unix)]
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let (interrupt, terminate) = (SignalKind::interrupt(), SignalKind::terminate());
        Ok(Self {
            streams: [signal(interrupt)?, signal(terminate)?, signal(SignalKind::hangup())?],
        })
    }

    #[cfg(not(unix))]
    pub fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    pub async fn next(&mut self) {
        #[cfg(unix)]
        futures::future::select_all(self.streams.iter_mut().map(|it| Box::pin(it.recv()))).await;
        #[cfg(not(unix))]
        tokio::signal::ctrl_c().await.ok();
    }
}
