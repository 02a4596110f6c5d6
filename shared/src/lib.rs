//! The model behind `kubectl voltopo`. It is pure: no I/O and no clock.
//!
//! ```text
//! objects -> Snapshot -> cluster -> placement -> evidence -> fixes -> rules -> analysis
//!                                      finding --^            repair | explain | simulate <-'
//! ```

pub mod analysis;
pub mod autoscaler;
pub mod cluster;
mod dmi;
pub mod drivers;
mod evidence;
pub mod expand;
pub mod explain;
mod finding;
mod fixes;
pub mod keys;
pub mod objects;
mod omissions;
pub mod overview;
mod parallel;
pub mod placement;
mod provider;
#[doc(hidden)]
pub mod relocation;
pub mod repair;
pub mod rules;
pub mod simulate;
mod snapshot;
mod text;
mod version;
pub mod words;

pub use dmi::Dmi;
pub use drivers::Reach;
pub use provider::Provider;
pub use snapshot::{Gap, Snapshot};
pub use text::{Text, printable};
pub use version::{InvalidVersion, Version};
