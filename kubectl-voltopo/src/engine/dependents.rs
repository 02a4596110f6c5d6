//! Searches the metadata of a cluster's objects for one that has a certain owner.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResource, APIResourceList};
use kube::ResourceExt;
use kube::core::{PartialObjectMeta, Request};
use voltopo::objects::Ref;

use super::Error;
use super::api::Api;
use crate::cluster::Pages;
use crate::cluster::connection::group_path;

/// Events own no data, and even a Secret's metadata can hold its contents.
const UNREAD: [&str; 2] = ["Event", "Secret"];

/// An error means that none was found in what could be read.
pub(super) async fn first(api: &Api, owner: &str) -> Result<Option<Ref>, Error> {
    let APIGroupList { groups } = api.read("/apis").await?;
    let versions = groups.iter().flat_map(|group| {
        group.versions.iter().map(|it| (group.name.as_str(), group_path(&it.group_version)))
    });
    let roots: Vec<_> = [("", group_path("v1"))].into_iter().chain(versions).collect();
    // A group's preferred version comes first, and need not have all of its kinds.
    let (mut searched, mut failure) = (BTreeSet::new(), None);
    for (group, root) in roots {
        let served = api.read(&root).await.unwrap_or_else(|error| {
            failure.get_or_insert(error);
            APIResourceList::default()
        });
        for APIResource { name, kind, .. } in served.resources.into_iter().filter(is_searched) {
            let collection = Request::new(format!("{root}/{name}"));
            if searched.insert((group, name)) {
                match first_in(api, &kind, &collection, owner).await {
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
fn is_searched(resource: &APIResource) -> bool {
    let allows = |verb: &str| resource.verbs.iter().any(|it| it == verb);
    allows("list") && allows("delete") && !UNREAD.contains(&resource.kind.as_str())
}

async fn first_in(
    api: &Api,
    kind: &str,
    collection: &Request,
    owner: &str,
) -> Result<Option<Ref>, Error> {
    let mut pages = Pages::of_metadata(&api.connection, collection);
    while let Some(page) = pages.next::<PartialObjectMeta>().await? {
        let owned = page.iter().find(|it| it.owner_references().iter().any(|it| it.uid == owner));
        if let Some(it) = owned {
            let (namespace, name) = (it.namespace().unwrap_or_default(), it.name_any());
            return Ok(Some(Ref {
                kind: kind.into(),
                namespace: namespace.into(),
                name: name.into(),
            }));
        }
    }
    Ok(None)
}
