//! Simulations on a small cluster, in which each test states only what it is about.
#![cfg(test)]

mod apply;
mod copies;
mod deploys;
mod diagnosis;
mod drain;
mod karpenter;
mod karpenter_verdicts;
mod maintenance;
mod refusals;
mod releases;
mod scale_down;
mod ways_out;
mod world;
