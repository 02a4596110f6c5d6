//! End-to-end tests: one program, to link once, with a module for each area.
#![cfg(test)]

mod agent;
mod chart;
mod check;
mod cli;
mod connecting;
mod contexts;
mod dashboard;
mod fault_proxy;
mod fix;
mod formats;
mod harness;
mod krew;
mod lab;
mod logs;
mod moves;
mod never_silent;
mod parity;
mod pasting;
mod properties;
mod serve;
mod simulate;

/// For a test of placements alone: without findings, no fix has to be proved.
fn ignore_every_rule() -> impl Iterator<Item = &'static str> {
    voltopo::diagnose::rules::ALL.iter().flat_map(|rule| ["--ignore", rule.name])
}
