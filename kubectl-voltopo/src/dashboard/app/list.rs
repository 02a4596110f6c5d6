//! A table as the user has filtered, sorted and scrolled it.

use itertools::Itertools;

use crate::dashboard::content::{Row, Subject, Table};

#[derive(Default)]
pub struct List {
    pub table: Table,
    pub filter: String,
    pub sort: Option<Sort>,
    /// The positions of the rows that pass the filter, in the order shown.
    shown: Vec<usize>,
    /// The selected place in `shown`.
    pub cursor: usize,
    /// The first place on screen.
    pub top: usize,
    /// How many columns after the first are scrolled out of sight.
    pub skipped: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sort {
    pub column: usize,
    pub is_reversed: bool,
}

impl List {
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &Row> + Clone {
        self.shown.iter().map(|at| &self.table.rows[*at])
    }

    pub fn selected(&self) -> Option<&Row> {
        self.table.rows.get(*self.shown.get(self.cursor)?)
    }

    pub fn replace(&mut self, table: Table) {
        self.rearrange(|list| list.table = table);
    }

    pub fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        let before = self.subject();
        self.rearrange(|list| edit(&mut list.filter));
        if self.subject() != before {
            self.cursor = 0;
        }
    }

    /// Sorts by the next column, and after the last one puts the worst first again.
    pub fn sort_by_next(&mut self) {
        let is_later = |at: &usize| self.sort.is_none_or(|sort| *at > sort.column);
        let next = self.table.used_columns().map(|(at, _)| at).find(is_later);
        self.rearrange(|list| list.sort = next.map(|column| Sort { column, is_reversed: false }));
    }

    pub fn reverse(&mut self) {
        let Sort { column, is_reversed } =
            self.sort.unwrap_or(Sort { column: 0, is_reversed: false });
        self.rearrange(|list| list.sort = Some(Sort { column, is_reversed: !is_reversed }));
    }

    pub fn step(&mut self, rows: isize) {
        self.cursor =
            self.cursor.saturating_add_signed(rows).min(self.shown.len().saturating_sub(1));
    }

    /// Goes to the next card of a map, or scrolls a table's columns.
    pub fn step_sideways(&mut self, steps: isize) {
        if self.table.groups.is_empty() {
            let most = self.table.used_columns().count().saturating_sub(2);
            self.skipped = self.skipped.saturating_add_signed(steps).min(most);
            return;
        }
        let headings = self.rows().positions(Row::is_heading).collect_vec();
        let current = headings.partition_point(|at| *at <= self.cursor).saturating_sub(1);
        let next = current.checked_add_signed(steps).and_then(|card| headings.get(card));
        self.cursor = next.copied().unwrap_or(self.cursor);
    }

    /// Scrolls as little as keeps the selection within `height` rows.
    pub fn fit(&mut self, height: usize) {
        let lowest = (self.cursor + 1).saturating_sub(height.max(1));
        self.top = self.top.min(self.shown.len().saturating_sub(height)).clamp(lowest, self.cursor);
    }

    fn subject(&self) -> Option<Subject> {
        self.selected().map(|row| row.subject.clone())
    }

    /// Keeps the selection on its subject and its line of the screen, whatever `change` does.
    fn rearrange(&mut self, change: impl FnOnce(&mut Self)) {
        let (subject, line) = (self.subject(), self.cursor.saturating_sub(self.top));
        change(self);
        self.shown = self.filtered();
        if let Some(Sort { column, is_reversed }) = self.sort {
            let rows = &self.table.rows;
            let card = |at: usize| (rows[at].group, !rows[at].is_heading());
            let key = |at: usize| rows[at].cells.get(column).map(|cell| (cell.rank, &cell.text));
            self.shown.sort_by(|a, b| {
                let order = key(*a).cmp(&key(*b));
                card(*a).cmp(&card(*b)).then(if is_reversed { order.reverse() } else { order })
            });
        }
        let found = self.rows().position(|row| Some(&row.subject) == subject.as_ref());
        self.cursor = found.unwrap_or(self.cursor).min(self.shown.len().saturating_sub(1));
        self.top = self.cursor.saturating_sub(line);
    }

    /// A row must have every word, in its cells or its card's title, and none that follows a `!`.
    fn filtered(&self) -> Vec<usize> {
        let rows = &self.table.rows;
        let filter = self.filter.to_lowercase();
        let words = filter.split_whitespace().filter(|word| *word != "!").collect_vec();
        if words.is_empty() {
            return (0..rows.len()).collect();
        }
        let (mut shown, mut heading, mut title, mut text) = (Vec::new(), None, "", String::new());
        for (at, row) in rows.iter().enumerate() {
            if row.is_heading() {
                (heading, title) = (Some(at), row.cells.first().map_or("", |cell| &cell.text));
                continue;
            }
            text.clear();
            text.push_str(title);
            text.extend(row.cells.iter().flat_map(|cell| [" ", &cell.text]));
            text.make_ascii_lowercase();
            let passes = |word: &&str| match word.strip_prefix('!') {
                Some(unwanted) => !text.contains(unwanted),
                None => text.contains(word),
            };
            if words.iter().all(passes) {
                shown.extend(heading.take().into_iter().chain([at]));
            }
        }
        shown
    }
}
