//! Replaces a volume object and keeps its disk.
//!
//! ```text
//! Retaining -> Retained -> Deleting --------------------------------> Settling
//!   set Retain   the provisioner   lift pv-protection; create with      once Bound,
//!                lets go; delete   Retain and the claim's UID           the old policy
//! ```
//!
//! A disk is destroyed when its volume is Released, or deleted with the provisioner's finalizer,
//! under policy Delete. So every write rests on a read that rules that out.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::raw::{self, finalizers};
use super::{Goal, Next, Notice, ObjectVersion, Record, Request, Seen, Unread, Wait};
use crate::keys;
use crate::objects::{Kind, Ref, Volume};

pub const POLICY: &str = "persistentVolumeReclaimPolicy";
pub const RETAIN: &str = "Retain";
pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum State {
    /// Retain may have been sent.
    Retaining,
    /// We have set Retain.
    Retained,
    /// The deletion may have been sent, after the cluster was at this resourceVersion.
    Deleting { after: String },
    /// The volume with this UID is ours, and at most lacks its policy. Old journals have no UID.
    Settling { uid: Option<String> },
    /// The volume had its policy back when it lost its claim, and we have retained it again.
    Rescued { is_made: bool },
}

/// How a volume stands with its claim.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// Bound to a claim that is staying, or never bound: no policy acts on it.
    Firm,
    /// The controller has yet to bind it.
    Pending,
    /// Its claim is gone or going.
    Lost,
}

impl State {
    pub(super) fn after(&self, record: &Record, request: &Request, reply: &Value) -> Self {
        let settling = || Self::Settling { uid: Some(raw::uid(reply).to_owned()) };
        match (self, request) {
            (_, Request::Create(_)) => settling(),
            (Self::Deleting { .. }, Request::Patch(..)) if raw::is_terminating(reply) => {
                self.clone()
            }
            (_, Request::Patch(..)) if !is_retained(reply) => settling(),
            (Self::Retaining | Self::Retained, Request::Patch(..)) => Self::Retained,
            (_, Request::Patch(..)) => Self::Rescued { is_made: record.is_shown_by(reply) },
            _ => self.clone(),
        }
    }
}

pub(super) fn next(
    record: &Record,
    state: &State,
    seen: &Seen,
    goal: Goal,
) -> Result<Next<Record>, Unread> {
    let object = &record.step.object;
    if let State::Rescued { is_made } = state {
        return Ok(Next::end(*is_made, Some(Notice::RetainedLate(object.clone()))));
    }
    let is_deleting = matches!(state, State::Deleting { .. });
    let Some(volume) = seen.get(object)? else {
        return Ok(match is_deleting {
            true => record.create(goal, successor),
            false => Next::Abandoned(Some(Notice::Deleted(object.clone()))),
        });
    };
    if !record.is_original(volume) {
        return match is_our_successor(record, state, volume) {
            true => settle(record, state, volume, seen),
            false => Ok(Next::Abandoned(Some(Notice::Replaced(object.clone())))),
        };
    }
    if is_deleting && raw::is_terminating(volume) {
        return Ok(let_go(record, volume));
    }
    let may_delete = goal == Goal::Make
        && !matches!(state, State::Settling { .. })
        && is_as_planned(record, volume)
        && !has_their_retain(record, state, volume)
        && binding(volume, seen)? == Binding::Firm;
    if may_delete { Ok(retire(record, volume)) } else { settle(record, state, volume, seen) }
}

/// Deletes the old object, once nothing would take its disk along.
fn retire(record: &Record, volume: &Value) -> Next<Record> {
    let object = &record.step.object;
    if !is_retained(volume) {
        set_policy(record, volume, RETAIN)
    } else if has_deleter(volume) {
        Next::Wait(Wait::Provisioner(object.clone()))
    } else {
        let summary = format!("delete the old object of {object}");
        record.write(Request::DeleteOrphaning(ObjectVersion::of(volume)), summary)
    }
}

/// Lets the deleted object go, which its protection would not while it is Bound.
fn let_go(record: &Record, volume: &Value) -> Next<Record> {
    if !is_retained(volume) {
        set_policy(record, volume, RETAIN)
    } else if finalizers(volume).any(|it| it != Volume::PROTECTION) {
        record.departure(volume)
    } else {
        record.write(Request::Patch(ObjectVersion::of(volume), without_finalizers()), None)
    }
}

/// Gives the old or the new object the policy that we took away, once that can harm nothing.
fn settle(
    record: &Record,
    state: &State,
    volume: &Value,
    seen: &Seen,
) -> Result<Next<Record>, Unread> {
    let (object, wanted) =
        (record.step.object.clone(), raw::text(&record.original["spec"][POLICY]));
    let end = |notice| Next::end(record.is_shown_by(volume), notice);
    let (is_retained, is_new) = (is_retained(volume), !record.is_original(volume));
    let is_changed = is_retained && wanted != RETAIN;
    Ok(match binding(volume, seen)? {
        Binding::Lost if is_retained => end(Some(Notice::ClaimGone(object))),
        // We had just given it its policy back.
        Binding::Lost if *state != State::Retaining && has_our_policy(state, volume) => {
            set_policy(record, volume, RETAIN)
        }
        _ if has_their_retain(record, state, volume) => {
            end(Some(Notice::PolicyKept(object, wanted.into())))
        }
        Binding::Pending if is_changed || is_new => {
            Next::Wait(Wait::Binding { volume: object, claim: claim(volume) })
        }
        Binding::Firm if is_changed && record.keeps_retain => {
            end(Some(Notice::PolicyKept(object, wanted.into())))
        }
        Binding::Firm if is_changed => set_policy(record, volume, wanted),
        _ => end(None),
    })
}

/// Where the server keeps no record of who set a field, the journal must show that we did.
fn has_our_policy(state: &State, volume: &Value) -> bool {
    raw::is_set_by_us(volume, &["spec", POLICY]).unwrap_or(*state != State::Retaining)
}

/// Whether someone else has chosen Retain since the step began.
fn has_their_retain(record: &Record, state: &State, volume: &Value) -> bool {
    let was_declared = declares_retain(&record.original);
    is_retained(volume)
        && !is_retained(&record.original)
        && is_their_policy(volume, was_declared).unwrap_or(*state == State::Retaining)
}

/// Whether someone else has set the policy of a volume that we may have retained, if that shows.
/// To apply what is set already changes no manager, but is in kubectl's own record.
pub(super) fn is_their_policy(volume: &Value, declared_retain: bool) -> Option<bool> {
    let is_applied = declares_retain(volume) && !declared_retain;
    if is_applied { Some(true) } else { raw::is_set_by_us(volume, &["spec", POLICY]).map(|it| !it) }
}

/// Whether the manifest that kubectl last applied says Retain.
pub(super) fn declares_retain(volume: &Value) -> bool {
    let applied = raw::text(&volume["metadata"]["annotations"][LAST_APPLIED]);
    applied.parse().is_ok_and(|it| is_retained(&it))
}

fn set_policy(record: &Record, volume: &Value, name: &str) -> Next<Record> {
    let back = if name == RETAIN { "" } else { "back " };
    let summary = format!("set the policy of {} {back}to {name}", record.step.object);
    record.write(Request::Patch(ObjectVersion::of(volume), policy(name)), summary)
}

fn is_as_planned(record: &Record, volume: &Value) -> bool {
    successor(volume, &json!({})) == successor(&record.original, &json!({}))
        && finalizers(volume).all(Volume::is_idle_finalizer)
}

/// Without the reply to our creation, the server's record of who set an immutable field tells.
/// A rival run hands that field back, but carries over our Retain, which is still ours to lift.
fn is_our_successor(record: &Record, state: &State, volume: &Value) -> bool {
    match state {
        State::Settling { uid: Some(uid) } => uid == raw::uid(volume),
        _ => {
            let is_ours = |field| raw::is_set_by_us(volume, &["spec", field]) == Some(true);
            (is_ours("volumeMode") || is_ours(POLICY)) && is_same_disk(volume, &record.original)
        }
    }
}

/// The phase lags behind a claim's deletion, so the claim itself is asked too.
pub fn binding(volume: &Value, seen: &Seen) -> Result<Binding, Unread> {
    let (phase, claim_uid) = (&volume["status"]["phase"], &volume["spec"]["claimRef"]["uid"]);
    if raw::is_terminating(volume) || phase == "Released" || phase == "Failed" {
        return Ok(Binding::Lost);
    }
    let Some(name) = claim(volume).filter(|_| !claim_uid.is_null()) else {
        return Ok(if phase == "Available" { Binding::Firm } else { Binding::Pending });
    };
    Ok(match seen.get(&name)? {
        Some(claim) if raw::uid(claim) == claim_uid && !raw::is_terminating(claim) => {
            let is_bound = phase == "Bound"
                && claim["status"]["phase"] == "Bound"
                && claim["spec"]["volumeName"] == volume["metadata"]["name"];
            if is_bound { Binding::Firm } else { Binding::Pending }
        }
        _ => Binding::Lost,
    })
}

/// The new object: retained, and reserved for the claim's exact UID as the old one was.
pub fn successor(original: &Value, patch: &Value) -> Value {
    let retained = raw::merged(&raw::manifest(original, patch), &policy(RETAIN));
    raw::merged(&retained, &without_finalizers())
}

/// Whether two objects stand for one disk and one claim.
pub fn is_same_disk(one: &Value, other: &Value) -> bool {
    let changeable = json!({
        POLICY: null, "nodeAffinity": null, "capacity": null, "claimRef": null,
        "nfs": {"server": null}, "csi": {"volumeAttributes": {"server": null}},
    });
    let claim_uid = |volume: &Value| volume["spec"]["claimRef"]["uid"].clone();
    raw::merged(&one["spec"], &changeable) == raw::merged(&other["spec"], &changeable)
        && (claim_uid(one) == claim_uid(other) || claim_uid(other).is_null())
}

/// Where a volume's bytes are, as one path, if its source is of a kind that says so.
pub fn address(volume: &Value) -> Option<String> {
    let spec = &volume["spec"];
    let sources = [("csi", "driver", "volumeHandle"), ("nfs", "server", "path")];
    let remote = sources.into_iter().find_map(|(source, host, path)| {
        Some(format!("{}/{}", spec[source][host].as_str()?, spec[source][path].as_str()?))
    });
    // The same folder on another node is another.
    let path = spec["local"]["path"].as_str().or(spec["hostPath"]["path"].as_str());
    remote.or_else(|| Some(format!("{}/{}", spec["nodeAffinity"], path?)))
}

/// Whether two volumes are one, or the folder of one lies in that of the other.
pub fn overlap(one: &Value, other: &Value) -> bool {
    address(one).zip(address(other)).is_some_and(|(one, other)| {
        let (one, other) = (Path::new(&one), Path::new(&other));
        one.starts_with(other) || other.starts_with(one)
    })
}

pub fn policy(name: &str) -> Value {
    json!({"spec": {POLICY: name}})
}

/// The patch that takes a move's marks off a volume.
pub fn unmarked() -> Value {
    json!({"metadata": {"labels": {keys::MOVE: null}, "annotations": {keys::FORMER_POLICY: null}}})
}

pub fn without_finalizers() -> Value {
    json!({"metadata": {"finalizers": null}})
}

pub fn claim(volume: &Value) -> Option<Ref> {
    let field = |name| Some(volume["spec"]["claimRef"][name].as_str()?.into());
    Some(Ref::new(Kind::PersistentVolumeClaim, &field("namespace")?, &field("name")?))
}

pub fn is_retained(volume: &Value) -> bool {
    volume["spec"][POLICY] == RETAIN
}

/// Whether a provisioner still holds it in order to delete its disk.
pub fn has_deleter(volume: &Value) -> bool {
    finalizers(volume).any(|it| Volume::DELETERS.contains(&it))
}
