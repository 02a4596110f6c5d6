//! Analyses a cluster again whenever it changes, and whenever time alone could change the result.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};
use voltopo::diagnose::analysis::{Options, Report};
use voltopo::diagnose::overview::LocalPaths;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Resource};
use voltopo::plan;
use voltopo::plan::Notice;
use voltopo::{Snapshot, Text};

use crate::cluster::live::{State, View};
use crate::engine::unattended::{Debounce, REST_FACTOR};
use crate::source::Source;
use crate::view::note;

/// A finding leaves its grace, and a report grows stale, without any object changing.
const TIMER: Duration = Duration::from_secs(10);
const SHORTEST_REST: Duration = Duration::from_secs(1);

pub struct Analyser {
    pub source: Source,
    pub options: Options,
    pub wants_notices: bool,
    pub wants_paths: bool,
    /// Asks for another analysis, though nothing may have changed.
    pub again: Arc<Notify>,
}

pub struct Analysis {
    pub began: Instant,
    pub took: Duration,
    pub snapshot: Snapshot,
    /// The kinds that were not current.
    pub stale: Vec<Kind>,
    pub report: Report,
    pub debounce: Debounce,
    pub notices: Vec<Notice>,
    /// For each node whose report does not have them yet.
    pub paths: Vec<(Text, LocalPaths)>,
}

/// The newest analysis, once there is one.
pub type Analyses = watch::Receiver<Option<Arc<Analysis>>>;

impl Analyser {
    /// Publishes one analysis after another. It ends only if the cluster cannot be read at all.
    pub async fn run(
        self,
        mut views: watch::Receiver<View>,
        analyses: watch::Sender<Option<Arc<Analysis>>>,
    ) -> anyhow::Result<Infallible> {
        let (analyser, mut was_stale) = (Arc::new(self), false);
        let mut debounce = Debounce::default();
        loop {
            let (began, View { snapshot, state }) =
                (Instant::now(), views.borrow_and_update().clone());
            match &state {
                State::Failed(error) => return Err(error.clone().into()),
                State::Stale { reason, .. } if !was_stale => {
                    note(&format!("The data is stale: {reason}"))
                }
                State::Fresh if was_stale => note("The data is fresh again"),
                _ => {}
            }
            was_stale = matches!(state, State::Stale { .. });
            if let Some(snapshot) = snapshot {
                let stale = if let State::Stale { kinds, .. } = state { kinds } else { Vec::new() };
                let analyser = analyser.clone();
                let latest =
                    spawn_blocking(move || analyser.analyse(began, snapshot, stale, debounce))
                        .await?;
                debounce = latest.debounce.clone();
                let rest = SHORTEST_REST.max(latest.took * REST_FACTOR);
                analyses.send_replace(Some(Arc::new(latest)));
                sleep(rest).await;
            }
            let has_ended = tokio::select! {
                changed = timeout(TIMER, views.changed()) => matches!(changed, Ok(Err(_))),
                () = analyser.again.notified() => false,
            };
            if has_ended && !matches!(views.borrow().state, State::Failed(_)) {
                // Files never change, and neither does their clock.
                return std::future::pending().await;
            }
        }
    }

    fn analyse(
        &self,
        began: Instant,
        snapshot: Snapshot,
        stale: Vec<Kind>,
        mut debounce: Debounce,
    ) -> Analysis {
        let snapshot = self.source.as_asked(snapshot);
        crate::view::note_a_newer_release(&snapshot);
        let (report, notices, paths) = {
            let cluster = Cluster::new(&snapshot);
            let mut model = Model::new(&cluster);
            let report = plan::check(&mut model, &self.options);
            let causes = report.findings.iter().map(|it| (it.key(), it.since()));
            debounce.observe(causes, snapshot.taken, self.options.grace);
            let mut notices = self.notices(&mut model, &report);
            notices.retain(|it| debounce.has_lasted(&it.key));
            (report, notices, self.paths(&cluster, &stale))
        };
        Analysis { began, took: began.elapsed(), snapshot, stale, report, debounce, notices, paths }
    }

    fn notices(&self, model: &mut Model<'_>, report: &Report) -> Vec<Notice> {
        if !self.wants_notices {
            return Vec::new();
        }
        let (mut notices, scope) = (plan::notices(model, report), &self.options.scope.namespace);
        notices.retain(|it| scope.as_ref().is_none_or(|name| *name == it.object.namespace));
        notices
    }

    fn paths(&self, cluster: &Cluster<'_>, stale: &[Kind]) -> Vec<(Text, LocalPaths)> {
        let needed = [Kind::Node, Kind::PersistentVolume, Kind::NodeReport];
        if !self.wants_paths || needed.iter().any(|it| stale.contains(it) || !cluster.sees(*it)) {
            return Vec::new();
        }
        let told = |node| LocalPaths::told_in(cluster.objects.reports.named(node)?.meta());
        let news =
            LocalPaths::of_nodes(cluster).filter(|(node, it)| told(node).as_ref() != Some(it));
        news.map(|(node, paths)| (node.clone(), paths)).collect()
    }
}
