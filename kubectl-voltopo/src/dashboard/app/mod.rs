//! The dashboard's state, and how events change it. Nothing here draws, waits or analyses.

mod fix;
mod input;
mod keys;
pub mod layout;
mod list;
mod pager;
mod picker;

use ratatui::layout::Size;
use voltopo::Text;
use voltopo::diagnose::analysis::Summary;
use voltopo::objects::{Kind, Ref};

pub use self::fix::{CONSENT, Dialog, News, Offer, Stage, Task, Work};
use self::layout::Areas;
pub use self::list::List;
pub use self::pager::{MARGIN, Pager};
pub use self::picker::{Choice, Menu, Pick, Picker, Question};
use super::content::{Agents, Board, Cause, Pane, Subject, Tab};
use crate::view::Link;

pub enum Event {
    Terminal(crossterm::event::Event),
    Freshness(Freshness),
    Board(Box<Board>),
    Pane(Subject, Pane),
    Menu(Question, Menu),
    Fix(News),
    /// The user has named this on the command line.
    Open(Ref),
}

/// What the state asks of the world.
pub enum Command {
    /// Send this document now, and again whenever the cluster changes.
    Show(Option<Subject>),
    /// The same for this view.
    View(Tab),
    Scope(Option<Text>),
    Ask(Question),
    Propose(Task),
    Apply(Box<Work>),
    Quit,
}

/// How far the data can be trusted.
#[derive(Clone, PartialEq, Eq)]
pub enum Freshness {
    Loading(String),
    /// `age` is that of the last good contact with the server.
    Live {
        age: String,
    },
    Stale {
        age: String,
        reason: String,
    },
    /// It does not follow a cluster, and this says what it is.
    Still(String),
}

impl Default for Freshness {
    fn default() -> Self {
        Self::Loading(String::new())
    }
}

/// What takes the keys before the list does.
pub enum Overlay {
    Filter,
    Picker(Box<Picker>),
    Help(Box<Pager>),
}

#[derive(Default)]
pub struct App {
    /// The context, or what stands in for one.
    pub place: Text,
    pub is_read_only: bool,
    pub size: Size,
    pub freshness: Freshness,
    pub namespace: Option<Text>,
    /// None until the first analysis.
    pub summary: Option<Summary>,
    pub agents: Option<Agents>,
    /// How many claims are being moved.
    pub moving: usize,
    namespaces: Vec<Text>,
    pub tab: Tab,
    lists: [List; Tab::ALL.len()],
    /// The document of the selected row. The last one stays until the next arrives.
    pub pane: Option<(Subject, Pager)>,
    /// The pages that were opened, the one on screen last.
    pub pages: Vec<(Subject, Pager)>,
    pub overlay: Option<Overlay>,
    pub fix: Option<Dialog>,
    /// Why the last key did nothing.
    pub notice: Option<&'static str>,
    /// The subject that the worker was last asked for.
    asked: Option<Subject>,
}

impl App {
    pub fn new(place: Text, is_read_only: bool, namespace: Option<Text>) -> Self {
        Self { place, is_read_only, namespace, ..Self::default() }
    }

    pub fn update(&mut self, event: Event) -> Vec<Command> {
        let (mut commands, depth) = (Vec::new(), self.pages.len());
        match event {
            Event::Terminal(event) => commands.extend(self.input(event)),
            Event::Freshness(freshness) => self.freshness = freshness,
            Event::Board(board) => self.take_board(*board),
            Event::Pane(subject, pane) => self.take_pane(subject, pane),
            Event::Open(object) => self.open(Subject::Object(object)),
            Event::Menu(question, menu) => {
                if let Some(Overlay::Picker(picker)) = &mut self.overlay
                    && picker.question == Some(question)
                {
                    picker.offer(menu);
                }
            }
            Event::Fix(news) => {
                if let Some(fix) = &mut self.fix {
                    fix.receive(news);
                }
            }
        }
        self.fit();
        // A page and the pane can have one subject, and only the one on screen is kept current.
        if self.subject() != self.asked.as_ref() || self.pages.len() != depth {
            self.asked = self.subject().cloned();
            commands.push(Command::Show(self.asked.clone()));
        }
        commands
    }

    pub fn resize(&mut self, size: Size) {
        if std::mem::replace(&mut self.size, size) != size {
            self.fit();
        }
    }

    pub fn list(&self) -> &List {
        &self.lists[self.tab as usize]
    }

    /// The fix dialog, if it is on screen.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.fix.as_ref().filter(|fix| !fix.is_hidden)
    }

    pub fn is_applying(&self) -> bool {
        self.fix.as_ref().is_some_and(Dialog::is_applying)
    }

    pub fn is_stale(&self) -> bool {
        matches!(self.freshness, Freshness::Stale { .. })
    }

    /// The finding that `f` would fix.
    pub fn cause(&self) -> Option<Cause> {
        let Some((_, page)) = self.pages.last() else {
            return self.list().chosen()?.trouble.as_ref().map(|it| it.cause.clone());
        };
        match page.link() {
            Some(Link::Finding(cause)) => Some(cause.clone()),
            _ => page.pane.cause.clone(),
        }
    }

    /// The pod, claim or volume that `m` would move, and `r` resize.
    pub fn movable(&self) -> Option<&Ref> {
        let linked = match self.pages.last().and_then(|(_, page)| page.link()) {
            Some(Link::Object(object)) => Some(object),
            _ => None,
        };
        let shown = match self.subject()? {
            Subject::Object(object) => Some(object),
            Subject::Finding(cause) => Some(&cause.object),
            _ => None,
        };
        let kinds = [Kind::Pod, Kind::PersistentVolumeClaim, Kind::PersistentVolume];
        linked
            .into_iter()
            .chain(shown)
            .find(|it| it.known_kind().is_some_and(|it| kinds.contains(&it)))
    }

    /// The run that `u` would undo.
    pub fn run(&self) -> Option<&Text> {
        match self.subject()? {
            Subject::Run(id) => Some(id),
            _ => None,
        }
    }

    /// The page that `d` would open.
    pub fn drain(&self) -> Option<Subject> {
        let link = || Subject::from(self.pages.last()?.1.link()?.clone()).drain();
        self.subject()?.drain().or_else(link)
    }

    /// What the page or the pane is to be about.
    fn subject(&self) -> Option<&Subject> {
        let selected = || self.list().chosen().map(|it| &it.subject);
        self.pages.last().map(|(subject, _)| subject).or_else(selected)
    }

    fn list_mut(&mut self) -> &mut List {
        &mut self.lists[self.tab as usize]
    }

    fn take_board(&mut self, Board { summary, agents, moving, namespaces, tables }: Board) {
        self.moving = moving;
        (self.summary, self.agents, self.namespaces) = (Some(summary), agents, namespaces);
        tables.into_iter().for_each(|(tab, table)| self.lists[tab as usize].replace(table));
    }

    fn take_pane(&mut self, subject: Subject, pane: Pane) {
        match self.pages.last_mut().or(self.pane.as_mut()) {
            Some((shown, pager)) if *shown == subject => pager.replace(pane),
            _ if self.asked.as_ref() == Some(&subject) => {
                self.pane = Some((subject, Pager::new(pane)));
            }
            _ => {}
        }
    }

    /// Wraps and scrolls everything on screen to the room that it has now.
    fn fit(&mut self) {
        let areas = Areas::of(self);
        let [_, rows] = areas.within_list(self.list().table.notice.is_some());
        self.list_mut().fit(rows.height.saturating_sub(1).into());
        if let Some((_, pane)) = &mut self.pane {
            pane.fit(layout::text_size(areas.pane));
        }
        if let Some((_, page)) = self.pages.last_mut() {
            page.fit(layout::text_size(areas.body));
        }
        if let Some(Overlay::Help(help)) = &mut self.overlay {
            help.set_width(layout::text_size(areas.help(help)).width);
            help.fit(layout::text_size(areas.help(help)));
        }
        if let Some(Dialog { pager, .. }) = &mut self.fix {
            pager.set_width(layout::text_size(areas.body).width);
            pager.fit(layout::dialog_text_size(areas.dialog(pager.lines.len())));
        }
    }
}
