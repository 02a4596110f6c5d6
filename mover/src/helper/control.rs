//! Takes orders from whoever steers, and tells them the status.

use std::io;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{interval, timeout};
use tokio_util::codec::{Framed, LinesCodec};

use super::Helper;
use crate::protocol::{LONGEST_LINE, Order, Status};

const PROGRESS: Duration = Duration::from_millis(500);

/// Ends when no order has come for too long.
pub(super) async fn serve(helper: &Helper, listener: UnixListener) -> io::Result<()> {
    let accept = async {
        let mut talks = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = listener.accept() => talks.push(talk(helper, accepted?.0)),
                Some(()) = talks.next() => {}
            }
        }
    };
    let abandoned = async {
        while timeout(helper.settings.patience, helper.steered.notified()).await.is_ok() {}
    };
    tokio::select! {
        failed = accept => failed,
        () = abandoned => Ok(()),
    }
}

async fn talk(helper: &Helper, stream: UnixStream) {
    let codec = LinesCodec::new_with_max_length(LONGEST_LINE);
    let (mut sink, mut lines) = Framed::new(stream, codec).split();
    let listen = async {
        while let Some(Ok(line)) = lines.next().await {
            serde_json::from_str(&line).into_iter().for_each(|order| obey(helper, order));
        }
    };
    let speak = async {
        let (mut statuses, mut ticks) = (helper.status.subscribe(), interval(PROGRESS));
        loop {
            tokio::select! {
                _ = ticks.tick() => {}
                Ok(()) = statuses.changed() => {}
            }
            let status = statuses.borrow_and_update().clone();
            let line = serde_json::json!(Status { progress: helper.meter.progress(), ..status });
            if sink.send(line.to_string()).await.is_err() {
                break;
            }
        }
    };
    tokio::select! {
        () = listen => {}
        () = speak => {}
    }
}

fn obey(helper: &Helper, order: Order) {
    if order.attempt < helper.status.borrow().attempt {
        return;
    }
    helper
        .status
        .send_if_modified(|it| std::mem::replace(&mut it.attempt, order.attempt) != it.attempt);
    helper.order.send_if_modified(|last| last.replace(order) != *last);
    helper.steered.notify_one();
}
