//! The agent's dealings with the API server, which thousands of agents share.

mod api;
mod backoff;
mod follow;
mod publisher;
mod survey;

use std::convert::Infallible;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::Instant;
use tracing::warn;
use voltopo::Text;
use voltopo::diagnose::overview::LocalPaths;
use voltopo::objects::{CsiNode, Kind, Meta, Node};

pub use self::api::Api;
use self::follow::follow;
use crate::facts::Shared;
use crate::host::Host;

/// The part of its own report that the agent does not write.
#[derive(Clone, Deserialize)]
struct Report {
    metadata: Meta,
}

/// Keeps the facts about the cluster current, and the report in the cluster.
pub async fn run(
    api: &Api,
    name: &Text,
    host: &Host,
    heartbeat: Duration,
    facts: &Shared,
) -> Infallible {
    let node = follow(api, Kind::Node, name, |node: Option<Node>| {
        if node.is_none() {
            warn!(node = %name, "there is no such Node, so no report is written; check --node-name");
        }
        facts.send_modify(|facts| facts.node = node);
    });
    let csi_node = follow(api, Kind::CSINode, name, |csi_node: Option<CsiNode>| {
        facts.send_modify(|facts| facts.csi_node = Some(csi_node.unwrap_or_default()));
    });
    let (teller, told) = watch::channel(None);
    let report = follow(api, Kind::NodeReport, name, |report: Option<Report>| {
        if report.is_none() {
            facts.send_modify(|facts| facts.report_missed = Some(Instant::now()));
        }
        let paths = report.and_then(|report| LocalPaths::told_in(&report.metadata));
        teller.send_if_modified(|told| std::mem::replace(told, paths) != *told);
    });
    tokio::select! {
        never = node => never,
        never = csi_node => never,
        never = report => never,
        never = survey::run(api, host.with_own_threads(), facts, told) => never,
        never = publisher::run(api, heartbeat, facts) => never,
    }
}
