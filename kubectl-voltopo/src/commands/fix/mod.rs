//! `fix`: plan, show, confirm, apply, verify.
//!
//! ```text
//! args -> selection -> Job -> offline (patches, files, the example) | live (once) | watch
//! ```

mod args;
mod job;
mod live;
mod offline;
mod selection;
mod watch;

use anyhow::bail;

pub use self::args::Args;
use self::args::Format;
use self::job::Job;
use super::{Globals, Status};
use crate::source::Origin;
use crate::{signals, view};

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        self.validate()?;
        let (source, snapshot) = globals.read().await?;
        let mut job = Job::new(&self, globals, source, &snapshot)?;
        if let Err(why) = job.plan_fences(&snapshot) {
            view::note(&format!("Nothing was changed: {why}."));
            return Ok(Status::Findings);
        }
        match job.source.origin.clone() {
            _ if self.output == Format::Patch => job.print_patches(&snapshot),
            Origin::Live(connection) => {
                let engine = job.enter(&connection, &snapshot)?;
                if self.watch {
                    job.watch(&engine).await
                } else {
                    signals::survive_hangup()?;
                    job.fix_cluster(&engine, snapshot).await
                }
            }
            _ if self.watch => bail!("--watch needs a live cluster, not files or the example"),
            _ if self.resume => bail!("--resume needs a live cluster, not files or the example"),
            Origin::Files => job.print_plans(&snapshot),
            Origin::Demo => job.fix_example(snapshot),
        }
    }
}
