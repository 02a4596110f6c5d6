//! What a rule reports.

mod fix;
mod stall;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

pub use self::fix::is_strategic;
pub use self::fix::{Action, Effect, Fix, Plan, Safety, Step};
pub(crate) use self::stall::Attempt;
pub use self::stall::{Log, Stall};
use crate::Gap;
use crate::objects::{Command, Ref, Resource};

/// A phrase. One that is borrowed was written in the source, and so names nobody's objects.
pub type Words = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FindingKey {
    pub rule: &'static str,
    /// The thing at fault, unless the cause is the same throughout the cluster.
    pub object: Option<Ref>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    /// Something will be stuck at the next restart, drain or new claim.
    Warning,
    /// Something is stuck, or data is at risk, now.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub object: Ref,
    /// Every other object that it hurts or will hurt.
    pub affects: Vec<Ref>,
    /// The pods among those that are stuck now.
    pub blocks: Vec<Blocked>,
    pub message: String,
    /// The values wanted and found.
    pub evidence: Vec<String>,
    /// The step that has not happened, if it is one that a component owns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled: Option<Box<Stall>>,
    pub data: Data,
    pub fix: Fix,
    /// The fix that the proof has replaced by a manual one.
    #[serde(skip)]
    pub(crate) withheld: Option<Box<Fix>>,
    /// When the newest object involved appeared. A younger cause than the grace may yet settle.
    #[serde(skip)]
    pub(crate) since: Option<Timestamp>,
    /// Whether all of the rule's findings have one cause, whatever their objects.
    #[serde(skip)]
    pub(crate) cluster_wide: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Blocked {
    #[serde(flatten)]
    pub pod: Ref,
    /// When it began to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// `Pending`, `Restarting`, `Terminating` or `Unreachable`.
    #[serde(skip)]
    pub status: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data {
    /// Whether data is lost, or can be by doing nothing or the obvious thing.
    pub at_risk: bool,
    pub note: Words,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }

    /// What it weighs that something was not checked.
    pub fn of_gap(gap: &Gap) -> Self {
        if gap.is_decisive { Self::Error } else { Self::Warning }
    }
}

impl Data {
    pub(crate) fn safe(note: impl Into<Words>) -> Self {
        Self { at_risk: false, note: note.into() }
    }

    pub(crate) fn at_risk(note: impl Into<Words>) -> Self {
        Self { at_risk: true, note: note.into() }
    }

    pub(crate) fn maybe_damaged() -> Self {
        Self::at_risk("it may be damaged; take a snapshot before any repair")
    }

    pub(crate) fn no_volume_yet() -> Self {
        Self::safe("no volume exists yet; nothing is at risk")
    }

    pub(crate) fn unread() -> Self {
        Self::safe("not known, since a claim could not be read; do not delete it")
    }

    pub(crate) fn awaited() -> Self {
        Self::safe(
            "the claim is yet to be filled from its source; do not make it again without that",
        )
    }

    pub(crate) fn new_volumes_only() -> Self {
        Self::safe("only new volumes are concerned; nothing is at risk")
    }

    pub(crate) fn intact_on(node: &str) -> Self {
        Self::safe(format!("intact on {node}; do not delete the claim"))
    }

    pub(crate) fn intact() -> Self {
        Self::safe("intact; do not delete the claim to get a new volume")
    }
}

impl Finding {
    /// A finding about an object. The analysis adds the rule, the severity and the blocked pod.
    pub(crate) fn new(
        object: impl Into<Ref>,
        message: impl Into<String>,
        data: Data,
        fix: Fix,
    ) -> Self {
        Self {
            rule: "",
            severity: Severity::Error,
            object: object.into(),
            affects: Vec::new(),
            blocks: Vec::new(),
            message: message.into(),
            evidence: Vec::new(),
            stalled: None,
            data,
            fix,
            withheld: None,
            since: None,
            cluster_wide: false,
        }
    }

    pub(crate) fn because(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub(crate) fn affecting(mut self, objects: impl IntoIterator<Item = Ref>) -> Self {
        self.affects.extend(objects);
        self
    }

    pub(crate) fn blocking(
        mut self,
        pod: Ref,
        status: &'static str,
        since: Option<Timestamp>,
    ) -> Self {
        self.blocks.push(Blocked { pod: pod.clone(), since, status });
        self.affecting([pod]).not_before(since)
    }

    /// Holds the finding back while this object is new.
    pub(crate) fn once_settled(self, object: &impl Resource) -> Self {
        self.not_before(object.meta().creation_timestamp)
    }

    pub(crate) fn not_before(mut self, moment: Option<Timestamp>) -> Self {
        self.since = self.since.max(moment);
        self
    }

    /// Lowers the finding to something that holds up nothing yet.
    pub(crate) fn into_warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    /// Lowers the finding to something that is merely worth knowing.
    pub(crate) fn into_info(mut self) -> Self {
        self.severity = Severity::Info;
        self
    }

    pub(crate) fn cluster_wide(mut self) -> Self {
        self.cluster_wide = true;
        self
    }

    pub fn key(&self) -> FindingKey {
        FindingKey { rule: self.rule, object: (!self.cluster_wide).then(|| self.object.clone()) }
    }

    /// The command that makes its fix, if that has a plan.
    pub(crate) fn fix_command(&self) -> Option<Command> {
        let command = Command::voltopo("fix").on(&self.object).args(["--rule", self.rule]);
        let consent = (self.fix.safety == Safety::Disruptive).then_some("--disruptive");
        self.fix.plan.as_ref().map(|_| command.args(consent))
    }

    /// With the fix that was planned, even if the proof has made it manual. Never show this one.
    pub fn as_planned(&self) -> Cow<'_, Self> {
        match &self.withheld {
            Some(fix) => Cow::Owned(Self { fix: Fix::clone(fix), withheld: None, ..self.clone() }),
            None => Cow::Borrowed(self),
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Ref> {
        [&self.object].into_iter().chain(&self.affects)
    }

    /// Whether it is about this object, as the one at fault or one that is affected.
    pub fn concerns(&self, object: &Ref) -> bool {
        self.object == *object || self.affects.binary_search(object).is_ok()
    }

    /// When the newest object involved appeared, which is where the grace begins.
    pub fn since(&self) -> Option<Timestamp> {
        self.since
    }

    pub fn stops(&self, pod: &Ref) -> bool {
        self.blocked(pod).is_some()
    }

    fn blocked(&self, pod: &Ref) -> Option<&Blocked> {
        self.blocks.get(self.blocks.binary_search_by(|blocked| blocked.pod.cmp(pod)).ok()?)
    }

    /// A copy that affects no objects but these.
    pub(crate) fn narrowed_to<'r>(&self, objects: impl Iterator<Item = &'r Ref>) -> Self {
        let objects: BTreeSet<&Ref> = objects.collect();
        let affected = objects.iter().filter(|object| self.affects.binary_search(object).is_ok());
        Self {
            rule: self.rule,
            severity: self.severity,
            affects: affected.copied().cloned().collect(),
            blocks: objects.iter().filter_map(|pod| self.blocked(pod)).cloned().collect(),
            evidence: self.evidence.clone(),
            stalled: self.stalled.clone(),
            ..Self::new(self.object.clone(), &self.message, self.data.clone(), self.fix.clone())
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
