//! What is wrong, and why.

pub mod analysis;
pub(crate) mod evidence;
pub mod explain;
pub(crate) mod finding;
pub mod overview;
pub(crate) mod remedies;
pub mod rules;

pub use self::evidence::journal::is_scaffolding;
