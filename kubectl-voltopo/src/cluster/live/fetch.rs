//! Fetches one page, in the cheapest encoding that decodes.

use http::StatusCode;

use super::page::Page;
use super::scope::Scope;
use super::{Error, protobuf};
use crate::cluster::connection::Connection;

const JSON: &str = "application/json";
const EITHER: &str = "application/vnd.kubernetes.protobuf, application/json";

/// Asks for protobuf where it can be decoded, and for JSON if that fails.
pub async fn page(connection: &Connection, scope: &Scope, token: &str) -> Result<Page, Error> {
    let kind = scope.kind;
    let from_json = |body: &[u8]| {
        Page::from_json(kind, body).map_err(|cause| {
            let cause = format!("its list of {} is broken ({cause})", kind.plural());
            Error::malformed(connection, cause)
        })
    };
    if protobuf::knows(kind) {
        match connection.read(scope.list(token), EITHER).await {
            Ok(reply) if reply.content_type().starts_with(protobuf::MEDIA_TYPE) => {
                if let Some(page) = protobuf::page(kind, &reply.bytes().await?) {
                    return Ok(page);
                }
            }
            Ok(reply) => return from_json(&reply.bytes().await?),
            Err(error) if error.status() == Some(StatusCode::NOT_ACCEPTABLE) => {}
            Err(error) => return Err(error.into()),
        }
    }
    from_json(&connection.read(scope.list(token), JSON).await?.bytes().await?)
}
