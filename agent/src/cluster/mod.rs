//! The agent's dealings with the API server, which thousands of agents share.

mod backoff;
mod follow;
mod publisher;
mod survey;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http::Request;
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tracing::warn;
use voltopo::Text;
use voltopo::objects::{Meta, Node};

use self::follow::follow;
use crate::facts::Shared;
use crate::host::Host;

const NODES: &str = "/api/v1/nodes";
const VOLUMES: &str = "/api/v1/persistentvolumes";
const REPORTS: &str = "/apis/voltopo.dev/v1alpha1/nodereports";
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Api(Client);

/// One page of a list.
#[derive(Deserialize)]
struct List<T> {
    metadata: kube::core::ListMeta,
    items: Option<Vec<T>>,
}

/// Any object, for its metadata alone.
#[derive(Clone, Deserialize)]
struct Named {
    metadata: Meta,
}

impl Api {
    /// The server is not contacted yet, so only a wrong configuration fails.
    pub async fn connect() -> Result<Self> {
        // A KUBECONFIG that cannot be used must not fall back to another cluster.
        let config = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
            Some(_) => Config::from_kubeconfig(&KubeConfigOptions::default())
                .await
                .map_err(|error| anyhow!("cannot use KUBECONFIG: {error}"))?,
            None => Config::infer().await.ok().context(
                "no cluster: run in a pod with a service account, set KUBECONFIG, or use --once",
            )?,
        };
        Ok(Self(Client::try_from(config).context("cannot use the cluster's credentials")?))
    }

    async fn send<T: DeserializeOwned>(&self, request: Request<Vec<u8>>) -> Result<T> {
        let reply = tokio::time::timeout(PATIENCE, self.0.request(request)).await;
        Ok(reply.map_err(|_| anyhow!("no answer within {PATIENCE:?}"))??)
    }
}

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
    let report = follow(api, REPORTS, name, |report: Option<Named>| {
        facts.send_modify(|facts| facts.report_uid = report.map(|it| it.metadata.uid));
    });
    tokio::select! {
        never = node => never,
        never = report => never,
        never = survey::run(api, host.apart(), facts) => never,
        never = publisher::run(api, heartbeat, facts) => never,
    }
}

/// What went wrong, without the layers that passed it on.
fn cause(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) if status.code == 404 => {
            "not found; install the NodeReport CRD with `kubectl voltopo agent install`".to_owned()
        }
        Some(kube::Error::Api(status)) => status.message.clone(),
        _ => error.root_cause().to_string(),
    }
}
