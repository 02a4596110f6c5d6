//! Where a pod can go.
//!
//! Each filter yields constraints: a source and the nodes that it allows. The *feasible* nodes
//! pass those of kube-scheduler's default filters. The *usable* nodes also pass what the
//! provisioner, the attach controller and the kubelet will demand later.
//!
//! ```text
//! Cluster --> Model (who runs where) --> filters --> Placement (constraints) --> reasons
//! ```

mod census;
mod constraint;
mod filters;
mod memo;
mod mismatch;
mod model;
mod mount;
mod nominees;
mod reasons;
mod requests;
mod scores;
mod sharers;
mod slots;
mod unclaimed;

pub(super) use self::census::Matcher;
pub use self::constraint::{Check, Constraint, Placement, Source};
pub(super) use self::mismatch::take_best_match;
pub(crate) use self::mismatch::{Mismatch, mismatches};
pub use self::model::Model;
pub use self::mount::{Binding, Mount};
pub use self::reasons::Obstacle;
pub(crate) use self::requests::requests;
