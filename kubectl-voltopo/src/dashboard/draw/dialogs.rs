//! The fix dialog and the namespace picker.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Paragraph, Widget, Wrap};

use super::theme::{self, fitted, span};
use crate::dashboard::app::layout::{Areas, inside};
use crate::dashboard::app::{App, CONSENT, Dialog, Picker, Stage};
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

pub fn namespaces(picker: &Picker, areas: &Areas, buffer: &mut Buffer) {
    let area = areas.popup(44, picker.size().min(15) + 1);
    Clear.render(area, buffer);
    theme::frame(Tone::Accent).title(span(Tone::Strong, " Namespace ")).render(area, buffer);
    let mut lines = inside(area).rows();
    let typed = match picker.typed.as_str() {
        "" => span(Tone::Faint, " type to narrow"),
        typed if picker.chosen().is_none() => {
            span(Tone::Warning, format!(" {typed}▏ matches none"))
        }
        typed => span(Tone::Strong, format!(" {typed}▏")),
    };
    typed.render(lines.next().unwrap_or_default(), buffer);
    let top = (picker.cursor + 2).saturating_sub(inside(area).height.into());
    for ((at, choice), line) in picker.choices().enumerate().skip(top).zip(lines) {
        let cursor = if at == picker.cursor { theme::CURSOR } else { " " };
        let name = choice.map_or("all namespaces", |name| name.as_str());
        let style = if at == picker.cursor { theme::SELECTED } else { theme::style(Tone::Plain) };
        Line::styled(format!("{cursor}{name}"), style).render(line, buffer);
    }
}
