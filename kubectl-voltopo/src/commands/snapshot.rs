//! `snapshot`: saves what voltopo reads of a cluster, for every command to read with `-f`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::Resource;
use voltopo::words::count;
use voltopo_input::files::Destination;

use super::{Globals, Status};
use crate::view;
use voltopo::plan::count_settling;

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo snapshot prod.json.gz
  kubectl voltopo check -f prod.json.gz";

/// Save the cluster as one redacted file that every command reads with -f
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write, or - for standard output
    #[arg(default_value = "-")]
    path: PathBuf,

    /// The same, as a flag
    #[arg(short, long, value_name = "PATH", conflicts_with = "path")]
    output: Option<PathBuf>,

    /// Compress it, as a name that ends in .gz does
    #[arg(long)]
    gzip: bool,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        if let Some(format @ ("json" | "yaml")) = self.output.as_deref().and_then(Path::to_str) {
            view::note(&format!(
                "note: a snapshot is always JSON, and here -o names a file: writing ./{format}"
            ));
        }
        let path = self.output.unwrap_or(self.path);
        let failed = || match path.to_str() {
            Some("-") => "cannot write to standard output".to_owned(),
            _ => format!("cannot write to {}", path.display()),
        };
        let destination = Destination::new(&path, self.gzip).with_context(failed)?;
        let (_, snapshot) = globals.read().await?;
        destination.save(&snapshot).with_context(failed)?;
        // Whoever names a namespace may be about to share the file as that namespace's alone.
        if let Some(named) = globals.namespace()
            && snapshot
                .objects
                .iter()
                .any(|it| !it.namespace().is_empty() && it.namespace() != named)
        {
            view::note("note: -n does not narrow a snapshot; it holds other namespaces too");
        }
        let cluster = Cluster::new(&snapshot);
        if let young @ 1.. = count_settling(&mut Model::new(&cluster), &globals.options()) {
            view::note(&format!(
                "note: the cluster is still settling, with {} younger than the grace. Time stands \
                 still in a snapshot: check it with --grace 0s, or take another later",
                count(young, "finding")
            ));
        }
        Ok(Status::Clean)
    }
}
