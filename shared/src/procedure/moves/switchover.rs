//! Has CloudNativePG make a replica the primary, as its own `promote` command does.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Failure, Flow, MoveView, fail, wait, write};
use crate::model::cloudnative_pg;
use crate::objects::{Kind, Object, Ref};
use crate::procedure::{ObjectVersion, Request, Wait, raw};

pub(super) const SWITCHING: &str = "Switchover in progress";

impl MoveView<'_> {
    /// Holds once the former primary is a ready replica. To stop it while it rewinds could spoil it.
    pub(super) fn switch_over(self) -> Flow {
        let Some(database) = &self.record.switchover else { return Ok(()) };
        let Some(found) = self.seen.get(database)? else {
            return fail(Failure::Changed(database.clone()));
        };
        let status = &found["status"];
        let is_ours = |role: &str| self.record.pods.iter().any(|pod| status[role] == *pod.name);
        if is_ours("currentPrimary") && is_ours("targetPrimary") {
            return self.promote(database, found);
        }
        let mut is_over =
            status["currentPrimary"] == status["targetPrimary"] && status["phase"] != SWITCHING;
        for name in &self.record.pods {
            is_over &=
                self.seen.get(name)?.is_none_or(|pod| raw::is_ready(pod) && !is_primary(pod));
        }
        if is_over { Ok(()) } else { wait(Wait::Switchover(database.clone())) }
    }

    /// The newest replica has moved already, if any has.
    fn promote(self, database: &Ref, found: &Value) -> Flow {
        let mut ready = Vec::new();
        for name in &self.record.stand_ins {
            ready.extend(
                self.seen.get(name)?.filter(|pod| raw::is_ready(pod) && !raw::is_terminating(pod)),
            );
        }
        let newest =
            ready.into_iter().max_by_key(|pod| raw::time(&pod["metadata"]["creationTimestamp"]));
        let Some(successor) = newest.map(raw::name) else {
            return wait(Wait::Switchover(database.clone()));
        };
        let status = json!({"status": {
            "targetPrimary": successor,
            "targetPrimaryTimestamp": format!("{:.6}", Timestamp::from_second(self.seen.now()?).unwrap_or_default()),
            "phase": SWITCHING,
            "phaseReason": format!("voltopo moves the primary's volume, so {successor} takes over"),
        }});
        let summary = format!("have {database} switch over to {successor}");
        write(database, Request::PatchStatus(ObjectVersion::of(found), status), summary)
    }
}

fn is_primary(pod: &Value) -> bool {
    matches!(Kind::Pod.decode_value(pod), Ok(Object::Pod(pod)) if cloudnative_pg::is_primary(&pod))
}
