//! The live dashboard.
//!
//! ```text
//!  feed -> worker (analysis -> content) <-+
//!                               repairs <-+-> session <-> app (state) -> draw -> terminal
//!                                  keys --+
//! ```

mod app;
mod content;
mod draw;
mod feed;
mod menus;
mod repairs;
mod session;
mod terminal;
#[cfg(test)]
mod tests;
mod worker;

pub use self::session::Session;
