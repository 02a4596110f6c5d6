//! `simulate retire`.

use anyhow::ensure;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::simulate::Simulator;

use super::nodes::Nodes;
use super::show;
use crate::commands::reporting::Reporting;
use crate::commands::{Globals, Status};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo simulate retire --zone eu-west-1b
  kubectl voltopo simulate retire -l pool=db --replace
  kubectl voltopo simulate retire -l pool=old --new-nodes new-pool.yaml";

/// Give an order in which to drain and remove nodes, with the moves that must come first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    nodes: Nodes,
}

impl Args {
    pub async fn run(self, globals: &Globals, reporting: Reporting) -> anyhow::Result<Status> {
        ensure!(
            self.nodes.are_given(),
            "say which nodes are to go: NODE..., -l SELECTOR or --zone ZONE"
        );
        let mut read = super::read(globals).await?;
        let names = self.nodes.choose(&mut read.1)?;
        let cluster = Cluster::new(&read.1);
        let plan = Simulator::new(&mut Model::new(&cluster)).retire(&cluster.nodes_named(&names));
        show(&read, reporting, &plan, |page, plan| page.retirement(plan, self.nodes.replace))?;
        Ok(reporting.gate(globals).status(plan.severity(), &plan.not_checked))
    }
}
