//! Deletes a class and creates it again, since its binding mode cannot be patched.

use serde::{Deserialize, Serialize};

use super::{Goal, Next, Notice, ObjectVersion, Record, Request, Seen, Unread, raw};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// Nothing has been sent.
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
        None if is_deleting => record.create(goal, raw::manifest),
        None => Next::Abandoned(Some(Notice::Deleted(object.clone()))),
        Some(class) if !record.is_original(class) => {
            match raw::is_set_by_us(class, &["provisioner"]) {
                Some(true) => Next::end(record.is_shown_by(class), None),
                _ => Next::Abandoned(Some(Notice::Replaced(object.clone()))),
            }
        }
        Some(class) if is_deleting && raw::is_terminating(class) => record.departure(class),
        Some(class)
            if goal == Goal::Make
                && ObjectVersion::of(class) == ObjectVersion::of(&record.original) =>
        {
            record.write(Request::DeleteOrphaning(ObjectVersion::of(class)), None)
        }
        Some(_) => Next::Abandoned(None),
    })
}
