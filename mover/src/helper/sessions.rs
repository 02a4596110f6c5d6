//! Gives each peer a link and a worker of its own. What was known of an earlier peer is worthless.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::Helper;
use super::link::Link;
use super::network::Arrival;
use super::worker::Worker;
use crate::sync::Meter;

/// Calls the work off when it is dropped.
struct Canceller<'a>(&'a Meter);

pub(super) async fn run(helper: &Arc<Helper>, mut arrivals: mpsc::Receiver<Arrival>) {
    helper.ordered(|_| Some(())).await;
    loop {
        let alone = Arc::clone(&helper.worker).lock_owned().await;
        helper.report(|status| (status.is_linked, status.passed) = (false, None));
        helper.meter.set_cancelled(false);
        let _canceller = Canceller(&helper.meter);
        let (mut link, outlet, inlet) = Link::new();
        let (worker, _stop) = Worker::new(helper);
        helper.pool.spawn(move || {
            worker.run(outlet, inlet);
            drop(alone);
        });

        let peer = helper.ordered(|order| order.peer.clone()).await;
        let replaced =
            helper.ordered(|order| order.peer.as_ref().filter(|it| **it != peer).map(drop));
        tokio::select! {
            () = replaced => {}
            () = carry(helper, &mut link, &peer, &mut arrivals) => {}
        }
    }
}

/// Runs the link over the newest stream to its peer.
async fn carry(
    helper: &Helper,
    link: &mut Link,
    peer: &[u8],
    arrivals: &mut mpsc::Receiver<Arrival>,
) {
    let mut next = arrivals.recv().await;
    while let Some(arrival) = next.take() {
        if arrival.peer == peer {
            helper.report(|status| (status.is_linked, status.links) = (true, status.links + 1));
            tokio::select! {
                _ = link.run(arrival.stream, arrival.is_relayed) => {}
                newer = arrivals.recv() => next = newer,
            }
            helper.report(|status| status.is_linked = false);
        }
        if next.is_none() {
            next = arrivals.recv().await;
        }
    }
}

impl Drop for Canceller<'_> {
    fn drop(&mut self) {
        self.0.set_cancelled(true);
    }
}
