//! Real helpers on real folders, with rsync as the judge.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod containment;
mod pair;
mod passes;
mod refusals;
mod writer;
