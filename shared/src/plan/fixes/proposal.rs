//! What the proof makes of a finding.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::{Change, Expectation, Fix, Step};
use crate::diagnose::analysis::{Finding, Options};
use crate::diagnose::remedies::commands::comment;
use crate::model::cluster::Manager;
use crate::objects::{Command, Ref};
use crate::words::listed;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FixSettings {
    /// Decides which findings are fixed. It never limits the search for harm.
    pub options: Options,
    pub disruptive: bool,
    pub force_managed: bool,
    /// The managers that only the full objects give away.
    pub managers: BTreeMap<Ref, Manager>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProvedFix {
    pub finding: Finding,
    /// To be made in this order.
    pub changes: Vec<Change>,
    pub caveats: Vec<String>,
    /// What must be seen afterwards, such as the pods that it unblocks.
    pub expectation: Expectation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Withheld {
    pub finding: Finding,
    pub reason: Reason,
    /// What the fix would have changed, where that is known.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("voltopo cannot do this for you; the steps follow")]
    Manual,
    #[error("it is disruptive, and needs --disruptive")]
    Disruptive,
    #[error("it is made only when its object or rule is named")]
    Unnamed,
    #[error("{1} manages {0} and would revert it: change its source, or add --force-managed")]
    Managed(Ref, Manager),
    /// It does not hold on the model, or the model lacks something.
    #[error("it fails its proof: {0}")]
    Unproved(String),
}

impl FixSettings {
    pub(super) fn without_grace(&self) -> Self {
        let options = Options { grace: SignedDuration::ZERO, ..self.options.clone() };
        Self { options, ..self.clone() }
    }
}

impl ProvedFix {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.changes.iter().map(|change| &change.step)
    }

    /// Whether `undo` can take it back, in words.
    pub fn reversibility(&self) -> String {
        let numbered = (1..).zip(&self.changes);
        let lasting: Vec<usize> = numbered
            .filter(|(_, change)| !change.step.action.is_reversible())
            .map(|(number, _)| number)
            .collect();
        match lasting.len() {
            0 => "can be undone".to_owned(),
            all if all == self.changes.len() => "cannot be undone".to_owned(),
            1 => format!("can be undone, except step {}", listed(lasting)),
            _ => format!("can be undone, except steps {}", listed(lasting)),
        }
    }
}

impl Withheld {
    pub(super) fn new(finding: &Finding, reason: Reason) -> Box<Self> {
        Box::new(Self { finding: finding.clone(), reason, changes: Vec::new() })
    }

    pub fn commands(&self) -> Vec<Command> {
        let fix = &self.finding.fix;
        match self.reason {
            Reason::Managed(..) => as_patch(&fix.commands),
            Reason::Unproved(_) if fix.plan.is_some() => as_comments(fix).collect(),
            _ => fix.commands.clone(),
        }
    }
}

/// A planned fix's commands, with the first printing its patch. Any others are alternatives.
pub(super) fn as_patch(commands: &[Command]) -> Vec<Command> {
    let own = commands.iter().take(1).map(|command| command.clone().args(["-o", "patch"]));
    own.chain(commands.iter().skip(1).cloned()).collect()
}

/// The steps of a fix that has failed its proof, and its alternatives. Pasted in haste, the steps
/// would do what the proof has refused.
pub(super) fn as_comments(fix: &Fix) -> impl Iterator<Item = Command> {
    let steps = fix.steps().map(|step| step.by_hand().commented());
    [comment("by hand:")].into_iter().chain(steps).chain(fix.commands.iter().skip(1).cloned())
}
