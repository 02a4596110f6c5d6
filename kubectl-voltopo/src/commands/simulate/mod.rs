//! `simulate`: what a drain, a lost zone, a scale-down or a deploy would do.

mod apply;
mod drain;
mod remove;
mod scale_down;

use std::io;

use serde::Serialize;
use voltopo::objects::Kind;
use voltopo::simulate::Outcome;
use voltopo::{Gap, Snapshot};

use super::{Globals, Status};
use crate::render::{self, Format, Output, Page};
use crate::source::{Origin, Source};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo simulate drain worker-1
  kubectl voltopo simulate remove --each zone
  kubectl voltopo simulate scale-down
  helm template db ./chart | kubectl voltopo simulate apply -

Nothing is changed. Exit status: 1 if something would be stranded, blocked or lost.";

/// Show what a drain, a lost zone, a scale-down or a deploy would strand
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    what: What,

    /// Output format
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(clap::Subcommand)]
enum What {
    Drain(drain::Args),
    Remove(remove::Args),
    ScaleDown(scale_down::Args),
    Apply(apply::Args),
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        match self.what {
            What::Drain(args) => args.run(globals, self.output).await,
            What::Remove(args) => args.run(globals, self.output).await,
            What::ScaleDown(args) => args.run(globals, self.output).await,
            What::Apply(args) => args.run(globals, self.output).await,
        }
    }
}

/// Reads the cluster whose pods are to be moved.
async fn read(globals: &Globals) -> anyhow::Result<(Source, Snapshot)> {
    let (source, mut snapshot) = globals.read().await?;
    // Without their pods, all nodes would be safe to drain.
    let is_podless = snapshot.objects.pods.is_empty()
        && snapshot.gaps.iter().all(|gap| gap.kind != Some(Kind::Pod));
    if is_podless && matches!(source.origin, Origin::Files) {
        let reason = "the files hold none; add `kubectl get pods -A -o yaml`";
        snapshot.gaps.push(Gap::of_kind(Kind::Pod, reason));
    }
    Ok((source, snapshot))
}

/// Writes the part of a drain or a removal that was asked about.
fn conclude(
    read: &(Source, Snapshot),
    globals: &Globals,
    format: Format,
    mut outcome: Outcome,
) -> anyhow::Result<Status> {
    if let Some(namespace) = globals.namespace() {
        outcome.narrow(namespace);
    }
    show(read, format, &outcome, |page, outcome| page.outcome(outcome))?;
    Ok(globals.status(outcome.severity()))
}

/// Writes a result to standard output.
fn show<T: Serialize>(
    (source, snapshot): &(Source, Snapshot),
    format: Format,
    result: &T,
    text: impl FnOnce(&mut Page<'_>, &T) -> io::Result<()>,
) -> anyhow::Result<()> {
    let mut out = Output::stdout();
    render::write(&mut out, format, result, |out| {
        text(&mut Page::new(out, snapshot.taken, source.flags()), result)
    })?;
    out.finish()
}
