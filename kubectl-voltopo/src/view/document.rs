//! What is said to a person, before it is drawn as text, as Markdown or in the dashboard.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::Timestamp;
use textwrap::core::display_width;
use voltopo::Text;
use voltopo::diagnose::analysis::{Finding, FindingKey};
use voltopo::objects::{Command, Ref};

use super::{Phrase, Tone};
use crate::source::Flags;

/// The space between two columns, as kubectl leaves it.
const GAP: usize = 3;

/// About one moment of one source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub entries: Vec<Entry>,
    pub now: Timestamp,
    pub flags: Flags,
    /// A pane shows its top, so what matters most comes first. A terminal shows its end.
    pub is_pane: bool,
    /// It is read later, by people who did not ask for it, so nothing goes without saying.
    pub is_for_a_ticket: bool,
}

/// One paragraph.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub form: Form,
    pub phrase: Phrase,
    pub link: Option<Link>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Form {
    Heading,
    /// Without a phrase, a blank line.
    #[default]
    Sentence,
    /// A sentence whose further lines are set in by so many columns.
    Hanging(usize),
    /// Set in under a heading.
    Indented,
    /// The same for one of a list.
    Bullet,
    /// A value beside its label, which those that follow need not repeat.
    Field(Text),
    /// The same for objects, which a text runs together and counts.
    Item(Text),
    /// A line for a shell, or of a diff, under the fields. It is never wrapped.
    Code,
    /// A line at the edge that is never wrapped.
    Verbatim,
    /// The same, of a table.
    Row,
}

/// Where the dashboard goes from an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Object(Ref),
    Finding(Cause),
}

/// Names one finding, and the object at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub key: FindingKey,
    pub object: Ref,
}

impl Cause {
    pub fn of(finding: &Finding) -> Self {
        Self { key: finding.key(), object: finding.object.clone() }
    }
}

impl<T: Into<Phrase>> From<T> for Entry {
    fn from(phrase: T) -> Self {
        Self { phrase: phrase.into(), ..Self::default() }
    }
}

impl Entry {
    pub fn linking(phrase: Phrase, object: &Ref) -> Self {
        Self { link: Some(Link::Object(object.clone())), ..phrase.into() }
    }

    /// A link to an object, named as seen from `namespace`.
    pub fn object(namespace: &Text, object: &Ref, detail: &str) -> Self {
        let name = if object.namespace == *namespace { object.short() } else { object.to_string() };
        Self::linking(Tone::Accent.of(name).plain(detail), object)
    }

    pub fn label(&self) -> Option<&Text> {
        match &self.form {
            Form::Field(label) | Form::Item(label) => Some(label),
            _ => None,
        }
    }
}

impl Document {
    pub fn new(now: Timestamp, flags: Flags) -> Self {
        Self { now, flags, ..Self::default() }
    }

    pub fn with(mut self, write: impl FnOnce(&mut Self)) -> Self {
        write(&mut self);
        self
    }

    pub fn add(&mut self, form: Form, entry: impl Into<Entry>) {
        self.entries.push(Entry { form, ..entry.into() });
    }

    pub fn say(&mut self, entry: impl Into<Entry>) {
        self.add(Form::Sentence, entry);
    }

    pub fn blank(&mut self) {
        self.say(Phrase::default());
    }

    /// `word  subject`, with what there is to say about it underneath.
    pub fn heading(&mut self, word: Phrase, subject: impl ToString) {
        self.add(Form::Heading, word.plain("  ").and(Tone::Strong, subject.to_string()));
    }

    pub fn indented(&mut self, text: impl Into<Entry>) {
        self.add(Form::Indented, text);
    }

    /// Nothing, if there are no values.
    pub fn field(&mut self, label: &str, values: impl IntoIterator<Item = impl Into<Entry>>) {
        values.into_iter().for_each(|value| self.add(Form::Field(label.into()), value));
    }

    pub fn items(&mut self, label: &str, objects: impl IntoIterator<Item = Entry>) {
        objects.into_iter().for_each(|object| self.add(Form::Item(label.into()), object));
    }

    pub fn commands(&mut self, commands: &[Command]) {
        for command in commands {
            let tone = if command.is_commented() { Tone::Faint } else { Tone::Command };
            self.add(Form::Code, tone.of(self.flags.complete(command)));
        }
    }

    /// Columns on which awk and grep work.
    pub fn table(
        &mut self,
        headings: impl IntoIterator<Item = impl Into<Text>>,
        rows: impl IntoIterator<Item = Vec<Phrase>>,
    ) {
        let headings = headings.into_iter().map(|heading| Tone::Strong.of(heading)).collect_vec();
        let mut widths = vec![0; headings.len()];
        let rows = [headings].into_iter().chain(rows).collect_vec();
        let width_of =
            |cell: &Phrase| cell.0.iter().map(|(_, text)| display_width(text)).sum::<usize>();
        for row in &rows {
            widths
                .iter_mut()
                .zip(row)
                .for_each(|(width, cell)| *width = width_of(cell).max(*width));
        }
        for row in rows {
            let (mut line, mut padding) = (Phrase::default(), 0);
            for (cell, width) in row.into_iter().zip(&widths) {
                line = line.plain(" ".repeat(padding));
                padding = width - width_of(&cell) + GAP;
                line = line.then(cell);
            }
            self.add(Form::Row, line);
        }
    }

    /// The entries, with each run of items as one field.
    pub(super) fn paragraphs(&self) -> impl Iterator<Item = Cow<'_, Entry>> {
        let is_run =
            |one: &Entry, next: &Entry| matches!(one.form, Form::Item(_)) && one.form == next.form;
        self.entries.chunk_by(is_run).filter_map(|run| {
            let first = run.first()?;
            let Form::Item(label) = &first.form else { return Some(Cow::Borrowed(first)) };
            let names = voltopo::words::listed(run.iter().map(|item| item.phrase.text()));
            Some(Cow::Owned(Entry { form: Form::Field(label.clone()), ..names.into() }))
        })
    }
}
