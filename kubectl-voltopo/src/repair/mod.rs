//! Carries out repairs. This is the only code that changes users' objects, and it knows no terminal.
//!
//! ```text
//! Engine (plan, prove, apply, verify, recover, undo) -> step | relocate -> driver -> a pure procedure
//!                                                     Run (the journal), api, copy <-'
//! ```

mod api;
mod copy;
mod departure;
mod dependents;
mod diff;
mod driver;
mod engine;
mod error;
mod example;
pub mod journal;
mod lease;
mod limits;
mod outcome;
mod pages;
mod permissions;
mod preflight;
mod proof;
mod query;
mod recover;
mod relocate;
mod run;
mod step;
mod touch;
mod undo;
mod verify;

pub use self::diff::{Line, diff, diff_of};
pub use self::engine::Engine;
pub use self::error::Error;
pub use self::example::Example;
pub use self::lease::{Held, LeaseState, Leases};
pub use self::limits::Limits;
pub use self::outcome::{Outcome, Progress, Receipt, Verdict};
pub use self::recover::Consent;
pub use self::relocate::{Kept, Leftovers, MoveSettings, Moved};
pub use self::undo::Reversal;
