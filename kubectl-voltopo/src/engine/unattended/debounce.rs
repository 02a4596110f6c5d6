//! How long each finding has been seen.
//!
//! The grace runs from the times in objects. Those cannot tell when an old class was marked as the
//! default, or an old node lost its driver for a moment. Someone who watches can.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use voltopo::diagnose::analysis::FindingKey;

/// When each standing finding may be acted on.
#[derive(Clone, Default)]
pub struct Debounce {
    due: HashMap<FindingKey, Timestamp>,
    /// The time of the last analysis.
    now: Option<Timestamp>,
}

impl Debounce {
    /// Takes an analysis's findings, each with the time from which its grace ran.
    pub fn observe(
        &mut self,
        findings: impl Iterator<Item = (FindingKey, Option<Timestamp>)>,
        now: Timestamp,
        grace: SignedDuration,
    ) {
        let after_grace = |time: Timestamp| time.saturating_add(grace).unwrap_or(Timestamp::MAX);
        let due = findings.map(|(cause, since)| {
            // Nothing says that it is new if it was in its grace last time, or there was no last time.
            let has_waited = self.now.is_none_or(|last| since.map(after_grace) > Some(last));
            let first = if has_waited { now } else { after_grace(now) };
            let due = self.due.get(&cause).copied().unwrap_or(first);
            (cause, due)
        });
        *self = Self { due: due.collect(), now: Some(now) };
    }

    pub fn has_lasted(&self, cause: &FindingKey) -> bool {
        self.due.get(cause).is_some_and(|due| Some(*due) <= self.now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a finding whose objects date from `since` counts, at each second at which it is or is not seen.
    fn counts(since: i64, analyses: &[(i64, bool)]) -> Vec<bool> {
        let at = |second| Timestamp::from_second(second).unwrap();
        let cause = FindingKey { rule: "rule", object: None };
        let mut debounce = Debounce::default();
        let analyse = |(second, is_seen): &(i64, bool)| {
            let findings = is_seen.then(|| (cause.clone(), Some(at(since))));
            debounce.observe(findings.into_iter(), at(*second), SignedDuration::from_secs(100));
            debounce.has_lasted(&cause)
        };
        analyses.iter().map(analyse).collect()
    }

    #[test]
    fn a_new_finding_on_old_objects_waits_out_the_grace_without_a_break() {
        let steady = [(500, false), (510, true), (609, true), (610, true)];
        assert_eq!(counts(0, &steady), [false, false, false, true]);
        let broken = [(500, false), (510, true), (520, false), (530, true), (610, true)];
        assert_eq!(counts(0, &broken), [false; 5]);
    }

    #[test]
    fn no_finding_waits_twice() {
        assert_eq!(counts(0, &[(95, false), (105, true)]), [false, true]);
        assert_eq!(counts(0, &[(500, true)]), [true]);
    }
}
