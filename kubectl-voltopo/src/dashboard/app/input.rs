//! What keys and the mouse do, from the topmost thing on screen down.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};
use ratatui::layout::Position;

use super::keys::{self, Action, Motion};
use super::layout::{self, Areas};
use super::{App, Command, Dialog, Overlay, Pager, Pick, Picker, Question, Task};
use crate::dashboard::content::{Pane, Subject, Tab, Tone};

const UNDER_WAY: &str = "A fix is under way. Press q again to stop it at a safe point and quit.";
/// How many lines of text a notch of the wheel scrolls.
const NOTCH: isize = 3;

impl App {
    pub(super) fn input(&mut self, event: Event) -> Option<Command> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => return self.key(key),
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollDown => self.wheel(1, (mouse.column, mouse.row).into()),
                MouseEventKind::ScrollUp => self.wheel(-1, (mouse.column, mouse.row).into()),
                _ => {}
            },
            // Pasted text is never taken for keys, least of all for consent.
            Event::Paste(text) => self.edit(|line| line.push_str(&voltopo::printable(text.trim()))),
            _ => {}
        }
        None
    }

    fn key(&mut self, key: KeyEvent) -> Option<Command> {
        let was_warned = self.notice.take() == Some(UNDER_WAY);
        let is_typing = self.dialog().is_none()
            && matches!(self.overlay, Some(Overlay::Filter | Overlay::Picker(_)));
        if let Some(edit) = keys::edit(key).filter(|_| is_typing) {
            self.edit(edit);
            return None;
        }
        match keys::action(key) {
            Some(Action::Quit) if self.is_applying() && !was_warned => {
                self.notice = Some(UNDER_WAY)
            }
            Some(Action::Quit) => return Some(Command::Quit),
            // What cannot be seen cannot be agreed to.
            _ if self.is_too_small() => {}
            Some(Action::Move(motion)) => self.go(motion),
            _ if self.dialog().is_some() => return self.answer(key),
            Some(action) if self.overlay.is_some() => return self.close_overlay(action),
            Some(action) => return self.act(action),
            None => {}
        }
        None
    }

    pub fn is_too_small(&self) -> bool {
        self.size.width < layout::SMALLEST.width || self.size.height < layout::SMALLEST.height
    }

    fn act(&mut self, action: Action) -> Option<Command> {
        match action {
            Action::Show(tab) => return self.show(tab),
            Action::NextTab(steps) => {
                let next = (self.tab as isize + steps).rem_euclid(Tab::ALL.len() as isize);
                return self.show(Tab::ALL[next.unsigned_abs()]);
            }
            Action::Open => self.open(self.target()?),
            Action::Drain => match self.drain() {
                Some(drain) => self.open(drain),
                None => self.notice = Some("Select a node or a zone to simulate its drain."),
            },
            Action::Fix => {
                let task = self.cause().map(Task::Fix);
                return self.propose(task, "There is no finding here to fix.");
            }
            Action::Relocate => return self.ask(self.movable().cloned().map(Question::Place)),
            Action::Resize => return self.ask(self.movable().cloned().map(Question::Size)),
            Action::Undo => {
                let task = self.run().cloned().map(Task::Undo);
                return self
                    .propose(task, "To undo, select a run in a live cluster's Journal view, 6.");
            }
            Action::Help => self.overlay = Some(Overlay::Help(Pager::new(keys::help()).into())),
            Action::Namespace => {
                let picker = Picker::of_namespaces(&self.namespaces, self.namespace.as_ref());
                self.overlay = Some(Overlay::Picker(picker.into()));
            }
            Action::Back | Action::Sideways(..0) if !self.pages.is_empty() => {
                drop(self.pages.pop())
            }
            Action::Sideways(_) if !self.pages.is_empty() => self.open(self.target()?),
            _ if !self.pages.is_empty() => {}
            Action::Back => self.list_mut().edit_filter(String::clear),
            Action::Filter => self.overlay = Some(Overlay::Filter),
            Action::Sort => self.list_mut().sort_by_next(),
            Action::Reverse => self.list_mut().reverse(),
            Action::Sideways(steps) => self.list_mut().step_sideways(steps),
            Action::ScrollPane(lines) => self.pane.as_mut()?.1.scroll(lines),
            Action::Move(_) | Action::Quit => {}
        }
        None
    }

    fn show(&mut self, tab: Tab) -> Option<Command> {
        self.tab = tab;
        self.pages.clear();
        Some(Command::View(tab))
    }

    /// What Enter leads to. From a finding, that is the object at fault.
    pub fn target(&self) -> Option<Subject> {
        match self.pages.last() {
            Some((_, page)) => page.link().cloned().map(Subject::from),
            None => Some(match &self.list().chosen()?.subject {
                Subject::Finding(cause) => Subject::Object(cause.object.clone()),
                other => other.clone(),
            }),
        }
    }

    pub(super) fn open(&mut self, subject: Subject) {
        if self.pages.last().is_none_or(|(shown, _)| *shown != subject) {
            let waiting = Pane::saying("", Tone::Faint.of("Working it out…"));
            self.pages.push((subject, Pager::new(waiting)));
        }
    }

    fn ask(&mut self, question: Option<Question>) -> Option<Command> {
        let Some(question) = question.filter(|_| self.fix.is_none()) else {
            return self.propose(None, "Select a pod, a claim or a volume first.");
        };
        self.overlay = Some(Overlay::Picker(Picker::awaiting(question.clone()).into()));
        Some(Command::Ask(question))
    }

    /// `instead` is said if the key has nothing to act on.
    fn propose(&mut self, task: Option<Task>, instead: &'static str) -> Option<Command> {
        if let Some(fix) = &mut self.fix {
            fix.is_hidden = false;
            return None;
        }
        self.notice = task.is_none().then_some(instead);
        self.fix = task.clone().map(Dialog::new);
        task.map(Command::Propose)
    }

    fn answer(&mut self, key: KeyEvent) -> Option<Command> {
        let (is_stale, fix) = (self.is_stale(), self.fix.as_mut()?);
        let is_plain = !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        match key.code {
            KeyCode::Esc if fix.is_applying() => fix.is_hidden = true,
            KeyCode::Esc | KeyCode::Char('n') if !fix.is_applying() => self.fix = None,
            KeyCode::Enter if fix.is_over() => self.fix = None,
            KeyCode::Char(_) if !is_plain => {}
            _ if is_stale => {}
            code => return fix.confirm(code),
        }
        None
    }

    fn close_overlay(&mut self, action: Action) -> Option<Command> {
        if !matches!(action, Action::Open | Action::Back | Action::Help) {
            return None;
        }
        match (self.overlay.take()?, action) {
            (Overlay::Filter, Action::Back) => self.list_mut().edit_filter(String::clear),
            (Overlay::Picker(picker), Action::Open) => {
                match picker.chosen().and_then(|choice| choice.pick.clone()) {
                    Some(Pick::Namespace(namespace)) => {
                        self.namespace.clone_from(&namespace);
                        return Some(Command::Scope(namespace));
                    }
                    Some(Pick::Task(task)) => return self.propose(Some(task), ""),
                    None => self.overlay = Some(Overlay::Picker(picker)),
                }
            }
            _ => {}
        }
        None
    }

    fn edit(&mut self, edit: impl FnOnce(&mut String)) {
        match &mut self.overlay {
            Some(Overlay::Filter) => self.list_mut().edit_filter(edit),
            Some(Overlay::Picker(picker)) => picker.edit(edit),
            Some(Overlay::Help(_)) | None => {}
        }
    }

    fn go(&mut self, motion: Motion) {
        let areas = Areas::of(self);
        let lines = motion.lines(layout::dialog_text_size(areas.body).height);
        let dialog = self.fix.as_mut().filter(|fix| !fix.is_hidden);
        match (dialog, &mut self.overlay, self.pages.last_mut(), motion) {
            (Some(dialog), ..) => dialog.pager.scroll(lines),
            (_, Some(Overlay::Help(help)), ..) => help.scroll(lines),
            (_, Some(Overlay::Picker(picker)), ..) => picker.step(lines),
            (.., Some((_, page)), Motion::Lines(direction @ (-1 | 1))) => page.step(direction),
            (.., Some((_, page)), _) => page.scroll(lines),
            _ => self.list_mut().step(motion.lines(layout::inside(areas.list).height)),
        }
    }

    fn wheel(&mut self, direction: isize, at: Position) {
        let is_covered = self.dialog().is_some() || self.overlay.is_some();
        let is_on_pane = Areas::of(self).pane.contains(at);
        match &mut self.pane {
            _ if !is_covered && !self.pages.is_empty() => self.go(Motion::Lines(direction * NOTCH)),
            Some((_, pane)) if !is_covered && is_on_pane => pane.scroll(direction * NOTCH),
            _ => self.go(Motion::Lines(direction)),
        }
    }
}
