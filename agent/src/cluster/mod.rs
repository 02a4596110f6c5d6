//! The agent's dealings with the API server, which thousands of agents share.

mod api;
mod backoff;
mod follow;
mod publisher;
mod survey;

use std::convert::Infallible;
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::time::Instant;
use tracing::warn;
use voltopo::Text;
use voltopo::objects::Node;

pub use self::api::Api;
use self::api::{NODES, REPORTS};
use self::follow::follow;
use crate::facts::Shared;
use crate::host::Host;

/// Keeps the facts about the cluster current, and the report in the cluster.
pub async fn run(
    api: &Api,
    name: &Text,
    host: &Host,
    heartbeat: Duration,
    facts: &Shared,
) -> Infallible {
    let node = follow(api, NODES, name, |node: Option<Node>| {
        if node.is_none() {
            warn!(node = %name, "there is no such Node, so no report is written; check --node-name");
        }
        facts.send_modify(|facts| facts.node = node);
    });
    let report = follow(api, REPORTS, name, |report: Option<IgnoredAny>| {
        if report.is_none() {
            facts.send_modify(|facts| facts.report_missed = Some(Instant::now()));
        }
    });
    tokio::select! {
        never = node => never,
        never = report => never,
        never = survey::run(api, host.apart(), facts) => never,
        never = publisher::run(api, heartbeat, facts) => never,
    }
}
