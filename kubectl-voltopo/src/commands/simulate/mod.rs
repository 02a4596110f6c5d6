//! `simulate`: what a drain, a lost zone, a scale-down or a deploy would do.

mod apply;
mod drain;
mod remove;
mod scale_down;

use std::io;

use serde::Serialize;
use voltopo::Snapshot;

use super::{Globals, Status};
use crate::render::{self, Format, Output, Page};
use crate::source::Source;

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
