//! The live dashboard.
//!
//! ```text
//! watch -> worker (analysis, content) -> app (state) -> draw -> terminal
//!             ^          repairs <-> ---'  ^   |
//!             `------ requests ------------|---'        keys
//! ```

mod app;
mod content;
mod draw;
mod repairs;
mod session;
mod terminal;
#[cfg(test)]
mod tests;
mod worker;

pub use self::session::{Session, Start};
