//! Waits for a deleted class or volume to go, and to leave behind what it owns.
//!
//! Its successor has another UID, so the garbage collector would delete its dependents. The
//! deletion therefore orphans them, and the finalizer `orphan` keeps the object until the collector
//! has done that. If it does not act, we lift the finalizer, but only from what owns nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};
use voltopo::objects::Ref;

use super::limits::POLL;
use super::{Api, Error, Run, raw};

const ORPHAN: &str = "orphan";
/// The object is missing for about this long before its successor is made.
const QUICK_POLL: Duration = Duration::from_millis(25);
/// A garbage collector that works needs a fraction of this.
const COLLECTOR_PATIENCE: Duration = Duration::from_secs(5);
/// An object that goes after we gave up stays missing, so a shorter timeout does not count.
const LEAST_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Departure {
    since: Instant,
    /// Known once the cluster has been searched.
    owns_nothing: Option<bool>,
}

impl Departure {
    pub fn new() -> Self {
        Self { since: Instant::now(), owns_nothing: None }
    }

    /// One pause. An interruption does not end this wait, which is no safe point.
    pub async fn wait(
        &mut self,
        run: &mut Run<'_>,
        object: &Ref,
        read: &Value,
    ) -> Result<(), Error> {
        let (waited, is_orphaning) =
            (self.since.elapsed(), raw::finalizers(read).any(|it| it == ORPHAN));
        let what = match is_orphaning {
            true => format!("the garbage collector to release whatever {object} owns"),
            false => format!("the finalizers of {object} to be lifted"),
        };
        if waited >= run.limits.timeout.max(LEAST_TIMEOUT) {
            return Err(Error::TimedOut(what));
        }
        run.announce_wait(&what);
        let is_late = waited >= COLLECTOR_PATIENCE;
        if is_orphaning && is_late && self.owns_nothing(run, object, read).await {
            return run.api.stop_orphaning(object, read).await;
        }
        sleep(if is_late { POLL } else { QUICK_POLL }).await;
        Ok(())
    }

    async fn owns_nothing(&mut self, run: &mut Run<'_>, object: &Ref, read: &Value) -> bool {
        if let Some(known) = self.owns_nothing {
            return known;
        }
        let doubt = match first_dependent(run.api, raw::uid(read)).await {
            Ok(dependent) => dependent.map(|it| format!("{object} owns {it}")),
            Err(error) => Some(format!("what {object} owns is not known: {error}")),
        };
        if let Some(doubt) = &doubt {
            run.warn(format!("the garbage collector is needed and has not acted; {doubt}"));
        }
        *self.owns_nothing.insert(doubt.is_none())
    }
}

/// Searches the metadata of every object in the cluster for one with this owner.
async fn first_dependent(api: &Api, owner: &Value) -> Result<Option<Ref>, Error> {
    let is_owned = |it: &&Value| items(&it["ownerReferences"]).any(|it| it["uid"] == *owner);
    for (kind, collection) in collectable(api).await? {
        let mut token = String::new();
        loop {
            let page = api.metadata(&collection, &token).await?;
            if let Some(found) = items(&page["items"]).map(|it| &it["metadata"]).find(is_owned) {
                let (namespace, name) = (text(&found["namespace"]), text(&found["name"]));
                let (kind, namespace, name) = (kind.into(), namespace.into(), name.into());
                return Ok(Some(Ref { kind, namespace, name }));
            }
            text(&page["metadata"]["continue"]).clone_into(&mut token);
            if token.is_empty() {
                break;
            }
        }
    }
    Ok(None)
}

/// The kind and the path of each collection that the garbage collector deletes from.
async fn collectable(api: &Api) -> Result<Vec<(String, String)>, Error> {
    let groups = api.read("/apis").await?;
    let mut roots = vec![("", "/api/v1".to_owned())];
    for group in items(&groups["groups"]) {
        let root = |version: &Value| format!("/apis/{}", text(&version["groupVersion"]));
        roots.extend(items(&group["versions"]).map(|it| (text(&group["name"]), root(it))));
    }
    // A group's preferred version comes first, and need not have all of its kinds.
    let mut collections = BTreeMap::new();
    for (group, root) in roots {
        for resource in items(&api.read(&root).await?["resources"]) {
            let (name, kind) = (text(&resource["name"]), text(&resource["kind"]));
            let allows = |verb: &str| items(&resource["verbs"]).any(|it| it == verb);
            if allows("list") && allows("delete") && kind != "Event" {
                let collection = (kind.to_owned(), format!("{root}/{name}"));
                collections.entry((group, name.to_owned())).or_insert(collection);
            }
        }
    }
    Ok(collections.into_values().collect())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
