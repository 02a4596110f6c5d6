//! What steering and a helper tell each other, as lines of JSON.
//!
//! Each message is the whole state of its side, so any may be lost or repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

/// Both helpers and their steering must have the same.
pub const VERSION: u32 = 2;
/// How often each stream says something, so that nothing on the way takes it for idle.
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// A stream that says nothing for this long is broken.
pub const SILENCE: Duration = Duration::from_secs(30);
/// The sockets in a helper's folder.
pub const STEERING: &str = "steering";
pub const RELAY: &str = "relay";
pub(crate) const LONGEST_LINE: usize = 1 << 20;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for T {}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// A helper obeys no lower one than it has heard.
    pub attempt: u64,
    /// The other helper's certificate.
    pub peer: Option<Vec<u8>>,
    /// Where the receiver listens. Without it, the data come through a relay.
    pub address: Option<SocketAddr>,
    /// Without these, a receiver writes to no volume that has anything on it.
    pub terms: Option<Terms>,
    pub pass: Option<Pass>,
}

/// The receiver's leave to make its volume equal to the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// About how much there is to copy.
    pub bytes: u64,
    /// Whether to go without the attributes that the target cannot hold.
    pub is_lenient: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub attempt: u64,
    pub number: u64,
    /// Whether nothing writes to the source any more.
    pub is_last: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub version: u32,
    pub attempt: u64,
    pub certificate: Vec<u8>,
    pub address: Option<SocketAddr>,
    pub is_linked: bool,
    /// How many streams to its peer it has had.
    pub links: u64,
    pub source: Option<Source>,
    pub target: Option<Target>,
    pub progress: Progress,
    pub passed: Option<(Pass, Report)>,
    /// What the receiver has gone without up to that pass, each with a path that has it.
    pub dropped: BTreeMap<Feature, String>,
    pub failure: Option<Failure>,
}

/// What the sender has found on its volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub bytes: u64,
    /// Each with a path that has it.
    pub needs: BTreeMap<Feature, String>,
}

/// What the receiver has found on its volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The name of anything that is on it.
    pub found: Option<String>,
    pub free: u64,
    pub lacks: BTreeSet<Feature>,
}

/// Something that not every file system can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Feature {
    Symlinks,
    HardLinks,
    Pipes,
    Devices,
    Owners,
    Modes,
    Times,
    Acls,
    Nfs4Acls,
    ExtendedAttributes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// The bytes of this pass that have been read, that are to be, and that had changed.
    pub read: u64,
    pub total: u64,
    pub changed: u64,
    /// Rises with any work.
    pub steps: u64,
}

/// A pass that is on the target's disk, and has been read back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub read: u64,
    pub changed: u64,
    pub took: Duration,
    /// The part of that time which went into reading back.
    pub read_back: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("the new volume is full. Choose a class or place with more room")]
    Full,

    #[error(
        "the new volume cannot hold {feature}, which {path} has. Choose another class{}",
        if feature.is_attribute() { ", or add --force to go without them" } else { "" }
    )]
    Unfit { feature: Feature, path: String },

    #[error("something still writes to {0}, although the pods have stopped. Stop that first")]
    Disturbed(String),

    #[error("the new volume gives back other data than were written to {0}. Its disk is faulty")]
    Mismatch(String),

    #[error("cannot {verb} {path}: {cause}")]
    Io { verb: String, path: String, cause: String },

    #[error("the helpers do not understand each other: {0}")]
    Nonsense(String),

    /// The peer has been replaced. That is never reported.
    #[error("the copy has been called off")]
    Cancelled,
}

impl Feature {
    /// Whether the files are still all there without it.
    pub fn is_attribute(self) -> bool {
        self >= Self::Owners
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Symlinks => "symbolic links",
            Self::HardLinks => "hard links",
            Self::Pipes => "pipes and sockets",
            Self::Devices => "device files",
            Self::Owners => "owners",
            Self::Modes => "permissions",
            Self::Times => "modification times",
            Self::Acls => "POSIX ACLs",
            Self::Nfs4Acls => "NFSv4 ACLs",
            Self::ExtendedAttributes => "extended attributes",
        })
    }
}
