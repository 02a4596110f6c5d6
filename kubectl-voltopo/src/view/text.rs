//! A document as text for a terminal or a pipe.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use textwrap::{Options, WordSplitter};

use super::{Document, Form, Output, Phrase, Tone};

/// The column at which a field's value begins.
const VALUES: usize = 12;
const NARROWEST: usize = 30;

impl Output {
    pub fn print(&mut self, document: &Document) -> io::Result<()> {
        let mut last_label = None;
        for entry in document.paragraphs() {
            let text = entry.phrase.painted();
            match &entry.form {
                Form::Heading | Form::Verbatim | Form::Row => writeln!(self, "{text}")?,
                Form::Code => writeln!(self, "{:VALUES$}{text}", "")?,
                Form::Sentence => self.hanging("", 0, &text)?,
                Form::Hanging(hang) => self.hanging("", *hang, &text)?,
                Form::Indented => self.hanging("  ", 2, &text)?,
                Form::Bullet => self.hanging("  ", 4, &text)?,
                Form::Field(label) | Form::Item(label) => {
                    let label = if last_label.as_ref() == Some(label) { "" } else { label };
                    let lead = Tone::Faint.of(format!("{label:<8}")).painted();
                    self.hanging(&format!("    {lead}"), VALUES, &text)?;
                }
            }
            last_label = entry.label().cloned();
        }
        Ok(())
    }

    /// Writes `text` after `lead`, and sets further lines in. Only a terminal's are wrapped.
    fn hanging(&mut self, lead: &str, hang: usize, text: &str) -> io::Result<()> {
        let Some(width) = self.width else { return writeln!(self, "{lead}{}", text.trim_end()) };
        let indent = " ".repeat(hang);
        // Names and keys must survive being copied, so lines break at spaces only.
        let options = Options::new(width.max(hang + NARROWEST))
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation)
            .initial_indent(lead)
            .subsequent_indent(&indent);
        writeln!(self, "{}", textwrap::fill(text, options))
    }
}

impl Phrase {
    /// In styles that suit light and dark terminals, and are never the only signal.
    pub fn painted(&self) -> String {
        let paint = |(tone, text): &(Tone, _)| {
            let style = style(*tone);
            format!("{style}{text}{style:#}")
        };
        self.0.iter().filter(|(_, text)| !text.is_empty()).map(paint).collect()
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Strong | Tone::Accent => Style::new().bold(),
        Tone::Faint => Style::new().dimmed(),
        Tone::Command => AnsiColor::Cyan.on_default(),
        Tone::Added => AnsiColor::Green.on_default(),
        Tone::Removed => AnsiColor::Red.on_default(),
        Tone::Good => AnsiColor::Green.on_default().bold(),
        Tone::Info => AnsiColor::Blue.on_default().bold(),
        Tone::Warning => AnsiColor::Yellow.on_default().bold(),
        Tone::Error => AnsiColor::Red.on_default().bold(),
    }
}
