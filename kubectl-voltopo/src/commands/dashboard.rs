//! `dashboard`: the cluster on one screen, live.

use std::io::{self, IsTerminal};

use anyhow::ensure;
use voltopo::Snapshot;

use super::target::{Lookup, Target};
use super::{Globals, Status};
use crate::dashboard::Session;
use crate::source::Origin;

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo                        The same, on a terminal
  kubectl voltopo dashboard --demo       Try it, fixes included, on the example cluster
  kubectl voltopo dashboard sts/db -n app
  kubectl voltopo dashboard --readonly

Press ? inside for the keys.";

/// Watch findings, zones, nodes, volumes and classes live, and fix what is stuck
#[derive(Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The object to open on
    #[arg(value_name = "TYPE/NAME")]
    target: Vec<String>,

    /// Show plans, and never apply one
    #[arg(long)]
    readonly: bool,
}

/// Whether there is a screen to draw on.
pub fn has_terminal() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        ensure!(
            has_terminal(),
            "the dashboard needs a terminal that it can draw on; `kubectl voltopo check` prints the same findings"
        );
        let targets = Target::parse_all(&self.target)?;
        ensure!(targets.len() < 2, "the dashboard opens on one object; `explain` takes several");
        // A credential plugin may prompt, and files may be bad, so both come before the screen.
        let source = globals.open().await?;
        let snapshot = match source.origin {
            Origin::Live(_) => None,
            Origin::Files | Origin::Demo => Some(globals.read_from(&source, false).await?),
        };
        let usual = source.namespace().cloned();
        let lookup = Lookup::new(globals.namespace(), usual.as_ref());
        let accept = |snapshot: &Snapshot| {
            globals.ensure_scope(snapshot)?;
            targets.first().map(|target| target.resolve(snapshot, lookup)).transpose()
        };
        Session::new(source, snapshot, globals.options(), self.readonly)?.run(accept).await?;
        Ok(Status::Clean)
    }
}
