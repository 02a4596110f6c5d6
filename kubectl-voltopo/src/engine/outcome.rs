//! What an operation tells while it runs, and when it has.

use serde::Serialize;
use serde_json::Value;
use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::objects::volume_move::ClaimStatus;
use voltopo::plan::fixes::{Expectation, Observation};
use voltopo::procedure::moves::Downtime;

use super::Error;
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
    /// The interrupted run with this ID is no longer half made.
    Ended(Text),
    /// How far a copy has come.
    Copied(Text),
    /// The manifest of an object that is about to be deleted, which only this machine has saved.
    Original(Ref, Value),
    /// A line about the move of this claim.
    About(Ref, Box<Self>),
    /// How far a move has come, each time that its entry is saved.
    Standing(Vec<ClaimStatus>),
}

impl Progress {
    /// Without the claim that it is about.
    pub fn bare(&self) -> &Self {
        if let Self::About(_, progress) = self { progress } else { self }
    }
}

/// Where progress is reported.
pub type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

/// How one fix, move or undo ended.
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

/// What an outcome is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Subject {
    Finding {
        rule: Text,
        object: Ref,
    },
    Claims {
        claims: Vec<Ref>,
    },
    /// The run that an undo takes back.
    Run {
        id: String,
    },
}

/// What really happened about one subject.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub subject: Subject,
    pub verdict: Verdict,
    /// What was seen, what was not, or what went wrong.
    pub details: Vec<Text>,
    /// Of each pod that a move has stopped, and has seen come back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub downtime: Vec<Downtime>,
    /// Each move is a run of its own.
    #[serde(flatten)]
    pub run: Option<Trace>,
    /// The effect that has yet to be looked for.
    #[serde(skip)]
    awaits: Option<Expectation>,
}

/// What a run has left in the journal.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    /// Its entry, if anything was begun. `undo` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Whether `undo` has anything to take back.
    pub can_be_undone: bool,
    /// The state of what is half made, so that it must be resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub half_made: Option<String>,
}

/// The end of an operation.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Receipt {
    pub outcomes: Vec<Outcome>,
    /// Fixes share one run.
    #[serde(flatten)]
    pub run: Trace,
}

impl From<&Expectation> for Subject {
    fn from(expectation: &Expectation) -> Self {
        Self::Finding { rule: expectation.rule.clone(), object: expectation.object.clone() }
    }
}

impl From<Vec<Ref>> for Subject {
    fn from(claims: Vec<Ref>) -> Self {
        Self::Claims { claims }
    }
}

impl Outcome {
    pub(super) fn new(
        subject: impl Into<Subject>,
        verdict: Verdict,
        detail: impl ToString,
    ) -> Self {
        let subject = subject.into();
        let run = matches!(subject, Subject::Claims { .. }).then(Trace::default);
        let details = vec![detail.to_string().into()];
        Self { subject, verdict, details, downtime: Vec::new(), run, awaits: None }
    }

    pub(super) fn awaiting(expectation: Expectation) -> Self {
        let unverified = Self::new(&expectation, Verdict::Unverified, "it was not looked for");
        Self { awaits: Some(expectation), ..unverified }
    }

    pub(super) fn unneeded(expectation: &Expectation) -> Self {
        Self::new(expectation, Verdict::Unneeded, "the finding had gone already")
    }

    /// A lost connection says nothing about the subject.
    pub(super) fn of_dry_run(
        subject: impl Into<Subject>,
        tried: Result<(), Error>,
    ) -> Result<Self, Error> {
        match tried {
            Ok(()) => Ok(Self::new(subject, Verdict::Valid, "the server accepts every step")),
            Err(error @ Error::Connection(_)) => Err(error),
            Err(error) => Ok(Self::new(subject, Verdict::Failed, error)),
        }
    }

    /// Whether it is that of a move which has no entry.
    pub fn is_unbegun(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.id.is_none())
    }

    pub fn succeeded(&self) -> bool {
        !matches!(self.verdict, Verdict::Unverified | Verdict::Failed)
    }
}

impl Trace {
    pub(super) fn of(entry: &Entry) -> Self {
        let was_begun = !entry.writes.is_empty() || entry.relocation.is_some();
        Self {
            id: was_begun.then(|| entry.id.clone()),
            can_be_undone: entry.can_be_undone(),
            half_made: entry.aftermath(),
        }
    }
}

impl From<Vec<Outcome>> for Receipt {
    fn from(outcomes: Vec<Outcome>) -> Self {
        Self { outcomes, run: Trace::default() }
    }
}

impl Receipt {
    /// Adds a later one, whose run is then the one to undo. It has the last word on what was unverified.
    pub fn add(&mut self, later: Self) {
        let half_made = later.run.half_made.clone().or(self.run.half_made.take());
        if later.run.id.is_some() {
            self.run = later.run;
        }
        self.run.half_made = half_made;
        let is_settled = |old: &Outcome| later.outcomes.iter().any(|it| it.subject == old.subject);
        self.outcomes.retain(|it| it.verdict != Verdict::Unverified || !is_settled(it));
        self.outcomes.extend(later.outcomes);
    }

    pub fn has(&self, verdict: Verdict) -> bool {
        self.outcomes.iter().any(|outcome| outcome.verdict == verdict)
    }

    pub fn is_half_made(&self) -> bool {
        let of_moves = self.outcomes.iter().filter_map(|outcome| outcome.run.as_ref());
        of_moves.chain([&self.run]).any(|run| run.half_made.is_some())
    }

    pub fn succeeded(&self) -> bool {
        !self.is_half_made() && self.outcomes.iter().all(Outcome::succeeded)
    }

    pub(super) fn expectations(&self) -> Vec<Expectation> {
        self.outcomes.iter().filter_map(|outcome| outcome.awaits.clone()).collect()
    }

    /// Takes what was seen of each of [`Self::expectations`].
    pub(super) fn observe(&mut self, observations: Vec<Observation>) {
        let awaiting = self.outcomes.iter_mut().filter(|outcome| outcome.awaits.is_some());
        for (outcome, Observation { awaited, seen, .. }) in awaiting.zip(observations) {
            outcome.verdict = if awaited.is_empty() { Verdict::Fixed } else { Verdict::Unverified };
            outcome.details = awaited.into_iter().chain(seen).map(Into::into).collect();
            outcome.awaits = None;
        }
    }
}
