//! Carries out every change to users' objects. It knows no terminal.
//!
//! ```text
//! Intent -> prepare -> Prepared -> apply -> operations/* -> runner -> a pure procedure
//!                                   `-> the lock     Run (the journal), api, copy <-'
//! ```

mod api;
mod copy;
mod deadline;
mod dependents;
mod error;
mod in_memory;
mod interface;
pub mod journal;
mod lease;
mod live_cluster;
mod operations;
mod outcome;
mod permissions;
mod preflight;
mod proof;
mod query;
mod requests;
mod resizing;
mod run;
mod runner;
mod step;
mod touch;
pub mod unattended;
mod verify;

pub use self::deadline::Deadline;
pub use self::error::Error;
pub use self::interface::{Engine, Intent, Planned, Prepared};
pub use self::lease::{Held, Leases, Objects};
use self::live_cluster::LiveCluster;
pub use self::operations::Plan;
pub use self::operations::fixes::{Findings, Fixes};
pub use self::operations::moves::{MoveSettings, Moves, PartOf};
pub use self::operations::prune::{Disks, Kept, Pruning};
pub use self::operations::resume::{Consent, Resumption};
pub use self::operations::undo::Reversal;
pub use self::outcome::{Outcome, Progress, Receipt, Subject, Trace, Verdict};
pub use self::requests::Requests;
pub use self::resizing::{Phase, Resizing, Turn};
