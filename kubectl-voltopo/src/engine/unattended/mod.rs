//! Safe fixes with nobody watching, one at a time: the controller's, and those of `fix --watch`.

mod bounds;
mod debounce;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use voltopo::diagnose::analysis::{Finding, FindingKey};
use voltopo::plan::fixes::{FixSettings, Reason};
use voltopo::procedure::Goal;
use voltopo::{Snapshot, Text};

use self::bounds::{Attempt, HOUR, History};
pub use self::bounds::{Bounds, Refusal, SkipReason};
pub use self::debounce::Debounce;
use super::journal::Entry;
use super::operations::resume;
use super::{
    Consent, Engine, Error, Findings, Intent, Plan, Planned, Prepared, Progress, Receipt,
    Resumption,
};
use crate::cluster::live::State;

/// How long a refusal stands before the fix is proved again.
const RECONSIDER: Duration = Duration::from_secs(30);
/// However busy the cluster is, analysing or planning in vain takes a small share of the time.
pub const REST_FACTOR: u32 = 4;

/// On whose behalf the fixes are made.
pub enum Mandate {
    /// It remembers through the journal, and finishes only its own runs.
    Controller(Bounds),
    /// A person, who has chosen the findings. One who has narrowed them finishes no run.
    Watch { is_narrowed: bool },
}

pub enum News<'a> {
    Progress(Progress),
    Resuming(&'a Entry),
    /// Told once, until the reason changes.
    Skipping(&'a Finding, &'a Refusal),
    Making(&'a Plan),
    Made(&'a Plan, &'a Receipt),
}

type Audience<'a> = &'a mut (dyn FnMut(News<'_>) + Send);

pub struct Unattended {
    engine: Engine,
    mandate: Mandate,
    settings: FixSettings,
    attempts: Vec<Attempt>,
    refused: BTreeMap<FindingKey, (Instant, Refusal)>,
    /// The interrupted runs that have been left to a person.
    left: BTreeSet<String>,
    /// Whether the controller has to look for interrupted runs: in a new term, and after a failure.
    pub may_be_half_made: bool,
}

impl Unattended {
    pub fn new(engine: &Engine, mandate: Mandate, settings: FixSettings) -> Self {
        Self {
            engine: engine.clone(),
            mandate,
            settings,
            attempts: Vec::new(),
            refused: BTreeMap::new(),
            left: BTreeSet::new(),
            may_be_half_made: true,
        }
    }

    /// Why the safe fixes that could be made now are not.
    pub fn skipped(&self) -> Vec<SkipReason> {
        self.refused.values().map(|(_, (reason, _))| *reason).collect()
    }

    /// Ends the interrupted runs that need nobody's judgement.
    pub async fn resume(&mut self, tell: Audience<'_>) -> Result<(), Error> {
        let is_controller = self.bounds().is_some();
        if is_controller && !(self.may_be_half_made && self.ensure_fresh().is_ok()) {
            return Ok(());
        }
        let (engine, consent) = (&self.engine, Consent::Unattended);
        let how =
            Resumption { goal: Goal::Finish, consent, options: self.settings.options.clone() };
        // A person's run may be disruptive, and is not for the controller to finish.
        let is_ours = |it: &Entry| it.is_fix() && (!is_controller || it.is_controllers());
        for entry in engine.interrupted(is_ours, &mut |it| tell(News::Progress(it))).await? {
            let obstacle = match self.mandate {
                Mandate::Watch { is_narrowed: true } => {
                    let resume = engine.live()?.source.flags().complete(&entry.resume_command());
                    Some(format!("{} is half made, and left to `{resume}`", entry.id))
                }
                _ => resume::doubt(engine.live()?, &entry, consent).await?,
            };
            match obstacle {
                Some(_) if !self.left.insert(entry.id.clone()) => {}
                Some(why) => tell(News::Progress(Progress::Warning(why.into()))),
                None => {
                    tell(News::Resuming(&entry));
                    engine.resume(&[entry], &how, &mut |it| tell(News::Progress(it))).await?;
                }
            }
        }
        if is_controller {
            self.may_be_half_made = engine.open_entries().await?.iter().any(Entry::is_controllers);
        }
        Ok(())
    }

    /// Makes the first fix that may be made, and says whether there was one. The next needs new findings.
    pub async fn fix_one<'f>(
        &mut self,
        snapshot: &Snapshot,
        findings: impl Iterator<Item = &'f Finding>,
        tell: Audience<'_>,
    ) -> bool {
        let mut wanted = findings.filter_map(|it| Some((it, self.scope_of(it)?))).collect_vec();
        let keys: BTreeSet<FindingKey> = wanted.iter().map(|(finding, _)| finding.key()).collect();
        self.refused.retain(|key, _| keys.contains(key));
        // One tenant's many fixes that fail their proof must not keep another's from its turn.
        wanted.sort_by_cached_key(|(finding, _)| match self.refused.get(&finding.key()) {
            Some((at, (SkipReason::Unproved | SkipReason::Managed | SkipReason::Excluded, _))) => {
                Some(*at)
            }
            _ => None,
        });

        let mut journal = None;
        for (finding, namespace) in wanted {
            let stands = |(at, (reason, _)): &(Instant, Refusal)| {
                *reason != SkipReason::Stale && at.elapsed() < RECONSIDER
            };
            if self.refused.get(&finding.key()).is_some_and(stands) {
                continue;
            }
            let began = Instant::now();
            match self.consider(snapshot, finding, namespace, &mut journal).await {
                Ok(prepared) => {
                    self.refused.remove(&finding.key());
                    self.make(&prepared, tell).await;
                    return true;
                }
                Err(refusal) => self.refuse(finding, refusal, tell),
            }
            if self.engine.deadline.is_interrupted() {
                break;
            }
            sleep(began.elapsed() * REST_FACTOR).await;
        }
        false
    }

    fn bounds(&self) -> Option<&Bounds> {
        match &self.mandate {
            Mandate::Controller(bounds) => Some(bounds),
            Mandate::Watch { .. } => None,
        }
    }

    /// Whether a finding is to be fixed, and as seen from which namespace.
    fn scope_of(&self, finding: &Finding) -> Option<Option<Text>> {
        let chosen = match self.bounds() {
            Some(bounds) => bounds.takes_up(&finding.as_planned())?,
            None => None,
        };
        Some(chosen.or(self.settings.options.scope.namespace.as_ref()).cloned())
    }

    /// `journal` is read once in a round, to spare a proof that the ceiling makes needless.
    async fn consider(
        &self,
        snapshot: &Snapshot,
        finding: &Finding,
        namespace: Option<Text>,
        journal: &mut Option<Result<Vec<Entry>, Refusal>>,
    ) -> Result<Prepared, Refusal> {
        self.ensure_fresh()?;
        if let Some(bounds) = self.bounds() {
            let entries = match journal {
                Some(read) => read,
                None => journal.insert(self.entries().await),
            };
            bounds.admit_more(1, &self.history(entries.as_ref().map_err(Clone::clone)?))?;
        }
        let mut settings = self.settings.clone();
        settings.options.scope.namespace = namespace;
        let intent = Intent::Fix(snapshot.clone(), Findings::One(finding.key()), settings);
        let Planned { plan, prepared } = self.engine.prepare(intent).await.map_err(failing)?;
        let (Plan::Fixes(fixes), Some(prepared)) = (&*plan, prepared.map_err(failing)?) else {
            return Err(not_proposed(&plan));
        };
        // The proof took time, in which a person may have begun to undo.
        let entries = self.entries().await?;
        for proposal in &fixes.agenda.proposals {
            match self.bounds() {
                Some(bounds) => bounds.admit(proposal, &self.history(&entries))?,
                None => proposal.steps().try_for_each(|step| self.history(&entries).admit(step))?,
            }
        }
        self.ensure_fresh().map(|()| prepared)
    }

    fn history<'a>(&'a self, entries: &'a [Entry]) -> History<'a> {
        let is_controller = self.bounds().is_some();
        History { entries, attempts: &self.attempts, now: Timestamp::now(), is_controller }
    }

    /// The controller's findings come from watches alone.
    fn ensure_fresh(&self) -> Result<(), Refusal> {
        match self.engine.views().borrow().state {
            State::Fresh => Ok(()),
            _ if self.bounds().is_none() => Ok(()),
            _ => Err((SkipReason::Stale, "the data is stale".to_owned())),
        }
    }

    /// Without all of them, the controller cannot know what has been undone.
    async fn entries(&self) -> Result<Vec<Entry>, Refusal> {
        let entries = self.engine.entries().await.map_err(failing)?;
        if self.bounds().is_none() {
            return Ok(entries.all);
        }
        if let Some(open) = entries.all.iter().find(|it| it.is_open() && it.is_controllers()) {
            return Err(failing(format!("run {} was interrupted, and is not finished", open.id)));
        }
        match entries.unreadable.first() {
            Some(error) => Err(failing(error)),
            None if entries.is_complete => Ok(entries.all),
            None => Err(failing("the journal may not be listed; see deploy/journal-role.yaml")),
        }
    }

    async fn make(&mut self, prepared: &Prepared, tell: Audience<'_>) {
        let (plan, at) = (prepared.plan(), Timestamp::now());
        tell(News::Making(plan));
        let applied = self.engine.apply(prepared, &mut |it| tell(News::Progress(it))).await;
        let receipt = applied.or_else(|error| plan.failed(error)).unwrap_or_default();
        tell(News::Made(plan, &receipt));
        self.may_be_half_made |= !receipt.succeeded();
        self.attempts.retain(|it| {
            it.id.is_some() && self.mandate.remembers_for_good() || at.duration_since(it.at) < HOUR
        });
        let objects = plan.steps().into_iter().map(|step| step.object.clone()).collect();
        self.attempts.push(Attempt { at, id: receipt.run.id, objects });
    }

    fn refuse(&mut self, finding: &Finding, refusal: Refusal, tell: Audience<'_>) {
        self.may_be_half_made |= refusal.0 == SkipReason::Failing;
        if self.refused.get(&finding.key()).is_none_or(|(_, last)| *last != refusal) {
            tell(News::Skipping(finding, &refusal));
        }
        self.refused.insert(finding.key(), (Instant::now(), refusal));
    }
}

impl Mandate {
    /// A watch knows its own runs in the journal only by its attempts.
    fn remembers_for_good(&self) -> bool {
        matches!(self, Self::Watch { .. })
    }
}

fn not_proposed(plan: &Plan) -> Refusal {
    let withheld = match plan {
        Plan::Fixes(fixes) => fixes.agenda.withheld.first(),
        _ => None,
    };
    match withheld.map(|it| &it.reason) {
        Some(Reason::Managed(object, manager)) => {
            (SkipReason::Managed, format!("{manager} manages {object} and would revert it"))
        }
        Some(reason) => (SkipReason::Unproved, reason.to_string()),
        None => (SkipReason::Excluded, "it has no fix within the bounds".to_owned()),
    }
}

fn failing(error: impl ToString) -> Refusal {
    (SkipReason::Failing, error.to_string())
}
