//! Fixes: made in order under one journal entry, each for as long as its proof still holds.

use itertools::Itertools;
use serde_json::Value;
use tokio::time::sleep;
use voltopo::diagnose::analysis::FindingKey;
use voltopo::objects::{Quantity, Ref};
use voltopo::plan::fixes::{
    self, Action, Agenda, Expectation, FixSettings, ProvedFix, Reason, Selection, Step,
};
use voltopo::procedure::Procedure;
use voltopo::{Snapshot, Text};

use crate::engine::api::{self, Api};
use crate::engine::deadline::{POLL, Retry};
use crate::engine::journal::Lock;
use crate::engine::live_cluster::off_thread;
use crate::engine::outcome::Listener;
use crate::engine::proof::Proof;
use crate::engine::run::Run;
use crate::engine::{Error, LiveCluster, Outcome, Receipt, Trace, Verdict, preflight, step};

/// How often a fix is planned again because an object changed under it.
const CONFLICTS: u32 = 5;

/// The findings that are to be fixed.
#[derive(Clone)]
pub enum Findings {
    /// `powered_off` are nodes whose machines the user states to be off.
    Selected {
        selection: Selection,
        powered_off: Vec<Text>,
    },
    One(FindingKey),
    /// No findings, but claims that are to have this size.
    Resize(Vec<Ref>, Quantity),
}

#[derive(Default)]
pub struct Fixes {
    pub agenda: Agenda,
    /// With the managers that the full objects have given away.
    pub settings: FixSettings,
}

/// What is left to verify after a proposal's writes. Nothing, if its finding had gone.
type Written = Result<Option<Expectation>, Error>;

impl Findings {
    fn agenda(&self, snapshot: &Snapshot, settings: &FixSettings) -> Result<Agenda, Error> {
        let mut agenda = Agenda::default();
        match self {
            Self::One(key) => match fixes::prove_by_key(snapshot, key, settings) {
                Some(Ok(proposal)) => agenda.proposals.push(proposal),
                Some(Err(withheld)) => agenda.withheld.push(*withheld),
                None => {}
            },
            Self::Resize(claims, size) => {
                agenda = fixes::resize::plan(snapshot, claims, *size, settings)
            }
            Self::Selected { selection, powered_off } => {
                let fences = powered_off.iter().unique().map(|node| fixes::fence(snapshot, node));
                let fences: Vec<ProvedFix> = fences.try_collect().map_err(Error::Unfenced)?;
                let fenced = fences.iter().map(|fence| fence.finding.key()).collect_vec();
                agenda = Agenda::plan(snapshot, selection, settings);
                agenda.withheld.retain(|withheld| !fenced.contains(&withheld.finding.key()));
                agenda.proposals.splice(..0, fences);
            }
        }
        Ok(agenda)
    }
}

impl Fixes {
    /// Plans again for as long as the full objects give away more managers.
    pub(in crate::engine) async fn plan(
        cluster: Option<&LiveCluster>,
        snapshot: Snapshot,
        findings: Findings,
        mut settings: FixSettings,
    ) -> Result<Self, Error> {
        if let Some(unread) = fixes::unread_required_kinds(&snapshot).filter(|_| cluster.is_some())
        {
            return Err(Error::Unprovable("fix", unread.into()));
        }
        loop {
            let (snapshot, findings, known) =
                (snapshot.clone(), findings.clone(), settings.clone());
            let agenda = off_thread(move || findings.agenda(&snapshot, &known)).await??;
            let Some(cluster) = cluster else { return Ok(Self { agenda, settings }) };
            match learn_managers(&cluster.api, &agenda.steps(), &mut settings).await {
                Ok(true) => {}
                Err(error) if error.is_transient() => return Err(error),
                // A right that is lacking is named with all others, after the plan.
                Ok(false) | Err(_) => return Ok(Self { agenda, settings }),
            }
        }
    }

    pub(super) async fn dry_run(&self, api: &Api) -> Result<Receipt, Error> {
        let mut outcomes = Vec::new();
        for proposal in &self.agenda.proposals {
            let tried = preflight::dry_run(api, &proposal.steps().collect_vec()).await;
            outcomes.push(Outcome::of_dry_run(&proposal.expectation, tried)?);
        }
        Ok(outcomes.into())
    }

    pub(super) async fn write(
        &self,
        cluster: &LiveCluster,
        lock: &Lock<'_>,
        listener: Listener<'_>,
    ) -> Receipt {
        let mut run = Run::fresh(cluster, lock, listener);
        let mut proof = Proof::new(&self.agenda.proposals, &self.settings);
        let mut written = Vec::new();
        for proposal in &self.agenda.proposals {
            let result = make(&mut run, proposal, &mut proof).await;
            proof.advance();
            let ends = result.as_ref().is_err_and(Error::ends_the_run);
            written.push(result);
            if ends || run.entry.in_flight().is_some() {
                break;
            }
        }
        if let Err(error) = run.close().await {
            run.warn(error);
        }
        Receipt { run: Trace::of(&run.entry), ..self.receipt(written) }
    }

    pub(in crate::engine) fn receipt(&self, written: Vec<Written>) -> Receipt {
        let mut written = written.into_iter();
        let outcome = |ProvedFix { expectation, .. }: &ProvedFix| match written.next() {
            Some(Ok(Some(fresh))) => Outcome::awaiting(fresh),
            Some(Ok(None)) => Outcome::unneeded(expectation),
            Some(Err(error)) => Outcome::new(expectation, Verdict::Failed, error),
            None => {
                Outcome::new(expectation, Verdict::Failed, "not begun, after the failure before it")
            }
        };
        self.agenda.proposals.iter().map(outcome).collect_vec().into()
    }
}

/// Adds the managers that only the steps' full objects give away, and says whether any is new.
async fn learn_managers(
    api: &Api,
    steps: &[&Step],
    settings: &mut FixSettings,
) -> Result<bool, Error> {
    let known = settings.managers.len();
    let found = api.metadata(steps.iter().map(|step| &step.object).collect()).await?;
    for step in steps {
        let manager = found.get(&step.object).and_then(|it| fixes::field_manager(step, it));
        settings.managers.extend(manager.map(|manager| (step.object.clone(), manager)));
    }
    Ok(settings.managers.len() > known)
}

/// A conflict or an outage means reading and proving again, never overwriting.
async fn make(run: &mut Run<'_>, agreed: &ProvedFix, proof: &mut Proof) -> Written {
    let (mut conflicts, mut retry) = (1..=CONFLICTS, Retry::default());
    loop {
        match attempt(run, proof).await {
            Ok(expectation) => return Ok(Some(expectation)),
            Err(error) if run.entry.is_half_made() => return Err(error),
            Err(Error::Unneeded) => {
                return Ok((!proof.begun.is_empty()).then(|| agreed.expectation.clone()));
            }
            Err(error @ Error::Conflict(_)) => sleep(POLL * conflicts.next().ok_or(error)?).await,
            Err(error) => {
                retry.wait_if_transient(error, &run.cluster.deadline, run.listener).await?
            }
        }
    }
}

/// Proves a proposal again, and makes the steps that are left.
async fn attempt(run: &mut Run<'_>, proof: &mut Proof) -> Result<Expectation, Error> {
    let api = &run.cluster.api;
    run.lock.confirm().await?;
    let ProvedFix { mut changes, expectation, .. } =
        proof.fresh(run.cluster).await?.ok_or(Error::Unneeded)?;
    changes.retain(|change| !proof.begun.iter().any(|it| it.is_like(change)));
    let steps = Vec::from_iter(changes.iter().map(|change| &change.step));
    // A run's first write always has a dry run, so that a server that takes none leaves no entry.
    let follows_a_write = run.entry.writes.last().and_then(Procedure::outcome) == Some(true);
    if !follows_a_write || !is_one_patch(&steps) {
        for step in &steps {
            read_unmanaged(api, step, &proof.settings).await?;
        }
        preflight::dry_run(api, &steps).await?;
    }
    run.entry.expectation = Some(expectation.clone());
    for change in changes {
        let step = change.step.clone();
        let read = read_unmanaged(api, &step, &proof.settings).await?;
        if !api::kind(&step.object)?
            .decode_value(&read)
            .is_ok_and(|it| it.says_the_same(&change.before))
        {
            return Err(Error::Conflict(step.object));
        }
        proof.begun.push(change);
        if let Err(error) = step::make(run, &step, read, Some(proof)).await {
            proof.begun.pop();
            return Err(error);
        }
    }
    Ok(expectation)
}

/// A step's full object, unless that shows a tool which would revert the step.
async fn read_unmanaged(api: &Api, step: &Step, settings: &FixSettings) -> Result<Value, Error> {
    let read = api.get(&step.object).await?;
    match fixes::field_manager(step, &read).filter(|_| !settings.force_managed) {
        Some(tool) => Err(Error::Withheld(Reason::Managed(step.object.clone(), tool).into())),
        None => Ok(read),
    }
}

/// If the server refuses that, nothing is half made, so it needs no dry run.
fn is_one_patch(steps: &[&Step]) -> bool {
    matches!(steps, [step] if !fixes::is_fence(step)
        && matches!(step.action, Action::Patch(_) | Action::PatchForGood(_)))
}
