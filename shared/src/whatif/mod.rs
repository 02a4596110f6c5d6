//! What a cluster's controllers would do, played out on a copy of its objects.

pub mod nodes;
pub mod scheduler;

use serde_json::Value;

use crate::Snapshot;
use crate::objects::{Object, Ref, Resource};

/// Patches an object, or makes it from the patch.
pub fn merge(snapshot: &mut Snapshot, object: &Ref, patch: &Value) -> Result<(), String> {
    let base = match (snapshot.objects.get(object), object.known_kind()) {
        (Some(found), _) => found,
        (None, Some(kind)) => {
            let metadata = serde_json::json!({"name": object.name, "namespace": object.namespace});
            kind.decode_value(&serde_json::json!({"metadata": metadata}))
                .map_err(|e| e.to_string())?
        }
        (None, None) => return Err(format!("{object} is of a kind that is not read")),
    };
    snapshot.objects.insert(patched(&base, patch)?);
    Ok(())
}

pub fn patched(object: &Object, patch: &Value) -> Result<Object, String> {
    let apply = || {
        let mut value = serde_json::to_value(object)?;
        crate::patch::merge(&mut value, patch);
        object.kind().decode_value(&value)
    };
    apply().map_err(|error| format!("it would leave {} invalid: {error}", object.reference()))
}
