//! `move`: finish what is half made, then plan, show, confirm, move and verify.

mod args;
mod kept;

use anyhow::{Result, bail};
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::objects::Ref;
use voltopo::plan::moves::{Plan, Refusal};
use voltopo::procedure::Goal;
use voltopo::procedure::moves::Stage;
use voltopo::words::count;

pub use self::args::Args;
use super::console::Console;
use super::{Globals, Status};
use crate::engine::journal::Entry;
use crate::engine::{Engine, Error, InMemoryCluster, Moved, Verdict};
use crate::signals;
use crate::source::{Origin, Source};
use crate::view::moves::Document;
use crate::view::{self, Format};

/// One run of the command.
struct Job<'a> {
    args: &'a Args,
    globals: &'a Globals,
    source: Source,
    console: Console,
    plan: Plan,
    outcomes: Vec<Moved>,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> Result<Status> {
        let (source, snapshot) = globals.read().await?;
        let mut console = Console::new(&source, &self.consent, self.output == Format::Text)?;
        console.limits.timeout = self.consent.timeout(true);
        let engine = match &source.origin {
            Origin::Live(connection) => {
                Some(Engine::new(&source, connection, globals.namespace(), console.limits.clone()))
            }
            Origin::Files | Origin::Demo => None,
        };
        let (plan, outcomes) = Default::default();
        let mut job = Job { args: &self, globals, source, console, plan, outcomes };
        if self.list {
            return job.list(engine.as_ref(), &snapshot).await;
        }
        let is_agreed = match (engine, job.source.origin.clone()) {
            (Some(engine), Origin::Live(connection)) => {
                signals::survive_hangup()?;
                job.console.show(|page| page.cluster(&connection))?;
                if self.prune {
                    return job.prune(&engine, &snapshot).await;
                }
                job.on_cluster(&engine, snapshot).await?
            }
            _ if self.prune || self.resume => {
                bail!(
                    "--prune and --resume need a live cluster: moves of files or of the example leave nothing behind"
                )
            }
            _ => job.offline(&snapshot)?,
        };
        job.write_data()?;
        let is_clean = job.plan.refused.is_empty() && job.outcomes.iter().all(Moved::succeeded);
        Ok(if is_agreed && is_clean { Status::Clean } else { Status::Findings })
    }
}

impl Job<'_> {
    /// Returns false if the user would rather not.
    async fn on_cluster(&mut self, engine: &Engine, mut snapshot: Snapshot) -> Result<bool> {
        let mut interrupted = engine.interrupted(&mut |it| self.console.progress(it)).await?;
        interrupted.retain(|entry| entry.unfinished_move().is_some() && self.is_in_scope(entry));
        if !interrupted.is_empty() {
            if !self.resume(engine, &interrupted).await? {
                return Ok(false);
            }
            snapshot = self.source.read(self.globals.namespace()).await?;
        } else if self.args.resume {
            self.console.say("No move is half made, unless by a run that is still going.")?;
        }
        if self.args.resume || self.outcomes.iter().any(|it| it.half_made.is_some()) {
            return Ok(true);
        }
        // One that was being rolled back is planned anew, and that attempt is the one that counts.
        let was_rolling_back = |outcome: &Moved| {
            let mut records = interrupted.iter().filter_map(Entry::unfinished_move);
            records.any(|it| outcome.id.as_ref() == Some(&it.id) && it.stage == Stage::RollingBack)
        };
        self.outcomes.retain(|outcome| !was_rolling_back(outcome));
        // One that has failed only now, as when someone has lifted its hold, must not evict again.
        if self.outcomes.iter().any(|outcome| outcome.verdict == Verdict::Failed) {
            return Ok(true);
        }

        let journal = self.console.with_retries(|| engine.entries());
        let moved = replaced_pods(&journal.await?.all);
        self.make_plan(&snapshot, &moved)?;
        // Someone who may only read still gets the plan.
        let permission =
            self.console.with_retries(|| engine.ensure_may_move(&self.plan.moves)).await;
        if permission.is_ok() {
            self.learn_opponents(engine).await?;
        }
        if self.outcomes.is_empty() || self.plan.moves.len() + self.plan.refused.len() > 0 {
            self.show_plan()?;
        }
        if self.plan.moves.is_empty() {
            return Ok(true);
        }
        permission?;
        if self.args.consent.dry_run {
            return self.dry_run(engine).await.map(|()| true);
        }
        if !self.confirm()? {
            return Ok(false);
        }
        self.console.with_retries(|| engine.ensure_journal()).await?;
        let (_writing, settings) = (self.console.writing(), self.args.settings());
        let listener = &mut |progress| self.console.progress(progress);
        let outcomes = engine.relocate(&self.plan.moves, &settings, listener).await?;
        self.report(outcomes).map(|()| true)
    }

    fn is_in_scope(&self, entry: &Entry) -> bool {
        let namespace = entry.relocation.as_ref().map(|record| record.namespace());
        self.globals.namespace().is_none_or(|wanted| namespace.as_ref() == Some(wanted))
    }

    async fn resume(&mut self, engine: &Engine, entries: &[Entry]) -> Result<bool> {
        self.console.show(|page| entries.iter().try_for_each(|entry| page.interrupted(entry)))?;
        if self.args.consent.dry_run {
            self.console
                .say("Nothing else is planned until `move` or `undo` has dealt with that.")?;
            return Ok(false);
        }
        if !self.console.confirm("Finish that first?")? {
            return Ok(false);
        }
        let _writing = self.console.writing();
        let outcomes =
            engine.resume_moves(entries, Goal::Make, &mut |it| self.console.progress(it)).await?;
        self.report(outcomes)?;
        self.console.say("").map(|()| true)
    }

    fn make_plan(&mut self, snapshot: &Snapshot, moved: &[(Ref, Ref)]) -> Result<()> {
        if let Some(unread) = voltopo::plan::fixes::unread_required_kinds(snapshot) {
            bail!("no move can be proved safe, since {unread}");
        }
        let request =
            self.args.request(self.globals, &self.source, &Cluster::new(snapshot), moved)?;
        self.plan = Plan::new(snapshot, &request);
        Ok(())
    }

    fn show_plan(&mut self) -> Result<()> {
        self.console.show(|page| page.plan(&self.plan))?;
        let Plan { moves, refused, settled } = &self.plan;
        if moves.is_empty()
            && refused.is_empty()
            && !settled.is_empty()
            && !self.args.asks_for_a_change()
        {
            self.console.say(&format!("A move would free no pod. If one is stuck, {} says why. To move anyway, name a destination or --class.", self.console.command("kubectl voltopo check")))?;
        }
        Ok(())
    }

    async fn learn_opponents(&mut self, engine: &Engine) -> Result<()> {
        if self.args.settings().waivers.force_managed {
            return Ok(());
        }
        for proposal in std::mem::take(&mut self.plan.moves) {
            let obstacle =
                self.console.with_retries(|| engine.conflicting_manager(&proposal)).await?;
            match obstacle.zip(proposal.subject().cloned()) {
                Some((obstacle, object)) => self.plan.refused.push(Refusal { object, obstacle }),
                None => self.plan.moves.push(proposal),
            }
        }
        Ok(())
    }

    async fn dry_run(&mut self, engine: &Engine) -> Result<()> {
        let (mut outcomes, settings) = (Vec::new(), self.args.settings());
        for proposal in &self.plan.moves {
            outcomes.push(match engine.try_move(proposal, &settings).await {
                Ok(()) => Moved::new(
                    proposal.claim_names(),
                    Verdict::Valid,
                    "the server accepts every step",
                ),
                Err(error @ Error::Connection(_)) => return Err(error.into()),
                Err(error) => Moved::new(proposal.claim_names(), Verdict::Failed, error),
            });
        }
        self.report(outcomes)?;
        self.console.say("This was a dry run. Nothing was changed.")
    }

    fn offline(&mut self, snapshot: &Snapshot) -> Result<bool> {
        self.make_plan(snapshot, &[])?;
        self.show_plan()?;
        if self.plan.moves.is_empty() {
            return Ok(true);
        } else if matches!(self.source.origin, Origin::Files) {
            return self
                .console
                .say("This plan comes from files. No cluster was touched.")
                .map(|()| true);
        } else if self.args.consent.dry_run || !self.console.can_confirm() {
            return self
                .console
                .say("Nothing was changed. --yes moves it in memory.")
                .map(|()| true);
        } else if !self.confirm()? {
            return Ok(false);
        }
        self.report(InMemoryCluster::new(snapshot.clone()).relocate(&self.plan.moves))
            .map(|()| true)
    }

    /// Without a way to ask, the plan is still written as data before that is an error.
    fn confirm(&mut self) -> Result<bool> {
        if !self.console.can_confirm() {
            self.write_data()?;
        }
        let moves = count(self.plan.moves.len(), "move");
        self.console.confirm(&format!("Make {moves} in {}?", self.source.title()))
    }

    fn report(&mut self, outcomes: Vec<Moved>) -> Result<()> {
        self.console.show(|page| page.move_outcomes(&outcomes))?;
        self.outcomes.extend(outcomes);
        Ok(())
    }

    fn write_data(&mut self) -> Result<()> {
        let Console { out, warnings, .. } = &mut self.console;
        let document = Document::new(&self.source, &self.plan, &self.outcomes, warnings);
        view::write(out, self.args.output, &document, |_| Ok(()))?;
        self.console.flush()
    }
}

/// The pods that moves have evicted, each with a claim of its. A Deployment's come back under new names.
fn replaced_pods(entries: &[Entry]) -> Vec<(Ref, Ref)> {
    let records = entries.iter().filter_map(|entry| entry.relocation.as_ref());
    let pairs = records.flat_map(|record| itertools::iproduct!(&record.pods, &record.claims));
    pairs.map(|(pod, claim)| (pod.clone(), claim.transfer.claim.clone())).collect()
}
