//! `agent`: the DaemonSet that reports what is really on each node.

use std::io::Write;

use anyhow::{Result, bail};
use voltopo::diagnose::analysis::Severity;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Command, Kind};

use super::{Globals, Status};
use crate::agent::manifests::{self, DEFAULT_IMAGE, DEFAULT_NAMESPACE};
use crate::agent::{Fleet, Installation};
use crate::source::{Origin, Source};
use crate::view::{self, Document, Format, Output};

const EXAMPLES: &str = "\
The agent runs in kube-system, unless -n names another namespace that exists. No image of it is
published: build deploy/Dockerfile, and push the image where your nodes can pull it.

Examples:
  kubectl voltopo agent install --image registry.example/voltopo-agent:1
  kubectl voltopo agent status
  kubectl voltopo agent manifest --image registry.example/voltopo-agent:1 > agent.yaml";

/// Install the node agent, which sees dead drivers and unmounted volumes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the agent's objects as YAML, without contacting a cluster
    #[command(
        after_help = "Examples:\n  kubectl voltopo agent manifest --image registry.example/voltopo-agent:1"
    )]
    Manifest {
        /// The agent's container image
        #[arg(long, value_parser = image, default_value = DEFAULT_IMAGE)]
        image: String,
    },
    /// Create the agent's objects, or bring them up to date
    #[command(
        after_help = "Examples:\n  kubectl voltopo agent install --image registry.example/voltopo-agent:1"
    )]
    Install {
        /// The agent's container image [default: the installed one, or voltopo-agent:VERSION]
        #[arg(long, value_parser = image)]
        image: Option<String>,

        /// Have the server check the objects, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show which nodes have a current report; exit with 1 unless all do
    #[command(after_help = "Examples:\n  kubectl voltopo agent status -o json")]
    Status {
        /// Output format
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Format,
    },
    /// Delete the objects that install made, and the reports
    #[command(after_help = "Examples:\n  kubectl voltopo agent uninstall --dry-run")]
    Uninstall {
        /// Show what would be deleted, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Args {
    pub async fn run(self, globals: &Globals) -> Result<Status> {
        let mut out = Output::stdout();
        match self.action {
            Action::Manifest { image } => {
                let namespace = namespace(globals)?.unwrap_or(DEFAULT_NAMESPACE);
                write!(out, "{}", manifests::text(namespace, &image))?;
            }
            Action::Install { image, dry_run } => {
                install(globals, image, dry_run, &mut out).await?
            }
            Action::Status { output } => return show_status(globals, output).await,
            Action::Uninstall { dry_run } => {
                let (_, installation) = find(globals, None).await?;
                if installation.is_absent() {
                    writeln!(out, "The agent is not installed.")?;
                }
                installation.uninstall(dry_run, &mut out).await?;
            }
        }
        out.finish()?;
        Ok(Status::Clean)
    }
}

async fn install(
    globals: &Globals,
    image: Option<String>,
    dry_run: bool,
    out: &mut Output,
) -> Result<()> {
    let (source, installation) = find(globals, image.as_deref()).await?;
    if installation.image == DEFAULT_IMAGE {
        let warning = format!(
            "No registry serves {DEFAULT_IMAGE}. Unless the nodes already have it, build deploy/Dockerfile, push the image, and install again with --image."
        );
        out.print(&Document::default().with(|page| page.say(format!("warning: {warning}"))))?;
        writeln!(out).and_then(|()| out.flush())?;
    }
    installation.install(dry_run, out).await?;
    if !dry_run {
        let next = source.flags().complete(&Command::voltopo("agent status"));
        writeln!(out, "\nSee the agents in {} start with `{next}`.", installation.namespace)?;
    }
    Ok(())
}

async fn show_status(globals: &Globals, format: Format) -> Result<Status> {
    let (source, snapshot) = globals.read().await?;
    let is_needed = |kind| matches!(kind, Kind::Node | Kind::NodeReport);
    if let Some(gap) =
        snapshot.gaps.iter().find(|gap| gap.object.is_none() && gap.kind.is_some_and(is_needed))
    {
        bail!("the nodes and their reports could not be read: {}", gap.reason);
    }
    let fleet = Fleet::of(&Cluster::new(&snapshot));
    // `install` takes neither -f nor --demo.
    let flags = matches!(source.origin, Origin::Live(_)).then(|| source.flags());
    let blank = Document::new(snapshot.taken, flags.unwrap_or_default());
    view::answer(format, &fleet, blank, |page| page.fleet(&fleet))?;
    Ok(globals.gate().status((!fleet.is_complete()).then_some(Severity::Error), &[]))
}

async fn find(globals: &Globals, image: Option<&str>) -> Result<(Source, Installation)> {
    let source = Source::open(&globals.source).await?;
    let Origin::Live(connection) = &source.origin else {
        bail!(
            "this changes a cluster, so it takes neither -f nor --demo; `agent manifest` prints the objects"
        );
    };
    let installation = Installation::find(connection, namespace(globals)?, image).await?;
    Ok((source, installation))
}

fn namespace(globals: &Globals) -> Result<Option<&str>> {
    let Some(name) = globals.namespace() else { return Ok(None) };
    voltopo::flags::namespace(name).map_err(anyhow::Error::msg)?;
    Ok(Some(name))
}

fn image(given: &str) -> Result<String, &'static str> {
    let fits = |c: char| c.is_ascii_alphanumeric() || "._-:/@[]".contains(c);
    (!given.is_empty() && given.chars().all(fits))
        .then(|| given.to_owned())
        .ok_or("expected an image such as registry.example/voltopo-agent:1")
}
