//! From bytes to the library's objects. It is internal, and may change in any release.
#![doc(hidden)]

pub mod api;
pub mod files;
mod json;
