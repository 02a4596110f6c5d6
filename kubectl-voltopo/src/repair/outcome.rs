//! What a fix tells while it runs, and when it has.

use serde::Serialize;
use voltopo::Text;
use voltopo::objects::Ref;

/// A line of news.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// A write was made.
    Wrote(Text),
    /// Something is awaited.
    Waiting(Text),
    /// Something went otherwise than planned.
    Warning(Text),
}

/// How one fix ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// It was made, and its effect was seen.
    Fixed,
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
    /// Whether a step is half made, so that `fix` must be run again.
    pub is_interrupted: bool,
}

impl Receipt {
    pub fn succeeded(&self) -> bool {
        let good = |it: &Outcome| matches!(it.verdict, Verdict::Fixed | Verdict::Unneeded);
        !self.is_interrupted && self.outcomes.iter().all(good)
    }
}
