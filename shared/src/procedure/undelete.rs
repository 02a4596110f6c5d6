//! Makes a deleted claim or volume again on the same disk, while its pods run on.
//!
//! ```text
//! Intact ------------------------> Releasing
//!   set Retain; the provisioner      lift the finalizers; create the successor;
//!   lets go                          point the volume at a new claim
//! ```
//!
//! The volume stays retained, since whoever deleted the object once may do so again.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::volume::{self, Binding, RETAIN};
use super::{Goal, Next, Notice, ObjectVersion, Record, Request, Seen, Unread, Wait, Write, raw};
use crate::keys;
use crate::objects::{Kind, Ref, Volume, is_storage_finalizer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// At most Retain has been sent.
    Intact,
    /// The object may be gone through us, so the only way is forward.
    Releasing,
}

pub(super) fn next(
    record: &Record,
    state: State,
    seen: &Seen,
    goal: Goal,
) -> Result<Next<Record>, Unread> {
    let Record { step, original, .. } = record;
    let (name, found) = (volume_of(&step.object, original), seen.get(&step.object)?);
    let abandon =
        |notice: fn(Ref) -> Notice| Ok(Next::Abandoned(Some(notice(step.object.clone()))));
    let disk = seen.get(&name)?;
    let Some(found) = found else {
        let is_kept = name == step.object || disk.is_some_and(|it| is_free_for(it, original));
        return match state == State::Releasing && is_kept {
            true => Ok(record
                .write(Request::Create(successor(&step.object, original)), step.summary.clone())),
            false => abandon(Notice::Deleted),
        };
    };
    let Some(disk) = disk else { return abandon(Notice::Deleted) };
    if !record.is_original(found) {
        let is_like =
            raw::manifest(found, &json!({}))["spec"] == successor(&step.object, original)["spec"];
        return if is_like {
            rebind(name, disk, found, original, seen)
        } else {
            abandon(Notice::Replaced)
        };
    }
    let is_held = !raw::finalizers(found).all(is_storage_finalizer);
    Ok(if state == State::Intact && (goal != Goal::Make || is_held) {
        Next::Abandoned(None)
    } else if !volume::is_retained(disk) {
        patch(&name, disk, volume::policy(RETAIN), format!("set {name} to Retain"))
    } else if volume::has_deleter(disk) {
        Next::Wait(Wait::Provisioner(name))
    } else if state == State::Intact {
        Next::Checkpoint(Record {
            state: super::State::Undelete(State::Releasing),
            ..record.clone()
        })
    } else {
        let summary = format!("let the deleted {} go", step.object);
        patch(&step.object, found, volume::without_finalizers(), summary)
    })
}

fn rebind(
    name: Ref,
    disk: &Value,
    found: &Value,
    original: &Value,
    seen: &Seen,
) -> Result<Next<Record>, Unread> {
    let is_claim = raw::uid(found) != raw::uid(disk);
    Ok(if is_claim && is_free_for(disk, original) {
        let claim =
            json!({"spec": {"claimRef": {"uid": raw::uid(found), "resourceVersion": null}}});
        patch(&name, disk, claim, format!("point {name} at the new claim"))
    } else if raw::is_terminating(found) || volume::binding(disk, seen)? == Binding::Firm {
        Next::Done(None)
    } else {
        Next::Wait(Wait::Binding { claim: volume::claim(disk), volume: name })
    })
}

/// Whether a volume is retained, and still names the deleted claim.
fn is_free_for(disk: &Value, claim: &Value) -> bool {
    volume::is_retained(disk) && disk["spec"]["claimRef"]["uid"] == raw::uid(claim)
}

pub fn volume_of(object: &Ref, original: &Value) -> Ref {
    match object.known_kind() {
        Some(Kind::PersistentVolume) => object.clone(),
        _ => Ref::cluster_scoped(
            Kind::PersistentVolume,
            &raw::text(&original["spec"]["volumeName"]).into(),
        ),
    }
}

pub fn successor(object: &Ref, original: &Value) -> Value {
    if object.known_kind() == Some(Kind::PersistentVolume) {
        // An attacher puts its finalizer on a volume only as it attaches it.
        let attachers: Vec<_> =
            raw::finalizers(original).filter(|it| it.starts_with(Volume::ATTACHER)).collect();
        return raw::merged(
            &volume::successor(original, &json!({})),
            &json!({"metadata": {"finalizers": attachers}}),
        );
    }
    // With these the controller would take it for Lost.
    let unbound = json!({keys::BIND_COMPLETED: null, keys::BOUND_BY_CONTROLLER: null});
    raw::manifest(original, &json!({"metadata": {"annotations": unbound, "finalizers": null}}))
}

fn patch(object: &Ref, read: &Value, patch: Value, summary: String) -> Next<Record> {
    let request = Request::Patch(ObjectVersion::of(read), patch);
    Next::Write(Write { object: object.clone(), request, summary: Some(summary) })
}
