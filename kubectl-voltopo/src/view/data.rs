//! Operations as data for programs. These shapes are documented, and must stay.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use voltopo::Text;
use voltopo::objects::{Command, Ref};
use voltopo::plan::fixes::{Change, ProvedFix, Reason, Safety, Step, Withheld};
use voltopo::plan::moves::{ProvedMove, Refusal};

use super::diff::{Line, diff, diff_of};
use super::overview::Overview;
use crate::engine::journal::Entry;
use crate::engine::{Kept, Outcome, Plan, Receipt, Reversal, Verdict};

#[derive(Serialize)]
pub struct Data<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<&'a Text>,
    #[serde(flatten)]
    body: Body<'a>,
    warnings: Vec<&'a Text>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'a> {
    Fixes {
        fixes: Vec<FixView<'a>>,
        withheld: Vec<WithheldView<'a>>,
        #[serde(flatten)]
        receipt: &'a Receipt,
    },
    Moves {
        summary: Overview,
        moves: &'a [ProvedMove],
        refused: Vec<Value>,
        outcomes: &'a [Outcome],
    },
    Undo {
        id: &'a str,
        user: &'a Text,
        undone: bool,
        steps: Vec<StepView>,
        #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
        move_back: Option<&'a ProvedMove>,
        lasting: Vec<Text>,
        losses: &'a [String],
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    Kept {
        unfinished: Vec<Value>,
        kept: &'a [Kept],
        snapshots: &'a [Ref],
    },
}

#[derive(Serialize)]
struct FixView<'a> {
    rule: &'a str,
    object: &'a Ref,
    safety: Safety,
    summary: &'a str,
    steps: Vec<StepView>,
    unblocks: &'a [Ref],
    caveats: &'a [String],
}

#[derive(Serialize)]
struct WithheldView<'a> {
    rule: &'a str,
    object: &'a Ref,
    reason: &'static str,
    message: String,
    commands: Vec<Command>,
}

#[derive(Serialize)]
pub(super) struct StepView {
    pub summary: Text,
    pub object: Ref,
    reversible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<Value>,
    pub diff: Vec<Line>,
}

impl<'a> Data<'a> {
    pub fn new(
        context: Option<&'a Text>,
        plan: &'a Plan,
        receipt: &'a Receipt,
        warnings: &'a [Text],
    ) -> Self {
        let mut warnings = warnings.iter().collect_vec();
        let body = match plan {
            Plan::Fixes(it) => Body::Fixes {
                fixes: it.agenda.proposals.iter().map(FixView::new).collect(),
                withheld: it.agenda.withheld.iter().map(WithheldView::new).collect(),
                receipt,
            },
            Plan::Moves(it) => Body::Moves {
                summary: Overview::of(it),
                moves: &it.plan.moves,
                refused: it.plan.refused.iter().map(refusal).collect(),
                outcomes: &receipt.outcomes,
            },
            Plan::Undo(reversal) => undo(reversal, receipt),
            Plan::Prune(it) => {
                warnings.splice(..0, &it.doubts);
                let unfinished = it.unfinished.iter().filter_map(unfinished).collect();
                Body::Kept { unfinished, kept: &it.kept, snapshots: &it.snapshots }
            }
        };
        Self { context, body, warnings }
    }
}

fn refusal(Refusal { object, obstacle }: &Refusal) -> Value {
    json!({"object": object, "message": obstacle.to_string()})
}

fn unfinished(entry: &Entry) -> Option<Value> {
    let summary = Text::from(entry.summary()?);
    Some(
        json!({"id": entry.id, "user": entry.user, "summary": summary, "state": entry.aftermath()}),
    )
}

fn undo<'a>(reversal: &'a Reversal, receipt: &Receipt) -> Body<'a> {
    let Reversal { entry, move_back, lasting, losses, .. } = reversal;
    let failure = receipt.outcomes.iter().find(|outcome| !outcome.succeeded());
    Body::Undo {
        id: &entry.id,
        user: &entry.user,
        undone: receipt.has(Verdict::Fixed) || !entry.is_open() && !entry.stands(),
        steps: undo_steps(reversal),
        move_back: move_back.as_ref(),
        lasting: lasting.iter().map(|change| change.as_str().into()).collect(),
        losses,
        error: failure.map(|outcome| outcome.details.join("; ")),
    }
}

pub(super) fn undo_steps(reversal: &Reversal) -> Vec<StepView> {
    let view = |(step, replaced): &(Step, Value)| {
        let diff = step.action.patch().map(|patch| diff_of(replaced, patch));
        StepView::new(step, diff.unwrap_or_default())
    };
    reversal.steps.iter().map(view).collect()
}

impl<'a> FixView<'a> {
    fn new(ProvedFix { finding, changes, caveats, expectation }: &'a ProvedFix) -> Self {
        Self {
            rule: finding.rule,
            object: &finding.object,
            safety: finding.fix.safety,
            summary: &finding.fix.summary,
            steps: changes.iter().map(StepView::from).collect(),
            unblocks: &expectation.pods,
            caveats,
        }
    }
}

impl<'a> WithheldView<'a> {
    fn new(withheld: &'a Withheld) -> Self {
        Self {
            rule: withheld.finding.rule,
            object: &withheld.finding.object,
            reason: match withheld.reason {
                Reason::Manual => "manual",
                Reason::Disruptive => "disruptive",
                Reason::Unnamed => "unnamed",
                Reason::Managed(..) => "managed",
                Reason::Unproved(_) => "unproved",
            },
            message: withheld.reason.to_string(),
            commands: withheld.commands(),
        }
    }
}

impl StepView {
    fn new(step: &Step, diff: Vec<Line>) -> Self {
        Self {
            summary: step.summary.as_str().into(),
            object: step.object.clone(),
            reversible: step.action.is_reversible(),
            patch: step.action.patch().cloned(),
            diff,
        }
    }
}

impl From<&Change> for StepView {
    fn from(change: &Change) -> Self {
        Self::new(&change.step, diff(change))
    }
}
