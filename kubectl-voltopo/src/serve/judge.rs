//! Analyses a cluster again whenever it changes, and whenever time alone could change the result.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use voltopo::Snapshot;
use voltopo::analysis::Report;

use crate::render::note;
use crate::source::live::{State, View};

/// A finding leaves its grace, and a report grows stale, without any object changing.
const TIMER: Duration = Duration::from_secs(10);
const SHORTEST_REST: Duration = Duration::from_secs(1);
/// The rest after an analysis is this many times its length, so a busy cluster cannot fill a core.
const REST_FACTOR: u32 = 4;

/// The newest analysis.
#[derive(Clone)]
pub struct Judgement {
    pub report: Arc<Report>,
    pub took: Duration,
}

/// Publishes one judgement after another. It ends only if the cluster cannot be read at all.
pub async fn keep_judging(
    mut views: watch::Receiver<View>,
    judgements: watch::Sender<Option<Judgement>>,
    analyse: impl Fn(Snapshot) -> anyhow::Result<Report> + Clone + Send + 'static,
) -> anyhow::Result<Infallible> {
    let mut was_stale = false;
    loop {
        let View { snapshot, state } = views.borrow_and_update().clone();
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
            let (analyse, started) = (analyse.clone(), Instant::now());
            let report = Arc::new(tokio::task::spawn_blocking(move || analyse(snapshot)).await??);
            let took = started.elapsed();
            judgements.send_replace(Some(Judgement { report, took }));
            sleep(SHORTEST_REST.max(took * REST_FACTOR)).await;
        }
        if let Ok(Err(_)) = timeout(TIMER, views.changed()).await
            && !matches!(views.borrow().state, State::Failed(_))
        {
            // Files never change, and neither does their clock.
            return std::future::pending().await;
        }
    }
}
