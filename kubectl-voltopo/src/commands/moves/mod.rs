//! `move`: finish what is half made, then plan, show, confirm, move and verify.

mod args;
mod batches;
mod names;
mod requests;

use std::sync::Arc;

use anyhow::{Result, ensure};
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Command, Ref};
use voltopo::procedure::Goal;
use voltopo::procedure::moves::Stage;

pub use self::args::Args;
use self::args::Format;
use super::console::Console;
use super::target::Target;
use super::{Globals, Status, templates};
use crate::engine::journal::Entry;
use crate::engine::{
    Consent, Disks, Engine, Intent, MoveSettings, Moves, Outcome, Plan, Planned, Pruning,
    Resumption, Verdict,
};
use crate::signals;
use crate::source::{Origin, Source};

impl Args {
    pub async fn run(self, globals: &Globals) -> Result<Status> {
        self.validate()?;
        if let Some(name) = &self.attach {
            let console = self.console(Source::open(&globals.source).await?, None, globals)?;
            return self.attach(console, name).await;
        }
        let (source, snapshot) = globals.read().await?;
        let mut console = self.console(source, Some(&snapshot), globals)?;
        if self.list {
            let open = console.ask(Engine::open_entries).await?;
            let mut kept =
                Pruning::plan(&snapshot, Disks { force: true, ..self.disks(globals)? }, &open)?;
            kept.doubts.clear();
            console.show(|page| page.kept(&kept))?;
            return console.end(&Plan::Prune(kept));
        }
        if self.output == Format::Manifest {
            let Planned { plan, .. } = self.plan(&mut console, globals, snapshot).await?;
            let Plan::Moves(moves) = &*plan else { return console.end(&plan) };
            return self.print_manifest(moves);
        }
        signals::survive_hangup()?;
        console.name_the_cluster()?;
        if self.prune {
            let planned = console.prepare(Intent::Prune(snapshot, self.disks(globals)?)).await?;
            console.carry_out(&planned).await?;
            return console.end(&planned.plan);
        }
        if self.detach {
            let Planned { plan, .. } = self.plan(&mut console, globals, snapshot).await?;
            if let Plan::Moves(moves) = &*plan {
                self.detach(&mut console, &plan, moves).await?;
            }
            return console.end(&plan);
        }
        self.finish_and_move(console, globals, snapshot).await
    }

    fn validate(&self) -> Result<()> {
        let is_manifest = self.output == Format::Manifest;
        let is_errand = self.list || self.prune || self.resume || self.attach.is_some();
        ensure!(
            !is_manifest || !is_errand && !self.detach,
            "-o manifest only prints a plan; leave it out here"
        );
        ensure!(
            !is_manifest || self.settings().image == MoveSettings::IMAGE,
            "a VolumeMove names no image, since the chart does"
        );
        ensure!(
            is_manifest || self.detach || self.window.is_none() && self.name.is_none(),
            "--window and --name are a VolumeMove's; add --detach or -o manifest"
        );
        Ok(())
    }

    fn console(
        &self,
        source: Source,
        snapshot: Option<&Snapshot>,
        globals: &Globals,
    ) -> Result<Console> {
        ensure!(
            matches!(source.origin, Origin::Live(_))
                || !self.prune && !self.resume && !self.detach && self.attach.is_none(),
            "--prune, --resume, --detach and --attach need a live cluster: moves of files or of the example leave nothing behind"
        );
        let mut console =
            Console::new(source, snapshot, globals.namespace(), &self.consent, self.output.into())?;
        if self.output == Format::Markdown {
            console.for_a_ticket();
        }
        Ok(console)
    }

    async fn finish_and_move(
        &self,
        mut console: Console,
        globals: &Globals,
        mut snapshot: Snapshot,
    ) -> Result<Status> {
        // The next leader goes on with a VolumeMove's. If there is none, `--resume` does.
        let is_meant = |entry: &Entry| {
            entry.namespaces().any(|own| globals.namespace().is_none_or(|wanted| *wanted == own))
                && (self.resume || entry.relocation.iter().all(|record| record.request.is_none()))
        };
        let interrupted = console.interrupted(is_meant).await?;
        if self.resume && interrupted.is_empty() {
            console.say("No move is half made, unless by a run that is still going.")?;
        }
        let (batches, moves): (Vec<_>, Vec<_>) =
            interrupted.into_iter().partition(|it| it.orders.is_some());
        let may_go_on = moves.is_empty()
            || self.finish(&mut console, globals, &moves, !batches.is_empty()).await?;
        let mut plan = Arc::new(Plan::Moves(Moves::default()));
        if may_go_on && !self.resume {
            if !moves.is_empty() {
                snapshot = globals.read_again(&console.source).await?;
            }
            plan = self.plan_and_move(&mut console, globals, snapshot).await?;
        }
        for batch in &batches {
            if may_go_on && self.resume {
                let planned = batches::go_on(&mut console, globals, batch).await?;
                plan = planned.map_or(plan, |it| it.plan);
            } else {
                batches::review(&mut console, globals, batch).await?;
            }
        }
        console.end(&plan)
    }

    /// Ends interrupted moves, and returns whether others may follow.
    async fn finish(
        &self,
        console: &mut Console,
        globals: &Globals,
        interrupted: &[Entry],
        has_batch: bool,
    ) -> Result<bool> {
        let how = Resumption {
            goal: Goal::Make,
            consent: Consent::Confirmed,
            options: globals.options(),
        };
        let Some(receipt) = console.resume(interrupted, &how).await? else { return Ok(false) };
        console.report(receipt)?;
        if self.resume && !has_batch || console.receipt.is_half_made() {
            return Ok(false);
        }
        // One that was being rolled back is planned anew, and that attempt is the one that counts.
        let was_rolling_back = |outcome: &Outcome| {
            let id = outcome.run.as_ref().and_then(|run| run.id.as_ref());
            let mut records = interrupted.iter().filter_map(Entry::unfinished_move);
            records.any(|record| id == Some(&record.id) && record.stage == Stage::RollingBack)
        };
        console.receipt.outcomes.retain(|outcome| !was_rolling_back(outcome));
        // One that has failed only now, as when someone has lifted its hold, must not evict again.
        Ok(!console.receipt.has(Verdict::Failed))
    }

    async fn plan(
        &self,
        console: &mut Console,
        globals: &Globals,
        mut snapshot: Snapshot,
    ) -> Result<Planned> {
        let targets = Target::parse_all(&self.targets)?;
        let names = targets.iter().map(|it| &it.name);
        console.source.read_usage_of(&mut snapshot, globals.namespace(), names).await;
        let moved = match console.source.origin {
            Origin::Live(_) => replaced_pods(&console.ask(Engine::entries).await?.all),
            Origin::Files | Origin::Demo => Vec::new(),
        };
        let request = self.request(globals, &console.source, &Cluster::new(&snapshot), &moved)?;
        Ok(console.prepare(Intent::Move(snapshot, request.into(), self.settings())).await?)
    }

    async fn plan_and_move(
        &self,
        console: &mut Console,
        globals: &Globals,
        snapshot: Snapshot,
    ) -> Result<Arc<Plan>> {
        let planned = self.plan(console, globals, snapshot.clone()).await?;
        let plan = &*planned.plan;
        let is_empty = !plan.changes_anything() && !plan.refuses_anything();
        // What was asked for may be what has just been finished.
        if is_empty && !console.receipt.outcomes.is_empty() {
            return Ok(planned.plan);
        }
        let moved = Vec::from_iter(plan.moves().iter().flat_map(|it| it.claim_names()));
        if self.changes_class() {
            templates::announce(console, &snapshot, &moved)?;
        }
        drop(snapshot);
        console.carry_out(&planned).await?;
        if self.changes_class() && console.may_have_changed_a_cluster() {
            let snapshot = globals.read_again(&console.source).await?;
            let force_managed = self.settings().waivers.force_managed;
            if let Some(intent) = Intent::templates(&snapshot, &moved, force_managed) {
                templates::follow(console, intent).await?;
            }
        }
        let all_can_stay =
            is_empty && matches!(plan, Plan::Moves(it) if !it.plan.settled.is_empty());
        if all_can_stay && !self.asks_for_a_change() {
            let check = console.command(&Command::voltopo("check"));
            console.say(format!(
                "A move would free no pod. If one is stuck, {check} says why. To move anyway, name \
                 a destination or --class."
            ))?;
        }
        Ok(planned.plan)
    }

    fn disks(&self, globals: &Globals) -> Result<Disks> {
        let names = Target::parse_all(&self.targets)?.into_iter().map(|it| (it.kind, it.name));
        Ok(Disks {
            namespace: globals.namespace().cloned(),
            names: names.collect(),
            older_than: self.older_than,
            force: self.settings().waivers.force,
        })
    }
}

/// The pods that moves have evicted, each with a claim of its. A Deployment's come back under new names.
fn replaced_pods(entries: &[Entry]) -> Vec<(Ref, Ref)> {
    let records = entries.iter().filter_map(|entry| entry.relocation.as_ref());
    let pairs = records.flat_map(|record| itertools::iproduct!(&record.pods, &record.claims));
    pairs.map(|(pod, claim)| (pod.clone(), claim.transfer.claim.clone())).collect()
}
