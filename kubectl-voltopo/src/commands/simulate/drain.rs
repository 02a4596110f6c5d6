//! `simulate drain`.

use anyhow::ensure;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::simulate::{Action, Simulator};

use super::nodes::Nodes;
use super::{Each, conclude, rank};
use crate::commands::reporting::Reporting;
use crate::commands::{Globals, Status};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo simulate drain worker-1 worker-2
  kubectl voltopo simulate drain --each node --replace     Which nodes an upgrade would stall on
  kubectl voltopo simulate drain -l pool=old && kubectl drain -l pool=old --ignore-daemonsets";

/// Cordon nodes and evict their pods, as `kubectl drain` would
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    nodes: Nodes,

    /// Drain each zone or each node in turn, and rank the harm
    #[arg(long, value_name = "UNIT", conflicts_with_all = ["names", "selector", "zone"])]
    each: Option<Each>,

    /// As for `kubectl drain`, whose command line may be pasted; it is assumed anyway
    #[arg(long, hide = true)]
    ignore_daemonsets: bool,

    /// As for `kubectl drain`; it is assumed anyway
    #[arg(long, hide = true)]
    delete_emptydir_data: bool,
}

impl Args {
    pub async fn run(self, globals: &Globals, reporting: Reporting) -> anyhow::Result<Status> {
        ensure!(
            self.nodes.are_given() || self.each.is_some(),
            "say which nodes to drain: NODE..., -l SELECTOR, --zone ZONE or --each zone|node"
        );
        let mut read = super::read(globals).await?;
        let names = self.nodes.choose(&mut read.1)?;
        if let Some(each) = self.each {
            return rank(&read, globals, reporting, Action::Drain, each, &self.nodes.assumptions());
        }
        let cluster = Cluster::new(&read.1);
        let outcome = Simulator::new(&mut Model::new(&cluster)).drain(&cluster.nodes_named(&names));
        conclude(&read, globals, reporting, outcome)
    }
}
