//! A fix as the dialog tells it: the plan before, and the progress after.

use voltopo::diagnose::analysis::Finding;
use voltopo::plan::fixes::{Change, ProvedFix, Reason, Safety, Withheld};
use voltopo::words;

use super::phrases::command;
use super::{Cause, Document, Entry, Phrase, Tone};
use crate::engine::{Line, Progress, Receipt, Verdict, diff};
use crate::source::Flags;
use crate::view::fixes::{RESUME, original};

pub fn title(cause: &Cause) -> Phrase {
    Tone::Strong.of(format!("fix[{}]  {}", cause.rule, cause.object))
}

pub fn proposal(proposal: &ProvedFix) -> Document {
    let ProvedFix { finding, changes, caveats, expectation } = proposal;
    let mut page = plan(finding, safety(finding));
    let freed: Vec<_> = expectation.pods.iter().chain(&expectation.claims).collect();
    page.field(
        "steps",
        (1..).zip(changes).map(|(number, it)| format!("{number}. {}", it.step.summary)),
    );
    page.field("frees", (!freed.is_empty()).then(|| words::listed(freed)));
    page.data(&finding.data);
    page.field("note", caveats.iter().map(String::as_str));
    page.field("undo", [proposal.reversibility()]);
    // It comes last, since it may need scrolling.
    page.field("diff", changes.iter().flat_map(diff_lines));
    page
}

pub fn withheld(withheld: &Withheld, flags: &Flags) -> Document {
    let Withheld { finding, reason, changes } = withheld;
    let mut page = match reason {
        Reason::Unproved(_) => plan(finding, Tone::Warning.of("manual, and not proved safe: ")),
        _ => plan(finding, safety(finding)),
    };
    page.field("why not", (*reason != Reason::Manual).then(|| reason.to_string()));
    page.data(&finding.data);
    page.field("next", withheld.commands().iter().map(|line| command(flags, line)));
    page.field("diff", changes.iter().flat_map(diff_lines));
    page
}

pub fn progress(progress: &Progress) -> Vec<Entry> {
    let line = match progress {
        Progress::Wrote(text) => Tone::Good.marked("").plain(text.clone()),
        Progress::Waiting(text) => Tone::Faint.marked(format_args!("waiting for {text}")),
        Progress::Copied(text) => Tone::Faint.marked(text),
        Progress::Warning(text) => Tone::Warning.marked("").plain(text.clone()),
        Progress::Original(object, manifest) => {
            return original(object, manifest).map(|line| Tone::Faint.of(line).into()).collect();
        }
    };
    vec![line.into()]
}

/// How a fix ended, and the command that goes on from there.
pub fn receipt(receipt: &Receipt, flags: &Flags) -> Vec<Entry> {
    let mut page = Document::default();
    for outcome in &receipt.outcomes {
        page.say(match outcome.verdict {
            Verdict::Fixed | Verdict::Valid => Tone::Good.marked("Fixed."),
            Verdict::Unneeded => Tone::Info.marked("Not needed."),
            Verdict::Unverified => Tone::Warning.marked("Applied, but its effect was not seen."),
            Verdict::Failed if receipt.id.is_none() => {
                Tone::Error.marked("Failed. Nothing was changed.")
            }
            Verdict::Failed => Tone::Error.marked("Failed. Only the steps marked ✓ were made."),
        });
        outcome.details.iter().for_each(|detail| page.say(format!("  {detail}")));
    }
    if let Some(state) = &receipt.half_made {
        page.say(Tone::Error.marked(state));
        page.field("finish", [command(flags, RESUME)]);
    }
    let undo = receipt.id.iter().filter(|_| receipt.can_be_undone);
    page.field("undo", undo.map(|id| command(flags, &format!("kubectl voltopo undo {id}"))));
    page.entries
}

fn safety(finding: &Finding) -> Phrase {
    match finding.fix.safety {
        Safety::Disruptive => Tone::Error.of("DISRUPTIVE: "),
        safety => Tone::from(safety).of(format!("{safety}: ")),
    }
}

fn plan(finding: &Finding, safety: Phrase) -> Document {
    let mut page = Document::new(title(&Cause::of(finding)));
    page.field("plan", [safety.plain(&*finding.fix.summary)]);
    page
}

fn diff_lines(change: &Change) -> impl Iterator<Item = Phrase> {
    let lines = diff(change);
    let heading = (!lines.is_empty()).then(|| Tone::Strong.of(change.step.object.to_string()));
    heading.into_iter().chain(lines.into_iter().map(|line| match line {
        Line::Same(text) => Tone::Faint.of(format!("  {text}")),
        Line::Removed(text) => Tone::Error.of(format!("- {text}")),
        Line::Added(text) => Tone::Good.of(format!("+ {text}")),
    }))
}
