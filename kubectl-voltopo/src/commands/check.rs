//! `check`: every finding, worst first.

use voltopo::analysis::{self, Options, Severity};
use voltopo::cluster::Cluster;
use voltopo::placement::Model;

use super::selection::Selection;
use super::{Globals, Status};
use crate::render::{self, Output, Page};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo check
  kubectl voltopo check -n app --fail-on warning
  kubectl voltopo check -f dump.yaml -o json";

/// Report what is stuck, or will be at the next restart, and why
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Show findings of severity info in the text as well
    #[arg(long)]
    info: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Yaml,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let (source, snapshot) = globals.read().await?;
        let cluster = Cluster::new(&snapshot);
        let options =
            Options { scope: self.selection.scope_in(globals, &cluster)?, ..globals.options() };
        let report = analysis::analyse(&mut Model::new(&cluster), &options);

        let mut out = Output::stdout();
        match self.output {
            Format::Text => {
                let with_info = self.info || globals.threshold().severity() == Some(Severity::Info);
                Page::new(&mut out, snapshot.taken, source.flags()).report(&report, with_info)?;
            }
            Format::Json => render::json(&mut out, &report)?,
            Format::Yaml => render::yaml(&mut out, &report)?,
        }
        out.finish()?;
        Ok(globals.status(report.worst()))
    }
}
