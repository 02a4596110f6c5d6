//! Any operation: its plan, its progress and its receipt.

use voltopo::Text;
use voltopo::objects::Command;
use voltopo::procedure::moves::Downtime;
use voltopo::words::{count, listed, span};

use super::data::undo_steps;
use super::{Document, Form, Phrase, Tone};
use crate::cluster::connection::Connection;
use crate::engine::journal::Entry;
use crate::engine::{Outcome, Plan, Progress, Receipt, Reversal, Subject, Trace, Verdict};

/// The column at which the text of a line of progress begins.
const PROGRESS: usize = 8;

/// What a user is asked before a plan is carried out in some place.
pub fn question(plan: &Plan, place: &str) -> String {
    match plan {
        Plan::Fixes(it) => format!("Apply {} to {place}?", count(it.agenda.proposals.len(), "fix")),
        Plan::Moves(_) => format!("Make {} in {place}?", count(plan.moves().len(), "move")),
        Plan::Undo(it) if it.move_back.is_some() => "Go back to the old disk?".to_owned(),
        Plan::Undo(it) => format!("Take back {}?", count(it.steps.len(), "change")),
        Plan::Prune(_) => "Let them go?".to_owned(),
    }
}

impl Document {
    pub fn cluster(&mut self, connection: &Connection) {
        let server = connection.server().clone();
        let line = match connection.context() {
            Some(context) => Phrase::from("Context ")
                .and(Tone::Strong, context.clone())
                .plain(format!(" ({server})")),
            None => Phrase::from("Server ").and(Tone::Strong, server),
        };
        self.add(Form::Verbatim, line);
        self.blank();
    }

    pub fn plan(&mut self, plan: &Plan) {
        match plan {
            Plan::Fixes(fixes) => self.agenda(&fixes.agenda),
            Plan::Moves(moves) => self.moves(moves),
            Plan::Undo(reversal) => self.reversal(reversal),
            Plan::Prune(pruning) => self.pruning(pruning),
        }
    }

    fn reversal(&mut self, reversal: &Reversal) {
        if let Some(proposal) = &reversal.move_back {
            return self.one_move(proposal);
        }
        let steps = undo_steps(reversal);
        self.heading(Tone::Warning.of("undo"), &reversal.entry.id);
        self.field("by", Some(&reversal.entry.user).filter(|user| !user.is_empty()));
        self.steps(&steps);
        self.field("plan", steps.is_empty().then_some("nothing is left to take back"));
        self.field("stays", &reversal.lasting);
        self.field("effect", &reversal.losses);
        self.end_of_steps(&steps);
    }

    pub fn interrupted(&mut self, entry: &Entry) {
        self.half_made("interrupted", entry);
        self.blank();
    }

    pub(super) fn half_made(&mut self, word: &str, entry: &Entry) {
        self.heading(Tone::Warning.of(word), &entry.id);
        self.field("by", Some(&entry.user).filter(|user| !user.is_empty()));
        self.field("reason", &entry.reason);
        self.field("made", entry.made().map(|record| &record.step.summary));
        self.field("begun", entry.in_flight().map(|record| &record.step.summary));
        self.field("begun", entry.summary());
        self.field("state", entry.aftermath());
    }

    pub fn progress(&mut self, progress: &Progress) {
        self.progress_after(Phrase::default(), progress);
    }

    fn progress_after(&mut self, lead: Phrase, progress: &Progress) {
        let (word, text) = match progress {
            Progress::Wrote(text) => (Tone::Good.of("  done  "), text.clone()),
            Progress::Waiting(text) => {
                (Tone::Faint.of("  wait  "), Text::from(format!("for {text}")))
            }
            Progress::Copied(text) => (Tone::Faint.of("  copy  "), text.clone()),
            Progress::Warning(text) => (Tone::Warning.of("  warn  "), text.clone()),
            Progress::About(claim, line) => {
                let lead = format!(
                    "{} {}/{}",
                    self.now.strftime("%H:%M:%SZ"),
                    claim.namespace,
                    claim.name
                );
                return self.progress_after(Tone::Faint.of(lead), line);
            }
            Progress::Standing(_) => return,
            Progress::Ended(id) => return self.say(format!("{id} is no longer half made.")),
            Progress::Original(object, manifest) => {
                let why =
                    format!("# {object} before it is deleted. Keep this: the cluster has no copy.");
                let yaml =
                    serde_saphyr::to_string(manifest).unwrap_or_else(|_| manifest.to_string());
                let lines = [why.as_str()].into_iter().chain(yaml.lines());
                return lines.for_each(|line| self.add(Form::Verbatim, line));
            }
        };
        self.add(Form::Hanging(PROGRESS), lead.then(word).plain(text));
    }

    pub fn outcomes(&mut self, outcomes: &[Outcome]) {
        outcomes.iter().for_each(|outcome| self.verdict(outcome));
        if outcomes.iter().any(|it| it.run.as_ref().is_some_and(|run| run.can_be_undone)) {
            let list = self.flags.quote(&Command::voltopo("move --list"));
            self.blank();
            self.add(
                Form::Verbatim,
                format!("The old disks are kept, and cost what they did: {list}"),
            );
        }
    }

    /// The outcomes, the state that they leave, and the command that goes on from there.
    pub fn receipt(&mut self, receipt: &Receipt, again: &Command) {
        let subject = receipt.outcomes.first().map(|outcome| &outcome.subject);
        if matches!(subject, Some(Subject::Finding { .. } | Subject::Claims { .. })) {
            self.blank();
        }
        self.outcomes(&receipt.outcomes);
        if matches!(subject, Some(Subject::Finding { .. })) {
            self.blank();
            self.after_fixes(receipt, again);
        }
    }

    fn verdict(&mut self, Outcome { subject, verdict, details, downtime, run, .. }: &Outcome) {
        let (word, tone) = match verdict {
            Verdict::Fixed => ("fixed", Tone::Good),
            Verdict::Valid => ("valid", Tone::Good),
            Verdict::Unneeded => ("unneeded", Tone::Info),
            Verdict::Unverified => ("unverified", Tone::Warning),
            Verdict::Failed => ("failed", Tone::Error),
        };
        match (subject, verdict) {
            (Subject::Finding { rule, object }, _) => {
                self.heading(tone.of(format!("{word}[{rule}]")), object)
            }
            (Subject::Claims { claims }, Verdict::Fixed) => {
                self.heading(tone.of("moved"), listed(claims))
            }
            (Subject::Claims { claims }, _) => self.heading(tone.of(word), listed(claims)),
            (Subject::Run { id }, Verdict::Fixed) => return self.say(format!("{id} is undone.")),
            (Subject::Run { id }, _) => {
                let (why, again) = (details.join("; "), self.undo_command(id));
                return self.say(format!("Not undone: {why}. {again} takes it up from here."));
            }
        }
        details.iter().for_each(|detail| self.indented(detail));
        for Downtime { pod, seconds } in downtime {
            self.indented(format!("{} was down for {}", pod.short(), span(*seconds)));
        }
        let Some(Trace { id: Some(id), can_be_undone, half_made }) = run else { return };
        let (resume, undo) =
            (self.flags.quote(&Command::voltopo("move --resume")), self.undo_command(id));
        if let Some(state) = half_made {
            self.add(
                Form::Verbatim,
                format!("  {state} {resume} finishes it, and {undo} takes it back."),
            );
        } else if *can_be_undone {
            self.add(Form::Verbatim, format!("  To take it back: {undo}"));
        }
    }

    fn after_fixes(&mut self, receipt: &Receipt, again: &Command) {
        let (Trace { id, can_be_undone, half_made }, again) =
            (&receipt.run, self.flags.quote(again));
        let state = match half_made {
            Some(state) => Some(format!(
                "{state} {} finishes it.",
                self.flags.quote(&Command::voltopo("fix").args(["--resume"]))
            )),
            None if receipt.has(Verdict::Failed) => Some(match id {
                None => format!("Nothing was changed. {again} plans again."),
                Some(_) => format!("Only the steps marked done were made. {again} plans the rest."),
            }),
            None if receipt.has(Verdict::Unverified) => Some(format!(
                "The changes were made, but their effect was not seen. {} shows how things stand.",
                self.flags.quote(&Command::voltopo("explain"))
            )),
            None => None,
        };
        let undo = id.as_ref().filter(|_| *can_be_undone);
        let undo = undo.map(|id| format!("To take it back: {}", self.undo_command(id)));
        state.into_iter().chain(undo).for_each(|sentence| self.add(Form::Verbatim, sentence));
    }

    fn undo_command(&self, id: &str) -> String {
        self.flags.quote(&Command::voltopo("undo").args([id]))
    }
}
