//! A document as Markdown, for an incident's notes, and as the plain lines that CI systems show.

use itertools::Itertools;

use super::{Document, Entry, Form, Tone};

impl Document {
    pub fn markdown(&self, title: &str) -> String {
        let paragraphs = self.paragraphs().filter(|entry| !entry.phrase.is_empty());
        let is_listed = |form: &Form| matches!(form, Form::Field(_) | Form::Bullet);
        let mut blocks = vec![format!("## {}", escaped(title))];
        for run in paragraphs.collect_vec().chunk_by(|one, next| {
            is_listed(&one.form) && is_listed(&next.form)
                || matches!(one.form, Form::Code | Form::Row) && one.form == next.form
        }) {
            let lines = run.iter().map(|entry| line(entry)).join("\n");
            // Each is one line that begins with a command or a `#`, so none can end the block.
            let is_code = run.iter().all(|entry| entry.form == Form::Code);
            blocks.push(if is_code { format!("```sh\n{lines}\n```") } else { lines });
        }
        blocks.join("\n\n")
    }

    pub(super) fn plain(&self) -> String {
        let line = |entry: &Entry| match entry.label() {
            Some(label) => format!("{label}: {}", entry.phrase.text()),
            None => entry.phrase.text(),
        };
        self.paragraphs().map(|entry| line(&entry)).join("\n")
    }
}

fn line(Entry { form, phrase, .. }: &Entry) -> String {
    let text = phrase.text();
    match form {
        Form::Code => text,
        Form::Row => format!("    {text}"),
        // The word before the gap is one of ours, such as `error[rule]`.
        Form::Heading => match text.split_once("  ") {
            Some((word, subject)) => format!("### `{word}` {}", escaped(subject)),
            None => format!("### {}", escaped(&text)),
        },
        Form::Field(label) | Form::Item(label) => {
            let is_alarm = |tone: &Tone, text: &str| *tone == Tone::Error && !text.is_empty();
            let pieces = phrase.0.iter().map(|(tone, text)| match is_alarm(tone, text) {
                true => format!("**{}** ", escaped(text.trim_end())),
                false => escaped(text),
            });
            format!("- **{label}:** {}", pieces.format(""))
        }
        Form::Bullet => format!("- {}", escaped(&text)),
        Form::Sentence | Form::Hanging(_) | Form::Indented | Form::Verbatim => escaped(&text),
    }
}

/// Text that can become no link, image, tag or emphasis.
fn escaped(text: &str) -> String {
    let escape = |c: char| r"\`*_[]<>|~#&".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}
