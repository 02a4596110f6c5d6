//! `check`: every finding, worst first.

use std::io::Write;

use anyhow::Result;
use itertools::Itertools;
use serde::{Serialize, Serializer};
use voltopo::diagnose::analysis::{Options, Report, Severity};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::Command;
use voltopo::plan;
use voltopo_input::files::Places;

use super::contexts::Contexts;
use super::reporting::{Choice, Reporting};
use super::selection::Selection;
use super::{Globals, Status};
use crate::view::{self, Answers, Document, Output, Results, junit, sarif};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo check
  kubectl voltopo check -n app --fail-on warning
  kubectl voltopo check --all-contexts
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
    contexts: Contexts,

    #[command(flatten)]
    reporting: Reporting,

    /// Show findings of severity info in the text as well
    #[arg(long)]
    info: bool,
}

/// One cluster's report, with what it takes to print it.
struct Checked {
    report: Report,
    title: String,
    places: Places,
    blank: Document,
    fix: Option<Command>,
}

impl Serialize for Checked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.blank.flags.in_data(&self.report).serialize(serializer)
    }
}

impl Args {
    pub async fn run(self, globals: &Globals) -> Result<Status> {
        let answers = self.contexts.ask(globals, async |it| self.check(it).await).await?;
        let gate = self.reporting.gate(globals);
        let with_info = self.info || gate.least == Some(Severity::Info);
        match self.reporting.output {
            Choice::Sarif => Output::with(|out| sarif::write(out, &results(&answers), gate))?,
            Choice::Junit => Output::with(|out| junit::write(out, &results(&answers), gate))?,
            Choice::Markdown => {
                Output::with(|out| writeln!(out, "{}", notes(&answers, with_info)))?
            }
            _ => {
                let format = self.reporting.common_format()?;
                view::answer(format, &answers, Document::default(), |page| {
                    text(page, &answers, with_info);
                })?;
            }
        }
        answers.ensure_all_read()?;
        let mut reports = answers.each().into_iter().filter_map(|(_, it)| Some(&it.ok()?.report));
        let is_clean = reports.all(|it| gate.status(it.worst(), &it.not_checked) == Status::Clean);
        Ok(if is_clean { Status::Clean } else { Status::Findings })
    }

    async fn check(&self, globals: &Globals) -> Result<Checked> {
        let is_for_ci = matches!(self.reporting.output, Choice::Sarif | Choice::Junit);
        let (source, mut snapshot, trace) = globals.read_traced(is_for_ci).await?;
        let scope = self.selection.scope(globals);
        let objects = snapshot.objects.clone();
        source.read_usage(&mut snapshot, |pod| scope.contains_pod(&objects, pod)).await;
        source.read_last_words(&mut snapshot, &scope).await;
        let cluster = Cluster::new(&snapshot);
        let options =
            Options { scope: self.selection.scope_in(globals, &cluster)?, ..globals.options() };
        let mut report = plan::check(&mut Model::new(&cluster), &options);
        // What a pipeline stores is read by more people than may read logs.
        if !is_for_ci {
            source.read_logs(report.findings.iter_mut()).await;
        }
        Ok(Checked {
            report,
            title: format!("{}, {:.0}", source.title(), snapshot.taken),
            places: trace.places,
            blank: Document::new(snapshot.taken, source.flags()),
            // `fix` takes no selector, and would reach further than this check.
            fix: options.scope.selector.is_none().then(|| globals.fix_command([])),
        })
    }
}

fn text(page: &mut Document, answers: &Answers<Checked>, with_info: bool) {
    let each = answers.each();
    for (context, answer) in &each {
        context.iter().for_each(|context| page.context(context));
        match answer {
            Ok(Checked { report, blank, fix, .. }) => {
                let own = blank.clone().with(|own| own.report(report, with_info, fix.as_ref()));
                page.entries.extend(own.entries);
            }
            Err(error) => page.unread_cluster(error),
        }
        context.iter().for_each(|_| page.blank());
    }
    let summaries = each.iter().filter_map(|(context, answer)| {
        Some(((*context)?, answer.ok().map(|it| &it.report.summary)))
    });
    page.summaries(&summaries.collect_vec());
}

fn notes(answers: &Answers<Checked>, with_info: bool) -> String {
    let mut each = answers.each().into_iter().map(|(context, answer)| {
        let (title, notes) = match answer {
            Ok(it) => (&*it.title, it.blank.clone().with(|page| page.notes(&it.report, with_info))),
            Err(error) => (
                context.map_or("", |name| name.as_str()),
                Document::default().with(|page| page.unread_cluster(error)),
            ),
        };
        notes.markdown(&format!("voltopo check: {title}"))
    });
    each.join("\n\n")
}

fn results(answers: &Answers<Checked>) -> Vec<Results<'_>> {
    let each = answers.each().into_iter().map(|(context, answer)| {
        let results = match answer {
            Ok(it) => Results::of_check(&it.report, &it.places, &it.blank),
            Err(error) => Results::of_unread_cluster(error),
        };
        results.in_context(context)
    });
    each.collect()
}
