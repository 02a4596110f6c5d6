//! Entries of version 2, whose moves knew nothing of their driver, their node or their pods' end.

use serde_json::{Value, json};
use voltopo::procedure::moves::manifests::helper_resources;
use voltopo::procedure::raw;

/// The same entry in version 3.
pub(super) fn migrate(mut entry: Value) -> Value {
    json_patch::merge(&mut entry, &json!({"version": 3}));
    if let Some(record) = entry.get_mut("move").filter(|record| record.is_object()) {
        let added = json!({
            "spares": [],
            "helperResources": helper_resources(&[], &[], 1),
            "hasOwnImage": false,
            "isLenient": false,
            "isWarm": false,
            "passes": {},
            "outages": [],
            "standIns": [],
            "writers": [],
            "expected": {"mounted": raw::items(&record["pods"]).count(), "ready": 0},
            "noted": 0,
        });
        json_patch::merge(record, &added);
        // That stage made the hold too.
        if record["stage"] == "stopping" {
            record["stage"] = json!("holding");
        }
        record["claims"].as_array_mut().into_iter().flatten().for_each(migrate_claim);
    }
    entry
}

fn migrate_claim(claim: &mut Value) {
    let is_exclusive = claim["original"]["spec"]["accessModes"] == json!(["ReadWriteOncePod"]);
    // A staging claim of another class was made without the attributes class.
    let is_other = claim["original"]["spec"]["storageClassName"] != claim["transfer"]["class"];
    let recipe = json!({"mountsOnce": is_exclusive, "dropsAttributesClass": is_other});
    json_patch::merge(claim, &json!({"transfer": {"recipe": recipe}, "rehearsal": "over"}));
}
