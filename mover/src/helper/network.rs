//! Brings streams to the peer: dialled, accepted or relayed, and each one authenticated.

use std::io;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::net::{TcpListener, TcpStream, UnixListener};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::tls::Secured;
use super::{Helper, Role};
use crate::protocol::Stream;

const DIALLING_TIME: Duration = Duration::from_secs(3);
const REDIAL_PAUSE: Duration = Duration::from_millis(200);
/// Anything in the cluster can connect, and say nothing.
const MOST_HANDSHAKES: usize = 64;

pub(super) struct Arrival {
    pub stream: Secured,
    pub peer: Vec<u8>,
    pub is_relayed: bool,
}

type Arrivals = mpsc::Sender<Arrival>;

pub(super) async fn connect(
    helper: &Helper,
    relay: UnixListener,
    arrivals: Arrivals,
) -> io::Result<()> {
    let accept = async || Ok(Box::new(relay.accept().await?.0) as Box<dyn Stream>);
    let relayed = admit(helper, &arrivals, true, accept);
    let direct = async {
        match helper.settings.role {
            Role::Sender => dial(helper, &arrivals).await,
            Role::Receiver => listen(helper, &arrivals).await,
        }
    };
    tokio::select! {
        failed = relayed => failed,
        // The relay is left.
        Ok(()) = direct => Ok(()),
    }
}

async fn listen(helper: &Helper, arrivals: &Arrivals) -> io::Result<()> {
    let listener = TcpListener::bind(helper.ordered(|order| order.address).await).await?;
    let address = listener.local_addr()?;
    helper.report(|status| status.address = Some(address));
    admit(helper, arrivals, false, async || prompt(listener.accept().await?.0)).await
}

async fn dial(helper: &Helper, arrivals: &Arrivals) -> io::Result<()> {
    let mut statuses = helper.status.subscribe();
    loop {
        statuses.wait_for(|status| !status.is_linked).await.map_err(io::Error::other)?;
        let address = helper.ordered(|order| order.address).await;
        if let Ok(Ok(stream)) = timeout(DIALLING_TIME, TcpStream::connect(address)).await {
            introduce(helper, arrivals, prompt(stream)?, false).await;
        }
        sleep(REDIAL_PAUSE).await;
    }
}

async fn admit(
    helper: &Helper,
    arrivals: &Arrivals,
    is_relayed: bool,
    accept: impl AsyncFn() -> io::Result<Box<dyn Stream>>,
) -> io::Result<()> {
    let mut handshakes = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = accept(), if handshakes.len() < MOST_HANDSHAKES => {
                handshakes.push(introduce(helper, arrivals, accepted?, is_relayed));
            }
            Some(()) = handshakes.next() => {}
        }
    }
}

/// Drops a stream whose other end is not the peer.
async fn introduce(
    helper: &Helper,
    arrivals: &Arrivals,
    stream: Box<dyn Stream>,
    is_relayed: bool,
) {
    let peer = helper.ordered(|order| order.peer.clone()).await;
    if let Ok(stream) = helper.identity.secure(stream, helper.settings.role, &peer).await {
        arrivals.send(Arrival { stream, peer, is_relayed }).await.ok();
    }
}

/// A receipt is small, and the sender waits for it.
fn prompt(stream: TcpStream) -> io::Result<Box<dyn Stream>> {
    stream.set_nodelay(true).ok();
    Ok(Box::new(stream))
}
