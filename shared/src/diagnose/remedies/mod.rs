//! The ways out that several rules offer: steps for a plan, and commands for a person.

pub(crate) mod claim_template;
pub(crate) mod commands;
pub(crate) mod duty;
pub(crate) mod eviction;
pub(crate) mod growing;
pub(crate) mod growth;
pub(crate) mod holds;
pub(crate) mod node_plugin;
pub(crate) mod obstacles;
pub(crate) mod release;
pub(crate) mod rescheduling;
pub(crate) mod restart;
pub(crate) mod restriction;
pub(crate) mod salvage;
pub(crate) mod steps;
pub(crate) mod template;
