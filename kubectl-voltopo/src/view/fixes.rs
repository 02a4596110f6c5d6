//! `fix` as text and as data.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use voltopo::Text;
use voltopo::diagnose::analysis::{Finding, Summary};
use voltopo::objects::Ref;
use voltopo::plan::fixes::{Agenda, Change, ProvedFix, Reason, Safety, Step, Withheld};
use voltopo::words::{count, listed};

use super::Page;
use super::style::{self, Paint};
use crate::cluster::connection::Connection;
use crate::engine::{Line, Outcome, Progress, Receipt, Verdict, diff};
use crate::source::Source;

/// The column at which a diff begins.
const DIFF: usize = 12;
/// The command that ends what is half made, and reaches no further.
pub const RESUME: &str = "kubectl voltopo fix --resume";

/// A manifest as lines to keep, under a comment that says why.
pub fn original(object: &Ref, manifest: &Value) -> impl Iterator<Item = String> + use<> {
    let heading = format!("# {object} before it is deleted. Keep this: the cluster has no copy.");
    let text = serde_saphyr::to_string(manifest).unwrap_or_else(|_| manifest.to_string());
    let lines = text.lines().map(|line| voltopo::printable(line).into_owned());
    [heading].into_iter().chain(lines.collect::<Vec<_>>())
}

impl Page<'_> {
    pub fn cluster(&mut self, connection: &Connection) -> io::Result<()> {
        let server = connection.server();
        match connection.context() {
            Some(context) => {
                writeln!(self.out, "Context {} ({server})\n", context.paint(style::STRONG))
            }
            None => writeln!(self.out, "Server {}\n", server.paint(style::STRONG)),
        }
    }

    /// What will be done comes last, next to the question.
    pub fn agenda(&mut self, agenda: &Agenda) -> io::Result<()> {
        agenda.withheld.iter().try_for_each(|withheld| self.withheld(withheld))?;
        agenda.proposals.iter().try_for_each(|proposal| self.proposal(proposal))
    }

    /// A finding that only the grace keeps from being fixed. `now` is the command that does not wait.
    pub fn settling(&mut self, finding: &Finding, why: &str, now: &str) -> io::Result<()> {
        self.title("waiting", style::INFO, finding)?;
        self.field("why", [why])?;
        self.field("next", ["wait, or go on at once"])?;
        writeln!(self.out, "{:DIFF$}{}", "", now.paint(style::COMMAND))?;
        writeln!(self.out)
    }

    pub fn nothing_to_fix(&mut self, agenda: &Agenda, summary: &Summary) -> io::Result<()> {
        let mut text = match agenda.withheld.len() {
            0 if summary.settling > 0 => "Nothing to fix yet.".to_owned(),
            0 => "Nothing to fix.".to_owned(),
            left => format!("Nothing to apply, with {} left as shown.", count(left, "finding")),
        };
        if summary.settling > 0 {
            text +=
                &format!(" Younger than the grace: {} (fix with --grace 0s).", summary.settling);
        }
        if summary.not_checked > 0 {
            text += &format!(" Not checked: {} (`check` lists them).", summary.not_checked);
        }
        self.out.hanging("", 0, &text)
    }

    fn proposal(&mut self, proposal: &ProvedFix) -> io::Result<()> {
        let ProvedFix { finding, changes, caveats, expectation } = proposal;
        self.title("fix", style::GOOD, finding)?;
        self.field("plan", [format!("{}: {}", finding.fix.safety, finding.fix.summary)])?;
        self.changes(changes)?;
        let freed = expectation.pods.iter().chain(&expectation.claims);
        self.field("frees", freed.clone().next().map(|_| listed(freed)))?;
        self.data(&finding.data)?;
        self.field("note", caveats)?;
        self.field("undo", [proposal.reversibility()])?;
        writeln!(self.out)
    }

    fn withheld(&mut self, withheld: &Withheld) -> io::Result<()> {
        let Withheld { finding, reason, changes } = withheld;
        self.title("left", style::of(finding.severity), finding)?;
        self.field("why", [reason.to_string()])?;
        self.data(&finding.data)?;
        self.changes(changes)?;
        self.field(
            "next",
            [match reason {
                Reason::Unproved(_) => {
                    format!("manual, and not proved safe: {}", finding.fix.summary)
                }
                _ => finding.fix.summary.to_string(),
            }],
        )?;
        self.commands(&withheld.commands())?;
        writeln!(self.out)
    }

    fn title(&mut self, word: &str, style: anstyle::Style, finding: &Finding) -> io::Result<()> {
        let heading = format!("{word}[{}]", finding.rule);
        writeln!(self.out, "{}  {}", heading.paint(style), finding.object.paint(style::STRONG))?;
        self.out.hanging("  ", 2, &finding.message)
    }

    fn changes(&mut self, changes: &[Change]) -> io::Result<()> {
        self.steps(&changes.iter().map(StepView::from).collect::<Vec<_>>())
    }

    pub(super) fn steps(&mut self, steps: &[StepView]) -> io::Result<()> {
        for (number, step) in (1..).zip(steps) {
            self.field(&format!("step {number}"), [&step.summary])?;
            for line in &step.diff {
                let style = match line {
                    Line::Same(_) => style::FAINT,
                    Line::Removed(_) => style::REMOVED,
                    Line::Added(_) => style::ADDED,
                };
                writeln!(self.out, "{:DIFF$}{}", "", line.paint(style))?;
            }
        }
        Ok(())
    }

    pub fn progress(&mut self, progress: &Progress) -> io::Result<()> {
        let (word, style, text) = match progress {
            Progress::Wrote(text) => ("done", style::GOOD, text.to_string()),
            Progress::Waiting(text) => ("wait", style::FAINT, format!("for {text}")),
            Progress::Copied(text) => ("copy", style::FAINT, text.to_string()),
            Progress::Warning(text) => ("warn", style::WARNING, text.to_string()),
            Progress::Original(object, manifest) => {
                return original(object, manifest).try_for_each(|it| writeln!(self.out, "{it}"));
            }
        };
        self.out.hanging(format_args!("  {}  ", word.paint(style)), 8, &text)
    }

    pub fn outcomes(&mut self, outcomes: &[Outcome]) -> io::Result<()> {
        for Outcome { rule, object, verdict, details } in outcomes {
            let (word, style) = match verdict {
                Verdict::Fixed => ("fixed", style::GOOD),
                Verdict::Valid => ("valid", style::GOOD),
                Verdict::Unneeded => ("unneeded", style::INFO),
                Verdict::Unverified => ("unverified", style::WARNING),
                Verdict::Failed => ("failed", style::ERROR),
            };
            let heading = format!("{word}[{rule}]");
            writeln!(self.out, "{}  {}", heading.paint(style), object.paint(style::STRONG))?;
            details.iter().try_for_each(|detail| self.out.hanging("  ", 2, detail))?;
        }
        Ok(())
    }

    /// The outcomes, the state that they leave, and the command that goes on from there.
    pub fn receipt(&mut self, receipt: &Receipt, again: &str) -> io::Result<()> {
        writeln!(self.out)?;
        self.outcomes(&receipt.outcomes)?;
        writeln!(self.out)?;
        let command = |command: &str| format!("`{}`", self.flags.complete(command));
        let undo = receipt.id.as_ref().map(|id| command(&format!("kubectl voltopo undo {id}")));
        let has = |verdict| receipt.outcomes.iter().any(|it| it.verdict == verdict);
        let state = match (&receipt.half_made, &receipt.id) {
            (Some(state), _) => Some(format!("{state} {} finishes it.", command(RESUME))),
            (None, None) if has(Verdict::Failed) => {
                Some(format!("Nothing was changed. {} plans again.", command(again)))
            }
            (None, _) if has(Verdict::Failed) => Some(format!(
                "Only the steps marked done were made. {} plans the rest.",
                command(again)
            )),
            (None, _) if has(Verdict::Unverified) => Some(format!(
                "The changes were made, but their effect was not seen. {} shows how things stand.",
                command("kubectl voltopo explain")
            )),
            (None, _) => None,
        };
        let undo =
            undo.filter(|_| receipt.can_be_undone).map(|it| format!("To take it back: {it}"));
        state.iter().chain(&undo).try_for_each(|sentence| writeln!(self.out, "{sentence}"))
    }
}

/// A run of `fix` as data.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<&'a Text>,
    fixes: Vec<FixView<'a>>,
    withheld: Vec<WithheldView<'a>>,
    #[serde(flatten)]
    receipt: &'a Receipt,
    warnings: &'a [Text],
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
    commands: Vec<voltopo::objects::Command>,
}

#[derive(Serialize)]
pub(super) struct StepView {
    summary: String,
    object: Ref,
    reversible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<Value>,
    diff: Vec<Line>,
}

impl<'a> Document<'a> {
    pub fn new(
        source: &'a Source,
        agenda: &'a Agenda,
        receipt: &'a Receipt,
        warnings: &'a [Text],
    ) -> Self {
        let context = source.context();
        let fix = |ProvedFix { finding, changes, caveats, expectation }: &'a ProvedFix| FixView {
            rule: finding.rule,
            object: &finding.object,
            safety: finding.fix.safety,
            summary: &finding.fix.summary,
            steps: changes.iter().map(StepView::from).collect(),
            unblocks: &expectation.pods,
            caveats,
        };
        let withheld = |withheld: &'a Withheld| WithheldView {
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
        };
        let fixes = agenda.proposals.iter().map(fix).collect();
        let withheld = agenda.withheld.iter().map(withheld).collect();
        Self { context, fixes, withheld, receipt, warnings }
    }
}

impl StepView {
    pub fn new(step: &Step, diff: Vec<Line>) -> Self {
        Self {
            summary: voltopo::printable(&step.summary).into_owned(),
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
