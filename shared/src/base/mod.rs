//! What every layer needs, and what knows nothing of a cluster.

pub mod errno;
pub mod flags;
pub mod keys;
pub mod parallel;
pub mod patch;
pub mod provider;
pub mod text;
pub mod version;
pub mod words;
