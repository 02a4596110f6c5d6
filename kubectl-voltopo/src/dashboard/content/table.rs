//! Rows that can be filtered, sorted and selected.

use std::cmp::Reverse;

use textwrap::core::display_width;
use voltopo::Text;
use voltopo::diagnose::analysis::{Finding, Severity};

use super::{Cause, Phrase, Subject, Tone};

#[derive(Default)]
pub struct Table {
    pub columns: Vec<Column>,
    /// Worst first.
    pub rows: Vec<Row>,
    /// The cards of a map, each headed by one of the rows. A plain table has none.
    pub groups: Vec<Group>,
    /// What to say when there are no rows.
    pub empty: Phrase,
    /// What the table lacks because it could not be read.
    pub notice: Option<String>,
}

pub struct Column {
    pub title: Text,
    /// That of its widest cell.
    pub width: usize,
}

pub struct Row {
    pub subject: Subject,
    /// The severity of the finding that concerns it, and which that is.
    pub trouble: Option<(Severity, Cause)>,
    pub cells: Vec<Cell>,
    pub group: usize,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub text: Text,
    pub tone: Tone,
    /// Sorts before the text does.
    pub rank: i64,
}

/// What a card shows above its rows.
pub struct Group {
    pub is_alarming: bool,
    pub gauges: Vec<Gauge>,
}

/// A count, beside the largest of its kind on any card.
pub struct Gauge {
    pub label: &'static str,
    pub value: usize,
    pub most: usize,
}

impl Table {
    pub fn new<T: Into<Text>>(titles: impl IntoIterator<Item = T>, mut rows: Vec<Row>) -> Self {
        rows.sort_by_key(|row| (row.group, !row.is_heading(), Reverse(row.severity())));
        let column = |(at, title): (usize, T)| {
            let cells = rows.iter().filter(|row| !row.is_heading());
            let widths = cells.filter_map(|row| row.cells.get(at)).map(Cell::width);
            Column { title: title.into(), width: widths.max().unwrap_or(0) }
        };
        let columns = titles.into_iter().enumerate().map(column).collect();
        Self { columns, rows, ..Self::default() }
    }

    /// Says `empty` for want of rows, unless they may just not have been read.
    pub fn unless(self, notice: Option<String>, empty: impl Into<Phrase>) -> Self {
        let unknown = || "Nothing to show of what could be read.".into();
        Self { empty: if notice.is_some() { unknown() } else { empty.into() }, notice, ..self }
    }

    /// The columns that have something in them, by position.
    pub fn used_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns.iter().enumerate().filter(|(_, column)| column.width > 0)
    }
}

impl Row {
    pub fn new(subject: Subject, trouble: Option<&Finding>, cells: Vec<Cell>) -> Self {
        let trouble = trouble.map(|finding| (finding.severity, Cause::of(finding)));
        Self { subject, trouble, cells, group: 0 }
    }

    pub fn severity(&self) -> Option<Severity> {
        self.trouble.as_ref().map(|(severity, _)| *severity)
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.subject, Subject::Zone(_) | Subject::Stranded)
    }
}

impl Cell {
    pub fn new(tone: Tone, text: impl Into<Text>) -> Self {
        Self { text: text.into(), tone, rank: 0 }
    }

    pub fn plain(text: impl Into<Text>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn number(number: usize) -> Self {
        let tone = if number == 0 { Tone::Faint } else { Tone::Plain };
        Self::new(tone, number.to_string()).ranked(number)
    }

    /// `4/5`. None at all is an error.
    pub fn share(some: usize, all: usize) -> Self {
        let tone = if some == 0 { Tone::Error } else { Tone::Plain };
        Self::new(tone, format!("{some}/{all}")).ranked(some)
    }

    /// The rule behind a row's mark.
    pub fn rule(trouble: Option<&Finding>) -> Self {
        trouble.map_or_else(Self::default, |found| Self::new(found.severity.into(), found.rule))
    }

    pub fn unknown() -> Self {
        Self::new(Tone::Faint, "?")
    }

    pub fn ranked(self, rank: usize) -> Self {
        Self { rank: rank.try_into().unwrap_or(i64::MAX), ..self }
    }

    fn width(&self) -> usize {
        if self.text.is_ascii() { self.text.len() } else { display_width(&self.text) }
    }
}
