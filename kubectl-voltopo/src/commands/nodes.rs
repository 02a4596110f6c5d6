//! `nodes`: provider, topology, drivers and attachments, node by node.

use serde::Serialize;
use voltopo::Gap;
use voltopo::diagnose::overview::Overview;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;

use super::selection::Selection;
use super::{Globals, Status, node_choice};
use crate::view::{self, Document, TableFormat};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo nodes
  kubectl voltopo nodes -l topology.kubernetes.io/zone=eu-west-1a -o wide
  kubectl voltopo nodes worker-1 -o yaml";

/// List each node's provider, topology, CSI drivers and attachments
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The nodes to list [default: all]
    #[arg(value_name = "NAME", conflicts_with = "selector")]
    names: Vec<String>,

    #[command(flatten)]
    selection: Selection,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TableFormat,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    #[serde(flatten)]
    overview: &'a Overview,
    not_checked: &'a [Gap],
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let (source, snapshot) = globals.read().await?;
        let cluster = Cluster::new(&snapshot);
        let chosen = node_choice::choose(&cluster, &self.names, self.selection.selector())?;
        let overview = Overview::of(&Model::new(&cluster), &chosen);

        let data = Data { overview: &overview, not_checked: &snapshot.gaps };
        let blank = Document::new(snapshot.taken, source.flags());
        view::answer(self.output.into(), &data, blank, |page| {
            page.nodes(&overview, &snapshot.gaps, self.output == TableFormat::Wide);
        })?;
        Ok(Status::Clean)
    }
}
