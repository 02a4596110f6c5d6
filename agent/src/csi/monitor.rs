//! One registration socket and its driver, from round to round.
//!
//! Each round pings the registrar and probes the driver. Everything else is asked once and
//! remembered until the program behind the socket restarts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};
use tracing::{info, warn};
use voltopo::Text;
use voltopo::objects::{DriverNode, DriverReport, Health};

use super::Fault;
use super::grpc::{Connection, within};
use super::protocol::Registration;
use crate::clock;
use crate::host::{Host, Identity, Socket, text};

const PATIENCE: Duration = Duration::from_secs(2);
/// NodeGetInfo may ask a cloud's API, so it gets longer, and is rarely repeated.
const NODE_PATIENCE: Duration = Duration::from_secs(30);
const NODE_RETRY: Duration = Duration::from_secs(60);
const NODE_REFRESH: Duration = Duration::from_secs(60 * 60);

pub struct Monitor {
    socket: Socket,
    owner: Owner,
    /// Whether this very registrar, and not one before it, said who the owner is.
    is_introduced: bool,
    driver: Driver,
    last: DriverReport,
}

enum Owner {
    Unknown,
    Csi(Registration),
    OtherPlugin,
}

/// What one run of a driver has said.
#[derive(Default)]
struct Driver {
    socket: Option<Identity>,
    version: Text,
    node: Option<DriverNode>,
    node_error: Text,
    node_due: Option<Instant>,
    node_call: JoinSet<Result<DriverNode, Fault>>,
}

impl Monitor {
    pub fn new(socket: Socket) -> Self {
        let (driver, last) = Default::default();
        Self { socket, owner: Owner::Unknown, is_introduced: false, driver, last }
    }

    /// Goes on with the socket that has the same path now.
    pub fn now_at(self, socket: Socket) -> Self {
        let is_introduced = self.is_introduced && socket.identity == self.socket.identity;
        Self { socket, is_introduced, ..self }
    }

    /// None for a plugin that is no CSI driver.
    pub async fn check(&mut self, host: &Host, watched_dir: &Path) -> Option<DriverReport> {
        let (registrar, driver) = if self.is_introduced {
            let endpoint = self.endpoint()?;
            tokio::join!(ping(host, &self.socket.path), self.driver.probe(host, &endpoint))
        } else {
            let registrar = self.introduce(host).await;
            let driver = match self.owner {
                Owner::Unknown => registrar.clone(),
                _ => self.driver.probe(host, &self.endpoint()?).await,
            };
            (registrar, driver)
        };
        Some(self.report(registrar.err(), driver.err(), watched_dir))
    }

    /// The driver's own socket, if the owner is known to be a CSI driver.
    fn endpoint(&self) -> Option<PathBuf> {
        let Owner::Csi(known) = &self.owner else { return None };
        Some(known.endpoint.as_ref().unwrap_or(&self.socket.path).clone())
    }

    async fn introduce(&mut self, host: &Host) -> Result<(), Fault> {
        let ask = async { Connection::open(host, &self.socket.path).await?.registration().await };
        let answer = within(PATIENCE, ask).await;
        match &answer {
            Ok(said) => self.owner = said.clone().map_or(Owner::OtherPlugin, Owner::Csi),
            Err(fault) if fault.health == Health::Dead && matches!(self.owner, Owner::Unknown) => {
                self.owner =
                    self.beside_dead_registrar(host).await.map_or(Owner::Unknown, Owner::Csi);
            }
            Err(_) => {}
        }
        self.is_introduced = answer.is_ok();
        answer.map(drop)
    }

    /// A registrar that the kubelet refuses exits at once, so it can rarely be asked. Its driver
    /// is taken from the customary place if it answers there to the same name.
    async fn beside_dead_registrar(&self, host: &Host) -> Option<Registration> {
        let name = name_in(&self.socket.path);
        let folder = self.socket.kubelet_dir.join("plugins").join(name.as_str());
        for endpoint in ["csi.sock", "socket"].map(|file| folder.join(file)) {
            let ask = async { Connection::open(host, &endpoint).await?.plugin().await };
            if within(PATIENCE, ask).await.is_ok_and(|plugin| plugin.name == name) {
                return Some(Registration { name, endpoint: Some(endpoint) });
            }
        }
        None
    }

    fn report(
        &mut self,
        registrar: Option<Fault>,
        driver: Option<Fault>,
        watched_dir: &Path,
    ) -> DriverReport {
        let health_of =
            |fault: &Option<Fault>| fault.as_ref().map_or(Health::Healthy, |it| it.health);
        let name = match &self.owner {
            Owner::Csi(known) => known.name.clone(),
            _ => name_in(&self.socket.path),
        };
        let (last, health) = (&self.last, health_of(&driver));
        let is_same_spell = (last.health == Health::Healthy) == (health == Health::Healthy);
        let is_same_state = last.since.is_some() && last.health == health;
        let report = DriverReport {
            name,
            socket: text(&self.socket.path),
            kubelet_dir: text(&self.socket.kubelet_dir),
            watched: self.socket.kubelet_dir == watched_dir,
            registrar: health_of(&registrar),
            endpoint: self.endpoint().as_deref().map(text).unwrap_or_default(),
            health,
            // The first error stands: one that holds a time would cause a write each round.
            error: match is_same_state {
                true => last.error.clone(),
                false => driver.map(|fault| fault.detail).unwrap_or_default(),
            },
            since: last.since.filter(|_| is_same_spell).or(Some(clock::now())),
            version: self.driver.version.clone(),
            node: self.driver.node.clone(),
            node_error: self.driver.node_error.clone(),
        };
        if !is_same_state || last.registrar != report.registrar {
            log(&report);
        }
        self.last = report.clone();
        report
    }
}

impl Driver {
    async fn probe(&mut self, host: &Host, endpoint: &Path) -> Result<(), Fault> {
        let probe = async {
            let connection = Connection::open(host, endpoint).await?;
            if self.socket != Some(connection.socket) {
                let version = connection.plugin().await?.version;
                *self = Self { socket: Some(connection.socket), version, ..Self::default() };
            }
            connection.probe().await.map(|()| connection)
        };
        let connection = within(PATIENCE, probe).await?;
        self.learn_node(connection).await;
        Ok(())
    }

    /// A slow answer is picked up in a later round.
    async fn learn_node(&mut self, connection: Connection) {
        let answer = if self.node_due.is_none_or(|due| due <= Instant::now()) {
            self.node_due = Some(Instant::now() + NODE_RETRY);
            self.node_call.spawn(within(NODE_PATIENCE, async move { connection.node().await }));
            timeout(PATIENCE, self.node_call.join_next()).await.ok().flatten()
        } else {
            self.node_call.try_join_next()
        };
        match answer.and_then(Result::ok) {
            Some(Ok(node)) => {
                (self.node, self.node_error) = (Some(node), Text::EMPTY);
                self.node_due = Some(Instant::now() + NODE_REFRESH);
            }
            Some(Err(fault)) if self.node_error.is_empty() => self.node_error = fault.detail,
            _ => {}
        }
    }
}

async fn ping(host: &Host, socket: &Path) -> Result<(), Fault> {
    let ping = async {
        Connection::open(host, socket).await?.ping().await.map_err(|it| it.during("ping"))
    };
    within(PATIENCE, ping).await
}

/// node-driver-registrar names its socket after the driver.
fn name_in(socket: &Path) -> Text {
    let file = socket.file_name().unwrap_or_default().to_string_lossy();
    let stem = file.strip_suffix(".sock").unwrap_or(&file);
    stem.strip_suffix("-reg").unwrap_or(stem).into()
}

fn log(report: &DriverReport) {
    let DriverReport { name: driver, socket, watched, registrar, health, error, .. } = report;
    if (*health, *registrar, *watched) == (Health::Healthy, Health::Healthy, true) {
        info!(%driver, %socket, "a driver is healthy");
    } else {
        warn!(%driver, %socket, watched, %registrar, %health, %error, "a driver is in trouble");
    }
}
