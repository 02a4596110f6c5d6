//! Objects in full, as the server sends them, so that fields we do not know survive.

use itertools::Itertools;
use serde_json::{Value, json};

pub use crate::diagnose::finding::is_strategic;
use crate::objects::{Kind, Quantity, Ref};
use crate::patch::touched;

/// The field manager of every write.
pub const MANAGER: &str = "voltopo";
/// The finalizer that keeps an object until the garbage collector has released its dependents.
pub const ORPHAN: &str = "orphan";

/// An object as it can be created again: all of it but what the server assigns.
pub fn manifest(object: &Value, patch: &Value) -> Value {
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

pub fn merged(object: &Value, patch: &Value) -> Value {
    let mut result = object.clone();
    crate::patch::merge(&mut result, patch);
    result
}

/// Whether a patch would change nothing in an object.
pub fn shows(object: &Value, patch: &Value) -> bool {
    touched(patch, object) == touched(patch, &merged(object, patch))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn quantity(value: &Value) -> Quantity {
    text(value).parse().unwrap_or_default()
}

pub fn requested_size(claim: &Value) -> Quantity {
    quantity(&claim["spec"]["resources"]["requests"]["storage"])
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn reference(kind: Kind, object: &Value) -> Ref {
    Ref::new(kind, &text(&object["metadata"]["namespace"]).into(), &name(object).into())
}

pub fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

/// A timestamp, in Unix seconds.
pub fn time(value: &Value) -> Option<i64> {
    Some(value.as_str()?.parse::<jiff::Timestamp>().ok()?.as_second())
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn is_ready(pod: &Value) -> bool {
    items(&pod["status"]["conditions"]).any(|it| it["type"] == "Ready" && it["status"] == "True")
}

/// Whether a pod that is to be made again must be evicted, so that its budgets have their say.
pub fn needs_eviction(pod: &Value) -> bool {
    let is_daemon = items(&pod["metadata"]["ownerReferences"]).any(|it| it["kind"] == "DaemonSet");
    pod["status"]["phase"] == "Running" && !is_daemon
}

/// A patch in which each taint that a node has already is as the node has it, with its time.
pub fn keeping_taints(patch: &Value, node: &Value) -> Value {
    let mut patch = patch.clone();
    let wanted = patch.pointer_mut("/spec/taints").and_then(Value::as_array_mut);
    for taint in wanted.into_iter().flatten() {
        let is_it = |it: &&Value| ["key", "effect"].iter().all(|field| it[field] == taint[field]);
        if let Some(own) = items(&node["spec"]["taints"]).find(is_it) {
            taint.clone_from(own);
        }
    }
    patch
}

pub fn finalizers(object: &Value) -> impl Iterator<Item = &str> {
    items(&object["metadata"]["finalizers"]).map(text)
}

/// Whether voltopo, and nobody else, set a field. `None` if the server has no record of who did.
pub fn is_set_by_us(object: &Value, path: &[&str]) -> Option<bool> {
    let has_field = |entry: &&Value| {
        let fields = &entry["fieldsV1"];
        path.iter().try_fold(fields, |fields, name| fields.get(format!("f:{name}"))).is_some()
    };
    let entries = items(&object["metadata"]["managedFields"]).filter(has_field);
    entries.map(|entry| entry["manager"] == MANAGER).reduce(|all, this| all && this)
}

/// The record of who set which of an object's fields, but for its status.
pub fn managers(object: &Value) -> impl Iterator<Item = &Value> {
    items(&object["metadata"]["managedFields"]).filter(|entry| entry["subresource"].is_null())
}

/// The patch that hands the fields of an object which we made again back to those who had them,
/// if we still have them. `fixed` is a field that nobody can have changed since.
pub fn former_managers(original: &Value, successor: &Value, fixed: &[&str]) -> Option<Value> {
    if is_set_by_us(successor, fixed) != Some(true) || is_set_by_us(original, fixed) != Some(false)
    {
        return None;
    }
    let since =
        items(&successor["metadata"]["managedFields"]).filter(|it| it["manager"] != MANAGER);
    let (applied, updated): (Vec<_>, Vec<_>) = since.partition(|it| it["operation"] == "Apply");
    let all = applied.into_iter().chain(managers(original)).chain(updated);
    let entries =
        all.unique_by(|it| ["manager", "operation", "subresource"].map(|key| text(&it[key])));
    Some(json!({"metadata": {"managedFields": Value::from_iter(entries.cloned())}}))
}
