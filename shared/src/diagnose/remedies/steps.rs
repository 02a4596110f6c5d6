//! Patches and steps that plans share.

use serde_json::{Value, json};

use crate::diagnose::finding::{Action, Plan, Step};
use crate::keys;
use crate::objects::{Claim, NodeSelector, Resource, Volume};

/// A merge patch that sets an annotation, or with `None` removes it.
pub fn annotation(key: &str, value: Option<&str>) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

/// Lets the scheduler choose a claim's node again. Its new choice is not ours to take back.
pub fn release(claim: &Claim) -> Step {
    let summary = format!("clear the selected node of {}", claim.reference());
    Step::new(claim, Action::PatchForGood(annotation(keys::SELECTED_NODE, None)), summary)
}

/// Gives a volume another affinity, which takes a new object.
pub fn replace(volume: &Volume, affinity: &NodeSelector) -> Plan {
    let summary = format!("replace {} by one that wants {affinity}", volume.reference());
    Plan::from(Step::new(volume, Action::ReplaceVolume(affinity_patch(affinity)), summary))
        .caveat("The disk is retained throughout. Unless the server lets the volume be patched, the claim is Lost for some seconds, with an alarming event, and then Bound again.")
}

/// Gives an affinity to a volume that has none, which cannot be taken back.
pub fn pin(volume: &Volume, affinity: &NodeSelector) -> Step {
    let summary = format!("pin {} to {affinity}", volume.reference());
    Step::new(volume, Action::PatchForGood(affinity_patch(affinity)), summary)
}

pub fn affinity_patch(affinity: &NodeSelector) -> Value {
    json!({"spec": {"nodeAffinity": {"required": affinity}}})
}

pub fn retain_patch() -> Value {
    json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}})
}
