//! `/metrics`, `/healthz` and `/readyz`.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use tokio::net::TcpListener;
use tokio::sync::watch::Receiver;

use crate::facts::Facts;
use crate::metrics;

/// Far longer than a round in which everything times out.
const LONGEST_ROUND: Duration = Duration::from_secs(120);

pub async fn serve(
    listener: TcpListener,
    facts: Receiver<Facts>,
    interval: Duration,
) -> io::Result<()> {
    let check = |fault: fn(&Facts, Duration) -> Option<&'static str>| {
        let facts = facts.clone();
        get(async move || match fault(&facts.borrow(), interval) {
            None => (StatusCode::OK, "ok\n"),
            Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, fault),
        })
    };
    let routes =
        Router::new().route("/healthz", check(stalled)).route("/readyz", check(unpublished));
    let scrape = async move || match metrics::render(&facts.borrow()) {
        Ok(text) => Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    axum::serve(listener, routes.route("/metrics", get(scrape))).await
}

/// Only what a restart could cure counts: neither a dead driver nor an API outage does.
fn stalled(facts: &Facts, interval: Duration) -> Option<&'static str> {
    let is_stalled = facts.findings.as_ref()?.at.elapsed() > interval + LONGEST_ROUND;
    is_stalled.then_some("the host is no longer being inspected\n")
}

fn unpublished(facts: &Facts, _: Duration) -> Option<&'static str> {
    let is_published = facts.node.is_some() && facts.writes.last_succeeded;
    (!is_published).then_some("the report is not published; the log says why\n")
}
