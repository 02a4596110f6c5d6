//! The fix dialog and the picker.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Paragraph, Widget, Wrap};

use super::theme::{self, fitted, span};
use crate::dashboard::app::layout::{Areas, inside};
use crate::dashboard::app::{App, CONSENT, Dialog, Picker, Question, Stage};
use crate::dashboard::content::{Phrase, Tone};

pub fn fix(app: &App, dialog: &Dialog, area: Rect, buffer: &mut Buffer) {
    let inner = area.inner(Margin::new(2, 1));
    let place = fitted(&app.place, usize::from(inner.width) / 2);
    let (tone, question): (Tone, Phrase) = match &dialog.stage {
        Stage::Proving => (Tone::Accent, Phrase::default()),
        Stage::Offered { .. } if app.is_stale() => {
            (Tone::Warning, Tone::Warning.marked("Nothing can be applied while the data is stale."))
        }
        Stage::Offered { typed, .. } if dialog.is_disruptive() => (
            Tone::Error,
            (Tone::Error
                .of("DISRUPTIVE.")
                .plain(format!(" To apply it to {place}, type {CONSENT} and Enter: ")))
            .and(Tone::Strong, format!("{typed}▏"))
            .and(Tone::Warning, if CONSENT.starts_with(typed) { "" } else { " Backspace erases." }),
        ),
        Stage::Offered { .. } => (
            Tone::Accent,
            (Tone::Strong
                .of(format!("Apply this to {place}?  "))
                .and(Tone::Accent, "y")
                .plain(" apply  "))
            .and(Tone::Accent, "n")
            .plain(" cancel"),
        ),
        Stage::Refused(why) => (Tone::Warning, Tone::Warning.marked(why)),
        Stage::Applying => (Tone::Warning, Tone::Strong.of(format!("Applying it to {place}…"))),
        Stage::Ended { succeeded: true } => (Tone::Good, Phrase::default()),
        Stage::Ended { succeeded: false } => (Tone::Error, Phrase::default()),
    };
    super::text(&dialog.pager, theme::frame(tone), false, area, buffer);
    let question = theme::line(&question);
    let height = inner.height.min(if question.width() > inner.width.into() { 2 } else { 1 });
    let bottom = Rect { y: inner.bottom() - height, height, ..inner };
    Paragraph::new(question).wrap(Wrap { trim: true }).render(bottom, buffer);
}

pub fn picker(picker: &Picker, areas: &Areas, buffer: &mut Buffer) {
    // A reason can be too long for its line, so the selected one is given in full below.
    let (width, below) = match picker.question {
        None => (44, 0),
        Some(Question::Size(_)) => (72, 0),
        Some(Question::Place(_)) => (110, 4),
    };
    let area = areas.popup(width, 1 + picker.menu.choices.len().clamp(1, 15) + usize::from(below));
    Clear.render(area, buffer);
    let title = span(Tone::Strong, format!(" {} ", picker.title()));
    theme::frame(Tone::Accent).title(title).render(area, buffer);
    let [prompt, list, reason] =
        Layout::vertical([Length(1), Fill(1), Length(below.min(area.height / 2))])
            .areas(inside(area));
    let typed = match picker.typed.as_str() {
        "" => span(Tone::Faint, format!(" {}", voltopo::printable(&picker.menu.hint))),
        typed if picker.shown.is_empty() => span(Tone::Warning, format!(" {typed}▏ matches none")),
        typed => span(Tone::Strong, format!(" {typed}▏")),
    };
    typed.render(prompt, buffer);

    let top = (picker.cursor + 1).saturating_sub(list.height.into());
    let labels = picker.shown.iter().map(|it| it.label.chars().count()).max().unwrap_or(0);
    for ((at, choice), line) in picker.shown.iter().enumerate().skip(top).zip(list.rows()) {
        let cursor = if at == picker.cursor { theme::CURSOR } else { " " };
        let (tone, mark) = match (&choice.pick, &picker.question) {
            (_, None) => (Tone::Plain, ""),
            (Some(_), _) => (Tone::Plain, "✓ "),
            (None, _) => (Tone::Faint, "- "),
        };
        let text = format!("{cursor}{mark}{:labels$}  {}", choice.label.as_str(), choice.detail);
        let style = if at == picker.cursor { theme::SELECTED } else { theme::style(tone) };
        Line::styled(fitted(text.trim_end(), line.width.into()), style).render(line, buffer);
    }
    if let Some(choice) = picker.chosen().filter(|choice| choice.pick.is_none()) {
        let text = Paragraph::new(format!("\n{}", choice.detail)).wrap(Wrap { trim: true });
        text.render(reason.inner(Margin::new(1, 0)), buffer);
    }
}
