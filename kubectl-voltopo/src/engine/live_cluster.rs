//! What every operation on a live cluster has at hand.

use std::sync::{Arc, OnceLock};

use tokio::sync::{OnceCell, watch};
use voltopo::objects::{Kind, Ref};
use voltopo::{Snapshot, Text};

use super::api::Api;
use super::journal::{Author, Entry, Journal, Lock};
use super::outcome::Listener;
use super::permissions::{on, require};
use super::{Deadline, Error, Objects};
use crate::cluster::connection::Connection;
use crate::cluster::live::{self, Lister, State, View};
use crate::source::Source;

#[derive(Clone)]
pub(super) struct LiveCluster {
    pub deadline: Deadline,
    pub api: Api,
    pub source: Arc<Source>,
    pub author: Author,
    /// Why its runs are made, for the journal.
    pub reason: Option<Text>,
    lister: Lister,
    views: Arc<OnceLock<watch::Receiver<View>>>,
    journal: Arc<OnceCell<Journal>>,
}

impl LiveCluster {
    pub fn new(
        source: &Source,
        connection: &Connection,
        namespace: Option<&Text>,
        deadline: Deadline,
    ) -> Self {
        Self {
            deadline,
            api: Api::new(connection),
            source: Arc::new(source.clone()),
            lister: source.lister(connection, namespace),
            author: Author::Person,
            reason: None,
            views: Arc::default(),
            journal: Arc::default(),
        }
    }

    /// It shares the watches, and nothing that belongs to an author.
    pub fn written_by(&self, author: Author, deadline: Deadline) -> Self {
        Self { author, deadline, journal: Arc::default(), ..self.clone() }
    }

    pub fn patient(&self) -> Self {
        Self { deadline: self.deadline.patient(), ..self.clone() }
    }

    pub async fn journal(&self) -> Result<&Journal, Error> {
        let open = || Journal::of(&self.api, self.source.journal_namespace(), self.author);
        self.journal.get_or_try_init(open).await
    }

    /// Fails if a run could be recorded neither on this machine nor in the cluster.
    pub async fn ensure_journal(&self) -> Result<(), Error> {
        let Err(error) = self.journal().await?.ensure_folder() else { return Ok(()) };
        let place = Ref::new(Kind::ConfigMap, self.source.journal_namespace(), &Text::EMPTY);
        match require(&self.api, on(&place, "create").into_iter().collect()).await {
            Err(Error::Forbidden(_)) => Err(error.into()),
            answer => answer,
        }
    }

    /// Why nothing else may touch the objects of an interrupted run.
    pub fn half_made(&self, entry: &Entry) -> Error {
        let resume = self.source.flags().complete(&entry.resume_command());
        Error::HalfMade { id: entry.id.clone(), resume }
    }

    pub async fn lock(&self, objects: &Objects, listener: Listener<'_>) -> Result<Lock<'_>, Error> {
        let journal = self.deadline.with_retries(listener, || self.journal()).await?;
        journal.lock(objects, &self.deadline, listener).await
    }

    pub fn views(&self) -> watch::Receiver<View> {
        self.views.get_or_init(|| live::watch(self.lister.clone())).clone()
    }

    /// From the watches, unless they are stale.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        let mut views = self.views();
        let loaded = views.wait_for(|view| !matches!(view.state, State::Loading(_))).await;
        match loaded.map(|view| view.clone()) {
            Ok(View { snapshot: Some(snapshot), state: State::Fresh }) => {
                Ok(self.source.as_asked(snapshot))
            }
            _ => self.read(Kind::ALL).await,
        }
    }

    /// Some kinds as the server has them now.
    pub async fn read(&self, kinds: &[Kind]) -> Result<Snapshot, Error> {
        let watched = self.views.get().and_then(|views| views.borrow().snapshot.clone());
        let lister = self.lister.sharing(watched.unwrap_or_default().objects);
        Ok(self.source.as_asked(live::read_kinds(&lister, kinds).await?))
    }
}

/// Analysing a large cluster takes too long for a thread that also renews the Lease.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| match error.is_panic() {
        true => Error::Bug,
        false => Error::Interrupted,
    })
}
