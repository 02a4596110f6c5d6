//! Evidence and steps that several rules share.

pub(super) mod agent;
pub(super) mod commands;
pub(super) mod eviction;
pub(super) mod near_miss;
pub(super) mod pin;
pub(super) mod places;
pub(crate) mod plugin;
pub(super) mod restriction;
pub(super) mod statics;
pub(super) mod whereabouts;
