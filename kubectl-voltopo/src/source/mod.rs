//! Where objects come from.

pub mod live;
