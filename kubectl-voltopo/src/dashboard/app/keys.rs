//! What the keys mean, and the help that says so.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::dashboard::content::{Pane, Tab, Tone};
use crate::view::Document;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Sideways(isize),
    ScrollPane(isize),
    Show(Tab),
    NextTab(isize),
    Open,
    Back,
    Fix,
    Relocate,
    Resize,
    Undo,
    Drain,
    Filter,
    Sort,
    Reverse,
    Namespace,
    Help,
    Quit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Lines(isize),
    Pages(isize),
}

/// The group, the keys, and what they do.
const HELP: [(&str, &str, &str); 16] = [
    ("go", "↑ ↓  k j", "a row, or a link; the mouse wheel too"),
    ("go", "← →  h l", "a cell of the grid, or a table's columns"),
    ("go", "PgUp PgDn", "a page; also Ctrl-B and Ctrl-F"),
    ("go", "g G", "the first, the last"),
    ("go", "K J", "scroll the lower pane"),
    ("go", "1-6  Tab", "another view"),
    ("act", "Enter  Esc", "explain it or follow the link; go back"),
    ("act", "f", "show the fix and its diff, then ask"),
    ("act", "m  r  u", "the same to move; to resize; to undo a run"),
    ("act", "d", "simulate draining the node or zone"),
    ("act", "q  Ctrl-C", "quit"),
    ("narrow", "/", "filter by words; !word leaves rows out"),
    ("narrow", "n", "choose a namespace"),
    ("narrow", "s S", "sort by the next column; reverse"),
    ("marks", "✗  ▲  i", "error: stuck now; warning: will be; info"),
    ("marks", "?  !", "not checked; data at risk"),
];

pub fn action(key: KeyEvent) -> Option<Action> {
    use KeyCode::{
        BackTab, Backspace, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right,
        Tab as TabKey, Up,
    };
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return match key.code {
            Char('c') => Some(Action::Quit),
            Char('f' | 'd') => Some(Action::Move(Motion::Pages(1))),
            Char('b' | 'u') => Some(Action::Move(Motion::Pages(-1))),
            _ => None,
        };
    }
    Some(match key.code {
        Down | Char('j') => Action::Move(Motion::Lines(1)),
        Up | Char('k') => Action::Move(Motion::Lines(-1)),
        PageDown | Char(' ') => Action::Move(Motion::Pages(1)),
        PageUp => Action::Move(Motion::Pages(-1)),
        End | Char('G') => Action::Move(Motion::Pages(isize::MAX)),
        Home | Char('g') => Action::Move(Motion::Pages(isize::MIN)),
        Right | Char('l') => Action::Sideways(1),
        Left | Char('h') => Action::Sideways(-1),
        Char('J') => Action::ScrollPane(1),
        Char('K') => Action::ScrollPane(-1),
        TabKey => Action::NextTab(1),
        BackTab => Action::NextTab(-1),
        Char(digit @ '1'..='9') => Action::Show(*Tab::ALL.get(digit as usize - '1' as usize)?),
        Enter => Action::Open,
        Esc | Backspace => Action::Back,
        Char('f') => Action::Fix,
        Char('m') => Action::Relocate,
        Char('r') => Action::Resize,
        Char('u') => Action::Undo,
        Char('d') => Action::Drain,
        Char('/') => Action::Filter,
        Char('s') => Action::Sort,
        Char('S') => Action::Reverse,
        Char('n') => Action::Namespace,
        Char('?') => Action::Help,
        Char('q') => Action::Quit,
        _ => return None,
    })
}

/// What a key does to a line of text, if it is a key that edits.
pub fn edit(key: KeyEvent) -> Option<impl FnOnce(&mut String)> {
    let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
    let (erased, added) = match (key.code, is_control) {
        (KeyCode::Char('u' | 'w'), true) => (usize::MAX, None),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => (1, None),
        (KeyCode::Char(letter), false) if !letter.is_control() => (0, Some(letter)),
        _ => return None,
    };
    Some(move |text: &mut String| {
        let kept = text.chars().count().saturating_sub(erased);
        *text = text.chars().take(kept).chain(added).collect();
    })
}

pub fn help() -> Pane {
    let mut page = Document::default();
    for (group, keys, meaning) in HELP {
        page.field(group, [Tone::Accent.of(format!("{keys:12}")).plain(meaning)]);
    }
    Pane::new(Tone::Strong.of("Keys"), page)
}

impl Motion {
    pub fn lines(self, height: u16) -> isize {
        match self {
            Self::Lines(lines) => lines,
            Self::Pages(pages) => pages.saturating_mul(height.saturating_sub(1).max(1) as isize),
        }
    }
}
