//! Reads a list a page at a time, so that memory follows what is kept of it.

use std::fmt::Display;

use bytes::Bytes;
use http::StatusCode;
use kube::api::ListParams;
use kube::core::Request;
use serde::de::DeserializeOwned;
use tokio_util::task::AbortOnDropHandle;
use voltopo::objects::{Cursor, Kind, List};
use voltopo_input::api::{self, protobuf};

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
    /// The next page, if that has been asked for already.
    ahead: Option<Download>,
}

/// A body on its way, and whether it is protobuf.
type Download = AbortOnDropHandle<Result<(Bytes, bool), Error>>;

impl<'a> Pages<'a> {
    pub fn new(connection: &'a Connection, collection: &'a Request, first: ListParams) -> Self {
        Self { connection, collection, list: Request::list, next: Some(first), ahead: None }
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
        let List { metadata, items } = serde_json::from_slice(&body)
            .map_err(|cause| self.connection.malformed(format!("a list is broken ({cause})")))?;
        self.turn(asked, &metadata)?;
        Ok(Some(items))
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

    /// The next page as the library's objects. The server works on the one after it meanwhile.
    pub(super) async fn next_pruned(&mut self, kind: Kind) -> Result<Option<api::Page>, Error> {
        let Some(asked) = self.next.take() else { return Ok(None) };
        let connection = self.connection;
        let broken = |cause: &dyn Display| {
            connection.malformed(format!("its list of {} is broken ({cause})", kind.plural()))
        };
        let download = self.ahead.take().unwrap_or_else(|| self.download(kind, &asked));
        let (body, is_protobuf) = download.await.map_err(|cause| broken(&cause))??;
        if !is_protobuf {
            let page = api::Page::from_json(kind, &body).map_err(|cause| broken(&cause))?;
            return self.turn(asked, &page.cursor).map(|()| Some(page));
        }
        self.turn(asked, &protobuf::cursor(&body).map_err(|cause| broken(&cause))?)?;
        self.ahead = self.next.as_ref().map(|next| self.download(kind, next));
        protobuf::page(kind, &body).map(Some).map_err(|cause| broken(&cause))
    }

    fn download(&self, kind: Kind, asked: &ListParams) -> Download {
        let (connection, collection, asked) =
            (self.connection.clone(), self.collection.clone(), asked.clone());
        AbortOnDropHandle::new(tokio::spawn(async move {
            let reply = cheapest_reply(&connection, kind, || collection.list(&asked)).await?;
            let is_protobuf = reply.content_type().starts_with(protobuf::MEDIA_TYPE);
            Ok((reply.bytes().await?, is_protobuf))
        }))
    }

    fn turn(&mut self, asked: ListParams, cursor: &Cursor) -> Result<(), Error> {
        let next = cursor.next(asked.continue_token.as_deref());
        let token = next.map_err(|error| self.connection.malformed(error.to_string()))?;
        self.next = token.map(|token| asked.continue_token(token));
        Ok(())
    }
}

/// In protobuf, if both the kind and the server have it.
async fn cheapest_reply(
    connection: &Connection,
    kind: Kind,
    list: impl Fn() -> Built,
) -> Result<Reply, Error> {
    if protobuf::knows(kind) {
        match connection.read(list(), EITHER).await {
            Err(error) if error.status() == Some(StatusCode::NOT_ACCEPTABLE) => {}
            reply => return reply,
        }
    }
    connection.read(list(), JSON).await
}
