//! What `check` and `simulate apply` found, in the one shape that SARIF and JUnit need.

use voltopo::diagnose::analysis::{Finding, Report, Severity};
use voltopo::objects::Ref;
use voltopo::simulate::{Reason, Review, Stuck};
use voltopo::{Gap, Text};
use voltopo_input::files::{Place, Places};

use super::Document;

const NO_NODE: &str = "no-node";
const NO_ROOM: &str = "no-room";
const ROLLOUT: &str = "rollout";
const IMMUTABLE: &str = "immutable";
const AT_RISK: &str = "at-risk";
const NOT_CHECKED: &str = "not-checked";

/// What stands for a rule where none speaks.
pub const OTHER_RULES: [(&str, &str); 6] = [
    (NO_NODE, "No node could take a new pod."),
    (NO_ROOM, "No node has room for a new pod."),
    (ROLLOUT, "A new pod does not fit beside the pods that it replaces."),
    (IMMUTABLE, "The server refuses a change."),
    (AT_RISK, "A new pod has a node, and can still fail on its volumes."),
    (NOT_CHECKED, "Something could not be read or judged."),
];

/// What makes a run fail.
#[derive(Clone, Copy)]
pub struct Gate {
    pub least: Option<Severity>,
    /// Whether all that was not checked does, and not only what is decisive.
    pub is_strict: bool,
}

pub struct Results<'a> {
    pub command: &'static str,
    /// Its cluster, if it is one of several.
    pub context: Option<&'a Text>,
    pub found: Vec<Entry<'a>>,
    pub not_checked: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    pub rule: &'static str,
    pub severity: Severity,
    pub object: Option<&'a Ref>,
    /// The object in words, or whatever else it is about.
    pub subject: String,
    pub message: &'a str,
    pub details: String,
    pub place: Option<&'a Place>,
}

impl Gate {
    pub fn fails_on(self, severity: Severity) -> bool {
        self.least.is_some_and(|least| severity >= least)
    }

    pub fn fails_on_gap(self, severity: Severity) -> bool {
        self.is_strict || severity == Severity::Error && self.fails_on(severity)
    }
}

impl<'a> Results<'a> {
    pub fn of_check(report: &'a Report, places: &'a Places, blank: &Document) -> Self {
        let found = report.findings.iter().map(|finding| {
            // A driver or class that is missing is written nowhere, unlike what needs it.
            let place = finding.objects().find_map(|object| places.get(object));
            Entry::of_finding(finding, place, blank)
        });
        Self {
            command: "check",
            context: None,
            found: found.collect(),
            not_checked: gaps(&report.not_checked, |gap| {
                places.of_fault(gap).or_else(|| places.get(object_of(gap)?))
            }),
        }
    }

    pub fn of_unread_cluster(error: &'a str) -> Self {
        let entry = Entry {
            rule: NOT_CHECKED,
            severity: Severity::Error,
            object: None,
            subject: "the cluster".to_owned(),
            message: error,
            details: format!("Not checked: {error}"),
            place: None,
        };
        Self { command: "check", context: None, found: Vec::new(), not_checked: vec![entry] }
    }

    /// A viewer may show a result without the run or the suite that it is in.
    pub fn in_context(mut self, context: Option<&'a Text>) -> Self {
        let Some(name) = context else { return self };
        for entry in self.found.iter_mut().chain(&mut self.not_checked) {
            entry.details = format!("In {name}, {}", entry.details);
        }
        Self { context, ..self }
    }

    /// Each result is placed at the manifest that brings it about.
    pub fn of_apply(review: &'a Review, places: &'a Places, blank: &Document) -> Self {
        let place = |object: &Ref| places.get(review.source_of(object));
        let applied = &review.applied;
        let stuck = (applied.stranded.iter().chain(&applied.blocked))
            .map(|stuck| Entry::of_stuck(stuck, place(&stuck.object), blank));
        let broken = applied.broken.iter().map(|finding| {
            let own = finding.objects().find_map(place);
            Entry::of_finding(finding, own.or_else(|| place(review.suspect(finding)?)), blank)
        });
        let at_risk = applied.moved.iter().filter_map(|moved| {
            let entry = Entry::new(AT_RISK, Severity::Warning, &moved.pod, moved.risk.as_ref()?);
            Some(Entry { place: place(&moved.pod), ..entry })
        });
        let found = stuck.chain(broken).chain(at_risk).collect();
        Self {
            command: "simulate apply",
            context: None,
            found,
            not_checked: gaps(&applied.not_checked, |gap| place(object_of(gap)?)),
        }
    }
}

impl<'a> Entry<'a> {
    fn new(rule: &'static str, severity: Severity, object: &'a Ref, message: &'a str) -> Self {
        let (subject, details) = (object.to_string(), format!("{object}: {message}"));
        Self { rule, severity, object: Some(object), subject, message, details, place: None }
    }

    fn detailed(self, details: Document) -> Self {
        let details = format!("{}\n{}", self.details, details.plain()).trim_end().to_owned();
        Self { details, ..self }
    }

    fn of_finding(finding: &'a Finding, place: Option<&'a Place>, blank: &Document) -> Self {
        let entry = Self::new(finding.rule, finding.severity, &finding.object, &finding.message);
        Self { place, ..entry.detailed(blank.clone().with(|it| it.finding_details(finding))) }
    }

    fn of_stuck(stuck: &'a Stuck, place: Option<&'a Place>, blank: &Document) -> Self {
        let rule = stuck.rule.unwrap_or(match stuck.reason {
            Reason::NoRoom => NO_ROOM,
            Reason::Rollout => ROLLOUT,
            Reason::Immutable => IMMUTABLE,
            _ => NO_NODE,
        });
        let entry = Self::new(rule, Severity::Error, &stuck.object, &stuck.cause);
        Self { place, ..entry.detailed(blank.clone().with(|it| it.stuck_details(stuck))) }
    }
}

fn gaps<'a>(gaps: &'a [Gap], place: impl Fn(&Gap) -> Option<&'a Place>) -> Vec<Entry<'a>> {
    let entry = |gap: &'a Gap| {
        let lead = gap.subject().map(|subject| format!("{subject}: ")).unwrap_or_default();
        Entry {
            rule: NOT_CHECKED,
            severity: Severity::of_gap(gap),
            object: object_of(gap),
            subject: gap.subject().unwrap_or_else(|| gap.reason.to_string()),
            message: &gap.reason,
            details: format!("Not checked: {lead}{}", gap.reason),
            place: place(gap),
        }
    };
    gaps.iter().map(entry).collect()
}

fn object_of(gap: &Gap) -> Option<&Ref> {
    gap.object.as_ref().filter(|_| gap.in_namespace().is_none())
}
