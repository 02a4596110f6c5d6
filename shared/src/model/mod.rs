//! The index of a cluster, and where its pods can run.

pub mod autoscaler;
pub mod cluster;
pub mod expand;
pub mod placement;
