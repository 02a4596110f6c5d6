//! A live cluster as a source: once with [`read`], or continuously with [`watch`].
//!
//! ```text
//! list (one kind) -> inventory (every kind) -> Snapshot
//! follow (its changes) ----^---> freshness -> State
//! ```

mod follow;
mod freshness;
mod inventory;
mod list;
mod scope;
#[cfg(test)]
mod tests;
mod watch;

use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use voltopo::objects::Kind;
use voltopo::{Snapshot, Text};

use self::inventory::Inventory;
pub use self::list::Lister;
pub use self::watch::{State, View, watch};
use crate::cluster::connection;

/// Why a cluster could not be read at all, or a kind can no longer be followed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connection(#[from] connection::Error),

    #[error(
        "nothing can be read on {server}: {refusal}. Check that this is the right user, name a \
         namespace that it may read with -n, or ask for the ClusterRole in deploy/reader-role.yaml"
    )]
    NothingReadable { server: Text, refusal: Text },

    #[error(
        "the watch of {} has stalled. Check the server's load, and any proxy in between",
        .0.plural()
    )]
    Stalled(Kind),

    #[error(
        "no permission to watch {}, so they are only listed every 20 seconds. \
         deploy/reader-role.yaml has it",
        .0.plural()
    )]
    Unwatchable(Kind),

    #[error("{} can no longer be read: {}", .0.plural(), .1)]
    Unreadable(Kind, Text),
}

/// Reads the whole cluster, as far as the user may. A terminal shows the progress.
pub async fn read(lister: &Lister, now: Timestamp) -> Result<Snapshot, Error> {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}");
    let line = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_message(format!("Connecting to {}", lister.connection.server()))
        .with_finish(ProgressFinish::AndClear);
    if !line.is_hidden() {
        line.enable_steady_tick(Duration::from_millis(100));
    }
    let show = |progress: Progress| line.set_message(progress.to_string());
    Ok(Inventory::take(lister, show).await?.snapshot(lister.connection.by_its_clock(now)))
}

/// Reads some kinds, and shows nothing.
pub async fn read_kinds(lister: &Lister, kinds: &[Kind]) -> Result<Snapshot, Error> {
    Ok(Inventory::of_kinds(lister, kinds, |_| {}).await?.snapshot(lister.connection.now()))
}

/// How much of a cluster has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The kinds that are complete, out of `Kind::ALL`.
    pub kinds: usize,
    pub objects: usize,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (all, objects) = (Kind::ALL.len(), HumanCount(self.objects as u64));
        write!(f, "Reading the cluster: {} of {all} kinds, {objects} objects", self.kinds)
    }
}
