//! Rows that can be filtered, sorted and selected.

use std::cmp::Reverse;

use textwrap::core::display_width;
use voltopo::Text;
use voltopo::diagnose::analysis::{Finding, Severity};
use voltopo::objects::Usage;

use super::{Cause, Phrase, Subject, Tone};

#[derive(Default)]
pub struct Table {
    pub columns: Vec<Column>,
    /// Worst first.
    pub rows: Vec<Row>,
    /// The zones or nodes that are the further columns of a grid. A plain table has none.
    pub places: Vec<Text>,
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
    pub item: Item,
    pub cells: Vec<Cell>,
    /// In a grid, what it has in each place, from the left. Most places may be empty.
    pub spots: Vec<Spot>,
    /// A workload takes a line for each replica in its fullest place. They are counted from 0.
    pub line: usize,
}

/// What can be selected.
#[derive(Clone)]
pub struct Item {
    pub subject: Subject,
    pub trouble: Option<Box<Trouble>>,
}

/// The worst finding that concerns it.
#[derive(Clone)]
pub struct Trouble {
    pub severity: Severity,
    pub cause: Cause,
}

/// A cell of the grid.
pub struct Spot {
    pub place: usize,
    pub item: Item,
    /// Always in sight.
    pub lead: Cell,
    /// How full it is.
    pub percent: Option<u64>,
    /// Shown where there is room.
    pub detail: Text,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub text: Text,
    pub tone: Tone,
    /// Sorts before the text does.
    pub rank: i64,
}

impl Table {
    pub fn new<T: Into<Text>>(titles: impl IntoIterator<Item = T>, mut rows: Vec<Row>) -> Self {
        rows.sort_by_key(|row| Reverse(row.item.severity()));
        Self::in_order(titles, rows)
    }

    pub fn in_order<T: Into<Text>>(titles: impl IntoIterator<Item = T>, rows: Vec<Row>) -> Self {
        let column = |(at, title): (usize, T)| {
            let widths = rows.iter().filter_map(|row| row.cells.get(at)).map(Cell::width);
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
        Self { item: Item::new(subject, trouble), cells, spots: Vec::new(), line: 0 }
    }

    pub fn is_totals(&self) -> bool {
        self.item.subject == Subject::Totals
    }
}

impl Item {
    pub fn new(subject: Subject, finding: Option<&Finding>) -> Self {
        let trouble = finding.map(|it| Trouble { severity: it.severity, cause: Cause::of(it) });
        Self { subject, trouble: trouble.map(Box::new) }
    }

    pub fn severity(&self) -> Option<Severity> {
        self.trouble.as_ref().map(|trouble| trouble.severity)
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

    /// How full a volume is.
    pub fn percent(percent: u64) -> Self {
        let tone = match percent {
            100.. => Tone::Error,
            Usage::NEARLY_FULL.. => Tone::Warning,
            _ => Tone::Plain,
        };
        Self::new(tone, format!("{percent}%")).ranked(percent.try_into().unwrap_or_default())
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
