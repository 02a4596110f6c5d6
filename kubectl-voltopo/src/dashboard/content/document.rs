//! Text with labels and links, not yet wrapped to a width.

use std::ops::Range;

use voltopo::Text;
use voltopo::diagnose::analysis::{Data, Severity};
use voltopo::plan::fixes::Safety;

use super::{Cause, Subject};

/// How many entries a field lists before it counts the rest.
const LISTED: usize = 200;

/// What a piece of text means. The theme decides how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Accent,
    Good,
    Info,
    Warning,
    Error,
}

/// Text in several tones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Phrase(pub Vec<(Tone, Text)>);

/// A page or a pane.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub title: Phrase,
    pub entries: Vec<Entry>,
    /// The worst finding that it tells of.
    pub cause: Option<Cause>,
}

/// One paragraph.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// The word in the margin. Without one, the text begins at the edge.
    pub label: Option<&'static str>,
    pub phrase: Phrase,
    pub link: Option<Subject>,
}

impl Tone {
    pub fn of(self, text: impl Into<Text>) -> Phrase {
        Phrase::default().and(self, text)
    }

    /// The sign that says what the colour does.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Error => "✗",
            Self::Warning => "▲",
            Self::Info => "i",
            Self::Good => "✓",
            Self::Plain | Self::Strong | Self::Faint | Self::Accent => "·",
        }
    }

    /// `text` after this tone's sign.
    pub fn marked(self, text: impl std::fmt::Display) -> Phrase {
        self.of(format!("{} {text}", self.mark()))
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Error,
            Severity::Warning => Self::Warning,
            Severity::Info => Self::Info,
        }
    }
}

impl From<Safety> for Tone {
    fn from(safety: Safety) -> Self {
        match safety {
            Safety::Safe => Self::Good,
            Safety::Disruptive => Self::Warning,
            Safety::Manual => Self::Plain,
        }
    }
}

impl Phrase {
    pub fn and(mut self, tone: Tone, text: impl Into<Text>) -> Self {
        self.0.push((tone, text.into()));
        self
    }

    pub fn plain(self, text: impl Into<Text>) -> Self {
        self.and(Tone::Plain, text)
    }

    pub fn linking(self, subject: Subject) -> Entry {
        Entry { label: None, phrase: self, link: Some(subject) }
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// These bytes of [`Self::text`], in their tones.
    pub fn slice(&self, bytes: Range<usize>) -> Self {
        let mut offset = 0;
        let pieces = self.0.iter().filter_map(|(tone, text)| {
            let within = |byte: usize| byte.saturating_sub(offset).min(text.len());
            let piece = text.get(within(bytes.start)..within(bytes.end));
            offset += text.len();
            piece.filter(|piece| !piece.is_empty()).map(|piece| (*tone, piece.into()))
        });
        Self(pieces.collect())
    }
}

impl From<&str> for Phrase {
    fn from(text: &str) -> Self {
        Tone::Plain.of(text)
    }
}

impl From<String> for Phrase {
    fn from(text: String) -> Self {
        Tone::Plain.of(text)
    }
}

impl<T: Into<Phrase>> From<T> for Entry {
    fn from(phrase: T) -> Self {
        Self { label: None, phrase: phrase.into(), link: None }
    }
}

impl Document {
    pub fn new(title: impl Into<Phrase>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// A page of one paragraph.
    pub fn saying(title: impl Into<Phrase>, text: impl Into<Entry>) -> Self {
        Self { entries: vec![text.into()], ..Self::new(title) }
    }

    pub fn say(&mut self, entry: impl Into<Entry>) {
        self.entries.push(entry.into());
    }

    pub fn blank(&mut self) {
        self.entries.push(Entry::default());
    }

    pub fn data(&mut self, data: &Data) {
        let risk = if data.at_risk { "AT RISK: " } else { "" };
        self.field("data", [Tone::Error.of(risk).plain(&*data.note)]);
    }

    /// A label with its entries beside it. Nothing, if there are none.
    pub fn field(
        &mut self,
        label: &'static str,
        entries: impl IntoIterator<Item = impl Into<Entry>>,
    ) {
        let mut entries = entries.into_iter();
        let mut listed: Vec<Entry> = entries.by_ref().take(LISTED).map(Into::into).collect();
        let rest = entries.count();
        listed.extend((rest > 0).then(|| Tone::Faint.of(format!("and {rest} more")).into()));
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        let labelled = listed.into_iter().zip(labels);
        self.entries.extend(labelled.map(|(entry, label)| Entry { label: Some(label), ..entry }));
    }
}
