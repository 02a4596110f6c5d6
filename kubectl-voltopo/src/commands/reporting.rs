//! The flags of the commands that pipelines run.

use anyhow::bail;

use super::Globals;
use crate::view::{Format, Gate};

#[derive(Clone, Copy, clap::Args)]
pub struct Reporting {
    /// Output format; markdown is for `check`, and sarif and junit for it and `simulate apply`
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text")]
    pub output: Choice,

    /// Exit with 1 if anything was not checked, even if it has no bearing on the answer
    #[arg(long, global = true)]
    strict: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Choice {
    Text,
    Json,
    Yaml,
    Markdown,
    Sarif,
    Junit,
}

impl Reporting {
    /// Refuses the formats that only some of these commands have.
    pub fn common_format(self) -> anyhow::Result<Format> {
        match self.output {
            Choice::Text => Ok(Format::Text),
            Choice::Json => Ok(Format::Json),
            Choice::Yaml => Ok(Format::Yaml),
            Choice::Markdown => bail!("only `check` writes Markdown; use -o text"),
            Choice::Sarif | Choice::Junit => {
                bail!("of the simulations, only `apply` writes SARIF and JUnit; use -o json")
            }
        }
    }

    pub fn gate(self, globals: &Globals) -> Gate {
        Gate { is_strict: self.strict, ..globals.gate() }
    }
}
