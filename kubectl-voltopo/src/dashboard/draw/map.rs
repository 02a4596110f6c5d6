//! A list as a map: a card for each group, side by side.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::table::{self, GUTTER, Slot};
use super::theme::{self, fitted, span};
use crate::dashboard::app::List;
use crate::dashboard::app::layout::{cards_across, inside};
use crate::dashboard::content::{Gauge, Group, Row, Tone};

/// The lowest card that still shows a node.
const LOWEST: u16 = 6;

/// A group's heading and rows, each with its place in the list.
type Card<'l> = [(usize, &'l Row)];

/// Returns the words for the bottom edge.
pub fn draw(list: &List, area: Rect, buffer: &mut Buffer) -> String {
    let rows = list.rows().enumerate().collect_vec();
    let cards = rows.chunk_by(|(_, a), (_, b)| a.group == b.group).collect_vec();
    let across = cards_across(area).min(cards.len()).max(1);
    let down = usize::from(area.height / LOWEST).min(cards.len().div_ceil(across)).max(1);
    let current = cards.iter().position(|card| card.iter().any(|(at, _)| *at == list.cursor));
    let (current, per_page) = (current.unwrap_or(0), across * down);
    let bands = Layout::vertical(vec![Fill(1); down]).split(area);
    let places = bands
        .iter()
        .flat_map(|band| Layout::horizontal(vec![Fill(1); across]).split(*band).to_vec());
    for (card, place) in cards.iter().skip(current / per_page * per_page).zip(places) {
        self::card(list, card, place, buffer);
    }
    let sorted = list.sort.and_then(|sort| {
        let arrow = if sort.is_reversed { '↓' } else { '↑' };
        Some(format!(" {}{arrow} ·", list.table.columns.get(sort.column)?.title))
    });
    let paged = if cards.len() > per_page { " ← → for more ·" } else { "" };
    format!("{}{paged} {}/{} ", sorted.unwrap_or_default(), current + 1, cards.len())
}

fn card(list: &List, card: &Card<'_>, area: Rect, buffer: &mut Buffer) {
    let [(first, heading), rows @ ..] = card else { return };
    let (Some(Group { is_alarming, gauges }), [name, size]) =
        (list.table.groups.get(heading.group), heading.cells.as_slice())
    else {
        return;
    };
    let selected = rows.iter().position(|(at, _)| *at == list.cursor);
    let tone = match (is_alarming, selected.is_some() || *first == list.cursor) {
        (true, _) => Tone::Error,
        (false, true) => Tone::Accent,
        (false, false) => Tone::Faint,
    };
    let name = fitted(&name.text, usize::from(area.width).saturating_sub(4));
    let title = match *first == list.cursor {
        true => Span::styled(format!("{}{name} ", theme::CURSOR), theme::SELECTED),
        false => span(if *is_alarming { Tone::Error } else { Tone::Strong }, format!(" {name} ")),
    };
    let inner = inside(area);
    let room = usize::from(inner.height).saturating_sub(gauges.len()).max(1);
    let top = selected.map_or(0, |at| (at + 1).saturating_sub(room));
    let more = if top + room < rows.len() { "↓ " } else { "" };
    let size = Line::from(span(Tone::Plain, format!(" {more}{} ", size.text))).right_aligned();
    theme::frame(tone).title(title).title_bottom(size).render(area, buffer);

    let mut lines = inner.rows();
    let gauges = gauges.iter().take(usize::from(inner.height).saturating_sub(room));
    gauges.zip(lines.by_ref()).for_each(|(it, line)| gauge(it, line.width).render(line, buffer));
    let shown = rows.iter().skip(top).take(room);
    let slots =
        slots(shown.clone().map(|(_, row)| *row), inner.width.saturating_sub(GUTTER + 1).into());
    for ((at, row), line) in shown.zip(lines) {
        table::row(row, &slots, *at == list.cursor, line, buffer);
    }
}

/// The name on the left, and on the right as many counts as leave it room, the last ones first.
fn slots<'l>(rows: impl Iterator<Item = &'l Row> + Clone, room: usize) -> Vec<Slot> {
    let widest = |column: usize| {
        let cells = rows.clone().filter_map(|row| row.cells.get(column));
        cells.map(|cell| cell.text.chars().count()).max().unwrap_or(0)
    };
    let (mut slots, mut left) = (Vec::new(), room);
    let name = widest(0).min(room * 2 / 3);
    for (column, width) in [2, 1].map(|column| (column, widest(column))) {
        if width > 0 && left > name + width {
            left -= width + 1;
            slots.push(Slot { column, x: left + 1, width });
        }
    }
    slots.push(Slot { column: 0, x: 0, width: left });
    slots
}

fn gauge(Gauge { label, value, most }: &Gauge, width: u16) -> Line<'static> {
    let digits = most.to_string().len();
    let (label, number) = (format!(" {label:8}"), format!(" {value:>digits$} "));
    let room = usize::from(width).saturating_sub(label.len() + number.len());
    let full = (value * room).div_ceil((*most).max(1)).min(room);
    Line::from(vec![
        span(Tone::Faint, label),
        span(Tone::Accent, "━".repeat(full)),
        span(Tone::Faint, "·".repeat(room - full)),
        span(Tone::Strong, number),
    ])
}
