//! The fix dialog. Only [`Dialog::confirm`] ever asks for a change to the cluster.

use voltopo::repair::{Proposal, Safety};

use super::{Command, Pager};
use crate::dashboard::content::{Cause, Document, Entry, Tone, fix};

/// What must be typed to apply a disruptive fix.
pub const CONSENT: &str = "yes";

pub struct Dialog {
    pub cause: Cause,
    pub stage: Stage,
    pub pager: Pager,
    /// A fix goes on while the user looks elsewhere.
    pub is_hidden: bool,
}

pub enum Stage {
    Proving,
    /// The plan is shown, and `typed` is how far the user has come with [`CONSENT`].
    Offered {
        proposal: Box<Proposal>,
        typed: String,
    },
    /// The plan is shown, and this is why it cannot be applied.
    Refused(&'static str),
    Applying,
    Ended {
        succeeded: bool,
    },
}

/// A proposal that may be applied, or why it may not.
pub type Offer = Result<Box<Proposal>, &'static str>;

/// News of a fix.
pub enum News {
    Planned { cause: Cause, plan: Document, offer: Offer },
    Progress(Entry),
    Ended { receipt: Vec<Entry>, succeeded: bool },
}

impl Dialog {
    pub fn new(cause: Cause) -> Self {
        let proving =
            Document::saying(fix::title(&cause), Tone::Faint.of("Proving it on the model…"));
        Self { cause, stage: Stage::Proving, pager: Pager::new(proving), is_hidden: false }
    }

    pub fn hear(&mut self, news: News) {
        match (news, &self.stage) {
            (News::Planned { cause, plan, offer }, Stage::Proving) if cause == self.cause => {
                self.pager.replace(plan);
                let offered = |proposal| Stage::Offered { proposal, typed: String::new() };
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
        matches!(&self.stage, Stage::Offered { proposal, .. } if proposal.finding.fix.safety != Safety::Safe)
    }

    /// Takes a key towards consent: `y` for a safe fix, and a whole word and Enter for any other.
    pub fn confirm(&mut self, key: Consent) -> Option<Command> {
        let is_disruptive = self.is_disruptive();
        let Stage::Offered { proposal, typed } = &mut self.stage else { return None };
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
        let command = Command::Apply(proposal.clone());
        self.stage = Stage::Applying;
        self.pager = Pager::new(Document::new(fix::title(&self.cause)));
        Some(command)
    }
}

/// The keys that bear on consent.
pub enum Consent {
    Letter(char),
    Erase,
    Enter,
}
