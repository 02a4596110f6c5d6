//! Requests and watches that never wait for ever.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{Stream, StreamExt};
use kube::api::{
    ApiResource, DynamicObject, GroupVersionKind, ListParams, WatchEvent, WatchParams,
};
use kube::config::KubeConfigOptions;
use kube::core::{Request, Status};
use kube::{Client, Config};
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::time::{sleep, timeout};
use voltopo::objects::{Kind, List};

pub const NODES: &str = "/api/v1/nodes";
pub const VOLUMES: &str = "/api/v1/persistentvolumes";
pub const REPORTS: &str = "/apis/voltopo.dev/v1alpha1/nodereports";
/// How long the server is asked to keep a watch open.
pub const WATCH_SECONDS: std::ops::Range<u32> = 240..290;
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Api(Client);

impl Api {
    /// The server is not contacted yet, so only a wrong configuration fails.
    pub async fn connect() -> Result<Self> {
        // A KUBECONFIG that cannot be used must not fall back to another cluster.
        let mut config = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
            Some(_) => Config::from_kubeconfig(&KubeConfigOptions::default())
                .await
                .map_err(|error| anyhow!("cannot use KUBECONFIG: {error}"))?,
            None => Config::infer().await.ok().context(
                "no cluster: run in a pod with a service account, set KUBECONFIG, or use --once",
            )?,
        };
        // A watcher's list has no deadline of its own.
        config.read_timeout = Some(Duration::from_secs(WATCH_SECONDS.end.into()) + PATIENCE);
        Ok(Self(Client::try_from(config).context("cannot use the cluster's credentials")?))
    }

    pub async fn send<T: DeserializeOwned>(&self, request: http::Request<Vec<u8>>) -> Result<T> {
        with_deadline(self.0.request(request)).await
    }

    pub fn of(&self, kind: Kind) -> kube::Api<DynamicObject> {
        let version = kind.api_version().rsplit('/').next().unwrap_or_default();
        let name = GroupVersionKind::gvk(kind.group(), version, kind.name());
        kube::Api::all_with(
            self.0.clone(),
            &ApiResource::from_gvk_with_plural(&name, kind.plural()),
        )
    }

    /// The version from which to watch for what changes from now on.
    pub async fn present_version(&self, collection: &str) -> Result<String> {
        // No object can have this name, so the server's cache answers with the version alone.
        let nothing = ListParams::default().fields("metadata.name=-").match_any();
        let list: List<IgnoredAny> = self.send(Request::new(collection).list(&nothing)?).await?;
        Ok(list.metadata.resource_version.to_string())
    }

    /// A few minutes of changes after `version`. The server's errors are `Err`.
    ///
    /// A `watcher` would begin with a list, which for volumes costs more than an agent may ask.
    pub async fn watch<T: Clone + DeserializeOwned>(
        &self,
        collection: &str,
        version: &str,
    ) -> Result<impl Stream<Item = Result<WatchEvent<T>>> + use<T>> {
        let seconds = fastrand::u32(WATCH_SECONDS);
        let request =
            Request::new(collection).watch(&WatchParams::default().timeout(seconds), version)?;
        let events =
            with_deadline(self.0.request_events(request)).await?.map(|event| match event? {
                WatchEvent::Error(status) => Err(kube::Error::Api(status).into()),
                event => Ok(event),
            });
        // A connection that was cut without a word would be waited on for ever.
        Ok(events.take_until(sleep(Duration::from_secs(seconds.into()) + PATIENCE)))
    }
}

async fn with_deadline<T>(reply: impl Future<Output = kube::Result<T>>) -> Result<T> {
    Ok(timeout(PATIENCE, reply).await.map_err(|_| anyhow!("no answer within {PATIENCE:?}"))??)
}

/// Whether the server does not know the very kind. For a missing object it would give a name.
pub fn is_unserved(error: &anyhow::Error) -> bool {
    refusal(error).is_some_and(|status| {
        status.code == 404 && status.details.as_ref().is_none_or(|it| it.name.is_empty())
    })
}

fn refusal(error: &anyhow::Error) -> Option<&Status> {
    error.chain().find_map(|cause| match cause.downcast_ref() {
        Some(kube::Error::Api(status)) => Some(&**status),
        _ => None,
    })
}

/// What went wrong, without the layers that passed it on.
pub fn cause(error: &anyhow::Error) -> String {
    match refusal(error) {
        _ if is_unserved(error) => {
            "not found; install the NodeReport CRD with `kubectl voltopo agent install`".to_owned()
        }
        Some(status) => status.message.clone(),
        None => error.root_cause().to_string(),
    }
}
