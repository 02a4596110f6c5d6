//! `volumes`: each claim with its place, its disk and its pods.

use anyhow::ensure;
use itertools::Itertools;
use voltopo::diagnose::overview::ClaimOverview;
use voltopo::model::cluster::Cluster;
use voltopo::objects::Kind;

use super::contexts::Contexts;
use super::selection::{Selection, no_match};
use super::{Globals, Status};
use crate::view::volumes::Listing;
use crate::view::{self, Document, TableFormat};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo volumes
  kubectl voltopo volumes -n app -o wide
  kubectl voltopo volumes --contexts prod,staging
  kubectl voltopo volumes -l app=db -o json";

/// The kinds without which a row says less than it should.
const SHOWN: [Kind; 5] = [
    Kind::PersistentVolumeClaim,
    Kind::PersistentVolume,
    Kind::StorageClass,
    Kind::Pod,
    Kind::Node,
];

/// List each claim with its zone or node, class, size, use, driver, disk ID and pod
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    contexts: Contexts,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TableFormat,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let answers = self.contexts.ask(globals, async |it| self.list(it).await).await?;
        view::answer(self.output.into(), &answers, Document::default(), |page| {
            page.volumes(&answers, self.output == TableFormat::Wide);
        })?;
        answers.ensure_all_read().map(|()| Status::Clean)
    }

    async fn list(&self, globals: &Globals) -> anyhow::Result<Listing> {
        let (source, mut snapshot) = globals.read_with_doubts().await?;
        let scope = self.selection.scope(globals);
        source.read_usage_of(&mut snapshot, globals.namespace(), std::iter::empty()).await;
        let cluster = Cluster::new(&snapshot);
        let chosen = snapshot.objects.claims.iter().filter(|it| scope.contains_claim(&cluster, it));
        let claims = chosen.map(|claim| ClaimOverview::of(&cluster, claim)).collect_vec();
        let seen = cluster.sees(Kind::PersistentVolumeClaim) && cluster.sees(Kind::Pod);
        ensure!(
            scope.selector.is_none() || !claims.is_empty(),
            no_match("claim or claim's pod", &scope, seen)
        );
        let gaps = snapshot.gaps.iter().filter(|gap| gap.kind.is_none_or(|it| SHOWN.contains(&it)));
        Ok(Listing { claims, not_checked: gaps.cloned().collect() })
    }
}
