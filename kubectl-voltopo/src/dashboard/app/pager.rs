//! A document wrapped to its pane, with a scroll position and one selected link.

use ratatui::layout::Size;
use textwrap::{Options, WordSplitter};
use voltopo::Text;

use crate::dashboard::content::{Pane, Phrase, Tone};
use crate::view::{Entry, Form, Link};

/// The width of the margin that holds labels.
pub const MARGIN: usize = 9;

#[derive(Default)]
pub struct Pager {
    pub pane: Pane,
    pub lines: Vec<Line>,
    pub top: usize,
    /// The entry of the selected link.
    pub cursor: Option<usize>,
    size: Size,
}

/// One line of one entry.
pub struct Line {
    pub entry: usize,
    pub is_first: bool,
    pub label: Option<Text>,
    pub phrase: Phrase,
}

impl Pager {
    pub fn new(pane: Pane) -> Self {
        Self { pane, ..Self::default() }
    }

    pub fn link(&self) -> Option<&Link> {
        self.pane.entries.get(self.cursor?)?.link.as_ref()
    }

    /// Shows a newer form of the document, with the selection on the same link.
    pub fn replace(&mut self, pane: Pane) {
        let entries = pane.entries.iter().enumerate();
        let same =
            entries.filter(|(_, entry)| entry.link.is_some() && entry.link.as_ref() == self.link());
        let near = self.cursor.unwrap_or(0);
        self.cursor = same.map(|(at, _)| at).min_by_key(|at| at.abs_diff(near));
        self.pane = pane;
        self.wrap();
    }

    /// Adds entries, and scrolls to them.
    pub fn append(&mut self, entries: impl IntoIterator<Item = Entry>) {
        self.pane.entries.extend(entries);
        self.wrap();
        self.scroll(isize::MAX);
    }

    pub fn set_width(&mut self, width: u16) {
        if std::mem::replace(&mut self.size.width, width) != width {
            self.wrap();
        }
    }

    pub fn fit(&mut self, size: Size) {
        self.set_width(size.width);
        self.size.height = size.height;
        self.scroll(0);
    }

    /// Selects the next link on screen, and failing that scrolls by a line.
    pub fn step(&mut self, direction: isize) {
        let (cursor, is_down) = (self.cursor, direction > 0);
        let next = |pager: &Self| match is_down {
            true => pager.visible_links().find(|at| Some(*at) > cursor),
            false => pager.visible_links().rfind(|at| Some(*at) < cursor),
        };
        if next(self).is_none() {
            self.scroll(direction);
        }
        self.cursor = next(self).or(self.cursor);
    }

    pub fn scroll(&mut self, lines: isize) {
        let last_top = self.lines.len().saturating_sub(self.size.height.into());
        self.top = self.top.saturating_add_signed(lines).min(last_top);
        let distance = |at: &usize| at.abs_diff(self.cursor.unwrap_or(0));
        self.cursor = self.visible_links().min_by_key(distance);
    }

    pub fn visible(&self) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter().skip(self.top).take(self.size.height.into())
    }

    pub fn lines_below(&self) -> usize {
        self.lines.len().saturating_sub(self.top + usize::from(self.size.height))
    }

    fn visible_links(&self) -> impl DoubleEndedIterator<Item = usize> {
        let is_link = |at: &usize| self.pane.entries.get(*at).is_some_and(|it| it.link.is_some());
        self.visible().filter(|line| line.is_first).map(|line| line.entry).filter(is_link)
    }

    fn wrap(&mut self) {
        let width = usize::from(self.size.width);
        self.lines.clear();
        let mut last_label = None;
        for (at, entry) in self.pane.entries.iter().enumerate() {
            let label = match entry.label() {
                Some(label) if last_label != Some(label) => Some(label.clone()),
                label => (label.is_some() || entry.form == Form::Code).then_some(Text::EMPTY),
            };
            self.lines.extend(wrapped(at, entry, label, width));
            last_label = entry.label();
        }
    }
}

fn wrapped(at: usize, entry: &Entry, label: Option<Text>, width: usize) -> Vec<Line> {
    let (text, mut end) = (entry.phrase.text(), 0);
    let margin = if label.is_some() { MARGIN } else { 0 };
    // Further lines are set in past any branch or mark, and so that a field's entries stand apart.
    let lead = text.chars().take_while(|letter| " └✓✗▲".contains(*letter)).count();
    let hang = if let Form::Hanging(hang) = entry.form { hang } else { lead.max(margin.min(2)) };
    let hang = &*" ".repeat(hang);
    let options = Options::new(width.saturating_sub(margin).max(8))
        .word_splitter(WordSplitter::NoHyphenation)
        .subsequent_indent(hang);
    let line = |(number, line): (usize, std::borrow::Cow<'_, str>)| {
        let (is_first, hang) = if number == 0 { (true, "") } else { (false, hang) };
        let own = line.strip_prefix(hang).unwrap_or(&line);
        let start = end + text.get(end..).and_then(|rest| rest.find(own)).unwrap_or(0);
        end = start + own.len();
        let mut phrase = entry.phrase.slice(start..end);
        phrase.0.insert(0, (Tone::Plain, hang.into()));
        let label = label.clone().map(|label| if is_first { label } else { Text::EMPTY });
        Line { entry: at, is_first, label, phrase }
    };
    textwrap::wrap(&text, options).into_iter().enumerate().map(line).collect()
}
