//! `simulate remove`.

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
  kubectl voltopo simulate remove worker-1
  kubectl voltopo simulate remove --zone eu-west-1a
  kubectl voltopo simulate remove --each node     Single points of failure, worst first";

/// Take nodes or a zone away, with the data that is on them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    nodes: Nodes,

    /// Remove each zone or each node in turn, and rank the losses
    #[arg(long, value_name = "UNIT", conflicts_with_all = ["names", "selector", "zone"])]
    each: Option<Each>,
}

impl Args {
    pub async fn run(self, globals: &Globals, reporting: Reporting) -> anyhow::Result<Status> {
        ensure!(
            self.nodes.are_given() || self.each.is_some(),
            "say what to remove: NODE..., -l SELECTOR, --zone ZONE or --each zone|node"
        );
        let mut read = super::read(globals).await?;
        let names = self.nodes.choose(&mut read.1)?;
        if let Some(each) = self.each {
            return rank(
                &read,
                globals,
                reporting,
                Action::Remove,
                each,
                &self.nodes.assumptions(),
            );
        }
        let cluster = Cluster::new(&read.1);
        let (nodes, mut model) = (cluster.nodes_named(&names), Model::new(&cluster));
        let mut simulator = Simulator::new(&mut model);
        let zones: Vec<_> = self.nodes.zone.iter().map(|zone| zone.as_str().into()).collect();
        conclude(&read, globals, reporting, simulator.remove_with_zones(&nodes, &zones))
    }
}
