//! A list as a table.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use textwrap::core::display_width;

use super::theme::{self, fitted};
use crate::dashboard::app::List;
use crate::dashboard::content::{Row, Subject, Tone};

/// The cursor, the mark and a space.
pub const GUTTER: u16 = 3;
pub const GAP: usize = 2;
/// A column is not shortened below this for the sake of those after it.
const ROOMY: usize = 32;
/// A column with less room than this is left out.
const CRAMPED: usize = 8;

/// A column on screen.
pub struct Slot {
    pub column: usize,
    pub x: usize,
    pub width: usize,
}

/// Returns the words for the bottom edge.
pub fn draw(list: &List, area: Rect, buffer: &mut Buffer) -> String {
    let columns = list.table.used_columns().enumerate();
    let columns = columns.filter(|(place, _)| *place == 0 || *place > list.skipped);
    let columns: Vec<_> =
        columns.map(|(_, (at, it))| (at, title(list, at, &it.title), it.width)).collect();
    let wanted = columns.iter().map(|(at, title, width)| (*at, display_width(title).max(*width)));
    let slots = slots(&wanted.collect::<Vec<_>>(), area.width.saturating_sub(GUTTER + 1).into());

    let mut lines = area.rows();
    if let Some(line) = lines.next() {
        for (slot, (_, title, _)) in slots.iter().zip(&columns) {
            put(title, Tone::Strong, slot, line, buffer);
        }
    }
    for ((place, row), line) in list.rows().enumerate().skip(list.top).zip(lines) {
        self::row(row, &slots, place == list.cursor, line, buffer);
    }
    let left = if list.skipped > 0 { " ← " } else { "" };
    let right = match columns.len() - slots.len() {
        0 => String::new(),
        hidden => format!(" → {} ·", voltopo::words::count(hidden, "more column")),
    };
    format!("{left}{right} {}/{} ", list.cursor + 1, list.rows().len())
}

pub fn title(list: &List, column: usize, title: &str) -> String {
    match list.sort.filter(|sort| sort.column == column) {
        Some(sort) => format!("{title}{}", if sort.is_reversed { '↓' } else { '↑' }),
        None => title.to_owned(),
    }
}

pub fn row(row: &Row, slots: &[Slot], is_selected: bool, line: Rect, buffer: &mut Buffer) {
    let (tone, mark) = match (row.item.severity().map(Tone::from), &row.item.subject) {
        (Some(tone), _) => (tone, tone.mark()),
        (None, Subject::NotChecked(_)) => (Tone::Warning, "?"),
        (None, _) => (Tone::Plain, " "),
    };
    let cursor = if is_selected { theme::CURSOR } else { " " };
    buffer.set_stringn(
        line.x,
        line.y,
        format!("{cursor}{mark}"),
        line.width.into(),
        theme::style(tone),
    );
    for (slot, cell) in slots.iter().filter_map(|slot| Some((slot, row.cells.get(slot.column)?))) {
        put(&cell.text, cell.tone, slot, line, buffer);
    }
    if is_selected {
        buffer.set_style(line, theme::SELECTED);
    }
}

pub fn put(text: &str, tone: Tone, slot: &Slot, line: Rect, buffer: &mut Buffer) {
    let x = u16::try_from(slot.x).unwrap_or(u16::MAX).saturating_add(line.x + GUTTER);
    let room = slot.width.min(line.right().saturating_sub(x).into());
    buffer.set_stringn(x, line.y, fitted(text, slot.width), room, theme::style(tone));
}

/// Places columns from the left. The widest give way first, and then the last are left out.
fn slots(wanted: &[(usize, usize)], room: usize) -> Vec<Slot> {
    let total = |cap: usize| wanted.iter().map(|(_, width)| cap.min(*width) + GAP).sum::<usize>();
    let least = ROOMY.min(room / 2);
    let cap = (least..=room).rev().find(|cap| total(*cap) <= room + GAP).unwrap_or(least);
    let mut x = 0;
    let slot = |(column, width): &(usize, usize)| {
        let left = room.saturating_sub(x);
        let slot = Slot { column: *column, x, width: cap.min(*width).min(left) };
        x += slot.width + GAP;
        (left >= CRAMPED.min(*width)).then_some(slot)
    };
    wanted.iter().map_while(slot).collect()
}
