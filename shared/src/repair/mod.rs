//! Repairs as data: what to change, in which order, and what is expected to follow.

mod plan;

pub use self::plan::{Action, Effect, Fix, Plan, Safety, Step};
