//! The Journal view: the fixes and moves that were made, newest first.

use itertools::Itertools;
use jiff::Timestamp;
use voltopo::words;

use super::{Cell, Pane, Row, Subject, Table, Tone};
use crate::view::Document;
use crate::view::journal::{Listing, Run};

/// The journal as it was last read.
pub enum Journal {
    Read(Listing),
    /// Why there is nothing to show.
    Absent(String),
}

impl Default for Journal {
    fn default() -> Self {
        Self::Absent("Reading the journal…".to_owned())
    }
}

impl Journal {
    pub fn table(&self, now: Timestamp) -> Table {
        let row = |run: &Run| {
            let tone = if run.state == "unfinished" { Tone::Warning } else { Tone::Plain };
            let cells = vec![
                Cell::plain(run.id.clone()),
                Cell::plain(words::age(run.started, now)),
                Cell::new(tone, run.state),
                Cell::plain(run.user.clone()),
                Cell::plain(run.changes.first().cloned().unwrap_or_default()),
            ];
            Row::new(Subject::Run(run.id.clone()), None, cells)
        };
        let rows = self.runs().iter().rev().map(row).collect_vec();
        let table = Table::new(["RUN", "AGE", "STATE", "BY", "FIRST CHANGE"], rows);
        match self {
            Self::Absent(why) => table.unless(None, why.as_str()),
            Self::Read(Listing { complete, .. }) => {
                let notice = (!complete).then(|| Listing::INCOMPLETE.to_owned());
                table.unless(notice, "No fix or move of this cluster is in the journal.")
            }
        }
    }

    pub fn page(&self, id: &str) -> Pane {
        let title = Tone::Strong.of(format!("run {id}"));
        let Some(run) = self.runs().iter().find(|run| run.id == id) else {
            return Pane::saying(title, "It is no longer in the journal.");
        };
        let mut page = Document::default();
        page.field("state", [run.state]);
        page.field("began", [format!("{:.0}", run.started)]);
        page.field("undoes", run.undoes.as_deref());
        page.field(
            "undo",
            [if run.can_be_undone { "u shows how, and asks" } else { "not possible" }],
        );
        page.field("changes", run.changes.iter().map(|change| change.as_str()));
        Pane::new(title, page)
    }

    fn runs(&self) -> &[Run] {
        match self {
            Self::Read(listing) => &listing.entries,
            Self::Absent(_) => &[],
        }
    }
}
