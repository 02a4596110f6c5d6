//! A batch's plans are applied to one copy of the objects, and each is judged by what it changed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, izip};
use rustc_hash::FxHashSet;

use super::batch::Batch;
use super::proof::{Analysed, Verdict};
use super::{
    Action, Change, Expectation, FixSettings, Plan, ProvedFix, Reason, Safety, Step, Withheld,
    aftermath, change, harm, hazards, ownership,
};
use crate::Snapshot;
use crate::diagnose::analysis::{Finding, FindingKey};
use crate::model::cluster::Cluster;
use crate::model::placement::Model;
use crate::objects::{Ref, Resource};

/// How many plans one merged finding may need.
const ROUNDS: usize = 8;

pub(super) struct Trial {
    pub verdicts: Vec<Verdict>,
    /// The objects after every member's writes.
    written: Snapshot,
    /// The same, once controllers have done what the plans assume.
    expected: Analysed,
    /// Whether a pod is evicted for the sake of another.
    evicts: bool,
}

/// Plans that have been applied, before they are searched for harm.
struct Applied {
    drafts: Vec<Result<Draft, String>>,
    written: Snapshot,
    expected: Analysed,
}

struct Draft {
    plan: Plan,
    changes: Vec<Change>,
    /// The first finding that it brings about or makes worse.
    worse: Option<Finding>,
}

/// The cluster after a batch, as its members are judged against it.
struct Outlook<'a> {
    earlier: &'a Cluster<'a>,
    model: Model<'a>,
    findings: &'a [Finding],
    still_blocked: FxHashSet<&'a Ref>,
}

impl Trial {
    /// None if the batch must be split, which never happens to a batch of one. Any harm does that:
    /// a rule may judge a volume by its siblings, so where harm shows does not tell whose it is.
    pub fn run(world: &Analysed, batch: &Batch<'_>, settings: &FixSettings) -> Option<Self> {
        let earlier = Cluster::new(&world.snapshot);
        let Applied { drafts, written, expected } = complete(world, &earlier, batch, settings)?;
        let (later, findings) = (Cluster::new(&expected.snapshot), expected.findings());
        let still_blocked = findings.iter().flat_map(|it| &it.blocks).map(|it| &it.pod).collect();
        let mut outlook =
            Outlook { earlier: &earlier, model: Model::new(&later), findings, still_blocked };

        let (mut loss, mut claims) = (None, vec![Vec::new(); batch.len()]);
        if drafts.iter().any(Result::is_ok) {
            loss = harm::losses(&mut Model::new(&earlier), &mut outlook.model).into_iter().next();
            if loss.is_some() && batch.len() > 1 {
                return None;
            }
            for claim in newly_bound(&earlier, &later) {
                claims.get_mut(batch.owner(&claim)?)?.push(claim);
            }
        }
        let evicts = batch.members.iter().zip(&drafts).any(|(member, draft)| {
            let steps = draft.as_ref().map_or(&[][..], |it| &it.plan.steps);
            aftermath::evicted(&later, steps, member.finding).next().is_some()
        });
        let verdicts = izip!(&batch.members, drafts, claims)
            .map(|(member, draft, claims)| {
                match draft
                    .and_then(|draft| outlook.judge(member.finding, draft, loss.take(), claims))
                {
                    Ok(proposal) => ownership::admit(proposal, settings),
                    Err(why) => Err(Withheld::new(member.finding, Reason::Unproved(why))),
                }
            })
            .collect();
        drop(outlook);
        drop(later);
        Some(Self { verdicts, written, expected, evicts })
    }

    /// The findings of the world before it that it ends.
    pub fn resolves(&self, before: &Analysed) -> Vec<FindingKey> {
        let remaining: BTreeSet<FindingKey> =
            self.expected.findings().iter().map(Finding::key).collect();
        let causes = before.findings().iter().map(Finding::key);
        // The room that evictions make is taken by the pod that they are for.
        causes.filter(|cause| !self.evicts && !remaining.contains(cause)).collect()
    }

    /// Its verdicts, and the objects after its writes, without anything that is only assumed.
    pub fn into_parts(self) -> (Vec<Verdict>, Analysed) {
        let Self { verdicts, written, expected, .. } = self;
        (verdicts, if written == expected.snapshot { expected } else { Analysed::new(written) })
    }
}

/// Tries plans until their findings are gone. A merged finding carries the plan for one of its
/// parts, so the plans for the others are added. So is the safe patch that keeps a changed object
/// from having a new finding.
fn complete(
    world: &Analysed,
    cluster: &Cluster<'_>,
    batch: &Batch<'_>,
    settings: &FixSettings,
) -> Option<Applied> {
    let plans = batch.members.iter().map(|it| it.finding.fix.plan.clone().unwrap_or_default());
    let (mut plans, mut rounds) = (plans.collect_vec(), 1..ROUNDS);
    loop {
        let (mut applied, is_last) = (apply(world, &plans)?, rounds.next().is_none());
        let (expected, mut has_grown) = (&applied.expected, false);
        let remaining: BTreeSet<FindingKey> =
            expected.findings().iter().map(Finding::key).collect();
        let reported: LazyCell<BTreeMap<FindingKey, Finding>, _> = LazyCell::new(|| {
            expected.reported(settings).into_iter().map(|it| (it.key(), it)).collect()
        });
        for (place, member, plan, result) in
            izip!(0.., &batch.members, &mut plans, &mut applied.drafts)
        {
            let (Ok(draft), cause) = (&result, member.finding.key()) else { continue };
            let rest = remaining.contains(&cause).then(|| reported.get(&cause)).flatten();
            match draft.extended(member.finding, rest) {
                Ok(None) => {}
                Ok(Some(_)) if is_last => *result = Err("the finding would remain".to_owned()),
                Ok(Some(longer)) if !batch.admits(cluster, place, &longer) => return None,
                Ok(Some(longer)) => (*plan, has_grown) = (longer, true),
                Err(why) => *result = Err(why),
            }
        }
        if !has_grown {
            drop(reported);
            return Some(applied);
        }
    }
}

fn apply(world: &Analysed, plans: &[Plan]) -> Option<Applied> {
    let mut written = world.snapshot.clone();
    let changes = plans.iter().map(|plan| change::write(&mut written, &plan.steps)).collect_vec();
    let mut expected = written.clone();
    let draft = |(plan, changes): (&Plan, Result<Vec<Change>, String>)| {
        let changes = changes?;
        change::assume(&mut expected, &plan.steps)?;
        Ok(Draft { plan: plan.clone(), changes, worse: None })
    };
    let mut drafts = plans.iter().zip(changes).map(draft).collect_vec();
    let expected = Analysed::new(expected);
    if let Some(finding) = harm::worse(world.findings(), expected.findings()) {
        let [only] = &mut drafts[..] else { return None };
        only.iter_mut().for_each(|draft| draft.worse = Some(finding.clone()));
    }
    Some(Applied { drafts, written, expected })
}

impl Draft {
    /// The longer plan that it calls for, if any. `rest` is what it leaves of its finding.
    fn extended(&self, finding: &Finding, rest: Option<&Finding>) -> Result<Option<Plan>, String> {
        let plan = &self.plan;
        if let Some(rest) = rest {
            let more = addition(plan, rest).filter(|_| rest.fix.safety <= finding.fix.safety);
            let more = more.ok_or_else(|| format!("the finding would remain: {}", rest.message))?;
            return Ok(Some(plan.clone().then(more)));
        }
        let is_ours = |step: &Step| plan.steps.iter().any(|it| it.object == step.object);
        let guard = (self.worse.as_ref())
            .filter(|new| new.fix.safety == Safety::Safe)
            .and_then(|new| addition(plan, new))
            .filter(|guard| guard.steps.iter().all(is_ours));
        Ok(guard.map(|guard| guard.then(plan.clone())))
    }
}

impl Outlook<'_> {
    /// `loss` and `claims` are what the draft costs a pod, and the claims that it binds.
    fn judge(
        &mut self,
        finding: &Finding,
        Draft { plan, changes, worse }: Draft,
        loss: Option<String>,
        claims: Vec<Ref>,
    ) -> Result<ProvedFix, String> {
        let (model, Plan { steps, mut caveats, .. }) = (&mut self.model, plan);
        let harm = (steps.iter().find_map(|step| hazards::hazard(self.earlier, step)))
            .or_else(|| steps.iter().find_map(|step| aftermath::stranded_by_rollout(model, step)))
            .or(loss)
            .or(worse.map(|it| {
                format!("it would lead to {} on {}: {}", it.rule, it.object, it.message)
            }));
        harm.map_or(Ok(()), Err)?;

        let later = model.cluster;
        let pods = aftermath::freed(model, finding, &self.still_blocked, &mut caveats)
            .and_then(|freed| Ok([freed, aftermath::returning(model, &steps, finding)?].concat()));
        // No other member may depend on where these happen to go.
        let blocked = finding.blocks.iter().filter_map(|it| later.find_pod(&it.pod));
        blocked.for_each(|pod| model.restore(pod));

        let remarks = steps.iter().filter_map(|it| aftermath::unmoved(later, it, self.findings));
        let (rule, object) = (finding.rule.into(), finding.object.clone());
        let expectation = Expectation {
            rule,
            object,
            pods: pods?,
            claims,
            remarks: remarks.collect(),
            size: None,
        };
        Ok(ProvedFix { finding: finding.clone(), changes, caveats, expectation })
    }
}

fn newly_bound(earlier: &Cluster<'_>, later: &Cluster<'_>) -> Vec<Ref> {
    let claims = later.objects.claims.iter().filter(|claim| {
        let was = earlier.claim(claim.namespace(), claim.name());
        claim.is_bound() && was.is_some_and(|was| !was.is_bound())
    });
    claims.map(Resource::reference).collect()
}

/// The plan of a finding that was made on what another plan leaves, if it may join that one.
fn addition(plan: &Plan, finding: &Finding) -> Option<Plan> {
    // A patch that was planned on assumed values could write one of them.
    let guessed = plan.steps.iter().any(|step| !step.assumes.is_empty());
    finding.fix.plan.clone().filter(|more| {
        more.steps.iter().any(|step| !plan.steps.contains(step))
            && (!guessed || more.steps.iter().all(|step| step.action == Action::RestartPod))
    })
}
