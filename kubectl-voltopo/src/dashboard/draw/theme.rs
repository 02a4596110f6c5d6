//! How tones look. No background is set, so that any theme works.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};
use textwrap::core::display_width;

use crate::dashboard::content::{Phrase, Tone};

pub const SELECTED: Style =
    Style::reset().add_modifier(Modifier::REVERSED).add_modifier(Modifier::BOLD);
pub const CURSOR: &str = "›";

pub fn style(tone: Tone) -> Style {
    let style = Style::reset();
    match tone {
        Tone::Plain => style,
        Tone::Strong | Tone::Command => style.bold(),
        Tone::Faint => style.dim(),
        Tone::Accent => style.fg(Color::Cyan),
        Tone::Removed => style.fg(Color::Red),
        Tone::Good | Tone::Added => style.fg(Color::Green),
        Tone::Info => style.fg(Color::Blue),
        Tone::Warning => style.fg(Color::Yellow),
        Tone::Error => style.fg(Color::Red).bold(),
    }
}

pub fn span(tone: Tone, text: impl Into<String>) -> Span<'static> {
    Span::styled(text.into(), style(tone))
}

pub fn line(phrase: &Phrase) -> Line<'_> {
    phrase.0.iter().map(|(tone, text)| Span::styled(text.as_str(), style(*tone))).collect()
}

/// A phrase as the title of a box.
pub fn title(phrase: &Phrase) -> Line<'_> {
    let mut title = line(phrase);
    if title.width() > 0 {
        title.spans.insert(0, Span::raw(" "));
        title.push_span(" ");
    }
    title
}

pub fn frame<'a>(tone: Tone) -> Block<'a> {
    let kind = if tone == Tone::Error { BorderType::Thick } else { BorderType::Rounded };
    Block::bordered().border_type(kind).border_style(style(tone))
}

/// Shortens prose at its end, and a name in its middle, since names differ at both ends.
pub fn fitted(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.to_owned();
    }
    let room = width.saturating_sub(1);
    // Hosts share their domain, so that goes first.
    let keeps_host = text.split_once('.').is_some_and(|(host, _)| {
        display_width(host) <= room && host.contains('-') && !text.contains(['/', '='])
    });
    let tail_room = if keeps_host || text.contains(' ') { 0 } else { room / 2 };
    let head: String = within(text.chars(), room - tail_room).collect();
    let tail: Vec<char> = within(text.chars().rev(), tail_room).collect();
    head.chars().chain(['…']).chain(tail.into_iter().rev()).collect()
}

fn within(letters: impl Iterator<Item = char>, width: usize) -> impl Iterator<Item = char> {
    letters.scan(width, |left, letter| {
        *left = left.checked_sub(display_width(letter.encode_utf8(&mut [0; 4])))?;
        Some(letter)
    })
}

#[cfg(test)]
mod tests {
    use super::fitted;

    #[test]
    fn a_shortened_name_keeps_what_tells_it_apart() {
        assert_eq!(fitted("ip-10-0-1-11.eu-west-1.compute.internal", 13), "ip-10-0-1-11…");
        assert_eq!(fitted("gke-prod-pool-1-x7z9", 13), "gke-pr…1-x7z9");
        assert_eq!(fitted("node-role.example/pool=db", 13), "node-r…ool=db");
    }
}
