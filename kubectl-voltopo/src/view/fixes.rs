//! Fixes, as they are planned.

use voltopo::diagnose::analysis::{Finding, Summary};
use voltopo::plan::fixes::{Agenda, ProvedFix, Reason, Withheld};
use voltopo::words::{count, listed};

use super::data::StepView;
use super::diff::Line;
use super::{Document, Form, Tone};

impl Document {
    /// What will be done comes last, next to the question.
    pub(super) fn agenda(&mut self, agenda: &Agenda) {
        agenda.withheld.iter().for_each(|withheld| self.withheld(withheld));
        agenda.proposals.iter().for_each(|proposal| self.proposal(proposal));
    }

    /// A finding that only the grace keeps from being fixed. `now` is the command that does not wait.
    pub fn settling(&mut self, finding: &Finding, why: &str, now: &str) {
        self.about(Tone::Info, "waiting", finding);
        self.field("why", [why]);
        self.field("next", ["wait, or go on at once"]);
        self.add(Form::Code, Tone::Command.of(now));
        self.blank();
    }

    pub fn nothing_to_fix(&mut self, agenda: &Agenda, summary: &Summary) {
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
        self.say(text);
    }

    fn proposal(&mut self, proposal: &ProvedFix) {
        let ProvedFix { finding, changes, caveats, expectation } = proposal;
        let steps = Vec::from_iter(changes.iter().map(StepView::from));
        self.about(Tone::Good, "fix", finding);
        self.way_out("plan", finding);
        self.steps(&steps);
        let freed = expectation.pods.iter().chain(&expectation.claims);
        self.field("frees", freed.clone().next().map(|_| listed(freed)));
        self.data(&finding.data);
        self.field("note", caveats);
        self.field("undo", [proposal.reversibility()]);
        self.end_of_steps(&steps);
    }

    fn withheld(&mut self, withheld: &Withheld) {
        let Withheld { finding, reason, changes } = withheld;
        let steps = Vec::from_iter(changes.iter().map(StepView::from));
        self.about(finding.severity.into(), "left", finding);
        self.field("why", [reason.to_string()]);
        self.data(&finding.data);
        self.steps(&steps);
        let doubt = if matches!(reason, Reason::Unproved(_)) {
            "manual, and not proved safe: "
        } else {
            ""
        };
        self.field("next", [Tone::Warning.of(doubt).plain(&*finding.fix.summary)]);
        self.commands(&withheld.commands());
        self.end_of_steps(&steps);
    }

    pub(super) fn steps(&mut self, steps: &[StepView]) {
        for (number, step) in (1..).zip(steps) {
            self.field(&format!("step {number}"), [&step.summary]);
            if !self.is_pane {
                self.diff(&step.diff);
            }
        }
    }

    /// On a pane the diffs come last, since they may need scrolling.
    pub(super) fn end_of_steps(&mut self, steps: &[StepView]) {
        let is_pane = self.is_pane;
        for step in steps.iter().filter(|step| is_pane && !step.diff.is_empty()) {
            self.field("diff", [Tone::Strong.of(step.object.to_string())]);
            self.diff(&step.diff);
        }
        self.blank();
    }

    fn diff(&mut self, lines: &[Line]) {
        lines.iter().for_each(|line| self.add(Form::Code, line.tone.of(line.text.clone())));
    }
}
