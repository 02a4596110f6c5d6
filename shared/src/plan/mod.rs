//! What to change, proved on a copy of the objects.

pub mod fixes;
pub mod moves;
