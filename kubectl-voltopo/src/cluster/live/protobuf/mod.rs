//! Lists in protobuf, which costs a server a fraction of what JSON does.
//!
//! A schema presents a message to serde as the JSON that it stands for, so the same types decode
//! and prune both. Fields outside the schema are stepped over by their length.

mod decode;
mod schema;

use serde::Deserialize;
use voltopo::objects::Kind;

use self::decode::{Error, Node};
use self::schema::Type;
use super::page::{Cursor, Page};
use crate::cluster::connection::wire::{self, Value};

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

const LIST_METADATA: u64 = 1;
const LIST_ITEMS: u64 = 2;

/// Whether the kind has a schema.
pub fn knows(kind: Kind) -> bool {
    schema::of(kind).is_some()
}

/// A page, if all of it decodes. Otherwise its JSON will tell what is wrong with which object.
pub fn page(kind: Kind, body: &[u8]) -> Option<Page> {
    decode_page(kind, schema::of(kind)?, body).ok()
}

fn decode_page(kind: Kind, item: Type, body: &[u8]) -> Result<Page, Error> {
    let list = wire::open_envelope(body)?;
    let cursor =
        Cursor::deserialize(Node(schema::LIST_META, Value::Bytes(list.bytes(LIST_METADATA)?)))?;
    let mut items = Vec::new();
    for field in list {
        if let (LIST_ITEMS, value) = field? {
            items.push(Ok(kind.decode(Node(item, value))?));
        }
    }
    Ok(Page { items, cursor })
}
