//! The stream to one helper, which carries the latest order there and its latest status back.

use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::{interval, timeout};
use tokio_util::codec::{Framed, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use super::Error;
use crate::protocol::{HEARTBEAT, LONGEST_LINE, Order, SILENCE, Status, Stream, VERSION};

/// A helper ends by itself some time after this is dropped.
pub struct Line {
    order: watch::Sender<Option<Order>>,
    status: watch::Receiver<Result<Status, Error>>,
    _carrier: AbortOnDropHandle<()>,
}

impl Line {
    /// Waits for the helper's first word.
    pub async fn open(stream: impl Stream) -> Result<Self, Error> {
        let codec = LinesCodec::new_with_max_length(LONGEST_LINE);
        let (mut sink, mut lines) = Framed::new(stream, codec).split();
        let (order, mut orders) = watch::channel(None::<Order>);
        let (news, status) = watch::channel(Ok(next_status(&mut lines).await?));

        let speak = async move {
            let mut heartbeat = interval(HEARTBEAT);
            loop {
                tokio::select! {
                    _ = heartbeat.tick() => {}
                    Ok(()) = orders.changed() => {}
                }
                let line = orders.borrow_and_update().as_ref().map(|it| serde_json::json!(it));
                if let Some(line) = line {
                    // A stream that takes nothing soon gives nothing, and that is reported.
                    sink.send(line.to_string()).await.ok();
                }
            }
        };
        let listen = async move {
            while news.borrow().is_ok() {
                let status = next_status(&mut lines).await;
                news.send_modify(|last| *last = status);
            }
        };
        let carrier = tokio::spawn(async {
            tokio::select! {
                () = speak => {}
                () = listen => {}
            }
        });
        Ok(Self { order, status, _carrier: AbortOnDropHandle::new(carrier) })
    }

    pub fn is_broken(&self) -> bool {
        self.status.borrow().is_err()
    }

    pub(super) fn status(&mut self) -> Result<Status, Error> {
        self.status.borrow_and_update().clone()
    }

    pub(super) fn order(&self, order: Order) {
        self.order.send_if_modified(|last| last.replace(order) != *last);
    }

    pub(super) async fn news(&mut self) {
        self.status.changed().await.ok();
    }
}

async fn next_status<E: ToString>(
    lines: &mut (impl futures::Stream<Item = Result<String, E>> + Unpin),
) -> Result<Status, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let line = match timeout(SILENCE, lines.next()).await {
        Ok(Some(line)) => line.map_err(|cause| Error::Broken(cause.to_string()))?,
        Ok(None) => return Err(Error::Broken("it has hung up".to_owned())),
        Err(_) => return Err(Error::Broken(format!("it has said nothing for {SILENCE:?}"))),
    };
    match serde_json::from_str(&line) {
        Ok(Versioned { version }) if version != VERSION => Err(Error::Version),
        _ => serde_json::from_str(&line).map_err(|_| Error::Broken(format!("{line:.200}"))),
    }
}
