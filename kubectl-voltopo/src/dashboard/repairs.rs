//! Has the engine prepare and apply fixes, moves and undos in the background.

use std::sync::mpsc::Sender;

use anyhow::Context;
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use voltopo::diagnose::analysis::Options;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Command, Kind, Ref, Resource};
use voltopo::plan::fixes::{FixSettings, Reason};
use voltopo::plan::moves;

use super::app::{News, Offer, Task};
use super::content::Journal;
use super::worker::Request;
use crate::engine::{Engine, Error, Findings, Intent, MoveSettings, Plan, Planned, Prepared};
use crate::source::Source;
use crate::view::journal::Listing;
use crate::view::{Document, Tone};

#[derive(Clone)]
pub struct Repairs {
    pub source: Source,
    pub engine: Engine,
    pub is_read_only: bool,
    pub requests: Sender<Request>,
    pub news: mpsc::UnboundedSender<News>,
}

impl Repairs {
    pub fn propose(&self, task: Task, options: Options) {
        let this = self.clone();
        tokio::spawn(async move {
            let mut plan = this.blank();
            let offer = this.offer(&task, options, &mut plan).await.unwrap_or_else(|error| {
                // After the heading, if there is one.
                let at = plan.entries.len().min(1);
                plan.entries.insert(at, Tone::Error.marked(format_args!("{error:#}")).into());
                Err("This cannot be applied now.")
            });
            this.news.send(News::Planned { task, plan, offer }).ok();
        });
    }

    /// Returns the receipt, for the scrollback.
    pub fn apply(&self, prepared: Prepared) -> JoinHandle<Document> {
        let this = self.clone();
        tokio::spawn(async move {
            let tell = &mut |progress| {
                let lines = this.blank().with(|page| page.progress(&progress));
                if !lines.entries.is_empty() {
                    this.news.send(News::Progress(lines)).ok();
                }
            };
            let applied = this.engine.apply(&prepared, tell).await;
            let receipt = this.blank().with(|page| match &applied {
                Ok(receipt) => page.receipt(receipt, &Command::voltopo("dashboard")),
                Err(error) => page.say(format!("Nothing was changed: {error}.")),
            });
            let succeeded = applied.is_ok_and(|receipt| receipt.succeeded());
            let verdict = match prepared.plan() {
                _ if !succeeded => Tone::Error.marked("It did not end well."),
                Plan::Fixes(_) => Tone::Good.marked("Fixed."),
                plan if !plan.moves().is_empty() => Tone::Good.marked("Moved."),
                _ => Tone::Good.marked("Done."),
            };
            let shown = receipt.clone().with(|page| page.say(verdict));
            this.news.send(News::Ended { receipt: shown, succeeded }).ok();
            this.read_journal();
            receipt
        })
    }

    pub fn read_journal(&self) {
        let Self { engine, requests, .. } = self.clone();
        tokio::spawn(async move {
            let journal = match engine.entries().await {
                Ok(entries) => Journal::Read(Listing::of(&entries)),
                Err(Error::NoJournal) => {
                    Journal::Absent("Only a live cluster has a journal.".to_owned())
                }
                Err(error) => Journal::Absent(format!("The journal cannot be read: {error}")),
            };
            requests.send(Request::Journal(journal)).ok();
        });
    }

    fn blank(&self) -> Document {
        Document { is_pane: true, ..Document::new(Timestamp::now(), self.source.flags()) }
    }

    /// Writes the plan, which is worth reading even where it cannot be applied.
    async fn offer(
        &self,
        task: &Task,
        options: Options,
        page: &mut Document,
    ) -> anyhow::Result<Offer> {
        let Planned { plan, prepared } = self.engine.prepare(self.intent(task, options)?).await?;
        page.plan(&plan);
        Ok(match prepared {
            _ if !plan.changes_anything() => Err(why_nothing(&plan)),
            Err(Error::FromFiles) => {
                Err("This plan comes from files, so there is no cluster to change.")
            }
            _ if self.is_read_only => Err("Nothing can be applied with --readonly."),
            prepared => prepared?.ok_or(why_nothing(&plan)),
        })
    }

    fn intent(&self, task: &Task, options: Options) -> anyhow::Result<Intent> {
        let snapshot =
            self.source.as_asked(self.engine.views().borrow().snapshot.clone().unwrap_or_default());
        Ok(match task {
            Task::Fix(cause) => {
                // The dialog asks about a disruptive fix, so the proof need not.
                let settings = FixSettings { options, disruptive: true, ..FixSettings::default() };
                Intent::Fix(snapshot, Findings::One(cause.key.clone()), settings)
            }
            Task::Move(object) => {
                let objects = vec![movable(&Cluster::new(&snapshot), object)?];
                let selection = moves::Selection { objects, ..moves::Selection::default() };
                let request = moves::Request { selection, ..moves::Request::default() };
                Intent::Move(snapshot, request, MoveSettings::default())
            }
            Task::Undo(id) => Intent::Undo(id.to_string()),
        })
    }
}

fn movable(cluster: &Cluster<'_>, object: &Ref) -> anyhow::Result<Ref> {
    if object.known_kind() != Some(Kind::PersistentVolume) {
        return Ok(object.clone());
    }
    let claim = cluster.volume(&object.name).and_then(|volume| cluster.claim_of(volume));
    claim.map(Resource::reference).with_context(|| format!("{object} has no claim to move."))
}

fn why_nothing(plan: &Plan) -> &'static str {
    match plan {
        Plan::Fixes(fixes) => match fixes.agenda.withheld.first().map(|it| &it.reason) {
            None => "The finding has cleared, so there is nothing to fix.",
            Some(Reason::Manual) => "Make this fix by hand, with the steps above.",
            Some(_) => "This fix is not offered.",
        },
        Plan::Moves(_) if plan.refuses_anything() => "There is no move to make.",
        Plan::Moves(_) => {
            "A move would free no pod. To move anyway, use `kubectl voltopo move --to-zone`."
        }
        Plan::Undo(_) | Plan::Prune(_) => "Nothing that it did can be undone.",
    }
}
