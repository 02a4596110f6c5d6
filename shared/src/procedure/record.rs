//! The procedures of a fix's steps, under one record.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Goal, Next, ObjectVersion, Procedure, Reaction, Request, Seen, Setback, Unread, Wait, Write,
    class, edit, raw, undelete, volume,
};
use crate::keys;
use crate::objects::Kind;
use crate::plan::fixes::{Action, Step};

/// One step as the journal keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub step: Step,
    /// Its object as it was before.
    pub original: Value,
    pub state: State,
    /// Whether its volume lay retained during an interruption. See [`Self::resumed`].
    #[serde(default, rename = "keepsRetain", skip_serializing_if = "std::ops::Not::not")]
    pub keeps_retain: bool,
}

/// How far a step has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// Its one write may have been sent.
    Edit,
    Class(class::State),
    Volume(volume::State),
    Undelete(undelete::State),
    Made,
    /// It ended without its change.
    Abandoned,
}

impl Record {
    pub fn new(step: &Step, original: Value) -> Self {
        let state = match step.action {
            Action::Patch(_) | Action::PatchForGood(_) | Action::RestartPod | Action::Delete => {
                State::Edit
            }
            Action::Undelete => State::Undelete(undelete::State::Intact),
            Action::Recreate(_) => State::Class(class::State::Intact),
            Action::ReplaceVolume(_) => State::Volume(volume::State::Retaining),
        };
        Self {
            step: Step { assumes: Vec::new(), ..step.clone() },
            original,
            state,
            keeps_retain: false,
        }
    }

    /// Notes that a [`Request::DeleteOrphaning`] is about to be sent, while the cluster is at this
    /// resourceVersion. The record must be in the journal before it is.
    pub fn retiring(&mut self, after: String) {
        self.state = match self.state {
            State::Volume(_) => State::Volume(volume::State::Deleting { after }),
            _ => State::Class(class::State::Deleting { after }),
        };
    }

    /// The resourceVersion after which we may have deleted the object, while it has no successor.
    pub fn deleted_after(&self) -> Option<&str> {
        match &self.state {
            State::Class(class::State::Deleting { after })
            | State::Volume(volume::State::Deleting { after }) => Some(after),
            _ => None,
        }
    }

    /// Whether its state, its action and its object go together. Whoever can write the journal
    /// could otherwise have any object made from an original of their own.
    pub fn is_sound(&self) -> bool {
        let Step { object, action, .. } = &self.step;
        let is = |kind| object.known_kind() == Some(kind);
        let is_its_own = raw::name(&self.original) == object.name.as_str();
        match (action, &self.state) {
            (Action::Undelete, State::Undelete(_) | State::Made | State::Abandoned) => {
                (is(Kind::PersistentVolumeClaim) || is(Kind::PersistentVolume)) && is_its_own
            }
            (Action::Undelete, _) | (_, State::Undelete(_)) => false,
            (Action::Recreate(_), State::Edit | State::Volume(_))
            | (Action::ReplaceVolume(_), State::Edit | State::Class(_)) => false,
            (Action::Recreate(_), _) => {
                (is(Kind::StorageClass) || is(Kind::StatefulSet)) && is_its_own
            }
            (Action::ReplaceVolume(_), _) => is(Kind::PersistentVolume) && is_its_own,
            (_, State::Class(_) | State::Volume(_)) => false,
            (Action::RestartPod, _) => is(Kind::Pod) || is(Kind::Job),
            (Action::Delete, _) => {
                let is_a_moves = self.original["metadata"]["labels"][keys::MOVE].is_string();
                is(Kind::Pod)
                    || is(Kind::VolumeSnapshot)
                    || is(Kind::VolumeSnapshotClass) && is_a_moves
            }
            (Action::Patch(_) | Action::PatchForGood(_), _) => true,
        }
    }

    /// The patch that gives an object which the step has made again its former field managers.
    pub fn former_managers(&self, successor: &Value) -> Option<Value> {
        raw::former_managers(&self.original, successor, self.fixed_field()?)
    }

    /// A field of its object that nobody can change, so that whoever has set it has made the object.
    pub(super) fn fixed_field(&self) -> Option<&'static [&'static str]> {
        Some(match self.step.object.known_kind()? {
            Kind::StorageClass => &["provisioner"],
            Kind::StatefulSet => &["spec", "selector"],
            _ => &["spec", "volumeMode"],
        })
    }

    /// What a step that is half made may have left, in words.
    pub fn aftermath(&self) -> String {
        let object = &self.step.object;
        match &self.state {
            State::Volume(volume::State::Deleting { .. }) => {
                format!("{object} may be deleted and its claim Lost. The disk is retained.")
            }
            State::Volume(_) => format!("{object} may still have policy Retain."),
            State::Undelete(_) => format!("{object} may be missing. Its disk is retained."),
            State::Class(_) if object.known_kind() == Some(Kind::StatefulSet) => {
                format!("{object} may be deleted. Its pods run on, but none is replaced.")
            }
            State::Class(_) => {
                format!("{object} may be deleted or about to go, and then serves no new claim.")
            }
            _ => format!("The change to {object} may or may not have arrived."),
        }
    }

    pub(super) fn is_original(&self, object: &Value) -> bool {
        raw::uid(object) == raw::uid(&self.original)
    }

    pub(super) fn is_shown_by(&self, object: &Value) -> bool {
        self.step.action.patch().is_some_and(|patch| raw::shows(object, patch))
    }

    pub(super) fn write(&self, request: Request, summary: impl Into<Option<String>>) -> Next<Self> {
        Next::Write(Write { object: self.step.object.clone(), request, summary: summary.into() })
    }

    /// Makes the missing object again, from the original and a patch.
    pub(super) fn create(&self, goal: Goal, manifest: fn(&Value, &Value) -> Value) -> Next<Self> {
        let (patch, summary) = match self.step.action.patch() {
            Some(patch) if goal != Goal::Revert => (patch.clone(), self.step.summary.clone()),
            _ => (json!({}), format!("put {} back", self.step.object)),
        };
        self.write(Request::Create(manifest(&self.original, &patch)), summary)
    }

    /// Waits for the deleted object to go.
    pub(super) fn departure(&self, deleted: &Value) -> Next<Self> {
        let object = self.step.object.clone();
        Next::Wait(match raw::finalizers(deleted).any(|it| it == raw::ORPHAN) {
            true => Wait::Collector(object, ObjectVersion::of(deleted)),
            false => Wait::Finalizers(object),
        })
    }
}

impl Procedure for Record {
    type Work = std::convert::Infallible;

    fn next(&self, seen: &Seen, goal: Goal) -> Result<Next<Self>, Unread> {
        match &self.state {
            State::Edit => edit::next(self, seen, goal),
            State::Class(state) => class::next(self, state, seen, goal),
            State::Volume(state) => volume::next(self, state, seen, goal),
            State::Undelete(state) => undelete::next(self, *state, seen, goal),
            State::Made => Ok(Next::Done(None)),
            State::Abandoned => Ok(Next::Abandoned(None)),
        }
    }

    fn acknowledge(&mut self, write: &Write, reply: &Value) {
        self.state = match (&self.state, &write.request) {
            (State::Edit, _) => State::Made,
            (State::Class(_), Request::Create(_)) if self.is_shown_by(reply) => State::Made,
            (State::Class(_), Request::Create(_)) => State::Abandoned,
            (State::Volume(state), request) => State::Volume(state.after(self, request, reply)),
            (state, _) => state.clone(),
        };
    }

    fn conclude(&mut self, is_made: bool) {
        self.state = if is_made { State::Made } else { State::Abandoned };
    }

    fn outcome(&self) -> Option<bool> {
        matches!(self.state, State::Made | State::Abandoned).then_some(self.state == State::Made)
    }

    fn react(&self, goal: Goal, setback: Setback) -> Reaction {
        let is_retaining = matches!(
            self.state,
            State::Volume(volume::State::Retaining | volume::State::Retained)
                | State::Class(class::State::Intact)
                | State::Undelete(undelete::State::Intact)
        );
        match (setback, goal) {
            (Setback::CreationRefused, Goal::Make | Goal::Finish) => Reaction::Aim(Goal::Revert),
            (Setback::Conflict, _) => Reaction::Retry,
            // A deletion that is in doubt may yet arrive, so it is seen through.
            (Setback::Transient, Goal::Make) if !self.may_stop(goal) => Reaction::Retry,
            (Setback::TimedOut | Setback::Exhausted, Goal::Make) if is_retaining => {
                Reaction::Aim(Goal::Finish)
            }
            (Setback::TimedOut | Setback::Exhausted, _) => Reaction::GiveUp,
            (_, Goal::Make) => Reaction::Aim(Goal::Finish),
            (Setback::Interrupted, _) => Reaction::GiveUp,
            _ => Reaction::Retry,
        }
    }

    fn may_stop(&self, _: Goal) -> bool {
        self.deleted_after().is_none() && self.state != State::Undelete(undelete::State::Releasing)
    }

    fn summary(&self) -> &str {
        &self.step.summary
    }
}
