//! Carries out proposals. This is the only code that changes users' objects, and it never prints.
//!
//! ```text
//! Fixer -> preflight -> Run (journal first, then api) -> class | volume -> verify
//! undo ----------------^
//! ```
//!
//! To fix one finding: [`voltopo::repair::prove`] it, show the proposal with the [`diff`] of each
//! change, and once the user agrees call [`Fixer::apply`].

mod api;
mod class;
mod diff;
mod error;
mod fixer;
pub mod journal;
mod outcome;
pub mod preflight;
mod run;
#[cfg(test)]
mod tests;
pub mod undo;
mod verify;
mod volume;

pub use self::api::Api;
pub use self::diff::{Line, diff, diff_of};
pub use self::error::Error;
pub use self::fixer::Fixer;
pub use self::outcome::{Outcome, Progress, Receipt, Verdict};
pub use self::run::{Direction, Limits, Run};
