//! The dialog of a fix, a move or an undo. Only [`Dialog::confirm`] ever asks for a change to the cluster.

use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::plan::fixes::{ProvedFix, Safety};
use voltopo::plan::moves;

use super::{Command, Pager};
use crate::dashboard::content::{Cause, Document, Entry, Phrase, Tone, fix};
use crate::engine::{Reversal, journal};

/// What must be typed to apply a disruptive fix.
pub const CONSENT: &str = "yes";

/// What the user has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    Fix(Cause),
    /// The claims of a pod, or the claim that this is or has.
    Move(Ref),
    /// The run with this ID.
    Undo(Text),
}

/// What that comes to, once it is proved.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    Fix(ProvedFix),
    Move(Vec<moves::ProvedMove>),
    Undo(Reversal),
    MoveBack(Box<journal::Entry>, moves::ProvedMove),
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

/// Work that may be done, or why it may not.
pub type Offer = Result<Box<Work>, &'static str>;

/// News of a fix.
pub enum News {
    Planned { task: Task, plan: Document, offer: Offer },
    Progress(Entry),
    Ended { receipt: Vec<Entry>, succeeded: bool },
}

impl Task {
    pub fn title(&self) -> Phrase {
        match self {
            Self::Fix(cause) => fix::title(cause),
            Self::Move(object) => Tone::Strong.of(format!("move  {object}")),
            Self::Undo(id) => Tone::Strong.of(format!("undo  {id}")),
        }
    }
}

impl Dialog {
    pub fn new(task: Task) -> Self {
        let proving = Document::saying(task.title(), Tone::Faint.of("Proving it on the model…"));
        Self { task, stage: Stage::Proving, pager: Pager::new(proving), is_hidden: false }
    }

    pub fn receive(&mut self, news: News) {
        match (news, &self.stage) {
            (News::Planned { task, plan, offer }, Stage::Proving) if task == self.task => {
                self.pager.replace(plan);
                let offered = |work| Stage::Offered { work, typed: String::new() };
                self.stage = offer.map_or_else(Stage::Refused, offered);
            }
            (News::Progress(entry), Stage::Applying) => self.pager.append([entry]),
            (News::Ended { receipt, succeeded }, Stage::Applying) => {
                self.pager.append(receipt);
                self.stage = Stage::Ended { succeeded };
                self.is_hidden = false;
            }
            // It is about a dialog that was closed.
            _ => {}
        }
    }

    pub fn is_applying(&self) -> bool {
        matches!(self.stage, Stage::Applying)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Refused(_) | Stage::Ended { .. })
    }

    pub fn is_disruptive(&self) -> bool {
        let Stage::Offered { work, .. } = &self.stage else { return false };
        !matches!(&**work, Work::Fix(proposal) if proposal.finding.fix.safety == Safety::Safe)
    }

    /// Takes a key towards consent: `y` for a safe fix, and a whole word and Enter for any other.
    pub fn confirm(&mut self, key: Consent) -> Option<Command> {
        let is_disruptive = self.is_disruptive();
        let Stage::Offered { work, typed } = &mut self.stage else { return None };
        match (key, is_disruptive) {
            (Consent::Letter('y'), false) => {}
            (Consent::Enter, true) if typed == CONSENT => {}
            (Consent::Letter(letter), true) if typed.len() < 2 * CONSENT.len() => {
                typed.push(letter);
                return None;
            }
            (Consent::Erase, _) => return typed.pop().and(None),
            _ => return None,
        }
        let command = Command::Apply(work.clone());
        self.stage = Stage::Applying;
        self.pager = Pager::new(Document::new(self.task.title()));
        Some(command)
    }
}

/// The keys that bear on consent.
pub enum Consent {
    Letter(char),
    Erase,
    Enter,
}
