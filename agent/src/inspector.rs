//! Looks at the host, round after round.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, MissedTickBehavior};
use tracing::{info, warn};
use voltopo::Dmi;
use voltopo::objects::{DriverReport, FoundBy, Kubelet};

use crate::csi::Monitor;
use crate::facts::{Findings, Shared};
use crate::host::{self, Host, KubeletDirs, Mounts, Socket};

/// Finding the kubelet reads every process's name, which is too much for each round.
const FIND_KUBELET_EVERY: Duration = Duration::from_secs(60);

pub struct Inspector {
    host: Host,
    given_dir: Option<PathBuf>,
    running_dir: Option<PathBuf>,
    next_search: Instant,
    dmi: Option<Dmi>,
    kubelet: Option<Kubelet>,
    monitors: BTreeMap<PathBuf, Monitor>,
    mounts: Mounts,
}

impl Inspector {
    pub fn new(host: Host, given_dir: Option<PathBuf>) -> Self {
        let (monitors, mounts) = Default::default();
        Self {
            host,
            given_dir,
            running_dir: None,
            next_search: Instant::now(),
            dmi: None,
            kubelet: None,
            monitors,
            mounts,
        }
    }

    pub async fn run(mut self, interval: Duration, facts: &Shared) -> Infallible {
        let mut rounds = tokio::time::interval(interval);
        rounds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            rounds.tick().await;
            let findings = self.round().await;
            facts.send_modify(|facts| facts.findings = Some(findings));
        }
    }

    pub async fn round(&mut self) -> Findings {
        if self.dmi.is_none() {
            self.dmi = self.host.look("DMI", |root| Ok(host::dmi(root))).await.ok();
        }
        let (kubelet, drivers) = match self.kubelet_dirs().await {
            Ok(dirs) => self.inspect(dirs).await,
            Err(error) => {
                self.mounts = Mounts::unknown("the kubelet's folder was not found");
                (Kubelet { error: error.to_string().into(), ..Kubelet::default() }, Vec::new())
            }
        };
        self.log_change(&kubelet);
        let dmi = self.dmi.clone().unwrap_or_default();
        Findings { at: Instant::now(), dmi, kubelet, drivers, mounts: self.mounts.clone() }
    }

    async fn kubelet_dirs(&mut self) -> io::Result<KubeletDirs> {
        let stated = self.stated_dir().await;
        self.host.look("the kubelet's folders", |root| KubeletDirs::find(root, stated)).await
    }

    /// The folder that the flag or the running kubelet names.
    async fn stated_dir(&mut self) -> Option<(PathBuf, FoundBy)> {
        if let Some(dir) = &self.given_dir {
            return Some((dir.clone(), FoundBy::Flag));
        }
        if Instant::now() >= self.next_search {
            self.next_search = Instant::now() + FIND_KUBELET_EVERY;
            // A kubelet that is restarting comes back with the same folder.
            let found = self.host.look("the processes", host::dir_of_running_kubelet).await;
            self.running_dir = found.ok().flatten().or(self.running_dir.take());
        }
        Some((self.running_dir.clone()?, FoundBy::Process))
    }

    async fn inspect(&mut self, dirs: KubeletDirs) -> (Kubelet, Vec<DriverReport>) {
        let (host, KubeletDirs { watched, found_by, others }) = (self.host.clone(), dirs);
        let sockets_in = async |dir: &PathBuf| {
            let (place, dir) = (host::registry_in(dir), dir.clone());
            host.look(place.display(), move |root| host::sockets(root, &dir)).await
        };
        let (own, strays) =
            tokio::join!(sockets_in(&watched), join_all(others.iter().map(sockets_in)));
        let kubelet = Kubelet {
            dir: host::text(&watched),
            found_by,
            registry_read: own.is_ok(),
            error: own.as_ref().err().map(|error| error.to_string().into()).unwrap_or_default(),
        };
        self.keep_monitors([own].into_iter().chain(strays).flatten().flatten());

        let checks = self.monitors.values_mut().map(|monitor| monitor.check(&host, &watched));
        let (drivers, ()) = tokio::join!(join_all(checks), self.mounts.refresh(&host, &watched));
        (kubelet, drivers.into_iter().flatten().collect())
    }

    /// Has one monitor for each socket, and keeps what the monitors of known sockets have learnt.
    fn keep_monitors(&mut self, sockets: impl Iterator<Item = Socket>) {
        let mut known = std::mem::take(&mut self.monitors);
        for socket in sockets {
            let path = socket.path.clone();
            let monitor = match known.remove(&path) {
                Some(monitor) => monitor.now_at(socket),
                None => Monitor::new(socket),
            };
            self.monitors.insert(path, monitor);
        }
        known.keys().for_each(|socket| info!(socket = %socket.display(), "a socket is gone"));
    }

    fn log_change(&mut self, kubelet: &Kubelet) {
        if self.kubelet.replace(kubelet.clone()).as_ref() == Some(kubelet) {
            return;
        }
        let Kubelet { dir, found_by, registry_read, error } = kubelet;
        match registry_read {
            true => info!(%dir, %found_by, "reading the kubelet's registry"),
            false => warn!(%error, "cannot read the kubelet's registry"),
        }
    }
}
