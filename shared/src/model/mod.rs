//! The index of a cluster, and where its pods can run.

pub mod autoscaler;
pub mod cloudnative_pg;
pub mod cluster;
pub(crate) mod copies;
pub(crate) mod expand;
pub(crate) mod extent;
pub(crate) mod growth;
pub(crate) mod pin;
pub mod placement;
pub(crate) mod places;
pub(crate) mod provisioner;
pub(crate) mod registering;
pub(crate) mod successor;
