//! What a fix tells while it runs, and when it has.

use serde::Serialize;
use serde_json::Value;
use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::plan::fixes::{Expectation, Observation, ProvedFix};
use voltopo::procedure::Record;

use super::journal::Entry;

/// A line of news.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// A write was made.
    Wrote(Text),
    /// Something is awaited.
    Waiting(Text),
    /// Something went otherwise than planned.
    Warning(Text),
    /// How far a copy has come.
    Copied(Text),
    /// The manifest of an object that is about to be deleted, which only this machine has saved.
    Original(Ref, Value),
}

/// Where progress is reported.
pub type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

/// How one fix ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// It was made, and its effect was seen.
    Fixed,
    /// A dry run found nothing against it.
    Valid,
    /// The finding had gone, so nothing was written.
    Unneeded,
    /// It was made, and its effect was not seen in time.
    Unverified,
    /// It was not made, or only in part.
    Failed,
}

/// What really happened about one finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Outcome {
    pub rule: Text,
    pub object: Ref,
    pub verdict: Verdict,
    /// What was seen, what was not, or what went wrong.
    pub details: Vec<Text>,
}

/// The end of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// One for each proposal, in order.
    pub outcomes: Vec<Outcome>,
    /// The journal's entry, if anything was written. `undo` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Whether `undo` has anything to take back.
    pub can_be_undone: bool,
    /// The state of a step that is half made, so that `fix` must be run again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub half_made: Option<String>,
}

impl Outcome {
    pub fn of(proposal: &ProvedFix, verdict: Verdict, detail: impl ToString) -> Self {
        let Expectation { rule, object, .. } = proposal.expectation.clone();
        Self { rule, object, verdict, details: vec![detail.to_string().into()] }
    }

    pub(super) fn observed(expected: &Expectation, observed: Observation) -> Self {
        let verdict =
            if observed.awaited.is_empty() { Verdict::Fixed } else { Verdict::Unverified };
        let details = observed.awaited.into_iter().chain(observed.seen).map(Into::into).collect();
        Self { rule: expected.rule.clone(), object: expected.object.clone(), verdict, details }
    }

    pub(super) fn unneeded(proposal: &ProvedFix) -> Self {
        Self::of(proposal, Verdict::Unneeded, "the finding had gone already")
    }
}

impl Receipt {
    /// What a journal entry tells. The outcomes are still to be added.
    pub fn of(entry: &Entry) -> Self {
        Self {
            outcomes: Vec::new(),
            id: (!entry.writes.is_empty()).then(|| entry.id.clone()),
            can_be_undone: entry.can_be_undone(),
            half_made: entry.in_flight().map(Record::aftermath),
        }
    }

    /// This receipt with the outcomes of an earlier one, and its entry unless this has its own.
    pub fn after(mut self, earlier: Self) -> Self {
        if self.id.is_none() {
            (self.id, self.can_be_undone) = (earlier.id, earlier.can_be_undone);
        }
        self.half_made = self.half_made.or(earlier.half_made);
        self.outcomes.extend(earlier.outcomes);
        self
    }

    pub fn succeeded(&self) -> bool {
        let bad = |it: &Outcome| matches!(it.verdict, Verdict::Unverified | Verdict::Failed);
        self.half_made.is_none() && !self.outcomes.iter().any(bad)
    }
}
