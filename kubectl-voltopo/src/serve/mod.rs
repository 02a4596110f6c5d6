//! A cluster's findings over HTTP for Prometheus, and in the cluster itself.
//!
//! ```text
//! watch --> analyser (rate-limited, on its own thread) -+-> metrics (made anew for each scrape)
//!                                                       +-> controller (if asked for)
//! ```

mod analyser;
pub mod controller;
mod metrics;

use std::io;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::watch;

pub use self::analyser::Analyser;
use self::analyser::{Analyses, Analysis};
use self::controller::Stats;
use crate::cluster::live::View;

/// What the handlers read. No channel ever makes them wait for an analysis.
#[derive(Clone)]
pub struct Sources {
    pub views: watch::Receiver<View>,
    pub analyses: Analyses,
    /// Only a controller has one.
    pub stats: Option<watch::Receiver<Stats>>,
}

/// Answers requests for as long as it is polled.
pub async fn answer(listener: TcpListener, sources: Sources) -> io::Result<()> {
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .fallback((StatusCode::NOT_FOUND, "try /metrics, /healthz or /readyz\n"));
    axum::serve(listener, routes.with_state(sources)).await
}

async fn scrape(State(sources): State<Sources>) -> Response {
    let (view, latest) = (sources.views.borrow().clone(), sources.analyses.borrow().clone());
    let stats = sources.stats.map(|stats| stats.borrow().clone());
    match metrics::encode(&view, latest.as_deref(), stats.as_ref()) {
        Ok(text) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

/// Stale data is still ready: a pod that left its Service could not say that it is stale.
async fn readiness(State(sources): State<Sources>) -> (StatusCode, &'static str) {
    match *sources.analyses.borrow() {
        Some(_) => (StatusCode::OK, "ok\n"),
        None => (StatusCode::SERVICE_UNAVAILABLE, "the cluster has not been read yet\n"),
    }
}
