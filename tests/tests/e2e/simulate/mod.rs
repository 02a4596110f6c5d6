//! `simulate` as a user runs it, and against what a real control plane then does.

mod gaps;
mod pipelines;
mod prediction;
mod server;
mod usage;
