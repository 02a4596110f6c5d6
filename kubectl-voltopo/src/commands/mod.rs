//! One file for each command: its flags, and the wiring from a source to a renderer.

pub mod agent;
pub mod check;
pub mod completion;
mod console;
mod contexts;
pub mod dashboard;
pub mod explain;
pub mod fix;
mod globals;
mod interrupts;
#[cfg(target_os = "linux")]
pub mod mover;
pub mod moves;
mod node_choice;
pub mod nodes;
mod reporting;
pub mod resize;
pub mod rules;
mod selection;
pub mod serve;
pub mod simulate;
pub mod snapshot;
mod status;
mod target;
mod templates;
pub mod undo;
mod values;
pub mod version;
pub mod volumes;

pub use self::globals::Globals;
pub use self::status::Status;
