//! The dialog of a fix, a move, a resize or an undo. Only [`Dialog::confirm`] ever asks for a change to the cluster.

use crossterm::event::KeyCode;
use voltopo::Text;
use voltopo::objects::{Quantity, Ref};
use voltopo::plan::fixes::Safety;
use voltopo::plan::moves::Request;

use super::{Command, Pager};
use crate::dashboard::content::{Cause, Pane, Phrase, Tone};
use crate::engine::{Plan, Prepared, Resizing};
use crate::view::Document;

/// What must be typed to apply a disruptive fix.
pub const CONSENT: &str = "yes";

/// What the user has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    Fix(Cause),
    Move(Ref, Box<Request>),
    /// The claim that this is or has.
    Resize(Ref, Quantity),
    /// The run with this ID.
    Undo(Text),
}

pub struct Dialog {
    pub task: Task,
    pub stage: Stage,
    pub pager: Pager,
    /// A fix goes on while the user looks elsewhere.
    pub is_hidden: bool,
}

pub enum Stage {
    Proving,
    /// The plan is shown, and `typed` is how far the user has come with [`CONSENT`].
    Offered {
        work: Box<Work>,
        typed: String,
    },
    /// The plan is shown, and this is why it cannot be applied.
    Refused(&'static str),
    Applying,
    Ended {
        succeeded: bool,
    },
}

#[derive(Clone)]
pub struct Work {
    pub prepared: Prepared,
    /// The resize of which this is one plan.
    pub rest: Option<Resizing>,
}

/// Work that may be done, or why it may not.
pub type Offer = Result<Box<Work>, &'static str>;

pub enum News {
    /// Nothing can be planned until a growth that is under way has ended.
    Waiting,
    Planned {
        task: Task,
        plan: Document,
        offer: Offer,
    },
    Progress(Document),
    /// The work is done, and has led to another plan.
    Sequel {
        plan: Document,
        offer: Offer,
    },
    Ended {
        receipt: Document,
        succeeded: bool,
    },
}

impl Task {
    pub fn title(&self) -> Phrase {
        match self {
            Self::Fix(cause) => {
                Tone::Strong.of(format!("fix[{}]  {}", cause.key.rule, cause.object))
            }
            Self::Move(object, _) => Tone::Strong.of(format!("move  {object}")),
            Self::Resize(object, _) => Tone::Strong.of(format!("resize  {object}")),
            Self::Undo(id) => Tone::Strong.of(format!("undo  {id}")),
        }
    }
}

impl Dialog {
    pub fn new(task: Task) -> Self {
        let proving = Pane::saying(task.title(), Tone::Faint.of("Proving it on the model…"));
        Self { task, stage: Stage::Proving, pager: Pager::new(proving), is_hidden: false }
    }

    pub fn receive(&mut self, news: News) {
        match (news, &self.stage) {
            (News::Planned { task, plan, offer }, Stage::Proving) if task == self.task => {
                self.offer(plan, offer);
            }
            (News::Waiting, Stage::Proving) if matches!(self.task, Task::Resize(..)) => {
                let waiting = Tone::Faint.of("It asks for that already. Waiting for it to grow…");
                self.pager.replace(Pane::saying(self.task.title(), waiting));
            }
            (News::Sequel { plan, offer }, Stage::Applying) => self.offer(plan, offer),
            (News::Progress(lines), Stage::Applying) => self.pager.append(lines.entries),
            (News::Ended { receipt, succeeded }, Stage::Applying) => {
                self.pager.append(receipt.entries);
                self.stage = Stage::Ended { succeeded };
                self.is_hidden = false;
            }
            // It is about a dialog that was closed.
            _ => {}
        }
    }

    fn offer(&mut self, plan: Document, offer: Offer) {
        self.pager = Pager::new(Pane::headed(self.task.title(), plan));
        let offered = |work| Stage::Offered { work, typed: String::new() };
        (self.stage, self.is_hidden) = (offer.map_or_else(Stage::Refused, offered), false);
    }

    pub fn is_applying(&self) -> bool {
        matches!(self.stage, Stage::Applying)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Refused(_) | Stage::Ended { .. })
    }

    pub fn is_disruptive(&self) -> bool {
        let Stage::Offered { work, .. } = &self.stage else { return false };
        let Plan::Fixes(fixes) = work.prepared.plan() else { return true };
        fixes.agenda.proposals.iter().any(|it| it.finding.fix.safety != Safety::Safe)
    }

    /// Takes a key towards consent: `y` for a safe fix, and a whole word and Enter for any other.
    pub fn confirm(&mut self, key: KeyCode) -> Option<Command> {
        let is_disruptive = self.is_disruptive();
        let Stage::Offered { work, typed } = &mut self.stage else { return None };
        match (key, is_disruptive) {
            (KeyCode::Char('y'), false) => {}
            (KeyCode::Enter, true) if typed == CONSENT => {}
            (KeyCode::Char(letter), true) if typed.len() < 2 * CONSENT.len() => {
                typed.push(letter);
                return None;
            }
            (KeyCode::Backspace, _) => return typed.pop().and(None),
            _ => return None,
        }
        let command = Command::Apply(work.clone());
        self.stage = Stage::Applying;
        self.pager = Pager::new(Pane::new(self.task.title(), Document::default()));
        Some(command)
    }
}
