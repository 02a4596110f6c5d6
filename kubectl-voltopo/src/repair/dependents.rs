//! Searches the metadata of a cluster's objects for one that has a certain owner.

use std::collections::BTreeSet;

use serde_json::Value;
use voltopo::objects::Ref;

use super::{Api, Error};

/// Events own no data, and even a Secret's metadata can hold its contents.
const UNREAD: [&str; 2] = ["Event", "Secret"];

/// An error means that none was found in what could be read.
pub(super) async fn first(api: &Api, owner: &Value) -> Result<Option<Ref>, Error> {
    let groups = api.read("/apis").await?;
    let mut roots = vec![("", "/api/v1".to_owned())];
    for group in items(&groups["groups"]) {
        let root = |version: &Value| format!("/apis/{}", text(&version["groupVersion"]));
        roots.extend(items(&group["versions"]).map(|it| (text(&group["name"]), root(it))));
    }
    // A group's preferred version comes first, and need not have all of its kinds.
    let (mut searched, mut failure) = (BTreeSet::new(), None);
    for (group, root) in roots {
        let served = api.read(&root).await.unwrap_or_else(|error| {
            failure.get_or_insert(error);
            Value::Null
        });
        for resource in items(&served["resources"]).filter(|it| is_searched(it)) {
            let (name, kind) = (text(&resource["name"]), text(&resource["kind"]));
            if searched.insert((group, name.to_owned())) {
                match first_in(api, kind, &format!("{root}/{name}"), owner).await {
                    Ok(None) => {}
                    Ok(found) => return Ok(found),
                    Err(error) => _ = failure.get_or_insert(error),
                }
            }
        }
    }
    failure.map_or(Ok(None), Err)
}

/// The garbage collector deletes only what it can list.
fn is_searched(resource: &Value) -> bool {
    let allows = |verb: &str| items(&resource["verbs"]).any(|it| it == verb);
    allows("list") && allows("delete") && !UNREAD.contains(&text(&resource["kind"]))
}

async fn first_in(
    api: &Api,
    kind: &str,
    collection: &str,
    owner: &Value,
) -> Result<Option<Ref>, Error> {
    let is_owned = |it: &&Value| items(&it["ownerReferences"]).any(|it| it["uid"] == *owner);
    let mut token = String::new();
    loop {
        let page = api.metadata(collection, &token).await?;
        let found = items(&page["items"]).map(|it| &it["metadata"]).find(is_owned).map(|it| Ref {
            kind: kind.into(),
            namespace: text(&it["namespace"]).into(),
            name: text(&it["name"]).into(),
        });
        text(&page["metadata"]["continue"]).clone_into(&mut token);
        if found.is_some() || token.is_empty() {
            return Ok(found);
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
