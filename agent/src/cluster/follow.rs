//! One object, by a watch on its name.

use std::convert::Infallible;
use std::pin::pin;

use anyhow::Result;
use futures::TryStreamExt;
use kube::api::WatchEvent;
use serde::de::DeserializeOwned;
use tokio::time::sleep;
use tracing::warn;

use super::api::{Api, cause, is_unserved};
use super::backoff::Backoff;

/// Tells `seen` each state of the object, and `None` while there is no such object.
pub async fn follow<T: Clone + DeserializeOwned>(
    api: &Api,
    collection: &str,
    name: &str,
    seen: impl Fn(Option<T>),
) -> Infallible {
    let mut backoff = Backoff::default();
    loop {
        match find_and_watch(api, collection, name, &seen).await {
            Ok(()) => backoff.reset(),
            Err(error) => {
                warn!(collection, error = cause(&error), "cannot watch");
                // When a CRD goes, a watch may end without having told of the deletion.
                if is_unserved(&error) {
                    seen(None);
                }
            }
        }
        sleep(backoff.next_pause()).await;
    }
}

async fn find_and_watch<T: Clone + DeserializeOwned>(
    api: &Api,
    collection: &str,
    name: &str,
    seen: impl Fn(Option<T>),
) -> Result<()> {
    let (object, version) = api.find(collection, name).await?;
    seen(object);
    let mut events = pin!(api.watch(collection, Some(name), &version).await?);
    while let Some(event) = events.try_next().await? {
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => seen(Some(object)),
            WatchEvent::Deleted(_) => seen(None),
            WatchEvent::Bookmark(_) | WatchEvent::Error(_) => {}
        }
    }
    Ok(())
}
