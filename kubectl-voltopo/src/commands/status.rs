//! How a command that ran ends.

use voltopo::analysis::Severity;

use super::Globals;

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

impl Threshold {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Info => Some(Severity::Info),
            Self::Never => None,
        }
    }
}

impl Globals {
    /// The example cluster is broken on purpose, which is no reason to fail.
    pub fn threshold(&self) -> Threshold {
        self.fail_on.unwrap_or(if self.source.demo { Threshold::Never } else { Threshold::Error })
    }

    /// The status for a run whose worst finding has this severity.
    pub fn status(&self, worst: Option<Severity>) -> Status {
        let fails = self.threshold().severity().is_some_and(|least| worst >= Some(least));
        if fails { Status::Findings } else { Status::Clean }
    }
}
