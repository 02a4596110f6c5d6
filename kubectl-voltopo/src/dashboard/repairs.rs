//! Has the engine prepare and apply fixes, moves and undos in the background.

use std::sync::mpsc::Sender;

use anyhow::Context;
use itertools::Itertools;
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use voltopo::diagnose::analysis::Options;
use voltopo::model::cluster::Cluster;
use voltopo::objects::Command;
use voltopo::plan::fixes::{FixSettings, Reason};

use super::app::{Event, News, Offer, Question, Task, Work};
use super::content::{Journal, Phrase};
use super::feed::Feed;
use super::menus;
use super::worker::Request;
use crate::engine::{
    Engine, Error, Findings, Intent, MoveSettings, Plan, Planned, Receipt, Resizing, Turn,
};
use crate::view::journal::Listing;
use crate::view::{Document, Tone};

/// A plan, and the resize of which it is one.
type Proposed = (Planned, Option<Resizing>);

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
            let (plan, offer) = this.offer(this.plan(&task, options).await, this.blank());
            this.tell(News::Planned { task, plan, offer });
        });
    }

    /// Returns the receipt, for the scrollback.
    pub fn apply(&self, Work { prepared, rest }: Work) -> JoinHandle<Document> {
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
            let succeeded = applied.as_ref().is_ok_and(Receipt::succeeded);
            let sequel = match (rest, applied) {
                (Some(rest), Ok(mut so_far)) => this.go_on(rest, &mut so_far).await.transpose(),
                _ => None,
            };
            this.tell(match sequel {
                Some(sequel) => {
                    let (plan, offer) = this.offer(sequel, receipt.clone().with(Document::blank));
                    News::Sequel { plan, offer }
                }
                None => {
                    let verdict = verdict(prepared.plan(), succeeded);
                    News::Ended { receipt: receipt.clone().with(|it| it.say(verdict)), succeeded }
                }
            });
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

    /// Adds the plan to a page. It is worth reading even where it cannot be applied.
    fn offer(&self, proposed: anyhow::Result<Proposed>, mut page: Document) -> (Document, Offer) {
        let start = page.entries.len();
        let offer = proposed.and_then(|(Planned { plan, prepared }, rest)| {
            page.plan(&plan);
            Ok(match prepared {
                _ if !plan.changes_anything() => Err(why_nothing(&plan)),
                Err(Error::FromFiles) => {
                    Err("This plan comes from files, so there is no cluster to change.")
                }
                _ if self.is_read_only => Err("Nothing can be applied with --readonly."),
                prepared => prepared?
                    .map(|prepared| Work { prepared, rest }.into())
                    .ok_or(why_nothing(&plan)),
            })
        });
        let offer = offer.unwrap_or_else(|error| {
            // After the heading, if there is one.
            let at = page.entries.len().min(start + 1);
            page.entries.insert(at, Tone::Error.marked(format_args!("{error:#}")).into());
            Err("This cannot be applied now.")
        });
        (page, offer)
    }

    async fn plan(&self, task: &Task, options: Options) -> anyhow::Result<Proposed> {
        let snapshot = self.feed.snapshot().unwrap_or_default();
        let intent = match task {
            Task::Fix(cause) => {
                // The dialog asks about a disruptive fix, so the proof need not.
                let settings = FixSettings { options, disruptive: true, ..FixSettings::default() };
                Intent::Fix(snapshot, Findings::One(cause.key.clone()), settings)
            }
            Task::Move(_, request) => {
                Intent::Move(snapshot, request.clone(), MoveSettings::default())
            }
            Task::Undo(id) => Intent::Undo(id.to_string()),
            Task::Resize(object, size) => {
                let resizing = {
                    let cluster = Cluster::new(&snapshot);
                    let claim = menus::only_claim(&cluster, object)?;
                    Resizing::new(&cluster, &[claim], *size, MoveSettings::default())
                };
                let mut seen = Receipt::default();
                return self.go_on(resizing, &mut seen).await?.with_context(|| {
                    let details = seen.outcomes.iter().flat_map(|it| &it.details);
                    format!("{object} asks for {size} already. {}", details.format("; "))
                });
            }
        };
        Ok((self.engine.prepare(intent).await?, None))
    }

    /// The next plan of a resize that has anything to say.
    async fn go_on(
        &self,
        mut resizing: Resizing,
        so_far: &mut Receipt,
    ) -> anyhow::Result<Option<Proposed>> {
        loop {
            let snapshot = self.feed.snapshot().unwrap_or_default();
            match resizing.next(&self.feed.source, &snapshot, so_far).await {
                None => return Ok(None),
                Some(Turn::Wait(sizes)) => {
                    self.tell(News::Waiting);
                    so_far.add(self.engine.observe(sizes, &mut drop).await.unwrap_or_default());
                }
                Some(Turn::Plan(_, intent)) => {
                    let planned = self.engine.prepare(*intent).await?;
                    if !matches!(&*planned.plan, Plan::Fixes(fixes) if fixes.agenda.is_empty()) {
                        return Ok(Some((planned, Some(resizing))));
                    }
                }
            }
        }
    }
}

fn verdict(plan: &Plan, succeeded: bool) -> Phrase {
    match plan {
        _ if !succeeded => Tone::Error.marked("It did not end well."),
        Plan::Fixes(_) => Tone::Good.marked("Fixed."),
        plan if !plan.moves().is_empty() => Tone::Good.marked("Moved."),
        _ => Tone::Good.marked("Done."),
    }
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
