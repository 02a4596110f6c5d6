//! The fixes that take a search, in which pods are moved about on a model that a rule may only
//! look at. A rule asks for them in its `cures`.

mod elsewhere;
mod room;

use super::moves::advice::{self, Setting};
use crate::diagnose::analysis::{self, Basis, Finding, Options, Report};
use crate::diagnose::finding::Safety;
use crate::diagnose::rules::{self, Cure};
use crate::model::cluster::PodId;
use crate::model::placement::{Model, Mount, Placement};
use crate::objects::{Kind, PodState, Resource};

/// For how many pods one analysis searches. Thousands can lack room at once.
const SEARCHES: usize = 64;

/// Runs every rule, and adds the fixes that are searched for. None of them is proved yet.
pub(crate) fn analyse(model: &mut Model<'_>, options: &Options) -> Report {
    analysis::analyse(model, options, Basis::Observation, &mut searcher(options))
}

/// Adds to the findings of one pod after another, until it has made its share of searches.
pub(super) fn searcher<'a>(
    options: &Options,
) -> impl FnMut(&mut Model<'a>, &Placement<'a>, &mut [Finding]) {
    let mut searches = SEARCHES;
    move |model, placement, findings| {
        advise_moves(model, placement, findings);
        if let [only] = findings
            && searches > 0
            && options.scope.contains(&placement.pod.metadata)
        {
            searches -= usize::from(search(model, placement.id, only));
        }
    }
}

/// The findings that follow from the objects alone, for comparing a cluster with a changed copy.
pub(crate) fn predict(model: &mut Model<'_>, options: &Options) -> Vec<Finding> {
    analysis::analyse(model, options, Basis::Model, &mut advise_moves).findings
}

fn allows(finding: &Finding, cure: Cure) -> bool {
    rules::named(finding.rule).is_some_and(|rule| rule.cures.contains(&cure))
}

/// Adds the `move` commands that would cure a pod's findings.
pub(super) fn advise_moves<'a>(
    model: &mut Model<'a>,
    placement: &Placement<'a>,
    findings: &mut [Finding],
) {
    // The search for a move weighs every claim against every other.
    if placement.mounts.len() > analysis::MOUNTS_AT_ONCE {
        return;
    }
    for finding in findings {
        // A node that someone has taken out of use may be leaving for good.
        let may_move = finding.fix.safety != Safety::Safe
            && finding.fix.steps().all(|step| step.object.known_kind() == Some(Kind::Node));
        if may_move && allows(finding, Cure::Move) {
            let lines = advice::lines(model, placement, Setting::AsItStands);
            // Its rule may have given the same way out.
            if lines.last().is_some_and(|last| !finding.fix.commands.contains(last)) {
                finding.fix.commands.extend(lines);
            }
        }
        if finding.fix.plan.is_none() && allows(finding, Cure::OtherClass) {
            let claims = placement.mounts.iter().filter_map(Mount::claim);
            let own = claims.filter(|claim| finding.affects.contains(&claim.reference()));
            let lines = own.flat_map(|claim| advice::other_class(model, placement, claim));
            finding.fix.commands.extend(lines);
        }
    }
}

/// Gives a pod's finding a fix in place of its manual steps, if there is one. Says whether it searched.
fn search(model: &mut Model<'_>, id: PodId, finding: &mut Finding) -> bool {
    let found = match model.cluster.pod(id).state() {
        _ if finding.fix.plan.is_some() => return false,
        PodState::Waiting if allows(finding, Cure::Room) => {
            room::make(model, id).map_err(|why| finding.evidence.extend(why)).ok()
        }
        PodState::Starting
            if allows(finding, Cure::OtherNode) && !elsewhere::fails_anywhere(model, id) =>
        {
            elsewhere::restart(model, id)
        }
        _ => return false,
    };
    if let Some(fix) = found {
        finding.fix = fix;
    }
    true
}
