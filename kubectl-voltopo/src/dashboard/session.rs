//! One run of the dashboard: the loop that carries events to the state, and its commands back.

use std::io::{self, Write};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{MissedTickBehavior, interval};
use voltopo::Snapshot;
use voltopo::diagnose::analysis::Options;
use voltopo::objects::{self, Ref};
use voltopo_input::files::Trace;

use super::app::{App, Command, Event, Freshness};
use super::content::Tab;
use super::feed::Feed;
use super::repairs::Repairs;
use super::terminal::{self, Screen};
use super::worker::{Request, Worker};
use crate::cluster::live::{State, View};
use crate::engine::{Deadline, Engine};
use crate::signals::Signals;
use crate::source::{Origin, Source};
use crate::view::{Document, Output};

pub struct Session {
    pub(super) app: App,
    options: Options,
    views: watch::Receiver<View>,
    results: mpsc::Receiver<Event>,
    repairs: Repairs,
    news: mpsc::UnboundedReceiver<Event>,
    /// Every fix that was begun. Only the last can still be running.
    fixes: Vec<JoinHandle<Document>>,
}

impl Session {
    /// `read` is what came of files or the example. A cluster is read behind the first frame.
    pub fn new(
        source: Source,
        read: Option<(Snapshot, Trace)>,
        options: Options,
        is_read_only: bool,
    ) -> io::Result<Self> {
        let namespace = options.scope.namespace.clone();
        let doubts = read.iter().flat_map(|(it, trace)| trace.doubts_about_emptying(it)).collect();
        let snapshot = read.as_ref().map(|(snapshot, _)| snapshot);
        let engine = Engine::new(&source, snapshot, namespace.as_ref(), Deadline::default());
        let views = engine.views();
        let is_read_only = is_read_only || matches!(source.origin, Origin::Files);
        let app = App::new(source.title().into(), is_read_only, namespace);
        // Each board is large, so a terminal that stalls must not let them pile up.
        let ((requests, inbox), (events, results)) = (channel(), mpsc::channel(2));
        let feed = Feed::start(source, views.clone(), requests.clone());
        let worker = Worker {
            feed: feed.clone(),
            options: options.clone(),
            requests: inbox,
            events,
            shown: None,
            tab: Tab::default(),
            has_sent_all: false,
            journal: Default::default(),
            doubts,
        };
        thread::Builder::new().name("analysis".to_owned()).spawn(|| worker.run())?;
        let (sender, news) = mpsc::unbounded_channel();
        let repairs = Repairs { feed, engine, is_read_only, requests, news: sender };
        Ok(Self { app, options, views, results, repairs, news, fixes: Vec::new() })
    }

    /// Runs until the user quits. `accept` may reject the first snapshot, or name an object to open.
    pub async fn run(
        mut self,
        accept: impl FnOnce(&Snapshot) -> anyhow::Result<Option<Ref>>,
    ) -> anyhow::Result<()> {
        let mut signals = Signals::new().context("could not listen for signals")?;
        let shown = self.show(&mut signals, accept).await;
        let fixed = self.finish_fixes(&mut signals).await;
        shown.and(fixed)
    }

    async fn show(
        &mut self,
        signals: &mut Signals,
        accept: impl FnOnce(&Snapshot) -> anyhow::Result<Option<Ref>>,
    ) -> anyhow::Result<()> {
        let mut screen = Screen::take()?;
        let (mut keys, mut accept) = (terminal::events()?, Some(accept));
        let mut event = Event::Freshness(self.freshness());
        while self.handle(event) {
            if keys.is_empty() {
                self.app.resize(screen.size()?);
                screen.draw(&self.app)?;
            }
            event = tokio::select! {
                biased;
                () = signals.next() => break,
                error = screen.lost() => return Err(error),
                key = keys.recv() => Event::Terminal(key.context("the terminal has closed")?),
                event = self.next() => event?,
            };
            if let Some(accept) = accept.take_if(|_| matches!(event, Event::Board(_))) {
                let snapshot = self.repairs.feed.snapshot().unwrap_or_default();
                if let Some(object) = accept(&snapshot)? {
                    self.handle(Event::Open(object));
                }
            }
        }
        Ok(())
    }

    /// The next event that is not the terminal's. While nothing changes, there is none.
    pub(super) async fn next(&mut self) -> anyhow::Result<Event> {
        let mut clock = interval(Duration::from_secs(1));
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                result = self.results.recv() => return result.context("the analysis has stopped"),
                Some(news) = self.news.recv() => return Ok(news),
                Ok(()) = self.views.changed() => drop(self.repairs.requests.send(Request::Changed)),
                _ = clock.tick() => {}
            }
            if let State::Failed(error) = &self.views.borrow().state {
                return Err(error.clone().into());
            }
            let freshness = self.freshness();
            if freshness != self.app.freshness {
                return Ok(Event::Freshness(freshness));
            }
        }
    }

    /// Returns whether to go on.
    pub(super) fn handle(&mut self, event: Event) -> bool {
        for command in self.app.update(event) {
            // A worker that has stopped is noticed where its results are read.
            match command {
                Command::Show(subject) => drop(self.repairs.requests.send(Request::Show(subject))),
                Command::Scope(namespace) => {
                    self.options.scope.namespace.clone_from(&namespace);
                    drop(self.repairs.requests.send(Request::Scope(namespace)));
                }
                Command::Ask(question) => self.repairs.answer(question),
                Command::Propose(task) => self.repairs.propose(task, self.options.clone()),
                Command::View(tab) => {
                    drop(self.repairs.requests.send(Request::View(tab)));
                    if tab == Tab::Journal {
                        self.repairs.read_journal();
                    }
                }
                Command::Apply(work) => self.fixes.push(self.repairs.apply(*work)),
                Command::Quit => return false,
            }
        }
        true
    }

    pub(super) fn freshness(&self) -> Freshness {
        let view = self.views.borrow();
        let synced = view.synced().unwrap_or_default();
        let age = voltopo::words::age(synced, Timestamp::now());
        match (&self.repairs.feed.source.origin, &view.state) {
            (Origin::Demo, _) => Freshness::Still("in memory".to_owned()),
            (Origin::Files, _) => Freshness::Still(synced.strftime("as of %F %R UTC").to_string()),
            (Origin::Live(connection), State::Loading(progress))
                if progress.kinds + progress.objects == 0 =>
            {
                Freshness::Loading(format!("Connecting to {}", connection.server()))
            }
            (_, State::Loading(progress)) => Freshness::Loading(progress.to_string()),
            (_, State::Fresh) => Freshness::Live { age },
            (_, State::Stale { reason, .. } | State::Failed(reason)) => Freshness::Stale {
                age,
                reason: voltopo::printable(&reason.to_string()).into_owned(),
            },
        }
    }

    /// Stops a running fix at a safe point, and leaves a record of what was changed in the scrollback.
    async fn finish_fixes(&mut self, signals: &mut Signals) -> anyhow::Result<()> {
        let (source, mut out) = (&self.repairs.feed.source, Output::stdout());
        if !matches!(source.origin, Origin::Live(_)) {
            return Ok(());
        }
        if self.app.is_applying() {
            self.repairs.engine.deadline.interrupt();
            writeln!(io::stderr(), "Stopping the fix at the next safe point. Ctrl-C stops it now.")
                .ok();
        }
        let resume = |name| objects::Command::voltopo(name).args(["--resume"]);
        for fix in self.fixes.drain(..) {
            tokio::select! {
                biased;
                receipt = fix => out.print(&receipt?)?,
                () = signals.next() => {
                    let [fix, r#move] = ["fix", "move"].map(|it| source.flags().complete(&resume(it)));
                    bail!("a step may be half made; `{fix}` finishes a fix, and `{move}` a move")
                }
            }
        }
        out.finish()
    }
}
