//! How a command that ran ends.

use voltopo::Gap;
use voltopo::diagnose::analysis::Severity;

use crate::view::Gate;

/// Whether a command found what it looks for. Not being able to run is an error instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Clean,
    Findings,
}

/// The least severity that makes the exit status 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Threshold {
    Error,
    Warning,
    Info,
    Never,
}

impl Gate {
    pub fn status(self, worst: Option<Severity>, not_checked: &[Gap]) -> Status {
        let fails = worst.is_some_and(|worst| self.fails_on(worst))
            || not_checked.iter().any(|gap| self.fails_on_gap(Severity::of_gap(gap)));
        if fails { Status::Findings } else { Status::Clean }
    }
}
