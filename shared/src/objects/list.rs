//! One page of a list, as a server sends it.

use serde::Deserialize;

use crate::Text;

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
pub struct List<T> {
    pub metadata: Cursor,
    /// It may be null but not absent: any other object must not pass for an empty list.
    #[serde(deserialize_with = "super::null_as_default")]
    pub items: Vec<T>,
}

/// A list's metadata.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cursor {
    pub resource_version: Text,
    /// Empty on the last page.
    pub r#continue: Text,
    pub remaining_item_count: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("a list repeats the same page")]
pub struct RepeatedPage;

impl Cursor {
    /// The token of the next page, if there is one. `asked` is that which led to this one.
    pub fn next(&self, asked: Option<&str>) -> Result<Option<&str>, RepeatedPage> {
        let token = self.r#continue.non_empty().map(Text::as_str);
        if token.is_some() && token == asked { Err(RepeatedPage) } else { Ok(token) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn items_may_be_null_but_not_missing() {
        let items = |page| from_value::<List<u8>>(page).map(|page| page.items).ok();
        assert_eq!(items(json!({"metadata": {}, "items": null})), Some(vec![]));
        assert_eq!(items(json!({"metadata": {}, "items": [1]})), Some(vec![1]));
        assert_eq!(items(json!({"metadata": {}})), None);
        assert_eq!(items(json!({"items": []})), None);
    }
}
