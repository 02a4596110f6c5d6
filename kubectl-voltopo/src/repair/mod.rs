//! Carries out proposals. This is the only code that changes users' objects, and it never prints.
//!
//! ```text
//! Fixer | undo -> preflight -> step -> class | volume | departure -> Run (journal first, then api)
//!    `-> verify
//! ```
//!
//! To fix one finding: [`voltopo::repair::prove`] it, show the proposal with the [`diff`] of each
//! change, and once the user agrees call [`Fixer::apply`].

mod api;
mod class;
mod departure;
mod dependents;
mod diff;
mod error;
mod fixer;
pub mod journal;
mod limits;
mod outcome;
pub mod preflight;
mod raw;
mod run;
pub mod step;
#[cfg(test)]
mod tests;
mod touch;
mod turn;
pub mod undo;
mod verify;
mod volume;

pub use self::api::Api;
pub use self::diff::{Line, diff, diff_of};
pub use self::error::Error;
pub use self::fixer::Fixer;
pub use self::limits::Limits;
pub use self::outcome::{Outcome, Progress, Receipt, Verdict};
pub use self::run::Run;
pub use self::turn::Direction;
