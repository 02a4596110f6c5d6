//! `simulate scale-down`.

use anyhow::{anyhow, ensure};
use clap::builder::BoolishValueParser;
use jiff::SignedDuration;
use voltopo::model::autoscaler::Settings;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::simulate::Simulator;

use crate::commands::reporting::Reporting;
use crate::commands::selection::Selection;
use crate::commands::values::duration;
use crate::commands::{Globals, Status, node_choice};
use crate::view::{self, Document};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo simulate scale-down
  kubectl voltopo simulate scale-down worker-1 --skip-nodes-with-local-storage=false";

/// Show whether the cluster autoscaler or Karpenter may remove each node, and what stops it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The nodes to ask about, each taken alone [default: all]
    #[arg(value_name = "NODE", conflicts_with = "selector")]
    names: Vec<String>,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    flags: Flags,
}

/// The autoscaler's own flags, spelt as it spells them.
#[derive(clap::Args)]
#[command(next_help_heading = "Autoscaler (each overrides what its pod shows)")]
#[command(mut_args = as_go_switch)]
struct Flags {
    /// Keep nodes whose pods have a hostPath, or an emptyDir on disk [default: true]
    #[arg(long, value_name = SWITCH)]
    skip_nodes_with_local_storage: Option<bool>,

    /// Keep nodes with kube-system pods that have no disruption budget [default: true]
    #[arg(long, value_name = SWITCH)]
    skip_nodes_with_system_pods: Option<bool>,

    /// Keep nodes with pods of controllers that are not built in [default: true]
    #[arg(long, value_name = SWITCH)]
    skip_nodes_with_custom_controller_pods: Option<bool>,

    /// Keep nodes with pods of ReplicaSets smaller than this [default: 0]
    #[arg(long, value_name = "COUNT")]
    min_replica_count: Option<usize>,

    /// Disregard pods of a lower priority [default: -10]
    #[arg(long, value_name = "PRIORITY", allow_negative_numbers = true)]
    expendable_pods_priority_cutoff: Option<i32>,

    /// Evict kube-system pods that are older than this [default: 1h from 1.33]
    #[arg(long, alias = "blocking-system-pod-disruption-timeout", value_name = "DURATION", value_parser = duration)]
    blocking_system_pod_distruption_timeout: Option<SignedDuration>,

    /// Wait until no more than this share of a node is requested [default: 0.5]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    scale_down_utilization_threshold: Option<f64>,

    /// Leave DaemonSets' pods out of that share [default: false]
    #[arg(long, value_name = SWITCH)]
    ignore_daemonsets_utilization: Option<bool>,

    /// Remove nodes at all [default: true]
    #[arg(long, value_name = SWITCH)]
    scale_down_enabled: Option<bool>,
}

const SWITCH: &str = "BOOL";

/// `--flag` and `--flag=false`, so that the autoscaler's arguments can be pasted.
fn as_go_switch(flag: clap::Arg) -> clap::Arg {
    if flag.get_value_names().is_none_or(|names| names != [SWITCH]) {
        return flag;
    }
    flag.num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
        .value_parser(BoolishValueParser::new())
        .hide_possible_values(true)
}

fn share(given: &str) -> Result<f64, &'static str> {
    given
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected a number from 0 to 1")
}

impl Flags {
    fn over(self, seen: Settings) -> Settings {
        Settings {
            enabled: self.scale_down_enabled.unwrap_or(seen.enabled),
            utilization_threshold: self
                .scale_down_utilization_threshold
                .unwrap_or(seen.utilization_threshold),
            ignore_daemon_utilization: self
                .ignore_daemonsets_utilization
                .unwrap_or(seen.ignore_daemon_utilization),
            skip_custom_controllers: self
                .skip_nodes_with_custom_controller_pods
                .unwrap_or(seen.skip_custom_controllers),
            skip_system_pods: self.skip_nodes_with_system_pods.unwrap_or(seen.skip_system_pods),
            skip_local_storage: self
                .skip_nodes_with_local_storage
                .unwrap_or(seen.skip_local_storage),
            min_replica_count: self.min_replica_count.unwrap_or(seen.min_replica_count),
            priority_cutoff: self.expendable_pods_priority_cutoff.unwrap_or(seen.priority_cutoff),
            system_pod_timeout: self
                .blocking_system_pod_distruption_timeout
                .or(seen.system_pod_timeout),
            source: seen.source,
        }
    }
}

impl Args {
    pub async fn run(self, globals: &Globals, reporting: Reporting) -> anyhow::Result<Status> {
        let (source, snapshot) = globals.read_with_doubts().await?;
        let cluster = Cluster::new(&snapshot);
        let stray = self.names.iter().find(|name| name.parse::<bool>().is_ok());
        let nodes = node_choice::choose(&cluster, &self.names, self.selection.selector()).map_err(
            |error| match stray {
                Some(value) => anyhow!("{error}; a switch takes its value as --flag={value}"),
                None => error,
            },
        )?;
        ensure!(!nodes.is_empty(), "the cluster has no nodes");
        let settings = self.flags.over(Settings::of(&cluster));
        let mut report = Simulator::new(&mut Model::new(&cluster)).scale_down(&nodes, settings);
        if let Some(namespace) = globals.namespace() {
            report.narrow(namespace);
        }
        let blank = Document::new(snapshot.taken, source.flags());
        view::answer(reporting.common_format()?, &report, blank, |page| {
            page.scale_down(&report, globals.namespace());
        })?;
        Ok(reporting.gate(globals).status(report.severity(), &report.not_checked))
    }
}
