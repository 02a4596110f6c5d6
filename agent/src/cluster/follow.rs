//! One object, by a watch on its name.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::core::Request;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::backoff::Backoff;
use super::{Api, List, PATIENCE, cause};

/// How long the server is asked to keep a watch open.
const WATCH_SECONDS: std::ops::Range<u32> = 240..290;

/// Tells `seen` each state of the object, and `None` while there is no such object.
pub async fn follow<T: Clone + DeserializeOwned>(
    api: &Api,
    collection: &str,
    name: &str,
    seen: impl Fn(Option<T>),
) -> Infallible {
    let mut backoff = Backoff::default();
    loop {
        let seconds = fastrand::u32(WATCH_SECONDS);
        let spell = list_and_watch(api, collection, name, seconds, &seen);
        // A connection that was cut without a word would be waited on for ever.
        let outcome = timeout(Duration::from_secs(seconds.into()) + PATIENCE, spell).await;
        match outcome {
            Ok(Err(error)) => warn!(collection, error = cause(&error), "cannot watch"),
            _ => backoff.reset(),
        }
        sleep(backoff.next_pause()).await;
    }
}

async fn list_and_watch<T: Clone + DeserializeOwned>(
    api: &Api,
    collection: &str,
    name: &str,
    seconds: u32,
    seen: impl Fn(Option<T>),
) -> Result<()> {
    let (requests, named) = (Request::new(collection), format!("metadata.name={name}"));
    // The server answers both from its cache, where objects and watchers are indexed by name.
    let list: List<T> =
        api.send(requests.list(&ListParams::default().fields(&named).match_any())?).await?;
    seen(list.items.into_iter().flatten().next());

    let parameters = WatchParams::default().fields(&named).timeout(seconds).disable_bookmarks();
    let watch = requests.watch(&parameters, &list.metadata.resource_version.unwrap_or_default())?;
    let mut events = pin!(api.0.request_events(watch).await?);
    while let Some(event) = events.next().await.transpose()? {
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => seen(Some(object)),
            WatchEvent::Deleted(_) => seen(None),
            WatchEvent::Bookmark(_) => {}
            WatchEvent::Error(status) => bail!(kube::Error::Api(status)),
        }
    }
    Ok(())
}
