//! Real Kubernetes control planes for tests, and the workspace's programs run against them.
//!
//! Everything is synchronous, and whatever is started ends when its value is dropped.
//! `tests/e2e/harness.rs` shows each part in use.

mod api;
mod binaries;
mod cloud;
mod containers;
mod control_plane;
mod credentials;
mod csi_driver;
mod fixtures;
mod load;
mod process;
mod program;
mod proxy;
mod random;
mod stand_in;
mod terminal;
mod verdicts;
mod wait;

pub use api::Api;
pub use binaries::workspace_folder;
pub use cloud::{Cloud, Disks};
pub use control_plane::{ControlPlane, VOLUME_CONTROLLERS, free_port};
pub use csi_driver::{CsiDriver, Manner, RunningDriver};
pub use fixtures::{definition, fixture, objects, qualified_name, read_json, read_objects};
pub use process::{Outcome, Process};
pub use program::Program;
pub use proxy::Proxy;
pub use random::{random_cluster, roomy_cluster, seeds};
pub use stand_in::{PodProgress, StandIn, play_kubelets};
pub use terminal::Terminal;
pub use verdicts::{Verdict, Verdicts};
pub use wait::{wait_for, wait_until};
