//! `check`: every finding, worst first.

use std::io::Write;

use voltopo::diagnose::analysis::{Options, Severity};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::plan;

use super::reporting::{Choice, Reporting};
use super::selection::Selection;
use super::{Globals, Status};
use crate::view::{self, Document, Output, Results, junit, sarif};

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
        let is_for_ci = matches!(self.reporting.output, Choice::Sarif | Choice::Junit);
        let (source, mut snapshot, trace) = globals.read_traced(is_for_ci).await?;
        let scope = self.selection.scope(globals);
        source.read_usage(&mut snapshot, |pod| scope.contains(&pod.metadata)).await;
        source.read_last_words(&mut snapshot, &scope).await;
        let cluster = Cluster::new(&snapshot);
        let options =
            Options { scope: self.selection.scope_in(globals, &cluster)?, ..globals.options() };
        let mut report = plan::check(&mut Model::new(&cluster), &options);
        // What a pipeline stores is read by more people than may read logs.
        if !is_for_ci {
            source.read_logs(report.findings.iter_mut()).await;
        }

        let gate = self.reporting.gate(globals);
        let with_info = self.info || gate.least == Some(Severity::Info);
        let blank = Document::new(snapshot.taken, source.flags());
        let results = || Results::of_check(&report, &trace.places, &blank);
        match self.reporting.output {
            Choice::Sarif => Output::with(|out| sarif::write(out, &results(), gate))?,
            Choice::Junit => Output::with(|out| junit::write(out, &results(), gate))?,
            Choice::Markdown => {
                let title = format!("voltopo check: {}, {:.0}", source.title(), snapshot.taken);
                let notes = blank.with(|page| page.notes(&report, with_info));
                Output::with(|out| writeln!(out, "{}", notes.markdown(&title)))?;
            }
            _ => view::answer(self.reporting.common_format()?, &report, blank, |page| {
                // `fix` takes no selector, and would reach further than this check.
                let fix = options.scope.selector.is_none().then(|| globals.fix_command([]));
                page.report(&report, with_info, fix.as_ref());
            })?,
        }
        Ok(gate.status(report.worst(), &report.not_checked))
    }
}
