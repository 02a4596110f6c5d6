//! Text in tones.

use std::ops::Range;

use voltopo::Text;
use voltopo::diagnose::analysis::Severity;
use voltopo::plan::fixes::Safety;

/// What a piece of text means. Whatever draws it decides how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    /// Something that can be chosen, such as a link or a key.
    Accent,
    Command,
    Added,
    Removed,
    Good,
    Info,
    Warning,
    Error,
}

/// It is made of [`Text`], so it can hold no control code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Phrase(pub Vec<(Tone, Text)>);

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
            _ => "·",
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

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Those that say anything, with a separator between them.
    pub fn joined(phrases: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let phrases = phrases.into_iter().filter(|phrase| !phrase.is_empty());
        phrases.reduce(|all, next| all.plain(separator).then(next)).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, text)| text.is_empty())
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

impl<T: AsRef<str>> From<T> for Phrase {
    fn from(text: T) -> Self {
        Tone::Plain.of(text.as_ref())
    }
}
