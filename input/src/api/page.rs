//! One page of a list, and how its JSON is decoded.

use serde_json::value::RawValue;
use voltopo::Gap;
use voltopo::objects::{Cursor, Kind, List, Object};

use crate::json::{Identity, what_is_wrong};

/// One object, or the reason why it could not be decoded.
pub type Item = Result<Object, Box<Gap>>;

pub struct Page {
    pub items: Vec<Item>,
    pub cursor: Cursor,
}

impl Page {
    pub fn from_json(kind: Kind, body: &[u8]) -> serde_json::Result<Self> {
        let List::<&RawValue> { metadata, items } = serde_json::from_slice(body)?;
        let items = items.into_iter().map(|json| item_from_json(kind, json.get())).collect();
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
        let list = br#"{"metadata": {}, "items": [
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
}
