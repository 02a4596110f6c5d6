//! The state as cells on a screen. Drawing changes nothing, and touches only the rows in sight.

mod bars;
mod dialogs;
mod grid;
mod palette;
mod table;
mod theme;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Length;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Modifier;
use ratatui::text::Line;
use ratatui::widgets::{Block, Clear, Paragraph, Widget, Wrap};

pub use self::palette::Palette;
use self::theme::span;
use super::app::layout::{self, Areas, SMALLEST};
use super::app::{App, Freshness, MARGIN, Overlay, Pager};
use super::content::{Phrase, Tab, Tone};

pub fn draw(app: &App, frame: &mut Frame<'_>, palette: Palette) {
    let buffer = frame.buffer_mut();
    // The window can change between its last event and this frame.
    if app.is_too_small() || buffer.area.as_size() != app.size {
        let wanted = format!("voltopo needs {}x{}. q quits.", SMALLEST.width, SMALLEST.height);
        let text = if app.is_too_small() { wanted.as_str() } else { "" };
        return Paragraph::new(text).wrap(Wrap { trim: true }).render(buffer.area, buffer);
    }
    let areas = Areas::of(app);
    bars::header(app, &areas, buffer);
    bars::footer(app, areas.footer, buffer);
    match app.pages.last() {
        Some((_, page)) => {
            let block = theme::frame(Tone::Accent).title_bottom(trail(app, areas.body.width));
            text(page, block, true, areas.body, buffer);
        }
        None => view(app, &areas, buffer),
    }
    match &app.overlay {
        Some(Overlay::Help(help)) => {
            text(help, theme::frame(Tone::Accent), false, areas.help(help), buffer)
        }
        Some(Overlay::Picker(picker)) => dialogs::picker(picker, &areas, buffer),
        Some(Overlay::Filter) | None => {}
    }
    if let Some(dialog) = app.dialog() {
        dialogs::fix(app, dialog, areas.dialog(dialog.pager.lines.len()), buffer);
    }
    palette.apply(buffer);
}

fn view(app: &App, areas: &Areas, buffer: &mut Buffer) {
    let list = app.list();
    let mut block = theme::frame(Tone::Faint).title(tabs(app.tab, areas.list.width));
    if !list.filter.is_empty() {
        block = block.title_bottom(span(Tone::Accent, format!(" /{} ", list.filter)));
    }
    let [notice, area] = areas.within_list(list.table.notice.is_some());
    let state = match app.tab {
        _ if list.selected().is_none() => None,
        Tab::Topology => Some(grid::draw(list, area, buffer)),
        _ => Some(table::draw(list, area, buffer)),
    };
    match state {
        Some(state) => {
            block = block.title_bottom(Line::from(span(Tone::Faint, state)).right_aligned())
        }
        None => centred(&nothing(app), area, buffer),
    }
    block.render(areas.list, buffer);
    if let Some(text) = &list.table.notice {
        let text = Paragraph::new(span(Tone::Warning, format!("? {text}")));
        text.wrap(Wrap { trim: true }).render(notice.inner(Margin::new(1, 0)), buffer);
    }
    match app.pane.as_ref().filter(|_| list.selected().is_some()) {
        Some((_, pane)) => text(pane, theme::frame(Tone::Faint), false, areas.pane, buffer),
        None => theme::frame(Tone::Faint).render(areas.pane, buffer),
    }
}

/// Why a view has no rows.
fn nothing(app: &App) -> Phrase {
    let list = app.list();
    match &app.freshness {
        Freshness::Loading(progress) => progress.as_str().into(),
        _ if app.summary.is_none() => "Analysing…".into(),
        _ if list.table.rows.is_empty() => list.table.empty.clone(),
        _ => format!("Nothing matches /{}. Esc clears the filter.", list.filter).into(),
    }
}

fn tabs(current: Tab, width: u16) -> Line<'static> {
    let tab = |(number, tab): (usize, Tab)| {
        let name = if tab == current || width >= 64 { format!("{tab:?} ") } else { String::new() };
        match tab == current {
            true => vec![
                span(Tone::Accent, format!("[{number} {}]", name.trim()))
                    .patch_style(Modifier::REVERSED | Modifier::BOLD),
            ],
            false => vec![span(Tone::Accent, format!(" {number} ")), span(Tone::Plain, name)],
        }
    };
    (1..).zip(Tab::ALL).flat_map(tab).collect()
}

/// The way back from the page on screen.
fn trail(app: &App, width: u16) -> Line<'static> {
    let earlier = app.pages.iter().rev().skip(1).rev().map(|(_, page)| page.pane.title.text());
    let mut steps: Vec<String> = [format!("{:?}", app.tab)].into_iter().chain(earlier).collect();
    while steps.len() > 1 && steps.join(" ‹ ").len() + 20 > width.into() {
        steps.remove(0);
    }
    span(Tone::Faint, format!(" ‹ {} ", steps.join(" ‹ "))).into()
}

/// A document in a box. Only a page has a selected link.
fn text(pager: &Pager, block: Block<'_>, is_page: bool, area: Rect, buffer: &mut Buffer) {
    let mut block = block.title(theme::title(&pager.pane.title));
    if pager.lines_below() > 0 {
        let more = span(Tone::Accent, format!(" ↓ {} more ", pager.lines_below()));
        block = block.title_bottom(Line::from(more).right_aligned());
    }
    Clear.render(area, buffer);
    block.render(area, buffer);
    for (line, row) in pager.visible().zip(layout::inside(area).rows()) {
        let is_selected = is_page && line.is_first && pager.cursor == Some(line.entry);
        let mut spans = theme::line(&line.phrase).spans;
        if is_selected {
            let accent = theme::style(Tone::Accent);
            let name = spans.iter().position(|span| span.style == accent);
            let chosen =
                spans.iter_mut().enumerate().filter(|(at, _)| name.is_none_or(|name| name == *at));
            chosen.for_each(|(_, span)| span.style = theme::SELECTED);
        }
        let cursor = span(Tone::Strong, if is_selected { theme::CURSOR } else { " " });
        let label =
            line.label.as_deref().map(|label| span(Tone::Faint, format!("{label:MARGIN$}")));
        Line::from_iter([cursor].into_iter().chain(label).chain(spans)).render(row, buffer);
    }
}

fn centred(phrase: &Phrase, area: Rect, buffer: &mut Buffer) {
    let text = Paragraph::new(theme::line(phrase)).centered().wrap(Wrap { trim: true });
    text.render(area.inner(Margin::new(2, 0)).centered_vertically(Length(3)), buffer);
}
