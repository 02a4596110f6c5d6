//! The model behind `kubectl voltopo`. It is pure: no I/O and no clock. It is internal to the
//! project's programs, and may change in any release.
//!
//! Each layer uses only those before it:
//!
//! ```text
//! base -> drivers -> objects -> model -> whatif, diagnose -> plan -> simulate, procedure
//! ```
#![allow(missing_docs, reason = "a comment is for what a name cannot say")]

mod base;
pub mod diagnose;
pub mod drivers;
pub mod model;
pub mod objects;
pub mod plan;
pub mod procedure;
pub mod simulate;
mod whatif;

pub use self::base::provider::Provider;
pub use self::base::text::{Text, printable};
pub use self::base::version::{InvalidVersion, Version};
pub use self::base::{errno, flags, keys, patch, words};
pub use self::drivers::Locality;
pub use self::objects::dmi::Dmi;
pub use self::objects::snapshot::{Gap, Snapshot};
