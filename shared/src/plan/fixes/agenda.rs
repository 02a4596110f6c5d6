//! Many fixes in one order, each proved on what those before it leave.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::Batch;
use super::bisection::Bisection;
use super::proof::Analysed;
use super::trial::Trial;
use super::{Action, FixSettings, ProvedFix, Reason, Step, Withheld};
use crate::diagnose::analysis::{Finding, FindingKey, Severity};
use crate::objects::{Kind, Ref};
use crate::{Snapshot, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Only those that concern one of these objects, if there are any.
    pub objects: Vec<Ref>,
    /// Only those of these rules, if there are any.
    pub rules: Vec<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Agenda {
    /// To be applied in this order.
    pub proposals: Vec<ProvedFix>,
    /// What is left afterwards.
    pub withheld: Vec<Withheld>,
}

impl Selection {
    /// The selected findings that only the grace keeps from being planned.
    pub fn settling(&self, snapshot: &Snapshot, settings: &FixSettings) -> Vec<Finding> {
        let world = Analysed::new(snapshot.clone());
        let settled: BTreeSet<FindingKey> =
            world.reported(settings).iter().map(Finding::key).collect();
        let mut findings = world.reported(&settings.without_grace());
        findings.retain(|it| self.includes(it) && !settled.contains(&it.key()));
        findings
    }

    fn includes(&self, finding: &Finding) -> bool {
        (self.objects.is_empty() || self.objects.iter().any(|object| finding.concerns(object)))
            && (self.rules.is_empty() || self.rules.iter().any(|rule| rule == finding.rule))
            && (finding.severity > Severity::Info || self.names(finding))
    }

    /// Naming a pod does not name all that affects it.
    fn names(&self, finding: &Finding) -> bool {
        !self.rules.is_empty() || self.objects.contains(&finding.object)
    }
}

impl Agenda {
    pub fn is_empty(&self) -> bool {
        self.proposals.is_empty() && self.withheld.is_empty()
    }

    pub fn steps(&self) -> Vec<&Step> {
        self.proposals.iter().flat_map(ProvedFix::steps).collect()
    }

    /// Plans every selected fix. Those that fail are tried again whenever others have succeeded.
    pub fn plan(snapshot: &Snapshot, selection: &Selection, settings: &FixSettings) -> Self {
        let mut world = Analysed::new(snapshot.clone());
        let mut resolved = BTreeSet::<FindingKey>::new();
        let mut proposals = Vec::new();
        let mut asked: Option<BTreeSet<FindingKey>> = None;
        loop {
            let mut findings = world.reported(settings);
            findings.retain(|it| selection.includes(it) && !resolved.contains(&it.key()));
            // What shows only between a write and its assumed effect is not a finding.
            let asked = asked.get_or_insert_with(|| findings.iter().map(Finding::key).collect());
            findings.retain(|finding| asked.contains(&finding.key()));
            findings.sort_by_key(releases_a_claim);

            let refusal = |finding: &Finding| {
                let only_named = finding.fix.plan.as_ref().is_some_and(|it| it.only_when_named);
                if only_named && !selection.names(finding) {
                    Some(Reason::Unnamed)
                } else if let Some(pod) = restarted_twice(&proposals, finding) {
                    let why =
                        format!("another fix restarts {pod} first; run `fix` again after that");
                    Some(Reason::Unproved(why))
                } else {
                    world.refusal(finding, settings)
                }
            };
            let trial = match first_that_holds(&world, &findings, refusal, settings) {
                Ok(trial) => trial,
                Err(withheld) => return Self { proposals, withheld },
            };
            resolved.extend(trial.resolves(&world));
            let verdicts;
            (verdicts, world) = trial.into_parts();
            for proposal in verdicts.into_iter().flatten() {
                resolved.insert(proposal.finding.key());
                proposals.push(proposal);
            }
        }
    }
}

/// The trial of the first batch in which every fix holds, or else why each finding is withheld.
fn first_that_holds(
    world: &Analysed,
    findings: &[Finding],
    refusal: impl Fn(&Finding) -> Option<Reason>,
    settings: &FixSettings,
) -> Result<Trial, Vec<Withheld>> {
    let (mut withheld, mut open) = (BTreeMap::new(), Vec::new());
    for (index, finding) in findings.iter().enumerate() {
        match refusal(finding) {
            Some(reason) => drop(withheld.insert(index, *Withheld::new(finding, reason))),
            None => open.push((index, finding)),
        }
    }
    let holds = |trial: &Trial| trial.verdicts.iter().all(Result::is_ok);
    for batch in world.batches(open) {
        let (mut held, mut first) = (Vec::new(), None);
        let mut bisection = Bisection::new(world, settings, vec![batch]);
        while let Some((part, trial)) = bisection.next() {
            if holds(&trial) {
                held.extend(part.members);
                first.get_or_insert(trial);
                continue;
            }
            // What holds is tried again without the others, which will not be made.
            let mut rest = Vec::new();
            for (member, verdict) in part.members.into_iter().zip(trial.verdicts) {
                match verdict {
                    Ok(_) => rest.push(member),
                    Err(why) => drop(withheld.insert(member.index, *why)),
                }
            }
            bisection.retry(Batch::from_iter(rest));
        }
        // The parts that hold are put together again, or each would cost a round of its own.
        if let Some(first) = first {
            let all = (held.len() > first.verdicts.len()).then(|| Batch::from_iter(held));
            return Ok(all
                .and_then(|all| Trial::run(world, &all, settings))
                .filter(holds)
                .unwrap_or(first));
        }
    }
    Err(withheld.into_values().collect())
}

/// A pod's room can be given away only once.
fn restarted_twice(earlier: &[ProvedFix], finding: &Finding) -> Option<Ref> {
    let is_taken = |step: &&Step| {
        let mut steps = earlier.iter().flat_map(ProvedFix::steps);
        step.action == Action::RestartPod
            && steps.any(|it| (&it.object, &it.action) == (&step.object, &step.action))
    };
    finding.fix.steps().find(is_taken).map(|step| step.object.clone())
}

/// The scheduler chooses again at once, so classes and nodes must be right by then.
fn releases_a_claim(finding: &Finding) -> bool {
    finding.fix.steps().any(|step| step.object.known_kind() == Some(Kind::PersistentVolumeClaim))
}
