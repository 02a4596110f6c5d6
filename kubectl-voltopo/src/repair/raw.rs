//! Objects in full, as the server sends them, so that fields we do not know survive.

use serde_json::{Value, json};
use voltopo::repair::touched;

/// An object as it can be created again: all of it but what the server assigns.
pub(super) fn manifest(object: &Value, patch: &Value) -> Value {
    let assigned = json!({"status": null, "metadata": {
        "uid": null,
        "resourceVersion": null,
        "generation": null,
        "creationTimestamp": null,
        "deletionTimestamp": null,
        "deletionGracePeriodSeconds": null,
        "managedFields": null,
        "selfLink": null,
    }});
    merged(&merged(object, patch), &assigned)
}

pub(super) fn merged(object: &Value, patch: &Value) -> Value {
    let mut result = object.clone();
    json_patch::merge(&mut result, patch);
    result
}

/// Whether a patch would change nothing in an object.
pub(super) fn shows(object: &Value, patch: &Value) -> bool {
    touched(patch, object) == touched(patch, &merged(object, patch))
}

pub(super) fn uid(object: &Value) -> &Value {
    &object["metadata"]["uid"]
}

pub(super) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub(super) fn finalizers(object: &Value) -> impl Iterator<Item = &str> {
    object["metadata"]["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str)
}
