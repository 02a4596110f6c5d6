//! The process at one volume. It outlives any stream to it, and ends when nobody steers it.
//!
//! ```text
//! control: orders in, status out -> sessions: a link and a worker for each peer
//! network: streams to the peer -------^
//! ```

mod bridge;
mod control;
mod link;
mod network;
mod sessions;
mod tls;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::net::UnixListener;
use tokio::sync::{Mutex, Notify, mpsc, watch};
use tokio::time::timeout;

pub use self::bridge::bridge;
use self::tls::Identity;
use crate::protocol::{Order, RELAY, STEERING, Status, VERSION};
use crate::sync::Meter;

/// The deepest tree fits many times.
const STACK_BYTES: usize = 16 << 20;
const LAST_WAIT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Sender,
    Receiver,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub role: Role,
    /// A folder, or a device.
    pub volume: PathBuf,
    /// Where its sockets go.
    pub folder: PathBuf,
    /// It ends when it has had no order for this long.
    pub patience: Duration,
    /// A write that has changed a file's time may go on for this long.
    pub margin: Duration,
}

struct Helper {
    settings: Settings,
    identity: Identity,
    order: watch::Sender<Option<Order>>,
    status: watch::Sender<Status>,
    /// Notified by each order, also one that says nothing new.
    steered: Notify,
    meter: Meter,
    pool: ThreadPool,
    /// Held for as long as a worker runs.
    worker: Arc<Mutex<()>>,
}

/// Runs a helper until nobody steers it, or it is told to `stop`.
pub async fn run(settings: Settings, stop: impl Future<Output = ()>) -> io::Result<()> {
    let listen = |name| {
        let path = settings.folder.join(name);
        fs::remove_file(&path).ok();
        UnixListener::bind(path)
    };
    let (relay, steering) = (listen(RELAY)?, listen(STEERING)?);
    let identity = Identity::new()?;
    let certificate = identity.certificate.to_vec();
    // More threads than cores keep a disk's queue full.
    let threads = (2 * thread::available_parallelism()?.get()).clamp(4, 16);
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let helper = Arc::new(Helper {
        settings,
        identity,
        order: watch::Sender::new(None),
        status: watch::Sender::new(Status { version: VERSION, certificate, ..Status::default() }),
        steered: Notify::new(),
        meter: Meter::default(),
        pool: pool.map_err(io::Error::other)?,
        worker: Arc::default(),
    });
    let (streams, arrivals) = mpsc::channel(1);
    let ended = tokio::select! {
        ended = control::serve(&helper, steering) => ended,
        ended = network::connect(&helper, relay, streams) => ended,
        () = sessions::run(&helper, arrivals) => Ok(()),
        () = stop => Ok(()),
    };
    // A disk that hangs must not keep the helper.
    timeout(LAST_WAIT, helper.worker.lock()).await.ok();
    ended
}

impl Helper {
    fn report(&self, change: impl FnOnce(&mut Status)) {
        self.status.send_modify(change);
    }

    /// Waits for an order that has this.
    async fn ordered<T>(&self, part: impl Fn(&Order) -> Option<T>) -> T {
        let mut orders = self.order.subscribe();
        loop {
            if let Some(found) = orders.borrow_and_update().as_ref().and_then(&part) {
                return found;
            }
            orders.changed().await.ok();
        }
    }
}
