//! Keeps a report from offering a fix that `fix` would withhold.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::batch::Batch;
use super::proof::Analysed;
use super::proposal::as_patch;
use super::trial::Trial;
use super::{Fix, FixSettings, Reason, ownership};
use crate::Snapshot;
use crate::diagnose::analysis::{Finding, Options};
use crate::diagnose::remedies::commands::comment;

/// How many pods and volumes the trials of one report may go through, all told.
const EFFORT: usize = 200_000;
/// A step costs as much as so many of those.
const STEP: usize = 8;
const MOST_TRIALS: usize = 16;

/// Proves a report's fixes, and makes those manual that fail or that a tool would revert.
///
/// Many are tried together, and split only where that fails. If the effort runs out, the rest stay
/// as they are; `fix` proves each of them in any case.
pub(crate) fn downgrade_unproved(findings: &mut [Finding], snapshot: &Snapshot, options: &Options) {
    let plans = findings.iter().filter_map(|it| it.fix.plan.as_ref());
    let steps: usize = plans.map(|plan| plan.steps.len()).sum();
    let size = snapshot.objects.pods.len() + snapshot.objects.volumes.len() + STEP * steps;
    let mut vetting = Vetting {
        world: Analysed::new(snapshot.clone()),
        settings: FixSettings {
            options: options.clone(),
            disruptive: true,
            ..FixSettings::default()
        },
        trials: (EFFORT / size.max(1)).clamp(2, MOST_TRIALS),
        reasons: BTreeMap::new(),
    };
    let mut open = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        let Some(plan) = &finding.fix.plan else { continue };
        let managed = plan.steps.iter().find_map(|step| ownership::reconciler(snapshot, step));
        match managed.or_else(|| vetting.world.refusal(finding, &vetting.settings)) {
            Some(reason) => drop(vetting.reasons.insert(index, reason)),
            None => open.push((index, finding)),
        }
    }
    // Splitting a batch could use up the trials that are enough for each alone.
    let batches = match open.len() <= vetting.trials {
        true => open.into_iter().map(|(index, finding)| Batch::of_one(index, finding)).collect(),
        false => vetting.world.batches(open),
    };
    vetting.try_all(&batches);
    for (index, reason) in vetting.reasons {
        findings.get_mut(index).into_iter().for_each(|finding| withhold(finding, &reason));
    }
}

struct Vetting {
    world: Analysed,
    settings: FixSettings,
    /// How many are left.
    trials: usize,
    /// Why the finding at each place is withheld.
    reasons: BTreeMap<usize, Reason>,
}

impl Vetting {
    fn try_all(&mut self, batches: &[Batch<'_>]) {
        if batches.len() <= self.trials {
            batches.iter().for_each(|batch| self.try_one(batch));
        } else if self.trials > 0 {
            self.trials -= 1;
            let findings = batches.iter().flat_map(|it| &it.members).map(|it| it.finding);
            if !self.world.holds_together(&findings.collect_vec()) {
                let (first, second) = batches.split_at(batches.len() / 2);
                self.try_all(first);
                self.try_all(second);
            }
        }
    }

    fn try_one(&mut self, batch: &Batch<'_>) {
        let Some(trials) = self.trials.checked_sub(1) else { return };
        self.trials = trials;
        let Some(trial) = Trial::run(&self.world, batch, &self.settings) else {
            return batch.halves().iter().for_each(|half| self.try_one(half));
        };
        let verdicts = batch.members.iter().zip(trial.verdicts);
        self.reasons
            .extend(verdicts.filter_map(|(it, verdict)| Some((it.index, verdict.err()?.reason))));
    }
}

fn withhold(finding: &mut Finding, reason: &Reason) {
    let Fix { summary, commands, plan, .. } = &finding.fix;
    let manual = match reason {
        Reason::Managed(object, manager) => Fix::manual(
            format!(
                "{summary}; {manager} manages {}, so commit this patch to its source",
                object.short()
            ),
            as_patch(commands),
        ),
        _ => {
            let steps =
                plan.iter().flat_map(|plan| &plan.steps).map(|step| comment(step.by_hand()));
            let lead = comment(format!("voltopo will not do this, since {reason}"));
            let alternatives = commands.iter().skip(1).cloned();
            let lines = [lead, comment("by hand:")].into_iter().chain(steps).chain(alternatives);
            Fix::manual(summary, lines)
        }
    };
    finding.withheld = Some(Box::new(std::mem::replace(&mut finding.fix, manual)));
}
