//! What may be changed with nobody watching.
//!
//! The controller's memory is the cluster's journal, so that it holds for whichever replica leads.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use voltopo::diagnose::analysis::{Finding, Severity};
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::plan::fixes::{Change, ProvedFix, Safety, Step};
use voltopo::{Text, words};

use crate::engine::journal::Entry;

pub(super) const HOUR: SignedDuration = SignedDuration::from_hours(1);
/// How often an object is tried within an hour before something is taken to be in the way.
const TRIES: usize = 3;

#[derive(Clone)]
pub struct Bounds {
    /// Only these, if there are any.
    pub rules: Vec<Text>,
    pub namespaces: Vec<Text>,
    pub changes_per_hour: usize,
}

/// Why a safe fix is not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipReason {
    Stale,
    Ceiling,
    Undone,
    Repeated,
    Excluded,
    Managed,
    Unproved,
    Failing,
}

/// A reason, and the same in words with the way out.
pub type Refusal = (SkipReason, String);

/// One run of this process. Those that change nothing leave no trace in the journal.
pub(super) struct Attempt {
    pub at: Timestamp,
    pub id: Option<String>,
    pub objects: Vec<Ref>,
}

/// All that is known of earlier runs.
pub(super) struct History<'a> {
    pub entries: &'a [Entry],
    pub attempts: &'a [Attempt],
    pub now: Timestamp,
    /// Otherwise only the attempts of this process count, and a revert by hand is one of the tries.
    pub is_controller: bool,
}

impl Bounds {
    /// Whether a finding is to be fixed, and as seen from which namespace if they are limited.
    pub(super) fn takes_up(&self, finding: &Finding) -> Option<Option<&Text>> {
        let is_wanted = finding.severity > Severity::Info
            && finding.fix.safety == Safety::Safe
            && finding.fix.plan.as_ref().is_some_and(|plan| !plan.only_when_named)
            && (self.rules.is_empty() || self.rules.iter().any(|rule| rule == finding.rule));
        let is_concerned = |name: &&Text| finding.objects().any(|it| it.namespace == **name);
        let namespace = self.namespaces.iter().find(is_concerned);
        (is_wanted && (namespace.is_some() || self.namespaces.is_empty())).then_some(namespace)
    }

    pub(super) fn admit(&self, proposal: &ProvedFix, history: &History<'_>) -> Result<(), Refusal> {
        if self.takes_up(&proposal.finding).is_none() {
            return Err((SkipReason::Excluded, "it has no fix within the bounds".to_owned()));
        }
        for change in &proposal.changes {
            self.admit_object(proposal.finding.rule, change)?;
            history.admit(&change.step)?;
        }
        self.admit_more(proposal.changes.len(), history)
    }

    pub(super) fn admit_more(&self, changes: usize, history: &History<'_>) -> Result<(), Refusal> {
        let ceiling = self.changes_per_hour;
        if history.recent_changes().count() + changes <= ceiling {
            return Ok(());
        }
        let ceiling = words::count(ceiling, "change");
        Err((SkipReason::Ceiling, format!("it would pass the ceiling of {ceiling} an hour")))
    }

    fn admit_object(&self, rule: &str, change: &Change) -> Result<(), Refusal> {
        let object = &change.step.object;
        let is_elsewhere = !object.namespace.is_empty()
            && !self.namespaces.is_empty()
            && !self.namespaces.contains(&object.namespace);
        let why = if !change.step.is_patch() {
            "would be deleted"
        } else if !change.step.is_safe_patch() {
            "is of a kind that only a person may change"
        } else if change.before.meta().ignores(rule) {
            "is annotated to ignore the rule"
        } else if is_elsewhere {
            "is outside the namespaces that may be fixed"
        } else {
            return Ok(());
        };
        Err((SkipReason::Excluded, format!("{object} {why}")))
    }
}

impl History<'_> {
    pub fn admit(&self, step: &Step) -> Result<(), Refusal> {
        let object = &step.object;
        // A claim can be given a wrong node again and again, by nobody's wish.
        let recurs = object.known_kind() == Some(Kind::PersistentVolumeClaim);
        let counts = |it: &&Entry| it.undoes.is_none() && (self.is_controller || self.is_own(it));
        for entry in self.entries.iter().filter(counts) {
            let is_undone = entry.is_undone(self.entries);
            let is_taken_back = |made: &Step| match is_undone && made.action.is_reversible() {
                true => made.object == *object,
                // It is called for again, so someone has reverted it by hand.
                false => {
                    self.is_controller
                        && !recurs
                        && (&made.object, &made.action) == (object, &step.action)
                }
            };
            if entry.made().any(|record| is_taken_back(&record.step)) {
                let why = format!("what run {} did to {object} was undone", entry.id);
                return Err((SkipReason::Undone, why));
            }
        }
        if self.recent_changes().filter(|it| *it == object).count() >= TRIES {
            let why = format!("{object} has needed {TRIES} fixes within an hour");
            return Err((SkipReason::Repeated, why));
        }
        let failed = self.attempts.iter().filter(|it| it.id.is_none() && self.is_recent(it.at));
        if failed.filter(|it| it.objects.contains(object)).count() >= TRIES {
            return Err((
                SkipReason::Repeated,
                format!("{TRIES} tries on {object} failed within an hour"),
            ));
        }
        Ok(())
    }

    /// The object of each change in the last hour. The journal keeps only so many runs.
    fn recent_changes(&self) -> impl Iterator<Item = &Ref> {
        let own = self.entries.iter().filter(|it| self.is_own(it) && self.is_recent(it.started));
        let journalled = own.flat_map(|entry| entry.made().map(|record| &record.step.object));
        let is_forgotten = |id: &String| !self.entries.iter().map(|entry| &entry.id).contains(id);
        let forgotten = (self.attempts.iter())
            .filter(move |it| self.is_recent(it.at) && it.id.as_ref().is_some_and(is_forgotten));
        journalled.chain(forgotten.flat_map(|attempt| &attempt.objects))
    }

    fn is_own(&self, entry: &Entry) -> bool {
        self.is_controller && entry.is_controllers()
            || self.attempts.iter().any(|attempt| attempt.id.as_ref() == Some(&entry.id))
    }

    fn is_recent(&self, at: Timestamp) -> bool {
        self.now.duration_since(at) < HOUR
    }
}

impl SkipReason {
    /// Each with its name in the metrics.
    pub const ALL: [(Self, &str); 8] = [
        (Self::Stale, "stale"),
        (Self::Ceiling, "ceiling"),
        (Self::Undone, "undone"),
        (Self::Repeated, "repeated"),
        (Self::Excluded, "excluded"),
        (Self::Managed, "managed"),
        (Self::Unproved, "unproved"),
        (Self::Failing, "failing"),
    ];
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use voltopo::Snapshot;
    use voltopo::keys;
    use voltopo::plan::fixes::{Agenda, FixSettings, Selection};
    use voltopo::procedure::{self, Record};
    use voltopo_tests::{fixture, read_objects};

    use voltopo::plan::fixes::Action;

    use super::*;
    use crate::engine::journal::State;

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    /// It restricts a class, and releases a claim in `app`.
    fn proposal(class_ignores: &str) -> ProvedFix {
        let decode = |mut object: Value| {
            let kind = Kind::recognize("", object["kind"].as_str()?)?;
            if kind == Kind::StorageClass {
                object["metadata"]["annotations"][keys::IGNORE] = json!(class_ignores);
            }
            kind.decode(object).ok()
        };
        let objects = read_objects(fixture("cases/hetzner-robot-node.yaml")).unwrap();
        let objects = objects.into_iter().filter_map(decode).collect();
        let snapshot = Snapshot { objects, taken: NOW, ..Snapshot::default() };
        let rules = vec!["selected-node-lacks-driver".into()];
        let selection = Selection { rules, ..Selection::default() };
        Agenda::plan(&snapshot, &selection, &FixSettings::default()).proposals.remove(0)
    }

    fn bounds(rules: &[&str], namespaces: &[&str], changes_per_hour: usize) -> Bounds {
        let [rules, namespaces] =
            [rules, namespaces].map(|it| it.iter().map(|it| (*it).into()).collect());
        Bounds { rules, namespaces, changes_per_hour }
    }

    fn run(user: &str, minutes_ago: i64, state: State, step: &Step) -> Entry {
        let record = Record { state: procedure::State::Made, ..Record::new(step, json!({})) };
        let entry = json!({
            "version": 2, "id": "a", "cluster": "", "server": "", "user": user, "revision": 1,
            "started": NOW - SignedDuration::from_mins(minutes_ago), "state": state, "writes": [record],
        });
        serde_json::from_value(entry).unwrap()
    }

    #[test]
    fn only_safe_fixes_of_the_chosen_rules_and_namespaces_are_taken_up() {
        let mut finding = proposal("").finding;
        assert_eq!(bounds(&[], &[], 9).takes_up(&finding), Some(None));
        assert_eq!(
            bounds(&[finding.rule], &["a", "app"], 9).takes_up(&finding),
            Some(Some(&"app".into()))
        );
        assert_eq!(bounds(&["selected-node-gone"], &[], 9).takes_up(&finding), None);
        assert_eq!(bounds(&[], &["other"], 9).takes_up(&finding), None);
        finding.fix.safety = Safety::Disruptive;
        assert_eq!(bounds(&[finding.rule], &[], 9).takes_up(&finding), None);
    }

    #[test]
    fn the_journal_and_the_annotation_hold_a_fix_back() {
        use SkipReason::{Ceiling, Excluded, Repeated, Undone};
        use State::Closed;

        let fix = proposal("another-rule");
        let hold = |fix: &ProvedFix, bounds: Bounds, entries: &[Entry]| {
            bounds
                .admit(fix, &History { entries, attempts: &[], now: NOW, is_controller: true })
                .err()
                .map(|it| it.0)
        };
        let [restrict, release] = [0, 1].map(|at| &fix.changes[at].step);
        let other_patch = Step { action: Action::Patch(json!({})), ..restrict.clone() };
        let own = |minutes_ago| run("the controller", minutes_ago, Closed, release);
        for (ceiling, entries, expected) in [
            (2, vec![], None),
            (1, vec![], Some(Ceiling)),
            (2, vec![own(59)], Some(Ceiling)),
            (2, vec![own(61), run("ada", 1, Closed, release)], None),
            (9, vec![own(1), own(2), own(3)], Some(Repeated)),
            (9, vec![run("ada", 999, Closed, restrict)], Some(Undone)),
            (9, vec![run("ada", 999, State::Undone, &other_patch)], Some(Undone)),
            (9, vec![run("ada", 999, Closed, &other_patch)], None),
        ] {
            assert_eq!(hold(&fix, bounds(&[], &[], ceiling), &entries), expected, "{entries:?}");
        }
        assert_eq!(hold(&fix, bounds(&[], &["other"], 9), &[]), Some(Excluded));
        let ignored = proposal("a, selected-node-lacks-driver");
        assert_eq!(hold(&ignored, bounds(&[], &[], 9), &[]), Some(Excluded));
    }
}
