//! Keeps a report from offering a fix that `fix` would withhold.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::batch::Batch;
use super::bisection::Bisection;
use super::proof::Analysed;
use super::proposal::{as_comments, as_patch};
use super::{Fix, FixSettings, Reason, Safety, ownership};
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
/// Many are tried together, and split only where that fails. If the effort runs out, the rest are
/// manual too, with the command that proves and makes them.
pub(crate) fn downgrade_unproved(findings: &mut [Finding], snapshot: &Snapshot, options: &Options) {
    let steps = findings.iter().flat_map(|it| it.fix.steps()).count();
    let size = snapshot.objects.pods.len() + snapshot.objects.volumes.len() + STEP * steps;
    let trials = (EFFORT / size.max(1)).clamp(2, MOST_TRIALS);
    let world = Analysed::new(snapshot.clone());
    let settings =
        FixSettings { options: options.clone(), disruptive: true, ..FixSettings::default() };
    let (mut reasons, mut open) = (BTreeMap::new(), Vec::new());
    for (index, finding) in findings.iter().enumerate() {
        let Some(plan) = &finding.fix.plan else { continue };
        let managed = plan.steps.iter().find_map(|step| ownership::reconciler(snapshot, step));
        match managed.or_else(|| world.refusal(finding, &settings)) {
            Some(reason) => drop(reasons.insert(index, reason)),
            None => open.push((index, finding)),
        }
    }
    let twins = if open.len() <= trials { BTreeMap::new() } else { take_twins(&mut open) };
    let mut untried: BTreeSet<usize> = open.iter().map(|(index, _)| *index).collect();
    let mut bisection =
        Bisection::new(&world, &settings, arrange(&world, open, trials)).within(trials);
    while let Some((part, trial)) = bisection.next() {
        for (member, verdict) in part.members.iter().zip(trial.verdicts) {
            if verdict.is_err() && part.len() > 1 && member.finding.fix.safety != Safety::Safe {
                bisection.retry(Batch::of_one(member.index, member.finding));
                continue;
            }
            untried.remove(&member.index);
            reasons.extend(verdict.err().map(|withheld| (member.index, withheld.reason)));
        }
    }
    let reasons = reasons.into_iter().map(|(index, reason)| (index, Some(reason)));
    for (index, reason) in reasons.chain(untried.into_iter().map(|index| (index, None))) {
        for index in twins.get(&index).into_iter().flatten().chain([&index]) {
            withhold(&mut findings[*index], reason.as_ref());
        }
    }
}

/// The batches in the order in which to try them. Those with safe fixes come first.
fn arrange<'f>(world: &Analysed, open: Vec<(usize, &'f Finding)>, trials: usize) -> Vec<Batch<'f>> {
    if open.len() <= trials {
        return open.into_iter().map(|(index, finding)| Batch::of_one(index, finding)).collect();
    }
    let (safe, disruptive) = open.into_iter().partition(|(_, it)| it.fix.safety == Safety::Safe);
    let (mut batches, rest) = (world.batches(safe), world.batches(disruptive));
    // One fix in such a batch could make up for another, which must not happen to a safe one.
    match batches.len() + rest.len() > trials && !rest.is_empty() {
        true => batches.push(rest.into_iter().flat_map(|batch| batch.members).collect()),
        false => batches.extend(rest),
    }
    batches
}

/// The findings about one pod's claims can all have the same plan, which is then tried for the first
/// alone. Returns the places of the others, by that of the first.
fn take_twins(open: &mut Vec<(usize, &Finding)>) -> BTreeMap<usize, Vec<usize>> {
    let (mut firsts, mut twins) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    open.retain(|&(index, finding)| {
        let objects = finding.fix.steps().map(|step| &step.object).collect_vec();
        let (first, known) = *firsts.entry((finding.rule, objects)).or_insert((index, finding));
        let is_twin = first != index && known.fix.plan == finding.fix.plan;
        if is_twin {
            twins.entry(first).or_default().push(index);
        }
        !is_twin
    });
    twins
}

/// Without a reason, it has not been tried.
fn withhold(finding: &mut Finding, reason: Option<&Reason>) {
    let Fix { summary, commands, .. } = &finding.fix;
    let manual = match reason {
        None => {
            let lead =
                comment("not proved, since there are too many fixes; this proves it, and asks:");
            Fix::manual(summary.clone(), [lead].into_iter().chain(commands.iter().cloned()))
        }
        Some(Reason::Managed(object, manager)) => Fix::manual(
            format!(
                "{summary}; {manager} manages {}, so commit this patch to its source",
                object.short()
            ),
            as_patch(commands),
        ),
        Some(reason) => {
            let lead = comment(format!("voltopo will not do this, since {reason}"));
            Fix::manual(summary.clone(), [lead].into_iter().chain(as_comments(&finding.fix)))
        }
    };
    finding.withheld = Some(Box::new(std::mem::replace(&mut finding.fix, manual)));
}
