//! `version`: this program's. It contacts no cluster.

use serde_json::json;

use super::Status;
use crate::view::{self, Document, Format};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo version
  kubectl voltopo version -o json";

/// Print voltopo's version
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let version = env!("CARGO_PKG_VERSION");
        let platform = format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH);
        let data = json!({"version": version, "platform": platform});
        let line = format!("kubectl-voltopo {version} ({platform})");
        view::answer(self.output, &data, Document::default(), |page| page.say(line))?;
        Ok(Status::Clean)
    }
}
