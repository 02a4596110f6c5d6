//! `undo`: takes back a run of `fix` or a move, from its journal.

use anyhow::{Context, Result, bail, ensure};
use voltopo::keys;
use voltopo::objects::Command;
use voltopo::procedure::Goal;

use super::console::{Console, WriteArgs};
use super::{Globals, Status};
use crate::engine::journal::{Entry, State};
use crate::engine::{Consent, Engine, Intent, Plan, Resumption, Reversal};
use crate::signals;
use crate::source::{Origin, Source};
use crate::view::journal::Listing;
use crate::view::{self, Document, Format};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo undo --list
  kubectl voltopo undo                       The latest fix that has not been undone
  kubectl voltopo undo 20260302-120000-4f2a --dry-run";

/// Take back a fix or a move
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The journal entry that `fix` printed [default: the latest]
    id: Option<String>,

    /// List this cluster's journal
    #[arg(long, conflicts_with_all = ["id", "yes", "dry_run"])]
    list: bool,

    /// Close an interrupted run, and leave what it half made as it is
    #[arg(long, requires = "id", conflicts_with = "dry_run")]
    forget: bool,

    #[command(flatten)]
    consent: WriteArgs,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> Result<Status> {
        let source = Source::open(&globals.source).await?;
        ensure!(
            matches!(source.origin, Origin::Live(_)),
            "undo needs a live cluster: fixes of files or of the example change nothing"
        );
        let mut console = Console::new(source, None, None, &self.consent, self.output)?;
        let entries = console.ask(Engine::entries).await?;
        entries.unreadable.iter().for_each(|error| view::note(&format!("warning: {error}")));
        if self.list {
            let runs = Listing::of(&entries);
            view::answer(self.output, &runs, Document::default(), |page| page.journal(&runs))?;
            return Ok(Status::Clean);
        }

        signals::survive_hangup()?;
        console.name_the_cluster()?;
        if self.forget {
            return self.abandon(console).await;
        }
        let is_clear = self.id.is_some() || entries.unreadable.is_empty();
        ensure!(is_clear, "the latest run may be one that cannot be read; name the run to undo");
        let entry = self.choose(entries.all, &console)?;
        let (id, was_open) = (entry.id.clone(), entry.is_open());
        let Some(entry) = self.settle(entry, &mut console, globals).await? else {
            return Ok(Status::Findings);
        };
        if !entry.stands() {
            let state = match (&entry.relocation, was_open) {
                (None, _) => "has been undone already",
                (Some(_), true) => "is rolled back",
                (Some(_), false) => "no longer stands",
            };
            console.say(format!("{id} {state}."))?;
            return console.end(&Plan::Undo(Reversal::empty(entry).into()));
        }
        let is_lasting = !was_open && entry.relocation.is_none() && !entry.can_be_undone();
        ensure!(!is_lasting, "nothing that {id} did can be undone");
        let planned = console.prepare(Intent::Undo(id)).await?;
        console.carry_out(&planned).await?;
        console.end(&planned.plan)
    }

    fn choose(&self, entries: Vec<Entry>, console: &Console) -> Result<Entry> {
        let list = console.command(&Command::voltopo("undo --list"));
        let half_undone =
            entries.iter().rev().filter(|it| it.is_open()).find_map(|it| it.undoes.clone());
        let mut fixes =
            entries.into_iter().rev().filter(|it| it.undoes.is_none() && it.orders.is_none());
        let stands =
            |it: &Entry| it.is_open() || it.state == State::Closed && it.has_changed_anything();
        match self.id.clone().or(half_undone) {
            Some(id) => (fixes.find(|entry| entry.id == id))
                .with_context(|| format!("this cluster's journal has no fix {id:?}; see {list}")),
            None => (fixes.find(stands))
                .with_context(|| format!("this cluster's journal has no fix to undo; see {list}")),
        }
    }

    /// Ends what is half made of a run or of its undo. `None` if the user would rather not.
    async fn settle(
        &self,
        entry: Entry,
        console: &mut Console,
        globals: &Globals,
    ) -> Result<Option<Entry>> {
        let id = &entry.id;
        let interrupted =
            console.interrupted(|it| it.id == *id || it.undoes.as_ref() == Some(id)).await?;
        if interrupted.is_empty() {
            ensure!(!entry.is_open(), "{id} is still running");
            return Ok(Some(entry));
        }
        ensure!(!self.consent.dry_run, "{id} is half made, which cannot be validated");
        let consent = if self.id.is_some() { Consent::Explicit } else { Consent::Disruptive };
        for open in interrupted {
            let goal = if open.id == *id { Goal::Revert } else { Goal::Make };
            let how = Resumption { goal, consent, options: globals.options() };
            let Some(receipt) = console.resume(&[open], &how).await? else { return Ok(None) };
            if receipt.is_half_made() {
                console.report(receipt)?;
                bail!("{id} is still half made");
            }
        }
        let entries = console.ask(Engine::entries).await?.all;
        Ok(Some(entries.into_iter().find(|it| it.id == *id).unwrap_or(entry)))
    }

    async fn abandon(&self, mut console: Console) -> Result<Status> {
        let id = self.id.as_deref().unwrap_or_default();
        let entry = console.interrupted(|entry| entry.id == id).await?.pop();
        let list = console.command(&Command::voltopo("undo --list"));
        let entry = entry.with_context(|| format!("{id:?} is no interrupted run; see {list}"))?;
        console.show(|page| page.interrupted(&entry))?;
        if !console.confirm("Leave it so for good?")? {
            return Ok(Status::Findings);
        }
        if entry.unfinished_move().is_some() {
            let objects = "validatingadmissionpolicybindings,validatingadmissionpolicies,pods,pvc";
            let find = console.command(&Command::kubectl("get").args([
                objects,
                "-A",
                "-l",
                &format!("{}={id}", keys::MOVE),
            ]));
            console.say(format!("Its hold and its other objects are yours to delete: {find}"))?;
        }
        let place = console.engine.clone().abandon(&entry, &mut |it| console.progress(it)).await?;
        console.say(match entry.orders {
            Some(_) => format!("{id} is closed."),
            None => format!("{id} is closed. Its originals are in {place}."),
        })?;
        console.end(&Plan::Undo(Reversal::empty(entry).into()))
    }
}
