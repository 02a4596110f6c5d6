//! A Lease through which runs on different machines lock objects, or controllers choose a leader.
//!
//! One annotation lists the holders, each with its objects, and is changed by compare-and-swap.
//! Clocks differ, so a holder counts as gone once we have ourselves seen it stand still for the
//! Lease's whole duration, as in client-go's leader election.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fnv::FnvHasher;
use http::StatusCode;
use itertools::Itertools;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::core::Request;
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use voltopo::objects::Ref;

use super::api::Api;
use super::{Error, journal};
use crate::cluster::connection::Connection;

const SECONDS: u8 = 10;
pub(super) const DURATION: Duration = Duration::from_secs(SECONDS as u64);
const RENEWAL: Duration = Duration::from_secs(2);
/// A silent holder that is in nobody's way may yet wake up, and is listed for this long.
const MEMORY: SignedDuration = SignedDuration::from_hours(24);
const HOLDERS: &str = "voltopo.dev/holders";
/// An annotation has room for a few runs of this size. A larger one locks everything.
const MOST_OBJECTS: usize = 5000;
/// How often a change is tried that other holders get ahead of.
const TRIES: usize = 10;

/// Objects by their hashes, or all there are. A collision only makes a run wait.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objects(Option<BTreeSet<u32>>);

#[derive(Clone)]
pub struct Leases {
    api: Api,
    collection: Request,
    name: &'static str,
    /// The last renewal that was seen of each holder, and since when.
    sightings: Arc<Mutex<BTreeMap<String, (Timestamp, Instant)>>>,
}

/// The holders, by name.
type Table = BTreeMap<String, Holder>;

#[derive(Serialize, Deserialize)]
pub(super) struct Holder {
    pub objects: Objects,
    renewed: Timestamp,
    #[serde(skip)]
    pub pulse: Pulse,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Pulse {
    #[default]
    Unknown,
    /// It has renewed since the last look.
    Alive,
    Gone,
}

/// Our place among the holders. It is renewed in the background.
pub struct Held {
    leases: Leases,
    holder: String,
    objects: Objects,
    renewed: watch::Receiver<Renewal>,
    renewer: JoinHandle<()>,
}

/// Its time by both clocks, since the monotonic one stands still while a laptop sleeps.
#[derive(Clone, Copy)]
struct Renewal {
    monotonic: Instant,
    wall: SystemTime,
}

impl Renewal {
    fn now() -> Self {
        Self { monotonic: Instant::now(), wall: SystemTime::now() }
    }

    fn is_recent(self) -> bool {
        self.monotonic.elapsed().max(self.wall.elapsed().unwrap_or(DURATION)) < DURATION / 2
    }
}

impl Objects {
    pub const ALL: Self = Self(None);

    pub(super) fn overlap(&self, other: &Self) -> bool {
        self.0.as_ref().zip(other.0.as_ref()).is_none_or(|(one, other)| !one.is_disjoint(other))
    }
}

impl FromIterator<Ref> for Objects {
    fn from_iter<I: IntoIterator<Item = Ref>>(objects: I) -> Self {
        // Every release on every machine must come to the same number.
        let hash = |Ref { kind, namespace, name }: Ref| {
            let mut hasher = FnvHasher::default();
            hasher.write(format!("{kind}/{namespace}/{name}").as_bytes());
            hasher.finish() as u32
        };
        let hashes: BTreeSet<u32> = objects.into_iter().map(hash).collect();
        Self((hashes.len() <= MOST_OBJECTS).then_some(hashes))
    }
}

impl Holder {
    fn new(objects: &Objects, renewed: Timestamp) -> Self {
        Self { objects: objects.clone(), renewed, pulse: Pulse::Unknown }
    }
}

impl Leases {
    pub fn new(connection: &Connection, namespace: &str, name: &'static str) -> Self {
        let collection = Request::new(Lease::url_path(&(), Some(namespace)));
        Self { api: Api::new(connection), collection, name, sightings: Arc::default() }
    }

    /// A name to hold one under, which tells a person whose it is.
    pub fn new_holder() -> String {
        format!("{} {:08x}", journal::login_name(), fastrand::u32(..)).trim().to_owned()
    }

    pub(super) async fn holders(&self) -> Result<Table, Error> {
        Ok(self.read().await?.1)
    }

    /// Locks the objects, or names a holder of one of them. The `dead` are known to be.
    pub async fn take(
        &self,
        holder: &str,
        objects: &Objects,
        dead: &[String],
    ) -> Result<Result<Held, String>, Error> {
        let join = |table: &mut Table, _| {
            let is_kept = |it: &Holder| {
                !it.objects.overlap(objects) && Timestamp::now().duration_since(it.renewed) < MEMORY
            };
            table.retain(|name, it| {
                name != holder && !dead.contains(name) && (it.pulse != Pulse::Gone || is_kept(it))
            });
            if let Some((rival, _)) = table.iter().find(|(_, it)| it.objects.overlap(objects)) {
                return Err(rival.clone());
            }
            table.insert(holder.to_owned(), Holder::new(objects, Timestamp::now()));
            Ok(())
        };
        let began = Renewal::now();
        Ok(self.change(join).await?.map(|()| self.keep(holder, objects, began)))
    }

    fn keep(&self, holder: &str, objects: &Objects, taken: Renewal) -> Held {
        let (renewals, renewed) = watch::channel(taken);
        let (leases, name, held) = (self.clone(), holder.to_owned(), objects.clone());
        let renewer = tokio::spawn(async move {
            loop {
                sleep(RENEWAL).await;
                let began = Renewal::now();
                if leases.renew(&name, Some(&held)).await.is_ok() {
                    renewals.send_replace(began);
                }
            }
        });
        let (holder, objects) = (holder.to_owned(), objects.clone());
        Held { leases: self.clone(), holder, objects, renewed, renewer }
    }

    /// Without objects, the holder leaves.
    async fn renew(&self, holder: &str, objects: Option<&Objects>) -> Result<(), Error> {
        let renew = |table: &mut Table, exists: bool| {
            if table.remove(holder).is_none() && exists {
                return Err(journal::Error::TakenOver);
            }
            table.extend(objects.map(|it| (holder.to_owned(), Holder::new(it, Timestamp::now()))));
            Ok(())
        };
        Ok(self.change(renew).await??)
    }

    /// `edit` is told whether the Lease exists. If it fails, nothing is written.
    async fn change<E>(
        &self,
        edit: impl Fn(&mut Table, bool) -> Result<(), E>,
    ) -> Result<Result<(), E>, Error> {
        let mut tries = 1..TRIES;
        loop {
            let (lease, mut table) = self.read().await?;
            if let Err(refusal) = edit(&mut table, lease.is_some()) {
                return Ok(Err(refusal));
            }
            match self.write(lease, &table).await {
                Err(error) if error.status() == Some(StatusCode::CONFLICT) => {
                    tries.next().ok_or(error)?;
                    sleep(Duration::from_millis(fastrand::u64(..50))).await;
                }
                written => return written.map(Ok),
            }
        }
    }

    async fn read(&self) -> Result<(Option<Lease>, Table), Error> {
        let lease: Option<Lease> = self.api.find_in(&self.collection, self.name).await?;
        let mut table = lease.as_ref().map(table).unwrap_or_default();
        let mut sightings = self.sightings.lock().await;
        sightings.retain(|name, _| table.contains_key(name));
        for (name, holder) in &mut table {
            let now = (holder.renewed, Instant::now());
            let sighting = sightings.entry(name.clone()).or_insert(now);
            if sighting.0 != holder.renewed {
                *sighting = now;
                holder.pulse = Pulse::Alive;
            } else if sighting.1.elapsed() > DURATION {
                holder.pulse = Pulse::Gone;
            }
        }
        Ok((lease, table))
    }

    async fn write(&self, read: Option<Lease>, table: &Table) -> Result<(), Error> {
        let exists = read.is_some();
        let mut lease = read.unwrap_or_default();
        lease.metadata.name = Some(self.name.to_owned());
        lease.annotations_mut().insert(HOLDERS.to_owned(), serde_json::json!(table).to_string());
        lease.spec = Some(LeaseSpec {
            holder_identity: (!table.is_empty()).then(|| identity(table)),
            lease_duration_seconds: Some(SECONDS.into()),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..LeaseSpec::default()
        });
        let _: Lease = match exists {
            true => self.api.put(&self.collection, self.name, &lease).await?,
            false => self.api.post(&self.collection, &lease).await?,
        };
        Ok(())
    }
}

impl Held {
    /// Fails if another run has taken over, as after an outage or a laptop's sleep. A Lease that
    /// merely cannot be renewed stops nothing: each write has its own preconditions.
    pub async fn confirm(&self) -> Result<(), Error> {
        if self.renewed.borrow().is_recent() {
            return Ok(());
        }
        match self.leases.renew(&self.holder, Some(&self.objects)).await {
            Err(error @ Error::Journal(_)) => Err(error),
            _ => Ok(()),
        }
    }

    /// Returns once it has not been renewed for so long that another may soon take it.
    pub async fn lapse(&self) {
        loop {
            let deadline = self.renewed.borrow().monotonic + DURATION - RENEWAL;
            if deadline <= Instant::now() {
                return;
            }
            sleep_until(deadline).await;
        }
    }

    /// One that cannot be given back runs out.
    pub async fn release(self) {
        self.renewer.abort();
        self.leases.renew(&self.holder, None).await.ok();
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.renewer.abort();
    }
}

fn identity(table: &Table) -> String {
    table.keys().join(", ")
}

/// Whoever has set the holder without listing objects, as for any other Lease, holds them all.
fn table(lease: &Lease) -> Table {
    let listed = lease.annotations().get(HOLDERS).and_then(|it| serde_json::from_str(it).ok());
    let LeaseSpec { holder_identity, renew_time, .. } = lease.spec.clone().unwrap_or_default();
    let Some(name) = holder_identity.filter(|name| !name.is_empty()) else { return Table::new() };
    listed.filter(|table| identity(table) == name).unwrap_or_else(|| {
        let renewed = renew_time.map(|time| time.0).unwrap_or_default();
        Table::from([(name, Holder::new(&Objects::ALL, renewed))])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renewal_from_before_a_sleep_is_not_recent() {
        assert!(Renewal::now().is_recent());
        assert!(!Renewal { wall: SystemTime::now() - DURATION, ..Renewal::now() }.is_recent());
    }
}
