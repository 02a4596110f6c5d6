//! Deletes a class or a StatefulSet and creates it again, for a field that cannot be patched.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::moves::Failure;
use super::{
    Goal, Next, Notice, ObjectVersion, Query, Record, Request, Seen, Unread, Wait, raw, volume,
};
use crate::objects::{Kind, Ref};

const RETENTION: &str = "persistentVolumeClaimRetentionPolicy";
const WHEN_DELETED: &str = "whenDeleted";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// Nothing has been sent, but for a StatefulSet's retention policy.
    Intact,
    /// The deletion may have been sent, after the cluster was at this resourceVersion. It is left
    /// when the successor exists.
    Deleting { after: String },
}

pub(super) fn next(
    record: &Record,
    state: &State,
    seen: &Seen,
    goal: Goal,
) -> Result<Next<Record>, Unread> {
    let (object, is_deleting) = (&record.step.object, *state != State::Intact);
    Ok(match seen.get(object)? {
        None if is_deleting => match whole(record, seen)? {
            Some(whole) => whole.create(goal, raw::manifest),
            None => Next::Fail(Failure::NoTemplate(object.clone())),
        },
        None => Next::Abandoned(Some(Notice::Deleted(object.clone()))),
        Some(class) if !record.is_original(class) => {
            match record.fixed_field().and_then(|field| raw::is_set_by_us(class, field)) {
                Some(true) => Next::end(record.is_shown_by(class), None),
                _ => Next::Abandoned(Some(Notice::Replaced(object.clone()))),
            }
        }
        Some(class) if is_deleting && raw::is_terminating(class) => record.departure(class),
        Some(found) if goal == Goal::Make && is_as_planned(found, &record.original) => {
            retire(record, found)
        }
        Some(found) if is_disarmed(found, &record.original) => {
            let policy = retention(&record.original["spec"][RETENTION][WHEN_DELETED]);
            record.write(Request::Patch(ObjectVersion::of(found), policy), None)
        }
        Some(_) => Next::Abandoned(None),
    })
}

/// A set as the shared journal keeps it. Its orphaned revision has the template too.
pub fn without_template(set: &Value) -> Value {
    raw::merged(
        set,
        &json!({"metadata": {"annotations": {volume::LAST_APPLIED: null}}, "spec": {"template": null}}),
    )
}

fn whole(record: &Record, seen: &Seen) -> Result<Option<Record>, Unread> {
    let (object, mut original) = (&record.step.object, record.original.clone());
    if object.known_kind() == Some(Kind::StatefulSet) && original["spec"]["template"].is_null() {
        let name = raw::text(&original["status"]["updateRevision"]).into();
        let revision = Query::Owner(
            "apps/v1".into(),
            Ref { kind: "ControllerRevision".into(), name, ..object.clone() },
        );
        let template =
            seen.list(revision)?.first().and_then(|it| it.pointer("/data/spec/template"));
        let Some(template) = template.filter(|_| is_taken_in(&original)) else { return Ok(None) };
        original["spec"]["template"] = raw::merged(template, &json!({"$patch": null}));
    }
    Ok(Some(Record { original, ..record.clone() }))
}

fn is_taken_in(set: &Value) -> bool {
    set["status"]["observedGeneration"] == set["metadata"]["generation"]
}

/// A set that collects its claims writes itself into them as their owner. A sync that is under way
/// could do that after they were orphaned, so it must first have taken in that it retains them.
fn retire(record: &Record, found: &Value) -> Next<Record> {
    if let Some(request) = disarming(found) {
        let summary = format!("have {} retain its claims meanwhile", record.step.object);
        record.write(request, summary)
    } else if collects_claims(&record.original) && !is_taken_in(found) {
        Next::Wait(Wait::Controller(record.step.object.clone()))
    } else {
        record.write(Request::DeleteOrphaning(ObjectVersion::of(found)), None)
    }
}

pub(super) fn disarming(set: &Value) -> Option<Request> {
    collects_claims(set)
        .then(|| Request::Patch(ObjectVersion::of(set), retention(&json!("Retain"))))
}

/// A set's status changes all the time, and does not count.
fn is_as_planned(found: &Value, original: &Value) -> bool {
    let ours = if is_disarmed(found, original) { retention(&Value::Null) } else { json!({}) };
    !raw::is_terminating(found) && raw::manifest(found, &ours) == raw::manifest(original, &ours)
}

fn is_disarmed(found: &Value, original: &Value) -> bool {
    collects_claims(original)
        && !collects_claims(found)
        && !raw::is_terminating(found)
        && raw::is_set_by_us(found, &["spec", RETENTION, WHEN_DELETED]) != Some(false)
}

fn collects_claims(set: &Value) -> bool {
    set["spec"][RETENTION][WHEN_DELETED] == "Delete"
}

fn retention(policy: &Value) -> Value {
    json!({"spec": {RETENTION: {WHEN_DELETED: policy}}})
}
