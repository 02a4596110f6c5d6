//! `nodes`: provider, topology, drivers and attachments, node by node.

use anyhow::{bail, ensure};
use serde::Serialize;
use voltopo::Gap;
use voltopo::analysis::Scope;
use voltopo::cluster::{Cluster, NodeSet};
use voltopo::objects::Kind;
use voltopo::overview::Overview;
use voltopo::placement::Model;

use super::selection::{Selection, no_match};
use super::target::{Lookup, Target};
use super::{Globals, Status};
use crate::render::{self, Output, Page};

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
    output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Wide,
    Json,
    Yaml,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    #[serde(flatten)]
    overview: &'a Overview,
    not_checked: &'a [Gap],
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let (source, snapshot) = globals.read().await?;
        let cluster = Cluster::new(&snapshot);
        let overview = Overview::of(&Model::new(&cluster), &self.chosen(&cluster)?);

        let mut out = Output::stdout();
        let document = Document { overview: &overview, not_checked: &snapshot.gaps };
        match self.output {
            Format::Text | Format::Wide => {
                let mut page = Page::new(&mut out, snapshot.taken, source.flags());
                page.nodes(&overview, &snapshot.gaps, self.output == Format::Wide)?;
            }
            Format::Json => render::json(&mut out, &document)?,
            Format::Yaml => render::yaml(&mut out, &document)?,
        }
        out.finish()?;
        Ok(Status::Clean)
    }

    fn chosen(&self, cluster: &Cluster<'_>) -> anyhow::Result<NodeSet> {
        let mut gaps = cluster.snapshot.gaps.iter();
        if let Some(gap) = gaps.find(|gap| gap.kind == Some(Kind::Node) && gap.object.is_none()) {
            bail!("the nodes could not be read: {}", gap.reason);
        }
        if let Some(selector) = self.selection.selector() {
            let selected = cluster.selected_by(selector);
            let scope = Scope { namespace: None, selector: Some(selector.clone()) };
            ensure!(!selected.is_empty(), no_match("node", &scope, true));
            return Ok(selected);
        }
        if self.names.is_empty() {
            return Ok(cluster.all_nodes().clone());
        }
        let resolve = |name: &String| {
            let name = name.strip_prefix("node/").unwrap_or(name).into();
            let target = Target { kind: Kind::Node, name };
            Ok(target.resolve(cluster.snapshot, Lookup::Preferring(None))?.name)
        };
        let names = self.names.iter().map(resolve).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(cluster.nodes_named(&names))
    }
}
