//! The ways out that several rules offer: steps for a plan, and commands for a person.

pub(crate) mod commands;
pub(crate) mod controller;
pub(crate) mod eviction;
pub(crate) mod node_plugin;
pub(crate) mod obstacles;
pub(crate) mod rescheduling;
pub(crate) mod restriction;
pub(crate) mod steps;
pub(crate) mod template;
