//! The journal and `undo`, as text and as data.

use std::io::{self, Write};

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use voltopo::Text;
use voltopo::plan::moves::ProvedMove;
use voltopo::procedure::{Procedure, Record};

use super::fixes::StepView;
use super::style::{self, Paint};
use super::{Output, Page, table};
use crate::engine::journal::{Entries, Entry, State};
use crate::engine::{Reversal, diff_of};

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
}

/// One run of `undo`.
#[derive(Serialize)]
pub struct Undoing {
    id: Text,
    user: Text,
    undone: bool,
    steps: Vec<StepView>,
    /// The move back, where the run was a move.
    #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
    pub relocation: Option<ProvedMove>,
    /// The changes that cannot be taken back.
    lasting: Vec<Text>,
    /// What pods lose by it.
    losses: Vec<String>,
    warnings: Vec<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Listing {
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
            changes: steps
                .chain(entry.relocation.iter().map(Procedure::summary))
                .dedup()
                .map(Text::from)
                .collect(),
        }
    }
}

pub fn list(out: &mut Output, Listing { entries, complete }: &Listing) -> io::Result<()> {
    let row = |Run { id, user, state, can_be_undone, changes, .. }: &Run| {
        let undo = if *can_be_undone { "yes" } else { "no" };
        let user = if user.is_empty() { "-" } else { user };
        [id, *state, undo, user, &changes.iter().join("; ")].map(str::to_owned).to_vec()
    };
    let headings = ["ID", "STATE", "UNDOABLE", "BY", "CHANGES"].map(String::from);
    match entries.iter().map(row).collect_vec() {
        rows if rows.is_empty() => writeln!(out, "No fix of this cluster is in the journal.")?,
        rows => table::write(out, &headings, &rows)?,
    }
    if !complete {
        writeln!(
            out,
            "Your colleagues' runs are not shown: you may not list the cluster's journal."
        )?;
    }
    Ok(())
}

impl Undoing {
    pub fn new(entry: &Entry) -> Self {
        Self {
            id: entry.id.as_str().into(),
            user: entry.user.clone(),
            undone: entry.state == State::Undone,
            steps: Vec::new(),
            relocation: None,
            lasting: Vec::new(),
            losses: Vec::new(),
            warnings: Vec::new(),
            error: None,
        }
    }

    pub fn plan(&mut self, reversal: &Reversal) {
        let steps = reversal.steps.iter().map(|(step, replaced)| {
            let diff = step.action.patch().map(|patch| diff_of(replaced, patch));
            StepView::new(step, diff.unwrap_or_default())
        });
        self.steps = steps.collect();
        self.lasting = reversal.lasting.iter().map(|it| it.as_str().into()).collect();
        self.losses.clone_from(&reversal.losses);
    }

    pub fn end(&mut self, error: Option<String>, warnings: &[Text]) {
        (self.undone, self.error) = (error.is_none(), error);
        self.warnings = warnings.to_vec();
    }
}

impl Page<'_> {
    pub fn interrupted(&mut self, entry: &Entry) -> io::Result<()> {
        let id = Text::from(entry.id.as_str());
        writeln!(self.out, "{}  {}", "interrupted".paint(style::WARNING), id.paint(style::STRONG))?;
        self.field("by", Some(&entry.user).filter(|it| !it.is_empty()))?;
        self.field("made", entry.made().map(|write| voltopo::printable(&write.step.summary)))?;
        self.field(
            "begun",
            entry.in_flight().map(|write| voltopo::printable(&write.step.summary)),
        )?;
        self.field("state", entry.in_flight().map(Record::aftermath))?;
        if let Some(record) = entry.unfinished_move() {
            self.field("begun", [voltopo::printable(&record.summary)])?;
            self.field("state", [record.aftermath()])?;
        }
        writeln!(self.out)
    }

    pub fn undoing(&mut self, undoing: &Undoing) -> io::Result<()> {
        writeln!(
            self.out,
            "{}  {}",
            "undo".paint(style::WARNING),
            undoing.id.paint(style::STRONG)
        )?;
        self.field("by", Some(&undoing.user).filter(|it| !it.is_empty()))?;
        self.steps(&undoing.steps)?;
        self.field("plan", undoing.steps.is_empty().then_some("nothing is left to take back"))?;
        self.field("stays", &undoing.lasting)?;
        self.field("effect", &undoing.losses)?;
        writeln!(self.out)
    }
}
