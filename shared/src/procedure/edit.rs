//! A step of one write: a patch, a deletion or an eviction.

use super::{Goal, Next, ObjectVersion, Record, Request, Seen, Unread, raw};

pub(super) fn next(record: &Record, seen: &Seen, goal: Goal) -> Result<Next<Record>, Unread> {
    let Record { step, original, .. } = record;
    let (found, version) = (seen.get(&step.object)?, ObjectVersion::of(original));
    if goal == Goal::Make && found.is_some_and(|found| ObjectVersion::of(found) == version) {
        return Ok(record.write(request(record), step.summary.clone()));
    }
    let found = found.filter(|found| record.is_original(found));
    let has_arrived = match request(record) {
        // What such a patch comes to is not known here. Its object is a workload.
        Request::Patch(_, patch) if raw::is_strategic(&patch) => {
            found.is_some_and(|it| it["spec"]["template"] != original["spec"]["template"])
        }
        Request::Patch(_, patch) => found.is_some_and(|found| raw::shows(found, &patch)),
        _ => found.is_none_or(raw::is_terminating),
    };
    Ok(Next::end(has_arrived, None))
}

pub(super) fn request(Record { step, original, .. }: &Record) -> Request {
    let version = ObjectVersion::of(original);
    match step.action.patch() {
        Some(patch) => Request::Patch(version, raw::keeping_taints(patch, original)),
        None if raw::needs_eviction(original) => Request::Evict(version),
        None => Request::Delete(version),
    }
}
