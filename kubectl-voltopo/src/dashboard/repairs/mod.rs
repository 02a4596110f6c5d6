//! Proves and applies fixes, moves and undos in the background, through the commands' engine.

mod moves;
mod work;

use std::sync::mpsc::Sender;

use anyhow::bail;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinHandle, spawn_blocking};
use voltopo::Snapshot;
use voltopo::diagnose::analysis::Options;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::plan;
use voltopo::plan::fixes::{self, FixSettings, ProvedFix, Reason, Withheld};

pub use self::work::Ending;
use super::app::{News, Offer, Task, Work};
use super::content::{Cause, Document, Journal, Tone, fix};
use super::worker::Request;
use crate::cluster::live::View;
use crate::engine::{Engine, InMemoryCluster};
use crate::source::Source;
use crate::view;
use crate::view::journal::Listing;

#[derive(Clone)]
pub struct Repairs {
    pub source: Source,
    pub views: watch::Receiver<View>,
    /// A live cluster's, also where it may only read.
    pub engine: Option<Engine>,
    pub requests: Sender<Request>,
    /// What applies fixes, or why nothing may.
    pub fixer: Result<Fixer, &'static str>,
    pub news: mpsc::UnboundedSender<News>,
}

#[derive(Clone)]
pub enum Fixer {
    Live(Engine),
    Example(InMemoryCluster),
}

/// A finding's proof, unless the finding has gone.
type Proof = Option<Result<ProvedFix, Box<Withheld>>>;

impl Repairs {
    pub fn propose(&self, task: Task, options: Options) {
        let this = self.clone();
        spawn(move || async move {
            let mut plan = Document::new(task.title());
            let offer = match &task {
                Task::Fix(cause) => this.offer_fix(cause, settings(options), &mut plan).await,
                Task::Move(object) => this.offer_move(object, &mut plan).await,
                Task::Undo(id) => this.offer_undo(id, &mut plan).await,
            };
            let offer = offer.unwrap_or_else(|error| {
                plan.entries.insert(0, Tone::Error.marked(format_args!("{error:#}")).into());
                Err("This cannot be applied now.")
            });
            this.news.send(News::Planned { task, plan, offer }).ok();
        });
    }

    pub fn apply(&self, work: Work, options: Options) -> Option<JoinHandle<Ending>> {
        let (this, fixer) = (self.clone(), self.fixer.clone().ok()?);
        Some(spawn(move || async move {
            let tell = |progress| {
                let lines = fix::progress(&progress).into_iter();
                lines.for_each(|it| drop(this.news.send(News::Progress(it))));
            };
            let ending = fixer.carry_out(work, &settings(options), tell).await;
            let (receipt, succeeded) = (ending.entries(&this.source.flags()), ending.succeeded());
            this.news.send(News::Ended { receipt, succeeded }).ok();
            this.read_journal();
            ending
        }))
    }

    pub fn read_journal(&self) {
        let Self { engine, requests, .. } = self.clone();
        spawn(move || async move {
            let journal = match engine {
                None => Journal::Absent("Only a live cluster has a journal.".to_owned()),
                Some(engine) => match engine.entries().await {
                    Ok(entries) => Journal::Read(Listing::of(&entries)),
                    Err(error) => Journal::Absent(format!("The journal cannot be read: {error}")),
                },
            };
            requests.send(Request::Journal(journal)).ok();
        });
    }

    /// Writes the plan, which is worth reading even where it cannot be applied.
    async fn offer_fix(
        &self,
        cause: &Cause,
        mut settings: FixSettings,
        plan: &mut Document,
    ) -> anyhow::Result<Offer> {
        loop {
            let proposal = match self.prove(cause, &settings).await? {
                None => return Ok(Err("The finding has cleared, so there is nothing to fix.")),
                Some(Err(withheld)) => {
                    *plan = fix::withheld(&withheld, &self.source.flags());
                    return Ok(Err(match withheld.reason {
                        Reason::Manual => "Make this fix by hand, with the steps above.",
                        _ => "This fix is not offered.",
                    }));
                }
                Some(Ok(proposal)) => proposal,
            };
            *plan = fix::proposal(&proposal);
            let engine = match &self.fixer {
                Ok(Fixer::Live(engine)) => engine,
                Ok(Fixer::Example(_)) => return Ok(Ok(Work::Fix(proposal).into())),
                Err(why) => return Ok(Err(why)),
            };
            self.ensure_nothing_half_made(engine).await?;
            let steps: Vec<_> = proposal.steps().collect();
            engine.ensure_permitted(&steps).await?;
            if !engine.learn_managers(&steps, &mut settings).await? {
                return Ok(Ok(Work::Fix(proposal).into()));
            }
        }
    }

    async fn prove(&self, cause: &Cause, settings: &FixSettings) -> anyhow::Result<Proof> {
        let (snapshot, cause, settings) = (self.snapshot(), cause.clone(), settings.clone());
        Ok(spawn_blocking(move || prove(&snapshot, &cause, &settings)).await?)
    }

    fn snapshot(&self) -> Snapshot {
        self.source.as_asked(self.views.borrow().snapshot.clone().unwrap_or_default())
    }

    async fn ensure_nothing_half_made(&self, engine: &Engine) -> anyhow::Result<()> {
        let (what, resume) = match engine.interrupted(&mut drop).await?.first() {
            None => return Ok(()),
            Some(entry) if entry.relocation.is_some() => ("move", view::moves::RESUME),
            Some(_) => ("fix", view::fixes::RESUME),
        };
        let resume = self.source.flags().complete(resume);
        bail!("An earlier {what} is half made. Finish it first with `{resume}`.")
    }
}

/// Runs a future on a thread of its own, since that of a move may not be sent to another.
fn spawn<F: Future<Output: Send + 'static>>(
    make: impl FnOnce() -> F + Send + 'static,
) -> JoinHandle<F::Output> {
    spawn_blocking(|| Handle::current().block_on(make()))
}

/// The dialog asks about a disruptive fix, so the proof need not.
fn settings(options: Options) -> FixSettings {
    FixSettings { options, disruptive: true, ..FixSettings::default() }
}

fn prove(snapshot: &Snapshot, cause: &Cause, settings: &FixSettings) -> Proof {
    let report = plan::check(&mut Model::new(&Cluster::new(snapshot)), &settings.options);
    let finding = report.findings.iter().find(|finding| Cause::of(finding) == *cause)?;
    Some(fixes::prove(snapshot, finding, settings))
}
