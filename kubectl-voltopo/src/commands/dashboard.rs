//! `dashboard`: the cluster on one screen, live.

use std::io::{self, IsTerminal};

use anyhow::ensure;

use super::{Globals, Status};
use crate::dashboard::Session;
use crate::source::Origin;

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo                        The same, on a terminal
  kubectl voltopo dashboard --demo       Try it, fixes included, on the example cluster
  kubectl voltopo dashboard --readonly

Press ? inside for the keys.";

/// Watch findings, zones, nodes, volumes and classes live, and fix what is stuck
#[derive(Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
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
        // A credential plugin may prompt, and files may be bad, so both come before the screen.
        let source = globals.open().await?;
        let snapshot = match source.origin {
            Origin::Live(_) => None,
            Origin::Files | Origin::Demo => {
                Some(source.read(None).await.inspect(crate::view::note_a_newer_release)?)
            }
        };
        let session = Session::new(source, snapshot, globals.options(), self.readonly)?;
        session.run(|snapshot| globals.ensure_scope(snapshot)).await?;
        Ok(Status::Clean)
    }
}
