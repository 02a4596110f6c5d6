//! Reads a list a page at a time, so that memory follows what is kept of it.

use http::StatusCode;
use kube::api::ListParams;
use kube::core::Request;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use voltopo::objects::Kind;
use voltopo_input::api::{self, Cursor, protobuf};

use super::connection::{Built, Connection, Error, JSON, Reply};

/// Whole objects take many times the memory of pruned ones, or of their metadata.
const WHOLE: u32 = 100;
/// As in kubectl.
pub(super) const PRUNED: u32 = 500;
const EITHER: &str = "application/vnd.kubernetes.protobuf, application/json";

/// A list, from the page that is to be read next.
pub struct Pages<'a> {
    connection: &'a Connection,
    collection: &'a Request,
    list: fn(&Request, &ListParams) -> Built,
    next: Option<ListParams>,
}

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
struct Page<T> {
    metadata: Cursor,
    /// Null in an empty list of metadata, but never missing.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<T>>,
}

impl<'a> Pages<'a> {
    pub fn new(connection: &'a Connection, collection: &'a Request, first: ListParams) -> Self {
        Self { connection, collection, list: Request::list, next: Some(first) }
    }

    pub fn of_objects(
        connection: &'a Connection,
        collection: &'a Request,
        fields: Option<String>,
    ) -> Self {
        let first = ListParams { field_selector: fields, ..ListParams::default().limit(WHOLE) };
        Self::new(connection, collection, first)
    }

    pub fn of_metadata(connection: &'a Connection, collection: &'a Request) -> Self {
        let first = ListParams::default().limit(PRUNED);
        Self { list: Request::list_metadata, ..Self::new(connection, collection, first) }
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, Error> {
        let Some(asked) = self.next.take() else { return Ok(None) };
        let body = self.connection.fetch((self.list)(self.collection, &asked)).await?;
        let Page { metadata, items } = serde_json::from_slice(&body)
            .map_err(|cause| self.connection.malformed(format!("a list is broken ({cause})")))?;
        self.turn(asked, &metadata)?;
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

    /// The next page as the library's objects.
    pub(super) async fn next_pruned(&mut self, kind: Kind) -> Result<Option<api::Page>, Error> {
        let Some(asked) = self.next.take() else { return Ok(None) };
        let reply = self.cheapest_reply(kind, &asked).await?;
        let is_protobuf = reply.content_type().starts_with(protobuf::MEDIA_TYPE);
        let body = reply.bytes().await?;
        let page = if is_protobuf {
            protobuf::page(kind, &body).map_err(|cause| cause.to_string())
        } else {
            api::Page::from_json(kind, &body).map_err(|cause| cause.to_string())
        };
        let broken = |cause| format!("its list of {} is broken ({cause})", kind.plural());
        let page = page.map_err(|cause| self.connection.malformed(broken(cause)))?;
        self.turn(asked, &page.cursor)?;
        Ok(Some(page))
    }

    /// In protobuf, if both the kind and the server have it.
    async fn cheapest_reply(&self, kind: Kind, asked: &ListParams) -> Result<Reply, Error> {
        if protobuf::knows(kind) {
            match self.connection.read(self.collection.list(asked), EITHER).await {
                Err(error) if error.status() == Some(StatusCode::NOT_ACCEPTABLE) => {}
                reply => return reply,
            }
        }
        self.connection.read(self.collection.list(asked), JSON).await
    }

    fn turn(&mut self, asked: ListParams, cursor: &Cursor) -> Result<(), Error> {
        let token = cursor.r#continue.as_str();
        if asked.continue_token.as_deref() == Some(token) {
            return Err(self.connection.malformed("a list repeats the same page"));
        }
        self.next = (!token.is_empty()).then(|| asked.continue_token(token));
        Ok(())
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
