//! The command line of `fix`.

use std::path::PathBuf;

use anyhow::ensure;
use jiff::SignedDuration;
use voltopo::Text;
use voltopo::objects::Command;

use crate::commands::Globals;
use crate::commands::console::WriteArgs;
use crate::commands::values::{duration, rule_name};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo fix --demo                 Repair the example cluster in memory
  kubectl voltopo fix                        Every safe fix, after confirmation
  kubectl voltopo fix pod/db-0 -n app --disruptive --dry-run
  kubectl voltopo fix --disruptive --powered-off worker-3
  kubectl voltopo fix -o patch               The changes, for a Git repository
  kubectl voltopo fix --watch --yes

Exit status: 0 fixed or nothing to fix, 1 a fix failed, was not verified or was not made,
2 could not run.";

/// Repair what can be repaired without risking data
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only the findings that concern these objects
    #[arg(value_name = "TYPE/NAME")]
    pub(super) targets: Vec<String>,

    /// Only these rules' findings
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',', value_parser = rule_name)]
    pub(super) rules: Vec<Text>,

    /// Also make fixes that recreate an object, restart a pod, or rest on your judgement
    #[arg(long)]
    pub(super) disruptive: bool,

    /// State that this unreachable node's machine is off, so that its pods and volumes may be
    /// taken from it. If it still runs, its disks can be corrupted
    #[arg(long, value_name = "NODE", requires = "disruptive", conflicts_with_all = ["resume", "watch"])]
    pub(super) powered_off: Vec<String>,

    /// Also change objects that Argo CD, Flux or an operator would revert
    #[arg(long)]
    pub(super) force_managed: bool,

    #[command(flatten)]
    pub(super) consent: WriteArgs,

    /// Only finish what an interrupted run left half made
    #[arg(long, conflicts_with_all = ["targets", "rules", "watch"])]
    pub(super) resume: bool,

    /// Keep applying safe fixes as findings outlast the grace
    #[arg(long, requires = "yes", conflicts_with_all = ["disruptive", "dry_run"])]
    pub(super) watch: bool,

    /// The least time between the starts of two fixes of --watch
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration, requires = "watch")]
    pub(super) interval: SignedDuration,

    /// Output format; patch prints the changes to commit, and makes none
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,

    /// With -o patch, write one file for each object into this folder
    #[arg(long, value_name = "PATH")]
    pub(super) output_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Yaml,
    Patch,
}

impl Args {
    /// Refuses the combinations that depend on a flag's value.
    pub(super) fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            self.output == Format::Patch || self.output_dir.is_none(),
            "--output-dir goes with -o patch"
        );
        ensure!(
            !self.resume || self.output != Format::Patch,
            "--resume changes the cluster, and has no patches to print"
        );
        ensure!(
            self.powered_off.is_empty() || self.output != Format::Patch,
            "--powered-off changes a node, and has no patches to print"
        );
        ensure!(
            !self.watch || matches!(self.output, Format::Text | Format::Json),
            "--watch writes text, or with -o json one line for each fix"
        );
        Ok(())
    }

    /// The command that takes up the same work again.
    pub(super) fn again(&self, globals: &Globals) -> Command {
        self.command(globals, self.disruptive, self.force_managed)
    }

    /// The same, whatever it disrupts and whoever manages its objects.
    pub(super) fn forced(&self, globals: &Globals) -> Command {
        self.command(globals, true, true)
    }

    fn command(&self, globals: &Globals, disruptive: bool, force_managed: bool) -> Command {
        let mut words = self.targets.clone();
        words.extend(self.rules.iter().map(|rule| format!("--rule={rule}")));
        words.extend(disruptive.then(|| "--disruptive".into()));
        words.extend(self.powered_off.iter().map(|node| format!("--powered-off={node}")));
        words.extend(force_managed.then(|| "--force-managed".into()));
        globals.fix_command(words)
    }
}
