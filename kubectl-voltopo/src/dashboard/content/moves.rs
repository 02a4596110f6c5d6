//! A move or an undo as the dialog tells it.

use voltopo::objects::Command;
use voltopo::plan::moves::{Plan, ProvedMove, Refusal};
use voltopo::words;

use super::phrases::command;
use super::{Document, Entry, Tone};
use crate::engine::{Moved, Reversal, Verdict};
use crate::source::Flags;
use crate::view::moves::{RESUME, fields};

pub fn plan(page: &mut Document, Plan { moves, refused, settled }: &Plan, flags: &Flags) {
    for Refusal { object, obstacle } in refused {
        page.say(Tone::Error.marked(format_args!("{object} cannot move: {obstacle}.")));
    }
    moves.iter().for_each(|it| proposal(page, it));
    if let Some(claim) = settled.first().filter(|_| moves.is_empty() && refused.is_empty()) {
        page.say(format!(
            "{} can stay: a move would free no pod. To move it anyway, name a place:",
            words::listed(settled)
        ));
        let line = Command::voltopo("move").on(claim).args(["--to-zone", "ZONE"]);
        page.field("next", [command(flags, &format!("# {line}"))]);
    }
}

pub fn proposal(page: &mut Document, proposal: &ProvedMove) {
    page.field("to", Some(proposal.place.to_string()).filter(|place| !place.is_empty()));
    fields(proposal).into_iter().for_each(|(label, lines)| page.field(label, lines));
}

pub fn reversal(page: &mut Document, reversal: &Reversal) {
    let steps = (1..).zip(reversal.steps());
    page.field("steps", steps.map(|(number, step)| format!("{number}. {}", step.summary)));
    page.field("stays", reversal.lasting.iter().map(String::as_str));
    page.field("effect", reversal.losses.iter().map(|loss| Tone::Warning.of(loss.as_str())));
}

/// How moves ended, and the commands that go on from there.
pub fn outcomes(outcomes: &[Moved], flags: &Flags) -> Vec<Entry> {
    let mut page = Document::default();
    for Moved { verdict, details, id, can_be_undone, half_made, .. } in outcomes {
        page.say(match verdict {
            Verdict::Fixed | Verdict::Unneeded | Verdict::Valid => Tone::Good.marked("Moved."),
            Verdict::Unverified => {
                Tone::Warning.marked("Moved, but its pod was not seen to start.")
            }
            Verdict::Failed => Tone::Error.marked("Not moved."),
        });
        details.iter().for_each(|detail| page.say(format!("  {detail}")));
        if let Some(state) = half_made {
            page.say(Tone::Error.marked(state));
            page.field("finish", [command(flags, RESUME)]);
        }
        let undo = id.iter().filter(|_| *can_be_undone || half_made.is_some());
        page.field("undo", undo.map(|id| command(flags, &format!("kubectl voltopo undo {id}"))));
    }
    page.entries
}
