//! `simulate drain` and `simulate remove` as text.

use std::io;

use voltopo::simulate::{Action, Outcome};
use voltopo::words;

use super::{ONE_OUTCOME, all_clear, tally};
use crate::view::Page;
use crate::view::style::{ERROR, WARNING};

impl Page<'_> {
    pub fn outcome(&mut self, outcome: &Outcome) -> io::Result<()> {
        self.stuck("stranded", &outcome.stranded)?;
        self.stuck("blocked", &outcome.blocked)?;
        self.only_copies(&outcome.data)?;
        self.moved(&outcome.moved, "COULD MOVE TO")?;
        self.not_checked(&outcome.not_checked)?;
        self.left(&outcome.left)?;
        if !outcome.drain_flags.is_empty() {
            self.sentence(&format!(
                "kubectl drain would need {}.",
                words::listed(&outcome.drain_flags)
            ))?;
        }
        self.sentence(&verdict(outcome))?;
        if outcome.moved.is_empty() { Ok(()) } else { self.sentence(ONE_OUTCOME) }
    }
}

fn verdict(outcome: &Outcome) -> String {
    let (doing, safe) = match outcome.action {
        Action::Drain => ("Draining", "safe to drain"),
        Action::Remove => ("Removing", "nothing is stranded or lost"),
    };
    let lost = outcome.data.iter().filter(|copy| copy.lost).count();
    let found = tally(&[
        (outcome.stranded.len(), "pod", "stranded (no node could take it)", ERROR),
        (outcome.blocked_pods(), "pod", "blocked", ERROR),
        (lost, "volume", "lost", ERROR),
        (outcome.data.len() - lost, "volume", "out of reach", WARNING),
        (outcome.moved.iter().filter(|it| it.risk.is_some()).count(), "pod", "at risk", WARNING),
        (outcome.elsewhere, "problem", "in other namespaces", WARNING),
    ]);
    let found =
        if found.is_empty() { all_clear(safe, !outcome.not_checked.is_empty()) } else { found };
    format!(
        "{doing} {}: {found}; {} moved.",
        words::listed(&outcome.nodes),
        words::count(outcome.moved.len(), "pod")
    )
}
