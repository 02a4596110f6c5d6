//! Has the engine prepare and apply fixes, moves and undos in the background.

use std::sync::mpsc::Sender;

use anyhow::bail;
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use voltopo::Snapshot;
use voltopo::diagnose::analysis::Options;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Command, Quantity, Ref, Resource};
use voltopo::plan::fixes::resize::{self, Way};
use voltopo::plan::fixes::{FixSettings, Reason};

use super::app::{Event, News, Offer, Question, Task};
use super::content::Journal;
use super::feed::Feed;
use super::menus;
use super::worker::Request;
use crate::engine::{Engine, Error, Findings, Intent, MoveSettings, Plan, Planned, Prepared};
use crate::view::journal::Listing;
use crate::view::{Document, Tone};

#[derive(Clone)]
pub struct Repairs {
    pub feed: Feed,
    pub engine: Engine,
    pub is_read_only: bool,
    pub requests: Sender<Request>,
    pub news: mpsc::UnboundedSender<Event>,
}

impl Repairs {
    pub fn answer(&self, question: Question) {
        let Self { feed, news, .. } = self.clone();
        spawn_blocking(move || {
            let menu = menus::of(&feed.snapshot().unwrap_or_default(), &question);
            news.send(Event::Menu(question, menu)).ok();
        });
    }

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
            this.tell(News::Planned { task, plan, offer });
        });
    }

    /// Returns the receipt, for the scrollback.
    pub fn apply(&self, prepared: Prepared) -> JoinHandle<Document> {
        let this = self.clone();
        tokio::spawn(async move {
            let tell = &mut |progress| {
                let lines = this.blank().with(|page| page.progress(&progress));
                if !lines.entries.is_empty() {
                    this.tell(News::Progress(lines));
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
            this.tell(News::Ended { receipt: shown, succeeded });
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

    fn tell(&self, news: News) {
        self.news.send(Event::Fix(news)).ok();
    }

    fn blank(&self) -> Document {
        Document { is_pane: true, ..Document::new(Timestamp::now(), self.feed.source.flags()) }
    }

    /// Writes the plan, which is worth reading even where it cannot be applied.
    async fn offer(
        &self,
        task: &Task,
        options: Options,
        page: &mut Document,
    ) -> anyhow::Result<Offer> {
        let Planned { plan, prepared } =
            self.engine.prepare(self.intent(task, options).await?).await?;
        page.plan(&plan);
        if let Task::Resize(object, size) = task {
            let again = page.flags.quote(
                &Command::voltopo("resize").on(object.clone()).args(["--size", &size.to_string()]),
            );
            page.say(format!(
                "If a restart or a StatefulSet's template must follow, {again} does that."
            ));
        }
        Ok(match prepared {
            _ if !plan.changes_anything() && matches!(task, Task::Resize(..)) => {
                Err("There is nothing to apply.")
            }
            _ if !plan.changes_anything() => Err(why_nothing(&plan)),
            Err(Error::FromFiles) => {
                Err("This plan comes from files, so there is no cluster to change.")
            }
            _ if self.is_read_only => Err("Nothing can be applied with --readonly."),
            prepared => prepared?.ok_or(why_nothing(&plan)),
        })
    }

    async fn intent(&self, task: &Task, options: Options) -> anyhow::Result<Intent> {
        let mut snapshot = self.feed.snapshot().unwrap_or_default();
        Ok(match task {
            Task::Fix(cause) => {
                // The dialog asks about a disruptive fix, so the proof need not.
                let settings = FixSettings { options, disruptive: true, ..FixSettings::default() };
                Intent::Fix(snapshot, Findings::One(cause.key.clone()), settings)
            }
            Task::Move(_, request) => {
                Intent::Move(snapshot, request.clone(), MoveSettings::default())
            }
            Task::Resize(object, size) => {
                // A shrink must rest on the claim's own kubelet, and on what it says now.
                let names = std::iter::once(&object.name);
                self.feed
                    .source
                    .read_usage_of(&mut snapshot, object.namespace.non_empty(), names)
                    .await;
                resizing(snapshot, object, *size)?
            }
            Task::Undo(id) => Intent::Undo(id.to_string()),
        })
    }
}

fn resizing(snapshot: Snapshot, object: &Ref, size: Quantity) -> anyhow::Result<Intent> {
    let (claim, way) = {
        let cluster = Cluster::new(&snapshot);
        let claim = menus::only_claim(&cluster, object)?;
        (claim.reference(), resize::way(&cluster, claim, size))
    };
    Ok(match way {
        Way::Nothing => bail!("{claim} has {size} already."),
        Way::InPlace => Intent::grow(snapshot, vec![claim], size, false),
        Way::Move => Intent::move_to_size(snapshot, vec![claim], size, MoveSettings::default()),
    })
}

fn why_nothing(plan: &Plan) -> &'static str {
    match plan {
        Plan::Fixes(fixes) => match fixes.agenda.withheld.first().map(|it| &it.reason) {
            None => "The finding has cleared, so there is nothing to fix.",
            Some(Reason::Manual) => "Make this fix by hand, with the steps above.",
            Some(_) => "This fix is not offered.",
        },
        Plan::Moves(_) => "There is no move to make.",
        Plan::Undo(_) | Plan::Prune(_) => "Nothing that it did can be undone.",
    }
}
