//! `check`: every finding, worst first.

use std::io::Write;

use voltopo::diagnose::analysis::{Options, Severity};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::plan;

use super::reporting::{Form, Reporting};
use super::selection::Selection;
use super::{Globals, Status};
use crate::view::{self, Document, Output, Results};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo check
  kubectl voltopo check -n app --fail-on warning
  kubectl voltopo check -f dump.yaml -o json
  kubectl voltopo check -n app -o markdown
  kubectl voltopo check -f support-bundle.tar.gz --strict
  kubectl voltopo check -l app=db -o junit > voltopo.xml";

/// Report what is stuck, or will be at the next restart, and why
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    reporting: Reporting,

    /// Show findings of severity info in the text as well
    #[arg(long)]
    info: bool,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let (format, gate) = (self.reporting.format(), self.reporting.gate(globals));
        let (source, snapshot, trace) = globals.read_traced(matches!(format, Form::Ci(_))).await?;
        let cluster = Cluster::new(&snapshot);
        let options =
            Options { scope: self.selection.scope_in(globals, &cluster)?, ..globals.options() };
        let report = plan::check(&mut Model::new(&cluster), &options);

        let (mut out, blank) = (Output::stdout(), Document::new(snapshot.taken, source.flags()));
        let with_info = self.info || gate.least == Some(Severity::Info);
        match format {
            Form::General(format) => view::write(&mut out, format, &report, || {
                // `fix` takes no selector, and would reach further than this check.
                let fix = options.scope.selector.is_none().then(|| globals.fix_command([]));
                blank.with(|page| page.report(&report, with_info, fix.as_ref()))
            })?,
            Form::Markdown => {
                let title = format!("voltopo check: {}, {:.0}", source.title(), snapshot.taken);
                let notes = blank.with(|page| page.notes(&report, with_info));
                writeln!(out, "{}", notes.markdown(&title))?;
            }
            Form::Ci(format) => {
                Results::of_check(&report, &trace.places, &blank).write(&mut out, format, gate)?
            }
        }
        out.finish()?;
        Ok(gate.status(report.worst(), &report.not_checked))
    }
}
