//! Fetches one page, in the cheapest encoding that decodes.

use http::StatusCode;
use voltopo::objects::Kind;

use super::page::Page;
use super::{Error, protobuf};
use crate::connection::Connection;

/// Asks for protobuf where it can be decoded, and for JSON if that fails.
pub async fn page(connection: &Connection, kind: Kind, path: &str) -> Result<Page, Error> {
    let from_json = |body: &[u8]| {
        Page::from_json(kind, body).map_err(|cause| {
            let cause = format!("its list of {} is broken ({cause})", kind.plural());
            Error::malformed(connection, cause)
        })
    };
    if protobuf::knows(kind) {
        let either = format!("{}, application/json", protobuf::MEDIA_TYPE);
        match connection.get_as(path, &either).await {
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
    from_json(&connection.get(path).await?)
}
