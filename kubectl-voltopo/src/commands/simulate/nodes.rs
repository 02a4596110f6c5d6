//! The flags that say which nodes go, and which are assumed to come.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use voltopo::model::cluster::Cluster;
use voltopo::{Snapshot, Text, simulate};
use voltopo_input::files;

use crate::commands::node_choice;
use crate::commands::selection::Selection;

#[derive(clap::Args)]
pub struct Nodes {
    /// The nodes, by name
    #[arg(value_name = "NODE", conflicts_with = "selector")]
    names: Vec<String>,

    #[command(flatten)]
    selection: Selection,

    /// Every node of this zone
    #[arg(long, value_name = "ZONE", value_delimiter = ',', conflicts_with_all = ["names", "selector"])]
    pub zone: Vec<String>,

    /// Assume that each node is replaced by an empty one like it, as in an upgrade
    #[arg(long)]
    pub replace: bool,

    /// Assume the Nodes in this file as well
    #[arg(long, value_name = "PATH")]
    new_nodes: Vec<PathBuf>,
}

impl Nodes {
    pub fn are_given(&self) -> bool {
        !self.names.is_empty() || self.selection.selector().is_some() || !self.zone.is_empty()
    }

    /// The flags that assume nodes, for a command that is printed.
    pub fn assumptions(&self) -> Vec<String> {
        let files = self.new_nodes.iter().map(|path| format!("--new-nodes={}", path.display()));
        self.replace.then(|| "--replace".to_owned()).into_iter().chain(files).collect()
    }

    /// Chooses among the real nodes, all unless some are given, and then adds the assumed ones.
    pub fn choose(&self, snapshot: &mut Snapshot) -> anyhow::Result<Vec<Text>> {
        let chosen: Vec<Text> = {
            let (cluster, selector) = (Cluster::new(snapshot), self.selection.selector());
            let nodes =
                node_choice::choose_with_zones(&cluster, &self.names, selector, &self.zone)?;
            cluster.names(&nodes).cloned().collect()
        };
        ensure!(!chosen.is_empty(), "the cluster has no nodes");
        if !self.new_nodes.is_empty() {
            let (new, _) = files::read(&self.new_nodes, snapshot.taken, false)?;
            simulate::add_nodes(snapshot, &new.objects)
                .map_err(|why| anyhow!("--new-nodes: {why}"))?;
        }
        if self.replace {
            simulate::add_replacements(snapshot, &chosen);
        }
        Ok(chosen)
    }
}
