//! Where things go. Scrolling needs to know this as much as drawing does.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect, Size};

use super::{App, Pager};
use crate::dashboard::content::Tab;

/// Below this, nothing useful fits.
pub const SMALLEST: Size = Size::new(40, 10);
/// A body lower than this has no room for the lower pane.
const SPLIT: u16 = 14;

pub struct Areas {
    pub header: Rect,
    pub banner: Rect,
    /// Holds a page, or else the list above the pane.
    pub body: Rect,
    pub list: Rect,
    pub pane: Rect,
    pub footer: Rect,
}

impl Areas {
    pub fn of(app: &App) -> Self {
        let banner = if app.is_stale() { 2 } else { 0 };
        let [header, banner, body, footer] =
            Layout::vertical([Length(2), Length(banner), Fill(1), Length(1)])
                .areas(app.size.into());
        let table = &app.list().table;
        let notice = if table.notice.is_some() { 2 } else { 0 };
        let (wanted, percent) =
            (table.rows.len() + 3, if app.tab == Tab::Topology { 72 } else { 60 });
        let most = usize::from(body.height) * percent / 100;
        let height = match body.height < SPLIT || table.rows.is_empty() {
            true => body.height,
            false => (wanted + notice).min(most).try_into().unwrap_or(body.height),
        };
        let [list, pane] = Layout::vertical([Length(height), Fill(1)]).areas(body);
        Self { header, banner, body, list, pane, footer }
    }

    /// The list's notice, and what is left for the list itself.
    pub fn within_list(&self, has_notice: bool) -> [Rect; 2] {
        Layout::vertical([Length(if has_notice { 2 } else { 0 }), Fill(1)]).areas(inside(self.list))
    }

    /// A dialog rises from the bottom, so that the finding can be seen to clear above it.
    pub fn dialog(&self, lines: usize) -> Rect {
        let height = u16::try_from(lines + 4).unwrap_or(u16::MAX).max(self.pane.height);
        let [_, area] = Layout::vertical([Fill(1), Length(height)]).areas(self.body);
        area
    }

    pub fn help(&self, help: &Pager) -> Rect {
        self.popup(70, help.lines.len().max(1))
    }

    pub fn popup(&self, width: u16, lines: usize) -> Rect {
        let height = u16::try_from(lines + 2).unwrap_or(u16::MAX);
        self.body.centered(Length(width), Length(height))
    }
}

pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

/// The room for text in a box, which leaves a column on either side.
pub fn text_size(area: Rect) -> Size {
    area.inner(Margin::new(2, 1)).as_size()
}

/// A dialog's text, above a blank line and its question.
pub fn dialog_text_size(area: Rect) -> Size {
    let size = text_size(area);
    Size::new(size.width, size.height.saturating_sub(2))
}
