//! One page of a list, and how its JSON is decoded.

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use voltopo::objects::{Kind, Object, Ref};
use voltopo::{Gap, Text};

use super::{Error, protobuf};
use crate::connection::Connection;

/// One object, or the reason why it could not be decoded.
pub type Item = Result<Object, Box<Gap>>;

pub struct Page {
    pub items: Vec<Item>,
    pub cursor: Cursor,
}

/// A list's metadata.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cursor {
    pub resource_version: Text,
    /// Empty on the last page.
    pub r#continue: Text,
}

impl Page {
    /// Asks for protobuf where it can be decoded, and for JSON if that fails.
    pub async fn fetch(connection: &Connection, kind: Kind, path: &str) -> Result<Self, Error> {
        let from_json = |body: &[u8]| {
            Self::from_json(kind, body).map_err(|cause| {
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

    pub fn from_json(kind: Kind, body: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct List<'a> {
            #[serde(default)]
            metadata: Cursor,
            /// It may be null but not absent: any other object must not pass for an empty list.
            #[serde(borrow, deserialize_with = "Option::deserialize")]
            items: Option<Vec<&'a RawValue>>,
        }

        let List { metadata, items } = serde_json::from_slice(body)?;
        let items = items.into_iter().flatten().map(|json| item_from_json(kind, json)).collect();
        Ok(Self { items, cursor: metadata })
    }
}

pub fn item_from_json(kind: Kind, json: &RawValue) -> Item {
    kind.decode(&mut serde_json::Deserializer::from_str(json.get())).map_err(|error| {
        let message = error.to_string();
        // A position in a reply that the user never sees would only confuse.
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let reason = format!("it cannot be decoded: {cause}");
        Box::new(Gap::of_object(Identity::of(json).reference(kind), reason))
    })
}

/// What names an object, read on its own because the rest may be undecodable.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    namespace: Text,
    name: Text,
    pub resource_version: Text,
}

impl Identity {
    pub fn of(json: &RawValue) -> Self {
        #[derive(Deserialize)]
        struct Any {
            metadata: Identity,
        }

        serde_json::from_str(json.get()).map(|Any { metadata }| metadata).unwrap_or_default()
    }

    pub fn reference(&self, kind: Kind) -> Ref {
        Ref::new(kind, &self.namespace, &self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_object_hides_no_other() {
        let list = br#"{"items": [
            {"metadata": {"namespace": "app", "name": "bad"}, "spec": {"priority": "high"}},
            {"metadata": {"namespace": "app", "name": "good"}}]}"#;
        let items = Page::from_json(Kind::Pod, list).unwrap().items;
        let [Err(gap), Ok(_)] = items.as_slice() else { panic!("{items:?}") };
        assert_eq!(gap.object.as_ref().unwrap().to_string(), "pod/bad -n app");
        assert_eq!(
            gap.reason,
            r#"it cannot be decoded: invalid type: string "high", expected i32"#
        );
    }

    #[test]
    fn only_a_list_can_be_empty() {
        assert!(Page::from_json(Kind::Pod, br#"{"items": null}"#).unwrap().items.is_empty());
        assert!(Page::from_json(Kind::Pod, br#"{"login": "required"}"#).is_err());
    }
}
