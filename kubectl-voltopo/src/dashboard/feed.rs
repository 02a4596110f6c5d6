//! The cluster as the dashboard sees it: what is watched, and how full the kubelets say claims are.

use std::collections::BTreeMap;
use std::sync::mpsc::Sender;
use std::time::Duration;

use tokio::sync::watch;
use voltopo::Snapshot;
use voltopo::objects::{Ref, Usage};

use super::worker::Request;
use crate::cluster::live::View;
use crate::engine::journal;
use crate::source::{Origin, Source};

/// A kubelet measures its volumes no more often.
const USAGE_PACE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Feed {
    pub source: Source,
    views: watch::Receiver<View>,
    usage: watch::Sender<BTreeMap<Ref, Usage>>,
}

impl Feed {
    pub fn start(source: Source, views: watch::Receiver<View>, worker: Sender<Request>) -> Self {
        let feed = Self { source, views, usage: watch::Sender::default() };
        if matches!(feed.source.origin, Origin::Live(_)) {
            tokio::spawn(feed.clone().ask_the_kubelets(worker));
        }
        feed
    }

    /// None until the cluster has been read.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let mut snapshot = self.source.as_asked(self.views.borrow().snapshot.clone()?);
        snapshot.usage.extend(self.usage.borrow().clone());
        journal::add_own_entries(&self.source, &mut snapshot);
        Some(snapshot)
    }

    async fn ask_the_kubelets(mut self, worker: Sender<Request>) -> Option<()> {
        loop {
            let view = self.views.wait_for(|view| view.snapshot.is_some());
            let mut snapshot = view.await.ok()?.snapshot.clone()?;
            self.source.read_usage(&mut snapshot, |_| true).await;
            if *self.usage.borrow() != snapshot.usage {
                self.usage.send_replace(snapshot.usage.clone());
                worker.send(Request::Changed).ok()?;
            }
            // It would keep a large cluster's outdated objects alive.
            drop(snapshot);
            tokio::time::sleep(USAGE_PACE).await;
        }
    }
}
