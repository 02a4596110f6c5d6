//! What several rules look for in a cluster, and how they put it in words. Nothing here is a fix.

pub(crate) mod agent;
pub(crate) mod beta_keys;
mod context;
pub(crate) mod expected;
pub(crate) mod failure;
pub(crate) mod journal;
pub(crate) mod near_miss;
pub(crate) mod objections;
pub(crate) mod plugin;
pub(crate) mod quota;
pub(crate) mod restore;
pub(crate) mod room;
pub(crate) mod snapshot_classes;
pub(crate) mod statics;
pub(crate) mod symptoms;
pub(crate) mod whereabouts;

pub(crate) use self::context::{Case, Context, has_settled};
