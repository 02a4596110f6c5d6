//! What the agent finds on its node.
//!
//! The CustomResourceDefinition is generated from these types, so their comments are also what
//! `kubectl explain nodereports` prints. Whatever the agent could not see is `Unknown` or has an
//! error beside it, and so is the default of every field.

use std::borrow::Cow;
use std::fmt;

use jiff::{SignedDuration, Timestamp};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Labels, Meta, Node, Prune};
use crate::{Provider, Text, words};

/// Declares structs that have a schema, and whose fields are left out when empty.
macro_rules! published {
    ($($(#[$doc:meta])* pub struct $name:ident {
        $($(#[$attribute:meta])* pub $field:ident: $type:ty,)*
    })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", expecting = "an object")]
        pub struct $name {$(
            $(#[$attribute])*
            #[serde(default, skip_serializing_if = "super::is_default")]
            pub $field: $type,
        )*}
    )+};
}

/// Declares enums that read a value from a newer agent as `Unknown`.
macro_rules! states {
    ($($(#[$doc:meta])* pub enum $name:ident {
        $($(#[$attribute:meta])* $variant:ident = $words:literal,)*
    })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $($(#[$attribute])* $variant,)*
            /// The agent could not tell.
            #[default]
            #[serde(other)]
            Unknown,
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $words,)*
                    Self::Unknown => "unknown",
                })
            }
        }
    )+};
}

pruned! {
    /// One node's report, which has the node's name.
    pub struct NodeReport {
        pub metadata: Meta,
        pub status: ReportStatus,
    }
}

published! {
    /// What voltopo-agent found on the node.
    pub struct ReportStatus {
        /// When the agent last wrote, by the node's clock.
        #[schemars(with = "Moment")]
        pub heartbeat: Option<Timestamp>,
        /// The longest that the agent goes without writing.
        pub heartbeat_seconds: u32,
        pub agent_version: Text,
        pub summary: ReportSummary,
        pub machine: Machine,
        /// The node's labels that say where it is, and those that its drivers report.
        pub topology_labels: Labels,
        pub kubelet: Kubelet,
        /// One entry for each registration socket, unless it belongs to another kind of plugin.
        pub drivers: Vec<DriverReport>,
        /// The paths of local and hostPath volumes: all that are pinned to this node, and all
        /// others that exist here.
        pub folders: Vec<Folder>,
        /// Why `folders` may be incomplete.
        pub folders_error: Text,
        /// The CSI file-system volumes in the kubelet's pod folders.
        pub mounts: Vec<PodMount>,
        /// Why `mounts` may be incomplete.
        pub mounts_error: Text,
    }

    /// The columns of `kubectl get nodereports`.
    pub struct ReportSummary {
        /// The provider by DMI, or else by providerID.
        pub provider: Text,
        /// The healthy drivers out of all, such as `1/2`.
        pub drivers: Text,
        /// What is wrong, in a few words.
        pub problems: Text,
    }

    /// What the machine is, by its firmware and by its Node.
    pub struct Machine {
        /// DMI's system vendor.
        pub vendor: Text,
        /// DMI's product name.
        pub product: Text,
        pub hardware: Hardware,
        /// The provider that DMI names. Most dedicated servers name only their maker.
        #[schemars(with = "String")]
        pub provider_by_dmi: Option<Provider>,
        /// The Node's `spec.providerID`.
        #[serde(rename = "providerID")]
        pub provider_id: Text,
        /// The provider that `providerID` names.
        #[serde(rename = "providerByID")]
        #[schemars(with = "String")]
        pub provider_by_id: Option<Provider>,
    }

    /// The kubelet's folder and its plugin registry.
    pub struct Kubelet {
        /// The kubelet's root folder, as the host names it.
        pub dir: Text,
        pub found_by: FoundBy,
        /// Whether `drivers` lists every socket in this kubelet's registry. If not, a driver's
        /// absence means nothing.
        pub registry_read: bool,
        /// Why the registry was not read.
        pub error: Text,
    }

    /// One registration socket and the CSI driver behind it.
    pub struct DriverReport {
        /// The name that it registers, or its socket's name if the registrar never answered.
        pub name: Text,
        /// The registration socket, as the host names it.
        pub socket: Text,
        /// The kubelet folder that holds the socket.
        pub kubelet_dir: Text,
        /// Whether this node's kubelet watches that folder.
        pub watched: bool,
        /// The state of the registration socket. A registered driver works on without it.
        pub registrar: Health,
        /// The driver's own socket, if it is known. Without it, `health` is the registrar's.
        pub endpoint: Text,
        pub health: Health,
        /// What went wrong, if it is not healthy.
        pub error: Text,
        /// When the agent first saw it healthy, or first saw it not healthy.
        #[schemars(with = "Moment")]
        pub since: Option<Timestamp>,
        /// The vendor's version.
        pub version: Text,
        /// Its last answer to NodeGetInfo. Not every driver is asked.
        pub node: Option<DriverNode>,
        /// Why NodeGetInfo failed. The kubelet cannot register a driver without it.
        pub node_error: Text,
    }

    /// What a driver says about the node.
    pub struct DriverNode {
        pub id: Text,
        /// How many volumes the node can have, if there is a limit.
        pub max_volumes: Option<u32>,
        pub topology: Labels,
    }

    /// A path that a local or hostPath volume names.
    pub struct Folder {
        /// The path, exactly as the volume has it.
        pub path: Text,
        pub state: FolderState,
    }

    /// One CSI file-system volume of one pod. Only a running pod's has to be mounted.
    pub struct PodMount {
        #[serde(rename = "podUID")]
        pub pod_uid: Text,
        /// The PersistentVolume's name, or the pod's name for an inline volume.
        pub volume: Text,
        pub state: MountState,
        /// When the agent first saw it not mounted, or failing.
        #[schemars(with = "Moment")]
        pub since: Option<Timestamp>,
        /// How full it is. It is renewed when that has changed by a fiftieth of its size.
        pub usage: Option<Usage>,
        /// What asking for that fails with, if the mount is dead.
        pub error: Text,
    }

    /// How full a file system is.
    pub struct Usage {
        pub used_bytes: u64,
        /// What is left for a process that is not root's.
        pub available_bytes: u64,
        /// Both are zero where inodes are not counted.
        pub inodes_used: u64,
        pub inodes_free: u64,
    }
}

states! {
    pub enum Hardware {
        /// A virtual machine.
        Virtual = "virtual machine",
        /// A physical one.
        Metal = "bare metal",
    }

    /// How the kubelet's folder was found.
    pub enum FoundBy {
        /// The agent's `--kubelet-dir`.
        Flag = "--kubelet-dir",
        /// The running kubelet's command line.
        Process = "the kubelet's command line",
        /// A kubelet's own files are in it.
        Files = "the kubelet's files",
    }

    /// How a socket answers, from best to worst.
    pub enum Health {
        /// It answers and is ready.
        Healthy = "healthy",
        /// It answers that it is not ready, or with an error.
        NotReady = "not ready",
        /// It does not answer in time.
        Hung = "hung",
        /// What answers does not speak gRPC or CSI.
        Garbage = "not speaking CSI",
        /// The socket exists, and nothing listens on it.
        Dead = "dead",
        /// The socket does not exist.
        Gone = "gone",
    }

    pub enum FolderState {
        /// A folder with something in it besides `lost+found`.
        HasData = "holds data",
        /// A folder with nothing else in it.
        Empty = "empty",
        /// A file, a device, or a folder that the agent may not list.
        Present = "present",
        /// Nothing has this path.
        Missing = "missing",
    }

    pub enum MountState {
        /// The host's mount table has it.
        Mounted = "mounted",
        /// It is a plain folder on the node's own disk.
        NotMounted = "not mounted",
    }
}

impl NodeReport {
    /// How many heartbeats a report may miss before it is evidence for nothing.
    const MISSED_BEATS: i64 = 3;

    /// Whether its agent has stopped writing, or has never written.
    pub fn is_stale(&self, now: Timestamp) -> bool {
        let allowed = i64::from(self.status.heartbeat_seconds) * Self::MISSED_BEATS;
        (self.status.heartbeat)
            .is_none_or(|beat| now.duration_since(beat) > SignedDuration::from_secs(allowed))
    }
}

impl ReportStatus {
    /// A driver's healthiest entry in the folder that the kubelet watches.
    pub fn driver(&self, name: &str) -> Option<&DriverReport> {
        self.entries(name).filter(|entry| entry.watched).min_by_key(|entry| entry.health)
    }

    /// A driver's healthiest entry in a folder that the kubelet does not watch.
    pub fn stray_driver(&self, name: &str) -> Option<&DriverReport> {
        self.entries(name).filter(|entry| !entry.watched).min_by_key(|entry| entry.health)
    }

    /// A driver's entry in the watched folder, or else in another.
    pub fn driver_anywhere(&self, name: &str) -> Option<&DriverReport> {
        self.driver(name).or_else(|| self.stray_driver(name))
    }

    /// The entry by which a driver is judged. While the kubelet's registry is unread, a stray one
    /// tells nothing, since the driver may be there as well.
    pub fn leading_entry(&self, name: &str) -> Option<&DriverReport> {
        self.driver_anywhere(name).filter(|it| it.watched || self.kubelet.registry_read)
    }

    fn entries(&self, name: &str) -> impl Iterator<Item = &DriverReport> {
        self.drivers.iter().filter(move |entry| entry.name == name)
    }

    /// What is at a volume's path. Several nodes can each have a folder of their own there.
    pub fn folder(&self, path: &str) -> FolderState {
        let folder = self.folders.iter().find(|folder| folder.path == path);
        folder.map_or(FolderState::Unknown, |folder| folder.state)
    }

    pub fn mount(&self, pod_uid: &str, volume: &str) -> Option<&PodMount> {
        self.mounts.iter().find(|mount| mount.pod_uid == pod_uid && mount.volume == volume)
    }
}

impl DriverReport {
    /// Each topology key for which the driver reports one value and the node's label has another.
    pub(crate) fn collisions<'r>(
        &'r self,
        node: &'r Node,
    ) -> impl Iterator<Item = (&'r Text, &'r Text, &'r Text)> {
        let reported = self.node.iter().flat_map(|info| info.topology.iter());
        reported.filter_map(|(key, value)| {
            Some((key, value, node.label(key).filter(|label| *label != value)?))
        })
    }
}

impl Usage {
    /// In percent.
    pub const NEARLY_FULL: u64 = 90;

    /// The percentage of its bytes that is used, rounded up as `df` does.
    pub fn bytes_percent(&self) -> u64 {
        percent(self.used_bytes, self.available_bytes)
    }

    pub fn inodes_percent(&self) -> u64 {
        percent(self.inodes_used, self.inodes_free)
    }

    /// Of whichever runs out first.
    pub fn percent(&self) -> u64 {
        self.bytes_percent().max(self.inodes_percent())
    }

    pub fn size(&self) -> u64 {
        self.used_bytes.saturating_add(self.available_bytes)
    }
}

fn percent(used: u64, free: u64) -> u64 {
    let all = (u128::from(used) + u128::from(free)).max(1);
    (u128::from(used) * 100).div_ceil(all).try_into().unwrap_or(100)
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (used, size) = (words::bytes(self.used_bytes), words::bytes(self.size()));
        write!(f, "{used} of {size} used ({}%)", self.bytes_percent())?;
        match self.inodes_used {
            0 => Ok(()),
            _ => write!(f, ", and {}% of inodes", self.inodes_percent()),
        }
    }
}

impl Health {
    /// Whether it is known not to work. `Unknown` is neither healthy nor failing.
    pub fn is_failing(self) -> bool {
        !matches!(self, Self::Healthy | Self::Unknown)
    }
}

impl Prune for NodeReport {}

/// Stands for a timestamp in the schema.
enum Moment {}

macro_rules! schemas {
    ($($type:ty => $schema:tt,)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Moment => {"type": "string", "format": "date-time"},
    Text => {"type": "string"},
    Labels => {"type": "object", "additionalProperties": {"type": "string"}},
}
