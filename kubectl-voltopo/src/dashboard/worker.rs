//! The thread that analyses, so that keys never wait for it.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use voltopo::diagnose::analysis::Options;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::plan;
use voltopo::{Gap, Snapshot, Text};

use super::app::Event;
use super::content::{Journal, Subject, Survey, Tab};
use super::feed::Feed;
use crate::source::Origin;

/// The least time from one analysis to the next in a cluster that keeps changing.
const BUSY_PACE: Duration = Duration::from_millis(300);

pub enum Request {
    /// The view has a newer snapshot.
    Changed,
    Scope(Option<Text>),
    Show(Option<Subject>),
    View(Tab),
    Journal(Journal),
}

pub struct Worker {
    pub feed: Feed,
    pub options: Options,
    pub requests: Receiver<Request>,
    pub events: mpsc::Sender<Event>,
    pub shown: Option<Subject>,
    pub tab: Tab,
    /// Every view is sent once for a scope, so that none is ever empty. After that only the one on
    /// screen is kept current, since those of a large cluster take much memory.
    pub has_sent_all: bool,
    pub journal: Journal,
    /// What keeps files from showing that a node is safe to drain.
    pub doubts: Vec<Gap>,
}

impl Worker {
    /// Works until the dashboard hangs up, which is what `None` means throughout.
    pub fn run(mut self) -> Option<()> {
        loop {
            match self.feed.snapshot() {
                Some(snapshot) => self.serve(&snapshot)?,
                None => _ = self.listen(None)?,
            }
        }
    }

    /// Analyses one snapshot, and answers questions about it until the next is due.
    fn serve(&mut self, snapshot: &Snapshot) -> Option<()> {
        let began = Instant::now();
        let (options, flags) = (self.options.clone(), self.feed.source.flags());
        let cluster = Cluster::new(snapshot);
        let mut model = Model::new(&cluster);
        let report = plan::check(&mut model, &options);
        let mut survey = Survey::new(&mut model, &report, &options, &flags);
        self.send_board(&survey)?;

        let is_live = matches!(self.feed.source.origin, Origin::Live(_));
        let pace = idle_pace(began.elapsed(), report.summary.settling > 0);
        let (mut due, mut is_asked) = (is_live.then(|| began + pace), true);
        while self.options == options {
            if let Some(subject) = self.shown.clone().filter(|_| is_asked) {
                let pane = survey.pane(&subject, &self.journal, &self.doubts);
                self.events.blocking_send(Event::Pane(subject, pane)).ok()?;
            }
            let received = self.listen(due)?;
            if received.change {
                due = Some(began + BUSY_PACE);
            }
            if due.is_some_and(|due| due <= Instant::now()) {
                break;
            }
            if received.view {
                self.send_board(&survey)?;
            }
            is_asked = received.question;
        }
        self.has_sent_all &= self.options == options;
        Some(())
    }

    fn send_board(&mut self, survey: &Survey<'_, '_>) -> Option<()> {
        let tabs = if self.has_sent_all { &[self.tab][..] } else { &Tab::ALL };
        let board = survey.board(tabs, &self.journal);
        self.has_sent_all = true;
        self.events.blocking_send(Event::Board(Box::new(board))).ok()
    }

    /// Waits for a request or the deadline, and takes all that have come: only the newest matter.
    fn listen(&mut self, deadline: Option<Instant>) -> Option<Received> {
        let wait =
            deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
        let first = match self.requests.recv_timeout(wait) {
            Err(RecvTimeoutError::Disconnected) => return None,
            request => request.ok(),
        };
        let mut received = Received::default();
        for request in first.into_iter().chain(self.requests.try_iter()) {
            match request {
                Request::Changed => received.change = true,
                Request::Journal(journal) => (self.journal, received.change) = (journal, true),
                Request::Scope(namespace) => self.options.scope.namespace = namespace,
                Request::View(tab) => (self.tab, received.view) = (tab, true),
                Request::Show(subject) => (self.shown, received.question) = (subject, true),
            }
        }
        Some(received)
    }
}

#[derive(Default)]
struct Received {
    change: bool,
    question: bool,
    view: bool,
}

/// Ages grow and the grace runs out while nothing changes. Looking again may cost a small share of a core.
fn idle_pace(cost: Duration, is_settling: bool) -> Duration {
    let (share, longest) = if is_settling { (20, 5) } else { (500, 60) };
    (cost * share).clamp(Duration::from_secs(1), Duration::from_secs(longest))
}
