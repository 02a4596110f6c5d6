//! No outage outlives its run: the hold ends by itself unless it is renewed.
//!
//! The server judges that by its own clock. Each change of the policy names the deadline that it
//! replaces, and the server stamps it. So the policy itself shows whether it has ever lapsed, however
//! late a renewal arrived.

use serde_json::{Value, json};

use super::{Flow, Move, MoveView, Stage, manifests, patch};
use crate::keys;
use crate::objects::Ref;
use crate::procedure::raw;

/// For how long a hold lasts after it is renewed, and how often that is done, in seconds.
const TERM: i64 = 110;
const RENEWAL: i64 = 15;
/// Servers hear of a change late, and their clocks differ.
const MARGIN: i64 = 10;

impl MoveView<'_> {
    pub(super) fn next_deadline(self) -> Flow<i64> {
        Ok(self.seen.now()?.saturating_add(TERM))
    }

    /// Holds while the policy has been in force all along.
    pub(super) fn renew(self, name: &Ref, policy: &Value) -> Flow {
        if has_lapsed(policy) {
            return self.enter(Stage::Rewinding);
        }
        let next = self.next_deadline()?;
        match deadline(policy) {
            Some(until) if next.saturating_sub(until) >= RENEWAL => {
                self.set_deadline(name, policy, Some(next))
            }
            _ => Ok(()),
        }
    }

    /// Makes the hold last. No precondition could stop the deletion of a claim that came too late.
    pub(super) fn pin(self) -> Flow {
        let [_, name] = manifests::hold_names(&self.record.hold);
        let lapsing = self.own(&name)?.filter(|policy| deadline(policy).is_some());
        lapsing.map_or(Ok(()), |policy| self.set_deadline(&name, policy, None))
    }

    fn set_deadline(self, name: &Ref, policy: &Value, until: Option<i64>) -> Flow {
        let wanted = manifests::policy(self.record, until);
        let deadline_of =
            |object: &Value| object["metadata"]["annotations"][keys::HELD_UNTIL].clone();
        let annotations = json!({keys::HELD_UNTIL: deadline_of(&wanted), keys::WAS_HELD_UNTIL: deadline_of(policy)});
        let spec = json!({"validations": wanted["spec"]["validations"]});
        patch(name, policy, json!({"metadata": {"annotations": annotations}, "spec": spec}), None)
    }
}

impl Move {
    /// Its last sign of life, in Unix seconds.
    pub fn heard(&self) -> i64 {
        self.noted.max(self.held_until.map_or(0, |until| until.saturating_sub(TERM)))
    }

    pub(super) fn rewind(&mut self) {
        self.stage = Stage::Preparing;
        self.outages.clear();
        self.passes.milliseconds.clear();
        self.passes.next = self.passes.next.saturating_add(1);
    }
}

pub(super) fn deadline(policy: &Value) -> Option<i64> {
    raw::time(&policy["metadata"]["annotations"][keys::HELD_UNTIL])
}

fn has_lapsed(policy: &Value) -> bool {
    let ours = raw::managers(policy).filter(|entry| entry["manager"] == raw::MANAGER);
    let changed = ours.filter_map(|entry| raw::time(&entry["time"])).max();
    let former = raw::time(&policy["metadata"]["annotations"][keys::WAS_HELD_UNTIL]);
    changed.zip(former).is_some_and(|(changed, former)| changed.saturating_add(MARGIN) > former)
}
