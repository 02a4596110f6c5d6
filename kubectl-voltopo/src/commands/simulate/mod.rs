//! `simulate`: what a drain, a lost zone, a scale-down or a deploy would do.

mod apply;
mod drain;
mod nodes;
mod remove;
mod retire;
mod scale_down;

use anyhow::bail;
use serde::Serialize;
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::simulate::{Action, Outcome, Simulator, Unit};

use super::reporting::{Form, Reporting};
use super::{Globals, Status, node_choice};
use crate::source::Source;
use crate::view::{self, Document, Output};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo simulate drain worker-1
  kubectl voltopo simulate remove --each zone
  kubectl voltopo simulate retire -l pool=old --replace
  kubectl voltopo simulate scale-down
  helm template db ./chart | kubectl voltopo simulate apply -

Nothing is changed. Exit status: 1 if something would be stranded, blocked or lost.";

/// Show what a drain, a lost zone, a scale-down or a deploy would strand
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    what: What,

    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Subcommand)]
enum What {
    Drain(drain::Args),
    Remove(remove::Args),
    Retire(retire::Args),
    ScaleDown(scale_down::Args),
    Apply(apply::Args),
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Each {
    Zone,
    Node,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        match self.what {
            What::Drain(args) => args.run(globals, self.reporting).await,
            What::Remove(args) => args.run(globals, self.reporting).await,
            What::Retire(args) => args.run(globals, self.reporting).await,
            What::ScaleDown(args) => args.run(globals, self.reporting).await,
            What::Apply(args) => args.run(globals, self.reporting).await,
        }
    }
}

/// Reads the cluster whose pods are to be moved.
async fn read(globals: &Globals) -> anyhow::Result<(Source, Snapshot)> {
    let (source, mut snapshot, trace) = globals.read_traced(false).await?;
    // Without their pods, all nodes would be safe to drain.
    snapshot.gaps.extend(trace.doubts_about_pods(&snapshot));
    Ok((source, snapshot))
}

/// Drains or removes each zone or node in turn, and writes the ranking.
fn rank(
    read: &(Source, Snapshot),
    globals: &Globals,
    reporting: Reporting,
    action: Action,
    each: Each,
    assumed: &[String],
) -> anyhow::Result<Status> {
    let cluster = Cluster::new(&read.1);
    let unit = match each {
        Each::Zone => node_choice::ensure_zones(&cluster).map(|_| Unit::Zone)?,
        Each::Node => Unit::Node,
    };
    let survey =
        Simulator::new(&mut Model::new(&cluster)).survey(action, unit, globals.namespace());
    show(read, reporting, &survey, |page, survey| {
        page.survey(action, survey, globals.namespace(), assumed)
    })?;
    Ok(reporting.gate(globals).status(survey.severity(), &survey.not_checked))
}

/// Writes the part of a drain or a removal that was asked about.
fn conclude(
    read: &(Source, Snapshot),
    globals: &Globals,
    reporting: Reporting,
    mut outcome: Outcome,
) -> anyhow::Result<Status> {
    if let Some(namespace) = globals.namespace() {
        outcome.narrow(namespace);
    }
    show(read, reporting, &outcome, |page, outcome| page.outcome(outcome))?;
    Ok(reporting.gate(globals).status(outcome.severity(), &outcome.not_checked))
}

/// Writes a result to standard output.
fn show<T: Serialize>(
    (source, snapshot): &(Source, Snapshot),
    reporting: Reporting,
    result: &T,
    text: impl FnOnce(&mut Document, &T),
) -> anyhow::Result<()> {
    let mut out = Output::stdout();
    let format = match reporting.format() {
        Form::General(format) => format,
        Form::Markdown => bail!("only `check` writes Markdown; use -o text"),
        Form::Ci(_) => {
            bail!("of the simulations, only `apply` writes SARIF and JUnit; use -o json")
        }
    };
    view::write(&mut out, format, result, || {
        Document::new(snapshot.taken, source.flags()).with(|page| text(page, result))
    })?;
    out.finish()
}
