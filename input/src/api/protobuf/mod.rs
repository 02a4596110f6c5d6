//! Lists in protobuf, which costs a server a fraction of what JSON does.
//!
//! A schema presents a message to serde as the JSON that it stands for, so the same types decode
//! and prune both. Fields outside the schema are stepped over by their length.

mod decode;
mod schema;

use serde::Deserialize;
use serde::de::value::Error;
use voltopo::Text;
use voltopo::objects::Kind;

use self::decode::Node;
use super::page::{Page, undecodable};
use super::wire::{self, Fields, Malformed, Value};
use crate::json::{Identity, as_text, plain};
use voltopo::objects::Cursor;

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

const METADATA: u64 = 1;
const LIST_ITEMS: u64 = 2;
const NAME: u64 = 1;
const NAMESPACE: u64 = 3;
const STATUS_MESSAGE: u64 = 3;

/// Whether the kind has a schema.
pub fn knows(kind: Kind) -> bool {
    schema::of(kind).is_some()
}

/// An object that does not decode is a gap, and hides no other.
pub fn page(kind: Kind, body: &[u8]) -> Result<Page, Error> {
    let of_type = schema::of(kind).ok_or(Malformed)?;
    let (cursor, mut items) = (cursor(body)?, Vec::new());
    for field in wire::open_envelope(body)? {
        let (LIST_ITEMS, value) = field? else { continue };
        items.push(match kind.decode(Node(of_type, value)) {
            Ok(object) => Ok(object),
            Err(error) => Err(undecodable(kind, &identity(value)?, &plain(&error.to_string()))),
        });
    }
    Ok(Page { items, cursor })
}

/// A list's metadata, without its items.
pub fn cursor(body: &[u8]) -> Result<Cursor, Error> {
    let metadata = Value::Bytes(wire::open_envelope(body)?.bytes(METADATA)?);
    Cursor::deserialize(Node(schema::LIST_META, metadata))
}

/// The message of a Status.
pub fn message(body: &[u8]) -> Option<String> {
    let message = wire::open_envelope(body).ok()?.bytes(STATUS_MESSAGE).ok()?;
    Some(as_text(message).into_owned())
}

fn identity(object: Value) -> Result<Identity, Malformed> {
    let metadata = Fields(Fields(object.bytes()?).bytes(METADATA)?);
    let text = |number| metadata.bytes(number).map(|bytes| Text::from(&*as_text(bytes)));
    Ok(Identity { namespace: text(NAMESPACE)?, name: text(NAME)?, resource_version: Text::EMPTY })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
        [&[number << 3 | 2, bytes.len() as u8], bytes].concat()
    }

    #[test]
    fn a_bad_object_hides_no_other_and_bad_utf8_is_mended() {
        let pod = |name: &[u8], spec: &[u8]| {
            let metadata = [field(1, name), field(3, b"app")].concat();
            field(2, &[field(1, &metadata), field(2, spec)].concat())
        };
        let bad = pod(b"bad", &field(11, b"no number"));
        let good = pod(b"good", &field(10, b"caf\xe9"));
        let body = [b"k8s\0".to_vec(), field(2, &[bad, good].concat())].concat();
        let items = page(Kind::Pod, &body).unwrap().items;
        let [Err(gap), Ok(_)] = items.as_slice() else { panic!("{items:?}") };
        assert_eq!(gap.object.as_ref().unwrap().to_string(), "pod/bad -n app");
        assert_eq!(gap.reason, "it cannot be decoded: malformed protobuf");
    }
}
