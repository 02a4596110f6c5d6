//! Makes safe fixes, one at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use voltopo::diagnose::analysis::Finding;
use voltopo::plan::fixes::{Agenda, FixSettings, ProvedFix, Reason, Selection};
use voltopo::procedure::Goal;
use voltopo::{Snapshot, Text, words};

use super::bounds::{Attempt, HOUR, History, Refusal};
use super::{Bounds, Controller, SkipReason};
use crate::cluster::live::State;
use crate::engine::journal::Entry;
use crate::engine::{Consent, Error, Progress};
use crate::serve::Analysis;
use crate::serve::analyser::REST_FACTOR;
use crate::serve::debounce::Cause;
use crate::view::note;

/// How long a refusal stands before the fix is proved again.
const RECONSIDER: Duration = Duration::from_secs(30);

pub(super) struct Fixer<'a> {
    controller: &'a Controller,
    bounds: &'a Bounds,
    attempts: Vec<Attempt>,
    refused: BTreeMap<Cause, (Instant, Refusal)>,
    /// At the start of a term, and after a failure.
    may_be_half_made: bool,
}

impl<'a> Fixer<'a> {
    pub fn new(controller: &'a Controller, bounds: &'a Bounds) -> Self {
        let (attempts, refused) = Default::default();
        Self { controller, bounds, attempts, refused, may_be_half_made: true }
    }

    /// Ends at the first safe point after an interruption.
    pub async fn run(&mut self) {
        let Controller { engine, analyses, stats, .. } = self.controller;
        let (mut analyses, mut since) = (analyses.clone(), None);
        self.may_be_half_made = true;
        loop {
            // One that began before the last fix ended would still have its finding.
            let is_new =
                |it: &Option<Arc<Analysis>>| it.as_ref().is_some_and(|it| Some(it.began) > since);
            let latest = tokio::select! {
                biased;
                () = engine.limits.interruption() => return,
                Ok(new) = analyses.wait_for(is_new) => new.clone(),
            };
            if let Some(latest) = latest {
                self.round(&latest).await;
            }
            stats.send_modify(|stats| {
                stats.skipped = self.refused.values().map(|(_, (reason, _))| *reason).collect();
            });
            since = Some(Instant::now());
        }
    }

    async fn round(&mut self, Analysis { snapshot, report, debounce, .. }: &Analysis) {
        if self.may_be_half_made && self.ensure_fresh().is_ok() {
            // What cannot be finished is told of by the fixes that it holds up.
            self.may_be_half_made = self.finish_interrupted().await.unwrap_or(true);
        }
        let cause = |finding: &Finding| (finding.rule, finding.object.clone());
        let wanted = report
            .findings
            .iter()
            .filter_map(|it| Some((it, self.bounds.takes_up(&it.as_planned())?)));
        let wanted = wanted.map(|(it, namespace)| (cause(it), namespace));
        let mut wanted = wanted.filter(|(cause, _)| debounce.has_lasted(cause)).collect_vec();
        let causes: BTreeSet<&Cause> = wanted.iter().map(|(cause, _)| cause).collect();
        self.refused.retain(|known, _| causes.contains(known));
        // One tenant's many fixes that fail their proof must not keep another's from its turn.
        wanted.sort_by_key(|(cause, _)| match self.refused.get(cause) {
            Some((at, (SkipReason::Unproved | SkipReason::Managed | SkipReason::Excluded, _))) => {
                Some(*at)
            }
            _ => None,
        });

        let mut journal = None;
        for (cause, namespace) in wanted {
            let stands = |(at, (reason, _)): &(Instant, Refusal)| {
                *reason != SkipReason::Stale && at.elapsed() < RECONSIDER
            };
            if self.refused.get(&cause).is_some_and(stands) {
                continue;
            }
            let began = Instant::now();
            match self.consider(snapshot, &cause, namespace, &mut journal).await {
                Ok((proposal, settings)) => {
                    self.refused.remove(&cause);
                    self.make(proposal, &settings).await;
                    // The next fix needs a new analysis, and the cluster may now be at rest.
                    return self.controller.analyse_again.notify_one();
                }
                Err(refusal) => self.refuse(cause, refusal),
            }
            if self.controller.engine.limits.is_interrupted() {
                return;
            }
            sleep(began.elapsed() * REST_FACTOR).await;
        }
    }

    /// A person's run may be disruptive, and is left to that person. Returns whether one of the
    /// controller's is still open.
    async fn finish_interrupted(&self) -> Result<bool, Error> {
        let engine = &self.controller.engine;
        for entry in engine.interrupted(&mut log).await?.iter().filter(|it| it.is_controllers()) {
            note(&format!("Finishing run {}, which was interrupted", entry.id));
            engine.recover(&entry.id, Goal::Finish, Consent::Unattended, &mut log).await?;
        }
        Ok(engine.journal().await?.open_entries().await?.iter().any(Entry::is_controllers))
    }

    /// `journal` is read once in a round, if it is needed.
    async fn consider(
        &self,
        snapshot: &Snapshot,
        cause: &Cause,
        namespace: Option<&Text>,
        journal: &mut Option<Result<Vec<Entry>, Refusal>>,
    ) -> Result<(ProvedFix, FixSettings), Refusal> {
        self.ensure_fresh()?;
        let entries = match journal {
            Some(read) => read,
            None => journal.insert(self.entries().await),
        };
        let entries = entries.as_ref().map_err(Clone::clone)?;
        let history = History { entries, attempts: &self.attempts, now: Timestamp::now() };
        self.bounds.admit_more(1, &history)?;

        let mut settings =
            FixSettings { options: self.controller.options.clone(), ..FixSettings::default() };
        settings.options.scope.namespace = namespace.cloned().or(settings.options.scope.namespace);
        let proposal = loop {
            let proposal = self.prove(snapshot, cause, &settings).await?;
            let steps = proposal.steps().collect_vec();
            if !self
                .controller
                .engine
                .learn_managers(&steps, &mut settings)
                .await
                .map_err(failing)?
            {
                break proposal;
            }
        };
        // The proof took time, in which a person may have begun to undo.
        let entries = &self.entries().await?;
        self.bounds.admit(&proposal, &History { entries, ..history })?;
        self.ensure_fresh().map(|()| (proposal, settings))
    }

    fn ensure_fresh(&self) -> Result<(), Refusal> {
        match &self.controller.engine.views().borrow().state {
            State::Fresh => Ok(()),
            _ => Err((SkipReason::Stale, "the data is stale".to_owned())),
        }
    }

    /// Without all of them there is no knowing what has been undone.
    async fn entries(&self) -> Result<Vec<Entry>, Refusal> {
        let entries = self.controller.engine.entries().await.map_err(failing)?;
        if let Some(open) = entries.all.iter().find(|it| it.is_open() && it.is_controllers()) {
            return Err(failing(format!("run {} was interrupted, and is not finished", open.id)));
        }
        match entries.unreadable.first() {
            Some(error) => Err(failing(error)),
            None if entries.is_complete => Ok(entries.all),
            None => Err(failing("the journal may not be listed; see deploy/journal-role.yaml")),
        }
    }

    async fn prove(
        &self,
        snapshot: &Snapshot,
        (rule, object): &Cause,
        settings: &FixSettings,
    ) -> Result<ProvedFix, Refusal> {
        let selection = Selection { objects: vec![object.clone()], rules: vec![(*rule).into()] };
        let (snapshot, settings) = (snapshot.clone(), settings.clone());
        let planning = spawn_blocking(move || Agenda::plan(&snapshot, &selection, &settings));
        let Agenda { proposals, withheld } = planning.await.map_err(failing)?;
        // To name a finding, as the selection does, allows more than the controller may do.
        let mut proposals = proposals.into_iter().take(1);
        let proposal = proposals.find(|it| self.bounds.takes_up(&it.finding).is_some());
        proposal.ok_or_else(|| match withheld.first().map(|it| &it.reason) {
            Some(Reason::Managed(object, manager)) => {
                (SkipReason::Managed, format!("{manager} manages {object} and would revert it"))
            }
            Some(reason) => (SkipReason::Unproved, reason.to_string()),
            None => (SkipReason::Excluded, "it has no fix within the bounds".to_owned()),
        })
    }

    async fn make(&mut self, proposal: ProvedFix, settings: &FixSettings) {
        let Finding { rule, object, fix, .. } = &proposal.finding;
        note(&format!("Fixing {rule} on {object}: {}", fix.summary));
        let at = Timestamp::now();
        let objects = proposal.steps().map(|step| step.object.clone()).collect();
        let receipt = self.controller.engine.apply(&[proposal], settings, log).await;
        let run = receipt.id.as_ref().map(|id| format!(" (run {id})")).unwrap_or_default();
        for outcome in &receipt.outcomes {
            let (verdict, details) = (outcome.verdict, words::listed(&outcome.details));
            note(&format!("{verdict:?}{run}: {details}"));
            self.controller
                .stats
                .send_modify(|stats| *stats.fixes.entry(verdict).or_default() += 1);
        }
        self.may_be_half_made |= !receipt.succeeded();
        self.attempts.retain(|attempt| at.duration_since(attempt.at) < HOUR);
        self.attempts.push(Attempt { at, id: receipt.id, objects });
    }

    /// Says why, unless that was said last time.
    fn refuse(&mut self, cause: Cause, refusal: Refusal) {
        self.may_be_half_made |= refusal.0 == SkipReason::Failing;
        if self.refused.get(&cause).is_none_or(|(_, last)| *last != refusal) {
            note(&format!("Not fixing {} on {}: {}", cause.0, cause.1, refusal.1));
        }
        self.refused.insert(cause, (Instant::now(), refusal));
    }
}

fn failing(error: impl ToString) -> Refusal {
    (SkipReason::Failing, error.to_string())
}

fn log(progress: Progress) {
    match progress {
        Progress::Wrote(what) => note(&format!("Done: {what}")),
        Progress::Waiting(what) => note(&format!("Waiting for {what}")),
        Progress::Warning(warning) => note(&format!("warning: {warning}")),
        Progress::Copied(_) | Progress::Original(..) => {}
    }
}
