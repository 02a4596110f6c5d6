//! `undo`: takes back a run of `fix`, from its journal.

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use voltopo::Snapshot;
use voltopo::cluster::Cluster;
use voltopo::repair;
use voltopo::words::count;

use super::console::{Consent, Console};
use super::{Globals, Status};
use crate::render::{self, Format, journal as view};
use crate::repair::journal::{Entry, Journal, State};
use crate::repair::undo::{self, Reversal};
use crate::repair::{Api, Direction, Run, preflight};
use crate::source::{Origin, Source};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo undo --list
  kubectl voltopo undo                       The latest fix that has not been undone
  kubectl voltopo undo 20260302-120000-4f2a --dry-run";

/// Take back a fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The journal entry that `fix` printed [default: the latest]
    id: Option<String>,

    /// List this cluster's journal
    #[arg(long, conflicts_with_all = ["id", "yes", "dry_run"])]
    list: bool,

    #[command(flatten)]
    consent: Consent,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let source = Source::open(&globals.source).await?;
        let Origin::Live(connection) = &source.origin else {
            bail!("undo needs a live cluster: fixes of files or of the example change nothing");
        };
        let api = Api::new(connection);
        let journal = Journal::of(&api).await?;
        let mut console = Console::new(&source, &self.consent, self.output == Format::Text)?;
        if self.list {
            let entries = journal.entries()?;
            let data = view::Listing::of(&entries);
            render::write(&mut console.out, self.output, &data, |out| view::list(out, &entries))?;
            return console.out.finish().map(|()| Status::Clean);
        }

        console.show(|page| page.cluster(connection))?;
        let entry = self.choose(journal.entries()?, &console)?;
        let was_open = entry.is_open();
        let Some(entry) = self.settle(entry, &api, &journal, &mut console).await? else {
            return Ok(Status::Findings);
        };

        let mut report = view::Undoing::new(&entry);
        if entry.state == State::Undone {
            console.say(&format!("{} has been undone already.", entry.id))?;
            return self.end(console, &report, Status::Clean);
        }
        ensure!(was_open || entry.can_be_undone(), "nothing that {} did can be undone", entry.id);
        let reversal = undo::plan(&api, &entry).await?;
        report.plan(&reversal, losses(&source.read(None).await?, &reversal)?);
        console.show(|page| page.undoing(&report))?;
        preflight::permissions(&api, &reversal.steps()).await?;
        if self.consent.dry_run {
            for step in reversal.steps() {
                preflight::rehearse(&api, step).await?;
            }
            console
                .say("The server accepts every step. This was a dry run; nothing was changed.")?;
            return self.end(console, &report, Status::Clean);
        }
        let question = format!("Take back {}?", count(reversal.steps.len(), "change"));
        if !reversal.steps.is_empty() && !console.can_confirm() {
            render::write(&mut console.out, self.output, &report, |_| Ok(()))?;
        }
        if !reversal.steps.is_empty() && !console.confirm(&question)? {
            return Ok(Status::Findings);
        }
        if !self.consent.yes && reversal.recreates() {
            // The volume may have been attached while the question stood.
            losses(&source.read(None).await?, &reversal)?;
        }

        let (writing, limits) = (console.writing(), console.limits.clone());
        let listener = &mut |progress| console.progress(progress);
        let made =
            reversal.apply(Run::start(&api, &journal, &limits, listener).await?, &entry).await;
        drop(writing);
        let again = console.command(&format!("kubectl voltopo undo {}", entry.id));
        console.say(&match &made {
            Ok(()) => format!("{} is undone.", entry.id),
            Err(error) => format!("Not undone: {error}. {again} takes it up from here."),
        })?;
        report.end(made.as_ref().err(), &console.warnings);
        self.end(console, &report, if made.is_ok() { Status::Clean } else { Status::Findings })
    }

    fn choose(&self, entries: Vec<Entry>, console: &Console) -> anyhow::Result<Entry> {
        let list = console.command("kubectl voltopo undo --list");
        let half_undone =
            entries.iter().rev().filter(|it| it.is_open()).find_map(|it| it.undoes.clone());
        let mut fixes = entries.into_iter().rev().filter(|entry| entry.undoes.is_none());
        let stands =
            |it: &Entry| it.is_open() || it.state == State::Closed && it.made().count() > 0;
        match self.id.clone().or(half_undone) {
            Some(id) => (fixes.find(|entry| entry.id == id))
                .with_context(|| format!("this cluster's journal has no fix {id:?}; see {list}")),
            None => (fixes.find(stands))
                .with_context(|| format!("this cluster's journal has no fix to undo; see {list}")),
        }
    }

    /// Ends what is half made of a fix or of its undo. `None` if the user would rather not.
    async fn settle(
        &self,
        mut entry: Entry,
        api: &Api,
        journal: &Journal,
        console: &mut Console,
    ) -> anyhow::Result<Option<Entry>> {
        let concerned = |it: &Entry| it.id == entry.id || it.undoes.as_ref() == Some(&entry.id);
        let interrupted = journal.interrupted()?.into_iter().filter(concerned).collect_vec();
        ensure!(!entry.is_open() || !interrupted.is_empty(), "{} is still running", entry.id);
        for open in interrupted {
            console.show(|page| page.interrupted(&open))?;
            ensure!(!self.consent.dry_run, "what is half made cannot be validated");
            if !console.confirm("Bring that step to an end first?")? {
                return Ok(None);
            } else if open.id == entry.id {
                entry = console.recover(api, journal, &open, Direction::Back).await?;
            } else {
                console.recover(api, journal, &open, Direction::Forward).await?;
            }
        }
        Ok(Some(entry))
    }

    fn end(
        &self,
        console: Console,
        report: &view::Undoing,
        status: Status,
    ) -> anyhow::Result<Status> {
        let mut out = console.out;
        render::write(&mut out, self.output, report, |_| Ok(()))?;
        out.finish().map(|()| status)
    }
}

/// What pods lose by an undo, which brings a problem back on purpose. A hazard to data stops it.
fn losses(snapshot: &Snapshot, reversal: &Reversal) -> anyhow::Result<Vec<String>> {
    let steps = reversal.steps().into_iter().cloned().collect_vec();
    if let Some(unread) = repair::blind_spot(snapshot) {
        ensure!(!reversal.recreates(), "no object can be made again safely, since {unread}");
        return Ok(vec![format!("what pods lose is not known, since {unread}")]);
    }
    let cluster = Cluster::new(snapshot);
    if let Some(hazard) = steps.iter().find_map(|step| repair::hazard(&cluster, step)) {
        bail!("it is not safe to undo this now: {hazard}");
    }
    repair::stranded_by(snapshot, &steps).map_err(anyhow::Error::msg)
}
