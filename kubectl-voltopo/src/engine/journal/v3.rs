//! Entries of version 3, whose moves named their holds after themselves, and measured nothing.

use serde_json::{Value, json};
use voltopo::procedure::moves::manifests::PREFIX;
use voltopo::procedure::raw;

/// The same entry in version 4.
pub(super) fn migrate(mut entry: Value) -> Value {
    json_patch::merge(&mut entry, &json!({"version": 4}));
    if let Some(record) = entry.get_mut("move").filter(|record| record.is_object()) {
        let hold = format!("{PREFIX}{}", raw::text(&record["id"]));
        json_patch::merge(record, &json!({"hold": hold, "isPostponed": false}));
        for claim in record["claims"].as_array_mut().into_iter().flatten() {
            json_patch::merge(claim, &json!({"meter": {}}));
        }
    }
    entry
}
