//! A list as a grid: its own columns on the left, and as many of its places as fit.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use textwrap::core::display_width;
use voltopo::words::count;

use super::table::{self, GAP, GUTTER, Slot};
use super::theme::{self, fitted, span};
use crate::dashboard::app::List;
use crate::dashboard::content::{Cell, Row, Spot, Tone};

/// The cursor, a mark, a size and a percentage.
const NARROWEST: usize = 13;
const WIDEST: usize = 96;
/// The names are not shortened below this for the sake of another place.
const NAMES: usize = 18;
/// A cell of this width has a bar.
const ROOMY: usize = 44;
const BAR: usize = 10;

/// Returns the words for the bottom edge.
pub fn draw(list: &List, area: Rect, buffer: &mut Buffer) -> String {
    let all = list.table.places.len();
    let room = usize::from(area.width.saturating_sub(GUTTER));
    let (slots, titles) = slots(list, room);
    let left = slots.last().map_or(0, |slot| slot.x + slot.width + 1);
    let rows = list.rows().enumerate().skip(list.top).take(area.height.saturating_sub(1).into());
    let room = room.saturating_sub(left);
    // The last column on screen is for the sign of replicas out of sight.
    let room = room.saturating_sub(usize::from(room < all * NARROWEST));
    let places = in_sight(list, rows.clone().map(|(_, row)| row), (room / NARROWEST).max(1));
    let width = (room / places.len().max(1)).min(WIDEST);
    let cell = |place: usize, line: Rect| {
        let x = usize::from(GUTTER) + left + places.binary_search(&place).ok()? * width;
        let (x, width) = (u16::try_from(x).ok()?, u16::try_from(width).ok()?);
        Some(Rect { x: line.x.saturating_add(x), width, ..line }.intersection(line))
    };

    let mut lines = area.rows();
    let heading = lines.next().unwrap_or_default();
    for (slot, title) in slots.iter().zip(&titles) {
        table::put(title, Tone::Strong, slot, heading, buffer);
    }
    for (place, area) in places.iter().filter_map(|it| Some((*it, cell(*it, heading)?))) {
        let title = fitted(&list.table.places[place], width.saturating_sub(1));
        span(Tone::Strong, format!(" {title}")).render(area, buffer);
    }
    for ((at, row), line) in rows.zip(lines) {
        let selected = list.spot().map(|spot| spot.place).filter(|_| at == list.cursor);
        for spot in &row.spots {
            let is_selected = selected == Some(spot.place);
            match cell(spot.place, line) {
                Some(area) => text(spot, width, is_selected).render(area, buffer),
                None => Line::from(span(Tone::Faint, "…")).right_aligned().render(line, buffer),
            }
        }
        table::row(row, &slots, at == list.cursor && selected.is_none(), line, buffer);
    }
    let hidden = match all - places.len() {
        0 => String::new(),
        hidden => format!(" {} ·", count(hidden, "more column")),
    };
    format!("{hidden} {}/{} ", list.cursor + 1, list.rows().len())
}

/// The name gives way to the places, as far as it stays readable.
fn slots(list: &List, room: usize) -> (Vec<Slot>, Vec<String>) {
    let (mut slots, mut titles) = (Vec::<Slot>::new(), Vec::new());
    let others: usize = list.table.used_columns().skip(1).map(|(_, it)| it.width + GAP).sum();
    let spare = room.saturating_sub(others + 1 + list.table.places.len() * NARROWEST);
    let most = spare.max(NAMES).max(room / 5).min(room / 3);
    for (column, it) in list.table.used_columns() {
        let title = table::title(list, column, &it.title);
        let width = it.width.max(display_width(&title)).min(most);
        let x = slots.last().map_or(0, |slot| slot.x + slot.width + GAP);
        slots.push(Slot { column, x, width });
        titles.push(title);
    }
    (slots, titles)
}

/// So many places, in their order. Those of the selected row come first, then those of the rows on
/// screen, since among a thousand nodes nearly every cell is empty.
fn in_sight<'l>(list: &List, rows: impl Iterator<Item = &'l Row>, room: usize) -> Vec<usize> {
    let place = |spot: &Spot| spot.place;
    let selected = list.spot().map(place);
    let own = list.selected().into_iter().filter(|row| !row.is_totals() || selected.is_some());
    let own = own.flat_map(|row| &row.spots).map(place);
    let own = own.sorted_by_key(|it| selected.map(|selected| selected.abs_diff(*it)));
    let others = rows.filter(|row| !row.is_totals()).flat_map(|row| &row.spots).map(place);
    own.chain(others).chain(0..list.table.places.len()).unique().take(room).sorted().collect()
}

fn text(spot: &Spot, width: usize, is_selected: bool) -> Line<'static> {
    let cursor = if is_selected { theme::CURSOR } else { " " };
    let mut line = Line::from(span(spot.lead.tone, format!("{cursor}{}", spot.lead.text)));
    if !spot.detail.is_empty() {
        let Cell { text, tone, .. } = spot.percent.map(Cell::percent).unwrap_or_default();
        line.push_span(span(tone, format!("{:>5}", text.as_str())));
        if width >= ROOMY {
            line.push_span(span(
                tone,
                format!(" {:BAR$}", spot.percent.map(bar).unwrap_or_default()),
            ));
        }
        // Less than a word is only noise.
        if let Some(room) = width.checked_sub(line.width() + 2).filter(|room| *room >= 8) {
            line.push_span(span(Tone::Faint, format!(" {}", detail(&spot.detail, room))));
        }
    }
    if is_selected {
        line.spans.iter_mut().for_each(|span| span.style = theme::SELECTED);
    }
    line
}

/// A long name is shortened first and in its middle, since replicas differ only at its end.
fn detail(text: &str, room: usize) -> String {
    if display_width(text) <= room {
        return text.to_owned();
    }
    let longest = (room / 2).max(NAMES).min(room - 1);
    fitted(&text.split(' ').map(|word| fitted(word, longest)).join(" "), room)
}

fn bar(percent: u64) -> String {
    let full = usize::try_from(percent).unwrap_or(100).min(100) * BAR / 100;
    "━".repeat(full) + &"·".repeat(BAR - full)
}
