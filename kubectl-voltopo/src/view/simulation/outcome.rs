//! `simulate drain` and `simulate remove`.

use voltopo::simulate::{Action, Outcome};
use voltopo::words;

use super::{ONE_OUTCOME, all_clear, tally};
use crate::view::{Document, Phrase, Tone};

impl Document {
    pub fn outcome(&mut self, outcome: &Outcome) {
        if self.is_pane {
            self.say(verdict(outcome));
            self.blank();
        }
        self.stuck("stranded", &outcome.stranded);
        self.stuck("blocked", &outcome.blocked);
        self.only_copies(&outcome.data);
        self.moved(&outcome.moved, "COULD MOVE TO");
        self.not_checked(&outcome.not_checked);
        self.left(&outcome.left);
        if !outcome.drain_flags.is_empty() {
            self.say(format!("kubectl drain would need {}.", words::listed(&outcome.drain_flags)));
        }
        if !self.is_pane {
            self.say(verdict(outcome));
        }
        if !outcome.moved.is_empty() {
            self.say(ONE_OUTCOME);
        }
    }
}

fn verdict(outcome: &Outcome) -> Phrase {
    let (doing, safe) = match outcome.action {
        Action::Drain => ("Draining", "safe to drain"),
        Action::Remove => ("Removing", "nothing is stranded or lost"),
    };
    let lost = outcome.data.iter().filter(|copy| copy.lost).count();
    let found = tally(&[
        (outcome.stranded.len(), "pod", "stranded (no node could take it)", Tone::Error),
        (outcome.blocked_pods(), "pod", "blocked", Tone::Error),
        (lost, "volume", "lost", Tone::Error),
        (outcome.data.len() - lost, "volume", "out of reach", Tone::Warning),
        (
            outcome.moved.iter().filter(|it| it.risk.is_some()).count(),
            "pod",
            "at risk",
            Tone::Warning,
        ),
        (outcome.elsewhere, "problem", "in other namespaces", Tone::Warning),
    ]);
    let found =
        if found.is_empty() { all_clear(safe, !outcome.not_checked.is_empty()) } else { found };
    let moved = words::count(outcome.moved.len(), "pod");
    Phrase::from(format!("{doing} {}: ", words::listed(&outcome.nodes)))
        .then(found)
        .plain(format!("; {moved} moved."))
}
