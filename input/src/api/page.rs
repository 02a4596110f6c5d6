//! One page of a list, and how its JSON is decoded.

use serde::Deserialize;
use serde_json::value::RawValue;
use voltopo::objects::{Kind, Object};
use voltopo::{Gap, Text};

use crate::json::{Identity, what_is_wrong};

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
        let items =
            items.into_iter().flatten().map(|json| item_from_json(kind, json.get())).collect();
        Ok(Self { items, cursor: metadata })
    }
}

pub fn item_from_json(kind: Kind, json: &str) -> Item {
    kind.decode_json(json)
        .map_err(|error| undecodable(kind, &Identity::of(json), &what_is_wrong(kind, json, &error)))
}

pub(super) fn undecodable(kind: Kind, object: &Identity, why: &str) -> Box<Gap> {
    Box::new(Gap::of_object(object.reference(kind), format!("it cannot be decoded: {why}")))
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
            "it cannot be decoded: spec.priority: expected a whole number, found a string"
        );
    }

    #[test]
    fn only_a_list_can_be_empty() {
        assert!(Page::from_json(Kind::Pod, br#"{"items": null}"#).unwrap().items.is_empty());
        assert!(Page::from_json(Kind::Pod, br#"{"login": "required"}"#).is_err());
    }
}
