//! A Lease through which runs on different machines take turns, or controllers choose a leader.
//!
//! Clocks differ, so a holder counts as gone once we have ourselves seen the Lease stand still for
//! its whole duration, as in client-go's leader election.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::StatusCode;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::ObjectMeta;
use kube::core::Request;
use kube::{Resource, ResourceExt};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use voltopo::Text;

use super::api::Api;
use super::{Error, journal};
use crate::cluster::connection::Connection;

const SECONDS: u8 = 10;
pub(super) const DURATION: Duration = Duration::from_secs(SECONDS as u64);
const RENEWAL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Leases {
    api: Api,
    collection: Request,
    name: &'static str,
    sighting: Arc<Mutex<Option<Sighting>>>,
}

/// The last resourceVersion that was seen, and since when.
type Sighting = (Option<String>, Instant);

pub enum LeaseState {
    /// With the Lease as it is, if it exists.
    Free(Option<Box<Lease>>),
    /// `is_alive` once it has been seen to be renewed.
    Taken { holder: Text, is_alive: bool },
}

/// The Lease while it is ours. It is renewed in the background.
pub struct Held {
    leases: Leases,
    holder: String,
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

impl Leases {
    pub fn new(connection: &Connection, namespace: &str, name: &'static str) -> Self {
        let collection = Request::new(Lease::url_path(&(), Some(namespace)));
        Self { api: Api::new(connection), collection, name, sighting: Arc::default() }
    }

    /// A name to hold one under, which tells a person whose it is.
    pub fn new_holder() -> String {
        format!("{} {:08x}", journal::user(), fastrand::u32(..)).trim().to_owned()
    }

    /// A Lease that one of `ours` holds counts as free: they are this process, or known to be dead.
    pub async fn look(&self, ours: &[&str]) -> Result<LeaseState, Error> {
        let Some(lease) = self.find().await? else { return Ok(LeaseState::Free(None)) };
        let (version, mut sighting) = (lease.resource_version(), self.sighting.lock().await);
        let is_alive = sighting.take_if(|(seen, _)| *seen != version).is_some();
        let (_, since) = sighting.get_or_insert((version, Instant::now()));
        Ok(match holder(&lease) {
            holder if holder.is_empty() || ours.contains(&holder) => LeaseState::Free(Some(lease)),
            _ if since.elapsed() > DURATION => LeaseState::Free(Some(lease)),
            holder => LeaseState::Taken { holder: holder.into(), is_alive },
        })
    }

    /// None if another was quicker.
    pub async fn take(
        &self,
        free: Option<Box<Lease>>,
        holder: &str,
    ) -> Result<Option<Held>, Error> {
        match self.write(free, Some(holder)).await {
            Err(error) if error.status() == Some(StatusCode::CONFLICT) => return Ok(None),
            written => written?,
        }
        let (renewals, renewed) = watch::channel(Renewal::now());
        let (leases, name) = (self.clone(), holder.to_owned());
        let renewer = tokio::spawn(async move {
            loop {
                sleep(RENEWAL).await;
                let began = Renewal::now();
                if leases.hand_over(&name, Some(&name)).await.is_ok() {
                    renewals.send_replace(began);
                }
            }
        });
        Ok(Some(Held { leases: self.clone(), holder: holder.to_owned(), renewed, renewer }))
    }

    async fn hand_over(&self, from: &str, to: Option<&str>) -> Result<(), Error> {
        match self.find().await? {
            Some(lease) if holder(&lease) != from => Err(journal::Error::TakenOver.into()),
            ours => self.write(ours, to).await,
        }
    }

    async fn find(&self) -> Result<Option<Box<Lease>>, Error> {
        self.api.find_in(&self.collection, self.name).await
    }

    async fn write(&self, read: Option<Box<Lease>>, holder: Option<&str>) -> Result<(), Error> {
        let spec = Some(LeaseSpec {
            holder_identity: holder.map(str::to_owned),
            lease_duration_seconds: Some(SECONDS.into()),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..LeaseSpec::default()
        });
        let written: Result<Lease, Error> = match read {
            Some(read) => self.api.put(&self.collection, self.name, &Lease { spec, ..*read }).await,
            None => {
                let metadata =
                    ObjectMeta { name: Some(self.name.to_owned()), ..ObjectMeta::default() };
                self.api.post(&self.collection, &Lease { metadata, spec }).await
            }
        };
        written.map(drop)
    }
}

impl Held {
    /// Fails if another run has taken over, as after an outage or a laptop's sleep. A Lease that
    /// merely cannot be renewed stops nothing: each write has its own preconditions.
    pub async fn confirm(&self) -> Result<(), Error> {
        if self.renewed.borrow().is_recent() {
            return Ok(());
        }
        match self.leases.hand_over(&self.holder, Some(&self.holder)).await {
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
        // A renewal that was on its way can get in between, once.
        if self.leases.hand_over(&self.holder, None).await.is_err_and(|it| !it.is_transient()) {
            self.leases.hand_over(&self.holder, None).await.ok();
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.renewer.abort();
    }
}

fn holder(lease: &Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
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
