//! `simulate apply`.

use std::path::PathBuf;

use anyhow::ensure;
use voltopo::Text;

use crate::commands::reporting::{Choice, Reporting};
use crate::commands::{Globals, Status};
use crate::source::read_manifests;
use crate::view::{self, Document, Output, Results, junit, sarif};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo simulate apply k8s/
  helm template db ./chart | kubectl voltopo simulate apply - -n app
  kubectl voltopo simulate apply db.yaml -f snapshot.json     Against a saved cluster
  kubectl kustomize overlays/prod | kubectl voltopo simulate apply - --strict
  kubectl voltopo simulate apply k8s/ -o sarif > voltopo.sarif";

/// Check manifests against the cluster, and report what they would break or mend
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files, folders, or - for standard input. Objects that name no namespace go into that of -n
    #[arg(value_name = "MANIFEST")]
    manifests: Vec<PathBuf>,
}

impl Args {
    pub async fn run(self, globals: &Globals, reporting: Reporting) -> anyhow::Result<Status> {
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
        let namespace = namespace.unwrap_or_else(|| Text::from("default"));
        let (manifests, trace) = read_manifests(&self.manifests, &namespace)?;
        trace.noise.iter().for_each(|line| view::note(line));
        let snapshot = globals.read_again(&source).await?;

        let review = manifests.apply(&snapshot, &globals.options());
        let gate = reporting.gate(globals);
        let blank = Document::new(snapshot.taken, source.flags());
        let results = || Results::of_apply(&review, &trace.places, &blank);
        match reporting.output {
            Choice::Sarif => Output::with(|out| sarif::write(out, &[results()], gate)),
            Choice::Junit => Output::with(|out| junit::write(out, &[results()], gate)),
            _ => view::answer(reporting.common_format()?, &review, blank, |it| it.applied(&review)),
        }?;
        Ok(gate.status(review.applied.severity(), &review.applied.not_checked))
    }
}
