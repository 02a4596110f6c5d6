//! `simulate apply`.

use std::path::PathBuf;

use anyhow::ensure;
use itertools::Itertools;
use voltopo::{Gap, Text, simulate};

use super::show;
use crate::commands::{Globals, Status};
use crate::render::Format;
use crate::source::files;

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo simulate apply k8s/
  helm template db ./chart | kubectl voltopo simulate apply - -n app
  kubectl voltopo simulate apply db.yaml -f snapshot.json     Against a saved cluster";

/// Check manifests against the cluster, and report what they would break or mend
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files, folders, or - for standard input. Objects that name no namespace go into that of -n
    #[arg(value_name = "MANIFEST")]
    manifests: Vec<PathBuf>,
}

impl Args {
    pub async fn run(self, globals: &Globals, format: Format) -> anyhow::Result<Status> {
        ensure!(
            !self.manifests.is_empty(),
            "say what to apply: `simulate apply MANIFEST...`; here -f gives the cluster to apply it to"
        );
        let piped = |paths: &[PathBuf]| paths.iter().any(|path| path.as_os_str() == "-");
        ensure!(
            !piped(&self.manifests) || !piped(&globals.source.files),
            "standard input can hold the manifests or the cluster, not both"
        );
        let source = globals.open().await?;
        // The namespace need not exist yet.
        let namespace = globals.namespace().or(source.namespace()).cloned();
        let manifests = files::read_manifests(
            &self.manifests,
            &namespace.unwrap_or_else(|| Text::from("default")),
        )?;
        ensure!(manifests.gaps.is_empty(), "{}", manifests.gaps.iter().map(unusable).join("\n"));
        let snapshot = source.read(globals.namespace()).await?;

        let applied = simulate::apply(&snapshot, &manifests.objects, &globals.options());
        show(&(source, snapshot), format, &applied, |page, applied| page.applied(applied))?;
        Ok(globals.status(applied.severity()))
    }
}

fn unusable(gap: &Gap) -> String {
    let object = gap.object.as_ref().map_or_else(|| "a manifest".to_owned(), ToString::to_string);
    format!("{object} cannot be applied: {}", gap.reason)
}
