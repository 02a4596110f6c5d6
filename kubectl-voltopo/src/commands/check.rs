//! `check`: every finding, worst first.

use std::path::PathBuf;

use itertools::Itertools;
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
  kubectl voltopo check -f dump.yaml -o json
  kubectl voltopo check -l app=db -o junit > voltopo.xml";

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
    Sarif,
    Junit,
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
                // `fix` takes no selector, and would reach further than this check.
                let fix = options.scope.selector.is_none().then(|| globals.fix_command([]));
                let mut page = Page::new(&mut out, snapshot.taken, source.flags());
                page.report(&report, with_info, fix.as_deref())?;
            }
            Format::Json => render::json(&mut out, &report)?,
            Format::Yaml => render::yaml(&mut out, &report)?,
            Format::Sarif => {
                let file = globals.source.files.iter().exactly_one().ok().filter(|it| it.is_file());
                let log = render::sarif::log(&report, file.map(PathBuf::as_path), &source.flags());
                render::json(&mut out, &log)?;
            }
            Format::Junit => {
                let least = globals.threshold().severity();
                render::junit::write(&mut out, &report, least, &source.flags())?;
            }
        }
        out.finish()?;
        Ok(globals.status(report.worst()))
    }
}
