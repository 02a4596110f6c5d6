//! The header and the key hints.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Widget, Wrap};
use voltopo::diagnose::analysis::Summary;
use voltopo::words::count;

use super::theme::{fitted, span};
use crate::dashboard::app::layout::Areas;
use crate::dashboard::app::{App, Freshness, Overlay, Stage};
use crate::dashboard::content::{Agents, Tab, Tone};

pub fn header(app: &App, areas: &Areas, buffer: &mut Buffer) {
    let mut rows = areas.header.inner(Margin::new(1, 0)).rows();
    if let Some(row) = rows.next() {
        let freshness = freshness(app);
        let room = usize::from(row.width).saturating_sub(freshness.width() + 2);
        spread(place(app, room), freshness, row, buffer);
    }
    if let Some((summary, row)) = app.summary.as_ref().zip(rows.next()) {
        let (counts, agents) = (counts(summary), agents(app.agents));
        let blocked = (summary.blocked_pods > 0)
            .then(|| span(Tone::Plain, format!("{} blocked", count(summary.blocked_pods, "pod"))));
        let moving =
            (app.moving > 0).then(|| span(Tone::Accent, format!("→ {} moving", app.moving)));
        let ignored = (summary.ignored > 0)
            .then(|| span(Tone::Faint, format!("{} ignored", summary.ignored)));
        let room = usize::from(row.width).saturating_sub(agents.width() + 2);
        spread(
            joined(counts.into_iter().chain(moving).chain(blocked).chain(ignored), room),
            agents.into(),
            row,
            buffer,
        );
    }
    if let Freshness::Stale { reason, .. } = &app.freshness {
        let text =
            span(Tone::Warning, format!("▲ Showing the last data, and trying again: {reason}"));
        Paragraph::new(text)
            .wrap(Wrap { trim: true })
            .render(areas.banner.inner(Margin::new(1, 0)), buffer);
    }
}

fn place(app: &App, room: usize) -> Line<'static> {
    let scope = app.namespace.as_ref().map_or_else(
        || span(Tone::Faint, "all namespaces"),
        |namespace| span(Tone::Accent, format!("-n {}", fitted(namespace, room / 3))),
    );
    let read_only = app.is_read_only.then(|| span(Tone::Faint, "read-only"));
    let version = app.summary.as_ref().map(|it| span(Tone::Faint, it.kube_version.to_string()));
    let name = span(Tone::Accent, "voltopo").patch_style(Modifier::BOLD);
    let left = room.saturating_sub(name.width() + scope.width() + 4).max(8);
    let context = span(Tone::Strong, fitted(&app.place, left));
    joined([name, context, scope].into_iter().chain(read_only).chain(version), room)
}

fn freshness(app: &App) -> Line<'static> {
    let fixing = app.is_applying().then(|| span(Tone::Warning, "fixing…  "));
    let (state, detail) = match &app.freshness {
        Freshness::Loading(_) => (span(Tone::Faint, "○ loading"), String::new()),
        Freshness::Live { age } => (span(Tone::Good, "● live"), format!(", synced {age} ago")),
        Freshness::Stale { age, .. } => {
            (span(Tone::Error, "✗ STALE"), format!(", synced {age} ago"))
        }
        Freshness::Still(what) => (span(Tone::Faint, format!("○ {what}")), String::new()),
    };
    fixing.into_iter().chain([state, span(Tone::Faint, detail)]).collect()
}

fn counts(summary: &Summary) -> Vec<Span<'static>> {
    let always =
        [(Tone::Error, summary.errors, "error"), (Tone::Warning, summary.warnings, "warning")];
    let always = always.map(|(tone, number, noun)| match number {
        0 => span(Tone::Faint, count(0, noun)),
        _ => span(tone, format!("{} {}", tone.mark(), count(number, noun))),
    });
    let others = [
        (Tone::Warning, "? ", summary.not_checked, "not checked"),
        (Tone::Info, "i ", summary.infos, "info"),
        (Tone::Faint, "", summary.settling, "settling"),
    ];
    let others = others.into_iter().filter(|(_, _, number, _)| *number > 0);
    let others =
        others.map(|(tone, mark, number, what)| span(tone, format!("{mark}{number} {what}")));
    always.into_iter().chain(others).collect()
}

fn agents(agents: Option<Agents>) -> Span<'static> {
    let Some(Agents { reporting, expected }) = agents else { return span(Tone::Faint, "agent ?") };
    let tone = match reporting {
        0 => Tone::Faint,
        some if some < expected => Tone::Warning,
        _ => Tone::Good,
    };
    span(tone, format!("agent {reporting}/{expected}"))
}

pub fn footer(app: &App, area: Rect, buffer: &mut Buffer) {
    let area = area.inner(Margin::new(1, 0));
    if let Some(notice) = app.notice {
        return span(Tone::Warning, notice).render(area, buffer);
    }
    let is_covered = app.dialog().is_some() || app.overlay.is_some();
    let right = hints(if is_covered { &[] } else { &[("?", "help"), ("q", "quit")] }, usize::MAX);
    if matches!(app.overlay, Some(Overlay::Filter)) && app.dialog().is_none() {
        let typed = span(Tone::Strong, format!("/{}▏", app.list().filter));
        return spread(typed.into(), hints(&available(app), usize::MAX), area, buffer);
    }
    let room = usize::from(area.width).saturating_sub(right.width() + 2);
    spread(hints(&available(app), room), right, area, buffer);
}

/// The keys that do something now, the most useful first.
fn available(app: &App) -> Vec<(&'static str, &'static str)> {
    let scroll = ("↑↓", "scroll");
    match (app.dialog().map(|dialog| &dialog.stage), &app.overlay) {
        (Some(Stage::Proving | Stage::Offered { .. }), _) => {
            return vec![("esc", "cancel"), scroll];
        }
        (Some(Stage::Applying), _) => return vec![("esc", "hide, and let it go on"), scroll],
        (Some(_), _) | (_, Some(Overlay::Help(_))) => return vec![("esc", "close"), scroll],
        (_, Some(Overlay::Filter)) => return vec![("enter", "keep"), ("esc", "clear")],
        (_, Some(Overlay::Picker(_))) => {
            return vec![("enter", "choose"), ("↑↓", "go"), ("esc", "cancel")];
        }
        (None, None) => {}
    }
    let (is_list, has_target) = (app.pages.is_empty(), app.target().is_some());
    let has_rows = is_list && !app.list().table.rows.is_empty();
    let hints = [
        (has_target, "enter", if is_list { "explain" } else { "follow" }),
        (!is_list, "esc", "back"),
        (is_list && !app.list().filter.is_empty(), "esc", "unfilter"),
        (
            app.cause().is_some() || app.fix.is_some(),
            "f",
            if app.is_read_only { "plan" } else { "fix" },
        ),
        (app.movable().is_some(), "m", "move"),
        (app.movable().is_some(), "r", "resize"),
        (app.run().is_some(), "u", "undo"),
        (app.drain().is_some(), "d", "try drain"),
        (has_rows && app.tab == Tab::Topology, "←→", "cell"),
        (has_rows, "/", "filter"),
        (true, "n", "namespace"),
        (has_rows, "s", "sort"),
        (!is_list, "↑↓", "go"),
        (has_rows, "J K", "scroll pane"),
        (true, "tab", "next view"),
    ];
    hints.into_iter().filter(|(is_shown, ..)| *is_shown).map(|(_, key, does)| (key, does)).collect()
}

fn hints(hints: &[(&str, &str)], room: usize) -> Line<'static> {
    let mut line = Line::default();
    for (key, does) in hints {
        let gap = if line.spans.is_empty() { "" } else { "  " };
        let key = span(Tone::Accent, format!("{gap}{key}")).patch_style(Modifier::BOLD);
        let does = span(Tone::Plain, format!(" {does}"));
        if line.width() + key.width() + does.width() > room {
            break;
        }
        line.extend([key, does]);
    }
    line
}

/// As many whole parts as fit.
fn joined(parts: impl IntoIterator<Item = Span<'static>>, room: usize) -> Line<'static> {
    let mut line = Line::default();
    for part in parts {
        if line.width() + part.width() > room {
            break;
        }
        line.extend([part, "  ".into()]);
    }
    line
}

fn spread(left: Line<'_>, right: Line<'_>, row: Rect, buffer: &mut Buffer) {
    left.render(row, buffer);
    right.right_aligned().render(row, buffer);
}
