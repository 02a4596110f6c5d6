//! The flags of the commands that pipelines run.

use voltopo::Gap;
use voltopo::diagnose::analysis::Severity;

use super::{Globals, Status};
use crate::view::{CiFormat, Format, Gate};

#[derive(Clone, Copy, clap::Args)]
pub struct Reporting {
    /// Output format; markdown is for `check`, and sarif and junit for it and `simulate apply`
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text")]
    output: Choice,

    /// Exit with 1 as well if anything was not checked
    #[arg(long, global = true)]
    strict: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    Text,
    Json,
    Yaml,
    Markdown,
    Sarif,
    Junit,
}

#[derive(Clone, Copy)]
pub enum Form {
    General(Format),
    Markdown,
    Ci(CiFormat),
}

impl Reporting {
    pub fn format(self) -> Form {
        match self.output {
            Choice::Text => Form::General(Format::Text),
            Choice::Json => Form::General(Format::Json),
            Choice::Yaml => Form::General(Format::Yaml),
            Choice::Markdown => Form::Markdown,
            Choice::Sarif => Form::Ci(CiFormat::Sarif),
            Choice::Junit => Form::Ci(CiFormat::Junit),
        }
    }

    pub fn gate(self, globals: &Globals) -> Gate {
        Gate { least: globals.threshold().severity(), is_strict: self.strict }
    }
}

impl Gate {
    pub fn status(self, worst: Option<Severity>, not_checked: &[Gap]) -> Status {
        let fails = worst.is_some_and(|worst| self.fails_on(worst))
            || self.is_strict && !not_checked.is_empty();
        if fails { Status::Findings } else { Status::Clean }
    }
}
