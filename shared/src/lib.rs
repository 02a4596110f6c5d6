//! The model behind `kubectl voltopo`. It is pure: no I/O and no clock.

pub mod keys;
pub mod objects;
mod snapshot;
mod text;
mod version;

pub use snapshot::{Gap, Snapshot};
pub use text::{Text, printable};
pub use version::{InvalidVersion, Version};
