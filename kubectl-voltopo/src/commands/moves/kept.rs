//! `move --list` and `move --prune`.

use anyhow::{Result, bail};
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Ref};
use voltopo::words::count;
use voltopo::{Snapshot, Text};

use super::Job;
use crate::commands::Status;
use crate::commands::target::Target;
use crate::engine::journal::Entry;
use crate::engine::{Engine, Kept, Leftovers, Progress};
use crate::view;
use crate::view::moves::Listing;

impl Job<'_> {
    async fn listing(&mut self, engine: Option<&Engine>, snapshot: &Snapshot) -> Result<Listing> {
        let mut open = Vec::new();
        if let Some(engine) = engine {
            open = self
                .console
                .with_retries(|| async { engine.journal().await?.open_entries().await })
                .await?;
        }
        let mut kept = Kept::all(snapshot, &open);
        kept.retain(|disk| self.globals.namespace().is_none_or(|it| *it == disk.claim.namespace));
        let targets = Target::parse_all(&self.args.targets)?;
        let names = |target: &Target, disk: &Kept| match target.kind {
            Kind::PersistentVolume => disk.volume == target.name,
            kind => kind == Kind::PersistentVolumeClaim && disk.claim.name == target.name,
        };
        if let Some(unknown) = targets.iter().find(|it| !kept.iter().any(|disk| names(it, disk))) {
            bail!(
                "no kept disk has the name or the claim {}. Use pv/NAME or pvc/NAME, or no name",
                unknown.name
            );
        }
        kept.retain(|disk| targets.is_empty() || targets.iter().any(|it| names(it, disk)));
        let Leftovers(mut snapshots) = Leftovers::of(snapshot, &open, &[]);
        snapshots
            .retain(|it| self.globals.namespace().is_none_or(|wanted| *wanted == it.namespace));
        open.retain(|entry| self.is_in_scope(entry));
        Ok(Listing::new(&open, kept, snapshots))
    }

    pub(super) async fn list(
        mut self,
        engine: Option<&Engine>,
        snapshot: &Snapshot,
    ) -> Result<Status> {
        let listing = self.listing(engine, snapshot).await?;
        self.console.show(|page| page.listing(&listing))?;
        self.end_with(listing, Status::Clean)
    }

    pub(super) async fn prune(mut self, engine: &Engine, snapshot: &Snapshot) -> Result<Status> {
        let listing = self.listing(Some(engine), snapshot).await?;
        self.console.show(|page| page.listing(&listing))?;
        let entries = self.console.with_retries(|| engine.entries()).await?.all;
        let disks = self.dispensable(&listing.kept, snapshot, &entries);
        let leftovers = self.leftovers(&disks, snapshot, &entries);
        let status =
            if disks.len() < listing.kept.len() { Status::Findings } else { Status::Clean };
        if disks.is_empty() && leftovers.0.is_empty() {
            return self.end_with(listing, status);
        }
        let steps: Vec<_> = disks.iter().map(Kept::step).collect();
        let steps: Vec<_> = steps.iter().collect();
        engine.ensure_permitted(&steps).await?;
        self.console.say(&effect(&disks, &leftovers))?;
        if self.args.consent.dry_run {
            engine.dry_run(&steps).await?;
            self.console.say("This was a dry run. Nothing was changed.")?;
            return self.end_with(listing, status);
        }
        if !self.console.confirm("Let them go?")? {
            return Ok(Status::Findings);
        }
        // The question may have stood for long, and a pod have failed meanwhile.
        let snapshot = &self.source.read(self.globals.namespace()).await?;
        let left = self.dispensable(&disks, snapshot, &entries);
        let status = if left.len() < disks.len() { Status::Findings } else { status };
        let mut still = self.leftovers(&left, snapshot, &entries);
        still.0.retain(|snapshot| leftovers.0.contains(snapshot));
        let _writing = self.console.writing();
        engine.prune(&left, &still, &mut |progress| self.console.progress(progress)).await?;
        self.end_with(listing, status)
    }

    /// The disks that may go, with a warning about each that may be the only good copy.
    fn dispensable(&mut self, disks: &[Kept], snapshot: &Snapshot, journal: &[Entry]) -> Vec<Kept> {
        let (cluster, is_forced) = (Cluster::new(snapshot), self.args.settings().waivers.force);
        let may_go = |disk: &&Kept| {
            let Some(why) = disk.why_needed(&cluster, journal) else { return true };
            let stays = if is_forced { "" } else { ". It stays, unless you add --force" };
            let warning =
                Text::from(format!("pv/{} may be the only good copy: {why}{stays}", disk.volume));
            if !self.console.warnings.contains(&warning) {
                self.console.progress(Progress::Warning(warning));
            }
            is_forced
        };
        disks.iter().filter(may_go).cloned().collect()
    }

    /// The snapshots that go along with some disks, or whose disks have gone before.
    fn leftovers(&self, going: &[Kept], snapshot: &Snapshot, journal: &[Entry]) -> Leftovers {
        let open: Vec<_> = journal.iter().filter(|entry| entry.is_open()).cloned().collect();
        let mut staying = Kept::all(snapshot, &open);
        staying.retain(|disk| !going.contains(disk));
        let Leftovers(mut all) = Leftovers::of(snapshot, &open, &staying);
        all.retain(|it| self.globals.namespace().is_none_or(|wanted| *wanted == it.namespace));
        let is_named = |it: &Ref| going.iter().any(|disk| it.name.contains(disk.id.as_str()));
        all.retain(|it| self.args.targets.is_empty() || is_named(it));
        Leftovers(all)
    }

    fn end_with(mut self, mut listing: Listing, status: Status) -> Result<Status> {
        listing.warnings = std::mem::take(&mut self.console.warnings);
        view::write(&mut self.console.out, self.args.output, &listing, |_| Ok(()))?;
        self.console.flush().map(|()| status)
    }
}

fn effect(disks: &[Kept], Leftovers(snapshots): &Leftovers) -> String {
    let doomed = disks.iter().filter(|disk| disk.is_deleted_when_let_go()).count();
    let mut effect = format!("This DELETES {}", count(doomed, "disk"));
    if !snapshots.is_empty() {
        effect += &format!(" and {}", count(snapshots.len(), "snapshot"));
    }
    effect += " for good, and their moves can no longer be undone.";
    if doomed < disks.len() {
        effect +=
            " Those that always had policy Retain only lose their mark, and are yours to delete.";
    }
    effect
}
