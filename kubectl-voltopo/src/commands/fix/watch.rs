//! `fix --watch`: one safe fix at a time, for as long as it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::time::Duration;

use itertools::Itertools;
use tokio::time::{Instant, sleep};
use voltopo::objects::Ref;
use voltopo::plan::fixes::{self, Agenda, ProvedFix, Reason, Selection};
use voltopo::procedure::Goal;

use super::args::Format;
use super::job::Job;
use crate::commands::Status;
use crate::engine::{Consent, Engine, Progress, Receipt};
use crate::view::fixes::{Document, RESUME};

/// How often an object may need a fix within [`WINDOW`] before something is taken to revert it.
const MOST_ATTEMPTS: usize = 3;
const WINDOW: Duration = Duration::from_secs(3600);
/// Findings outlast the grace without any change, so the cluster is also looked at this often.
const TICK: Duration = Duration::from_secs(5);

/// What the watch remembers.
#[derive(Default)]
struct Memory {
    attempts: BTreeMap<Ref, Vec<Instant>>,
    /// The run that last changed each object.
    runs: BTreeMap<Ref, String>,
    /// With the reason.
    given_up: BTreeMap<Ref, String>,
    /// The warnings of the last round, which are not repeated.
    told: BTreeSet<String>,
    has_failed: bool,
}

impl Job<'_> {
    pub(super) async fn watch(mut self, engine: &Engine) -> anyhow::Result<Status> {
        let (mut views, mut memory) = (engine.views(), Memory::default());
        engine.snapshot().await?;
        self.console.say("Watching for safe fixes. Ctrl-C ends it.")?;
        let _writing = self.console.writing();
        while !engine.limits.is_interrupted() {
            views.mark_unchanged();
            let (began, mut warnings) = (Instant::now(), BTreeSet::new());
            let next = self.next_fix(engine, &mut memory, &mut warnings).await;
            let next = next.unwrap_or_else(|error| {
                warnings.insert(format!("{error:#}"));
                None
            });
            warnings.difference(&memory.told).try_for_each(|warning| self.warn(warning))?;
            memory.told = warnings;
            // However busy the cluster is, planning in vain takes a small share of the time.
            let mut rest = began.elapsed() * 4;
            if let Some(proposal) = next {
                let objects = proposal.steps().map(|step| step.object.clone()).collect_vec();
                let started = Instant::now();
                let receipt = self.make(engine, proposal).await?;
                memory.has_failed |= !receipt.succeeded();
                memory.runs.extend(objects.into_iter().cartesian_product(receipt.id));
                rest = self.args.interval.unsigned_abs().saturating_sub(started.elapsed());
            }
            let pause = async {
                sleep(rest).await;
                tokio::time::timeout(TICK, views.changed()).await.ok();
            };
            tokio::select! {
                () = pause => {}
                () = engine.limits.interruption() => {}
            }
        }
        Ok(if memory.has_failed { Status::Findings } else { Status::Clean })
    }

    async fn next_fix(
        &mut self,
        engine: &Engine,
        memory: &mut Memory,
        warnings: &mut BTreeSet<String>,
    ) -> anyhow::Result<Option<ProvedFix>> {
        for entry in engine.interrupted(&mut |it| self.console.progress(it)).await? {
            let is_narrowed =
                self.globals.namespace().is_some() || self.selection != Selection::default();
            if entry.relocation.is_some() {
                continue;
            } else if is_narrowed {
                let resume = self.console.command(RESUME);
                warnings.insert(format!("{} is half made, and left to {resume}", entry.id));
                continue;
            } else if let Some(doubt) = engine.doubt(&entry, Consent::Unattended).await? {
                warnings.insert(format!("{doubt}. {}", self.console.choices(&entry.id)));
                continue;
            }
            self.console.show(|page| page.interrupted(&entry))?;
            self.console.recover(engine, &entry.id, Goal::Finish, Consent::Unattended).await?;
            let left = std::mem::take(&mut self.console.warnings);
            if !left.is_empty() {
                self.line(&serde_json::json!({"warnings": left}))?;
            }
        }
        let snapshot = engine.snapshot().await?;
        warnings.extend(
            fixes::unread_required_kinds(&snapshot).map(|why| format!("nothing is fixed: {why}")),
        );
        let agenda = Agenda::plan(&snapshot, &self.selection, &self.settings);
        let withheld = (agenda.withheld.iter())
            .filter(|it| matches!(it.reason, Reason::Managed(..) | Reason::Unproved(_)));
        warnings.extend(withheld.map(|it| {
            format!("{} on {} is not fixed: {}", it.finding.rule, it.finding.object, it.reason)
        }));
        let mut next = None;
        for proposal in &agenda.proposals {
            if memory.has_given_up(proposal) || memory.was_undone(engine, proposal).await? {
                continue;
            }
            // Only the next fix's objects are read in full. The next plan tells of a new manager.
            let steps = proposal.steps().collect_vec();
            if engine.learn_managers(&steps, &mut self.settings).await?
                && !self.settings.force_managed
            {
                continue;
            }
            // It is proved by itself, since those before it may have been passed over.
            let alone =
                fixes::prove_again(&snapshot, proposal, &self.settings).and_then(Result::ok);
            next = alone.filter(|it| !memory.has_given_up(it));
            if let Some(next) = &next {
                memory.count(next);
                break;
            }
        }
        let given_up = memory.given_up.iter();
        warnings.extend(given_up.map(|(object, why)| format!("giving up on {object}: {why}")));
        Ok(next)
    }

    async fn make(&mut self, engine: &Engine, proposal: ProvedFix) -> anyhow::Result<Receipt> {
        let agenda = Agenda { proposals: vec![proposal], withheld: Vec::new() };
        self.console.show(|page| writeln!(page.out).and_then(|()| page.agenda(&agenda)))?;
        let receipt = self.apply(engine, &agenda.proposals).await?;
        let warnings = std::mem::take(&mut self.console.warnings);
        let source = self.source.clone();
        self.line(&Document::new(&source, &agenda, &receipt, &warnings))?;
        Ok(receipt)
    }

    fn warn(&mut self, warning: &str) -> anyhow::Result<()> {
        self.console.show(|page| page.progress(&Progress::Warning(warning.into())))?;
        self.line(&serde_json::json!({"warnings": [warning]}))
    }

    fn line(&mut self, data: &impl serde::Serialize) -> anyhow::Result<()> {
        if self.args.output == Format::Json {
            writeln!(self.console.out, "{}", serde_json::to_string(data)?)?;
        }
        self.console.flush()
    }
}

impl Memory {
    /// Whether a person has taken back what this watch did to one of a proposal's objects.
    async fn was_undone(&mut self, engine: &Engine, proposal: &ProvedFix) -> anyhow::Result<bool> {
        for object in proposal.steps().map(|step| &step.object) {
            let Some(id) = self.runs.get(object) else { continue };
            let journal = engine.entries().await?.all;
            if journal.iter().any(|entry| entry.id == *id && entry.is_undone(&journal)) {
                self.given_up.insert(object.clone(), format!("its fix {id} was undone"));
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives up on objects that have had too many attempts.
    fn has_given_up(&mut self, proposal: &ProvedFix) -> bool {
        let objects = || proposal.steps().map(|step| &step.object);
        let is_worn = |object: &&Ref| {
            let times = self.attempts.get(object).into_iter().flatten();
            times.filter(|time| time.elapsed() < WINDOW).count() >= MOST_ATTEMPTS
        };
        let why = || format!("{MOST_ATTEMPTS} fixes within an hour failed or were reverted");
        self.given_up.extend(objects().filter(is_worn).map(|object| (object.clone(), why())));
        objects().any(|object| self.given_up.contains_key(object))
    }

    fn count(&mut self, attempt: &ProvedFix) {
        self.attempts.retain(|_, times| {
            times.retain(|time| time.elapsed() < WINDOW);
            !times.is_empty()
        });
        for object in attempt.steps().map(|step| &step.object).unique() {
            self.attempts.entry(object.clone()).or_default().push(Instant::now());
        }
    }
}
