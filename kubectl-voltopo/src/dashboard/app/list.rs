//! A table as the user has filtered, sorted and scrolled it.

use itertools::Itertools;

use crate::dashboard::content::{Item, Row, Spot, Subject, Table};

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
    /// In the grid, the place that the user has gone to. The selected row may have nothing there.
    place: Option<usize>,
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

    /// The selected cell of the grid, unless that is a whole row.
    pub fn spot(&self) -> Option<&Spot> {
        let place = self.place?;
        self.selected()?.spots.iter().min_by_key(|spot| spot.place.abs_diff(place))
    }

    /// What the keys act on.
    pub fn chosen(&self) -> Option<&Item> {
        self.spot().map(|spot| &spot.item).or(self.selected().map(|row| &row.item))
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

    /// Goes to the next cell of the grid, or scrolls a table's columns.
    pub fn step_sideways(&mut self, steps: isize) {
        if self.table.places.is_empty() {
            let most = self.table.used_columns().count().saturating_sub(2);
            self.skipped = self.skipped.saturating_add_signed(steps).min(most);
            return;
        }
        let spots = self.selected().into_iter().flat_map(|row| &row.spots);
        let stops = [None].into_iter().chain(spots.map(|spot| Some(spot.place))).collect_vec();
        let current = stops.partition_point(|stop| *stop < self.spot().map(|spot| spot.place));
        self.place = *stops.get(current.saturating_add_signed(steps)).unwrap_or(&self.place);
    }

    /// Scrolls as little as keeps the selection within `height` rows.
    pub fn fit(&mut self, height: usize) {
        let lowest = (self.cursor + 1).saturating_sub(height.max(1));
        self.top = self.top.min(self.shown.len().saturating_sub(height)).clamp(lowest, self.cursor);
    }

    fn subject(&self) -> Option<(Subject, usize)> {
        self.selected().map(|row| (row.item.subject.clone(), row.line))
    }

    /// Keeps the selection on its subject and its line of the screen, whatever `change` does.
    fn rearrange(&mut self, change: impl FnOnce(&mut Self)) {
        let (subject, line) = (self.subject(), self.cursor.saturating_sub(self.top));
        let in_grid = self.spot().map(|spot| spot.item.subject.clone());
        change(self);
        self.shown = self.arranged();
        let is_it = |row: &Row| {
            subject.as_ref().is_some_and(|(it, line)| row.item.subject == *it && row.line == *line)
        };
        let found = self.rows().position(is_it);
        self.cursor = found.unwrap_or(self.cursor).min(self.shown.len().saturating_sub(1));
        if let Some((cursor, place)) = in_grid.and_then(|subject| self.find_spot(&subject)) {
            (self.cursor, self.place) = (cursor, Some(place));
        }
        self.top = self.cursor.saturating_sub(line);
    }

    /// A replica may have gone to another place, or another line of its workload.
    fn find_spot(&self, subject: &Subject) -> Option<(usize, usize)> {
        let found = self.rows().enumerate().filter_map(|(at, row)| {
            Some((at, row.spots.iter().find(|spot| spot.item.subject == *subject)?.place))
        });
        found.min_by_key(|(at, _)| at.abs_diff(self.cursor))
    }

    /// The lines of a row stay together, and the grid's totals on top.
    fn arranged(&self) -> Vec<usize> {
        let rows = &self.table.rows;
        let all = (0..rows.len()).collect_vec();
        let (totals, mut others): (Vec<_>, Vec<_>) = all
            .chunk_by(|_, next| rows[*next].line > 0)
            .partition(|lines| rows[lines[0]].is_totals());
        let filter = self.filter.to_lowercase();
        let words = filter.split_whitespace().filter(|word| *word != "!").collect_vec();
        if !words.is_empty() {
            others.retain(|lines| self.passes(lines, &words));
            if others.is_empty() {
                return Vec::new();
            }
        }
        if let Some(Sort { column, is_reversed }) = self.sort {
            let key = |at: usize| rows[at].cells.get(column).map(|cell| (cell.rank, &cell.text));
            others.sort_by(|a, b| {
                let order = key(a[0]).cmp(&key(b[0]));
                if is_reversed { order.reverse() } else { order }
            });
        }
        totals.into_iter().chain(others).flatten().copied().collect()
    }

    /// A row must have every word, in its cells or their places, and none that follows a `!`.
    fn passes(&self, lines: &[usize], words: &[&str]) -> bool {
        let Table { rows, places, .. } = &self.table;
        let mut text = String::new();
        for row in lines.iter().map(|at| &rows[*at]) {
            text.extend(row.cells.iter().flat_map(|cell| [" ", &cell.text]));
            text.extend(row.spots.iter().flat_map(|it| [" ", &places[it.place], " ", &it.detail]));
        }
        text.make_ascii_lowercase();
        words.iter().all(|word| match word.strip_prefix('!') {
            Some(unwanted) => !text.contains(unwanted),
            None => text.contains(word),
        })
    }
}
