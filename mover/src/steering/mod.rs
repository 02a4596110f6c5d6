//! Steers two helpers from anywhere: introduces them, orders passes, and relays if it must.

mod line;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tokio::io::copy_bidirectional_with_sizes;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

pub use self::line::Line;
use crate::protocol::{
    Failure, Feature, Order, Pass, Progress, Report, Source, Status, Stream, Target, Terms,
};

/// How long the helpers try to connect by themselves.
const DIALLING_TIME: Duration = Duration::from_secs(5);
/// A network that drops large packets lets so many streams begin, and none get anywhere.
const FRUITLESS_LINKS: u64 = 3;
const RELAY_BUFFER: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the connection to a helper broke: {0}")]
    Broken(String),

    #[error(
        "the helpers' image has another release of voltopo. Name that of this one with --image"
    )]
    Version,

    #[error("another run has taken the copy over")]
    Overtaken,

    #[error("the copy has made no progress for {0:?}")]
    Stalled(Duration),

    #[error("the new volume is too small")]
    NoRoom { used: u64, free: u64 },

    #[error(transparent)]
    Failed(#[from] Failure),
}

/// What is wanted of the helpers.
#[derive(Clone, Copy, Debug)]
pub struct Errand {
    pub attempt: u64,
    /// The receiver's own address.
    pub address: Option<IpAddr>,
    /// The size of the volume.
    pub bytes: u64,
    pub is_lenient: bool,
    /// Whether the target is known to hold nothing but this copy.
    pub may_write: bool,
    /// Without one, the volumes are only inspected.
    pub pass: Option<Pass>,
    /// How long the helpers may get nowhere.
    pub patience: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Working(Progress),
    /// [`Steering::relay`] must be given a stream to each helper.
    NeedsRelay,
    /// The name of anything that is on the target.
    Inspected(Option<String>),
    Passed(Report),
}

pub struct Steering {
    /// None while the source cannot be mounted.
    pub sender: Option<Line>,
    pub receiver: Line,
    /// What the target has gone without, each with a path that has it.
    pub dropped: BTreeMap<Feature, String>,
    route: Route,
    /// When the helpers last got anywhere, and their counts of steps and links then.
    headway: (Instant, u64, u64),
}

enum Route {
    Direct { unlinked_since: Option<Instant> },
    Relayed(AbortOnDropHandle<()>),
}

impl Steering {
    pub fn new(sender: Option<Line>, receiver: Line) -> Self {
        let route = Route::Direct { unlinked_since: None };
        Self { sender, receiver, dropped: BTreeMap::new(), route, headway: (Instant::now(), 0, 0) }
    }

    /// Tells the helpers what follows from their latest statuses, and says where the errand stands.
    pub fn steer(&mut self, errand: &Errand) -> Result<State, Error> {
        let receiver = checked(&mut self.receiver, errand)?;
        let sender = self.sender.as_mut().map(|line| checked(line, errand)).transpose()?;
        let source = sender.as_ref().and_then(|status| status.source.as_ref());
        let is_inspected = source.is_some() || sender.is_none();
        if let Some((source, target)) = source.zip(receiver.target.as_ref()) {
            ensure_fit(source, target, errand)?;
        }
        self.dropped.extend(sender.iter().flat_map(|status| status.dropped.clone()));
        self.give_orders(errand, sender.as_ref(), &receiver, is_inspected);
        self.note_headway(errand, sender.as_ref(), &receiver)?;

        let progress = sender.as_ref().map_or(receiver.progress, |status| status.progress);
        Ok(match (errand.pass, &receiver.target, &sender) {
            (None, Some(target), _) if is_inspected => State::Inspected(target.found.clone()),
            (Some(wanted), Some(_), Some(sender)) if is_inspected => match sender.passed {
                Some((pass, report)) if pass == wanted => State::Passed(report),
                _ if self.needs_relay(errand, sender) => State::NeedsRelay,
                _ => State::Working(progress),
            },
            _ => State::Working(progress),
        })
    }

    /// Waits for either helper's next status.
    pub async fn news(&mut self) {
        match &mut self.sender {
            Some(sender) => tokio::select! {
                () = sender.news() => {}
                () = self.receiver.news() => {}
            },
            None => self.receiver.news().await,
        }
    }

    pub fn is_relayed(&self) -> bool {
        matches!(self.route, Route::Relayed(_))
    }

    /// Passes the helpers' encrypted stream on, in the background.
    pub fn relay(&mut self, mut sender: impl Stream, mut receiver: impl Stream) {
        let pump = async move {
            let size = RELAY_BUFFER;
            copy_bidirectional_with_sizes(&mut sender, &mut receiver, size, size).await.ok();
        };
        self.route = Route::Relayed(AbortOnDropHandle::new(tokio::spawn(pump)));
    }

    fn give_orders(
        &self,
        errand: &Errand,
        sender: Option<&Status>,
        receiver: &Status,
        is_inspected: bool,
    ) {
        let Errand { attempt, is_lenient, .. } = *errand;
        let used = sender.and_then(|status| status.source.as_ref()).map_or(0, |it| it.bytes);
        let terms = Terms { bytes: errand.bytes.max(used), is_lenient };
        self.receiver.order(Order {
            attempt,
            peer: sender.map(|status| status.certificate.clone()),
            address: errand.address.map(|address| SocketAddr::new(address, 0)),
            terms: (errand.may_write && is_inspected).then_some(terms),
            pass: None,
        });
        let Some(line) = &self.sender else { return };
        line.order(Order {
            attempt,
            peer: Some(receiver.certificate.clone()),
            address: receiver.address.filter(|_| !self.is_relayed()),
            terms: None,
            pass: errand.pass.filter(|_| receiver.target.is_some()),
        });
    }

    fn note_headway(
        &mut self,
        errand: &Errand,
        sender: Option<&Status>,
        receiver: &Status,
    ) -> Result<(), Error> {
        let (since, known, _) = self.headway;
        let steps = sender.map_or(0, |it| it.progress.steps).wrapping_add(receiver.progress.steps);
        if steps != known {
            self.headway = (Instant::now(), steps, sender.map_or(0, |status| status.links));
        } else if since.elapsed() > errand.patience {
            return Err(Error::Stalled(errand.patience));
        }
        Ok(())
    }

    /// Starts the clock of a new errand, since idle helpers get nowhere.
    pub fn begin(&mut self) {
        self.headway.0 = Instant::now();
    }

    fn needs_relay(&mut self, errand: &Errand, sender: &Status) -> bool {
        let is_fruitless = sender.links.saturating_sub(self.headway.2) >= FRUITLESS_LINKS;
        match &mut self.route {
            Route::Relayed(pump) => pump.is_finished(),
            Route::Direct { unlinked_since } if sender.is_linked => {
                *unlinked_since = None;
                is_fruitless
            }
            Route::Direct { unlinked_since } => {
                let since = unlinked_since.get_or_insert_with(Instant::now);
                errand.address.is_none() || since.elapsed() > DIALLING_TIME
            }
        }
    }
}

fn checked(line: &mut Line, errand: &Errand) -> Result<Status, Error> {
    match line.status()? {
        Status { attempt, .. } if attempt > errand.attempt => Err(Error::Overtaken),
        Status { failure: Some(failure), .. } => Err(failure.into()),
        status => Ok(status),
    }
}

/// Finds out before any pass what would make one fail.
fn ensure_fit(source: &Source, target: &Target, errand: &Errand) -> Result<(), Error> {
    if target.found.is_none() && source.bytes > target.free {
        return Err(Error::NoRoom { used: source.bytes, free: target.free });
    }
    let mut lacked = source.needs.iter().filter(|(it, _)| target.lacks.contains(it));
    match lacked.find(|(it, _)| !errand.is_lenient || !it.is_attribute()) {
        Some((&feature, path)) => Err(Failure::Unfit { feature, path: path.clone() }.into()),
        None => Ok(()),
    }
}
