//! Reads a list a page at a time, so that memory follows what is kept of it.

use kube::api::ListParams;
use kube::core::{ListMeta, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Error;
use super::api::Api;
use crate::cluster::connection::Built;

/// Whole objects take many times the memory of pruned ones.
const OBJECTS: u32 = 100;
const METADATA: u32 = 500;

/// A list, from the page that is to be read next.
pub(super) struct Pages<'a> {
    api: &'a Api,
    collection: &'a Request,
    list: fn(&Request, &ListParams) -> Built,
    next: Option<ListParams>,
}

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
struct Page<T> {
    metadata: ListMeta,
    /// Null in an empty list of metadata, but never missing.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<T>>,
}

impl<'a> Pages<'a> {
    pub fn of_objects(api: &'a Api, collection: &'a Request, fields: Option<String>) -> Self {
        let first = ListParams { field_selector: fields, ..ListParams::default().limit(OBJECTS) };
        Self { api, collection, list: Request::list, next: Some(first) }
    }

    pub fn of_metadata(api: &'a Api, collection: &'a Request) -> Self {
        let first = ListParams::default().limit(METADATA);
        Self { api, collection, list: Request::list_metadata, next: Some(first) }
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, Error> {
        let Some(parameters) = self.next.take() else { return Ok(None) };
        let Page { metadata, items } =
            self.api.send((self.list)(self.collection, &parameters)).await?;
        let token = metadata.continue_.filter(|token| !token.is_empty());
        self.next = token.map(|token| parameters.continue_token(&token));
        Ok(Some(items.unwrap_or_default()))
    }

    pub async fn filter<T: DeserializeOwned>(
        mut self,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, Error> {
        let mut found = Vec::new();
        while let Some(items) = self.next().await? {
            found.extend(items.into_iter().filter(&is_wanted));
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn items_may_be_null_but_not_missing() {
        let items = |page| from_value::<Page<Value>>(page).map(|page| page.items).ok();
        assert_eq!(items(json!({"metadata": {}, "items": null})), Some(None));
        assert_eq!(items(json!({"metadata": {}, "items": [1]})), Some(Some(vec![json!(1)])));
        assert_eq!(items(json!({"metadata": {}})), None);
        assert_eq!(items(json!({"items": []})), None);
    }
}
