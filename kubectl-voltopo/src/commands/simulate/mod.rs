//! `simulate`: what a drain, a lost zone, a scale-down or a deploy would do.

mod apply;
mod departures;
mod nodes;
mod scale_down;

use super::reporting::Reporting;
use super::{Globals, Status};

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
    Drain(departures::Drain),
    Remove(departures::Remove),
    Retire(departures::Retire),
    ScaleDown(scale_down::Args),
    Apply(apply::Args),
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
