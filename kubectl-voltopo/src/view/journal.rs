//! The runs in the journal.

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use voltopo::Text;
use voltopo::procedure::Procedure;

use super::{Document, Phrase};
use crate::engine::journal::{Entries, Entry, State};

/// `undo --list` as data. The originals stay in the journal.
#[derive(Serialize)]
pub struct Listing {
    pub entries: Vec<Run>,
    /// Whether the cluster's journal could be read as well as this machine's.
    pub complete: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: Text,
    pub user: Text,
    pub started: Timestamp,
    pub state: &'static str,
    pub can_be_undone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
    pub changes: Vec<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

impl Listing {
    pub const INCOMPLETE: &str =
        "Your colleagues' runs are not shown: you may not list the cluster's journal.";

    pub fn of(entries: &Entries) -> Self {
        Self { entries: entries.all.iter().map(Run::of).collect(), complete: entries.is_complete }
    }
}

impl Run {
    fn of(entry: &Entry) -> Self {
        let state = match entry.state {
            State::Open => "unfinished",
            State::Undone => "undone",
            State::Closed if !entry.has_changed_anything() => "rolled-back",
            State::Closed => "applied",
        };
        let steps = entry.writes.iter().map(Procedure::summary);
        Self {
            id: entry.id.as_str().into(),
            user: entry.user.clone(),
            started: entry.started,
            state,
            can_be_undone: entry.state != State::Undone && entry.can_be_undone(),
            undoes: entry.undoes.clone(),
            changes: steps.dedup().map(Text::from).chain(entry.summary().map(Text::from)).collect(),
            batch: entry.batch.clone(),
            reason: entry.reason.clone(),
        }
    }
}

impl Document {
    pub fn journal(&mut self, Listing { entries, complete }: &Listing) {
        let row = |Run { id, user, state, can_be_undone, changes, reason, .. }: &Run| {
            let undo = if *can_be_undone { "yes" } else { "no" };
            let user = if user.is_empty() { "-" } else { user };
            let why = reason.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            [id, *state, undo, user, &(changes.join("; ") + &why)].map(Phrase::from).to_vec()
        };
        if entries.is_empty() {
            self.say("No fix of this cluster is in the journal.");
        } else {
            self.table(["ID", "STATE", "UNDOABLE", "BY", "CHANGES"], entries.iter().map(row));
        }
        if !complete {
            self.say(Listing::INCOMPLETE);
        }
    }
}
