//! Everything that the agent knows, and the report that follows from it.

use std::time::Duration;

use itertools::Itertools;
use tokio::sync::watch;
use tokio::time::Instant;
use voltopo::objects::{
    CsiNode, DriverReport, FolderState, Health, Kubelet, Labels, Machine, MountState, Node,
    ReportStatus, ReportSummary,
};
use voltopo::{Dmi, Text, keys, words};

use crate::host::{Folders, Mounts};

/// Each part has one writer, and is absent until that has first looked.
#[derive(Debug, Default)]
pub struct Facts {
    pub findings: Option<HostState>,
    pub folders: Option<Folders>,
    pub node: Option<Node>,
    pub csi_node: Option<CsiNode>,
    /// When the cluster was last seen to have no report of this node.
    pub report_missed: Option<Instant>,
    pub writes: Writes,
}

pub type Shared = watch::Sender<Facts>;

/// What one round found on the host.
#[derive(Debug)]
pub struct HostState {
    pub at: Instant,
    pub dmi: Dmi,
    pub kubelet: Kubelet,
    pub drivers: Vec<DriverReport>,
    pub mounts: Mounts,
}

/// How publishing has gone.
#[derive(Debug, Default)]
pub struct Writes {
    pub succeeded: u64,
    pub failed: u64,
    pub last_succeeded: bool,
}

impl Writes {
    pub fn count(&mut self, succeeded: bool) {
        self.succeeded += u64::from(succeeded);
        self.failed += u64::from(!succeeded);
        self.last_succeeded = succeeded;
    }
}

impl Facts {
    /// The report, without its heartbeat, once the host has been looked at.
    pub fn status(&self, heartbeat: Duration) -> Option<ReportStatus> {
        let HostState { dmi, kubelet, drivers, mounts, .. } = self.findings.as_ref()?;
        let node = self.node.as_ref();
        let folders = self.folders.clone().unwrap_or_else(Folders::unlisted);
        let mut status = ReportStatus {
            heartbeat: None,
            heartbeat_seconds: heartbeat.as_secs().try_into().unwrap_or(u32::MAX),
            agent_version: crate::VERSION.into(),
            summary: ReportSummary::default(),
            machine: Machine {
                vendor: dmi.sys_vendor.as_str().into(),
                product: dmi.product_name.as_str().into(),
                hardware: dmi.hardware(),
                provider_by_dmi: dmi.provider(),
                provider_id: node.map(|node| node.spec.provider_id.clone()).unwrap_or_default(),
                provider_by_id: node.and_then(Node::provider),
            },
            topology_labels: self.topology_labels(drivers),
            kubelet: kubelet.clone(),
            drivers: drivers.clone(),
            folders: folders.found,
            folders_error: folders.error,
            mounts: mounts.found.clone(),
            mounts_error: mounts.error.clone(),
        };
        status.summary = summary(&status);
        Some(status)
    }

    fn topology_labels(&self, drivers: &[DriverReport]) -> Labels {
        let registered = || self.csi_node.iter().flat_map(|it| &it.spec.drivers);
        let is_wanted = |key: &Text| {
            [keys::HOSTNAME, keys::BETA_ZONE, keys::BETA_REGION].contains(&key.as_str())
                || key.starts_with("topology.")
                || key.starts_with("instance.hetzner.cloud/")
                || drivers.iter().flat_map(|it| &it.node).any(|it| it.topology.contains(key))
                || registered().any(|it| it.topology_keys.contains(key))
        };
        let labels = self.node.iter().flat_map(|node| node.metadata.labels.iter());
        let wanted = labels.filter(|(key, _)| is_wanted(key));
        wanted.map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

/// Each driver's entry that counts: the one that the kubelet sees, or else a stray one.
pub fn leading_entries(status: &ReportStatus) -> impl Iterator<Item = &DriverReport> {
    let names = status.drivers.iter().map(|entry| &entry.name).unique();
    names.filter_map(|name| status.leading_entry(name))
}

fn summary(status: &ReportStatus) -> ReportSummary {
    let (working, others): (Vec<_>, Vec<_>) =
        leading_entries(status).partition(|it| it.watched && it.health == Health::Healthy);
    let of_drivers = others.iter().map(|driver| match driver.watched {
        true => format!("{} {}", driver.name, driver.health),
        false => format!("{} in {}", driver.name, driver.kubelet_dir),
    });
    let unmounted = status.mounts.iter().filter(|it| it.state == MountState::NotMounted).count();
    let missing = status.folders.iter().filter(|it| it.state == FolderState::Missing).count();
    let dead = status.mounts.iter().filter(|it| !it.error.is_empty()).count();
    let counted = [
        (unmounted, "volume", "not mounted"),
        (dead, "mount", "dead"),
        (missing, "folder", "missing"),
    ]
    .into_iter()
    .filter(|(number, ..)| *number > 0)
    .map(|(number, noun, state)| format!("{} {state}", words::count(number, noun)));
    let unread = (!status.kubelet.registry_read).then(|| "registry not read".to_owned());

    let provider = status.machine.provider_by_dmi.or(status.machine.provider_by_id);
    ReportSummary {
        provider: provider.map_or("unknown".into(), |provider| provider.to_string().into()),
        drivers: match status.kubelet.registry_read {
            true => format!("{}/{}", working.len(), working.len() + others.len()).into(),
            false => "unknown".into(),
        },
        problems: words::listed(unread.into_iter().chain(of_drivers).chain(counted)).into(),
    }
}
