//! Carries out repairs. This is the only code that changes users' objects, and it knows no terminal.
//!
//! ```text
//! Engine (plan, prove, apply, verify, recover, undo) -> step | relocate -> driver -> a pure procedure
//!                                                     Run (the journal), api, copy <-'
//! ```

mod api;
mod await_deletion;
mod copy;
mod dependents;
mod diff;
mod engine;
mod error;
mod in_memory;
pub mod journal;
mod lease;
mod limits;
mod moves;
mod outcome;
mod permissions;
mod preflight;
mod proof;
mod query;
mod recover;
mod run;
mod runner;
mod step;
mod touch;
mod undo;
mod verify;

pub use self::diff::{Line, diff, diff_of};
pub use self::engine::Engine;
pub use self::error::Error;
pub use self::in_memory::InMemoryCluster;
pub use self::lease::{Held, LeaseState, Leases};
pub use self::limits::Limits;
pub use self::moves::{Kept, Leftovers, MoveSettings, Moved};
pub use self::outcome::{Outcome, Progress, Receipt, Verdict};
pub use self::recover::Consent;
pub use self::undo::Reversal;
