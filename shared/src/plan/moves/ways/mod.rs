//! The ways in which data get onto a new volume, a file for each.

pub(super) mod copy;
mod empty;
pub(super) mod snapshot;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::copy::ByCopy;
pub use self::snapshot::{BySnapshot, Fallback};
use super::change::Change;
use super::{Obstacle, Transfer};
use crate::Text;
use crate::objects::Pod;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "camelCase")]
pub enum Method {
    Snapshot(BySnapshot),
    Copy(ByCopy),
    Empty,
    /// The new volume has them already: it is the one that an earlier move kept.
    Back,
}

/// What of the old volume is on the new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carries {
    Nothing,
    /// Its very bytes, with their file system and encryption.
    Image,
    Files,
}

/// What a plan asks of a way.
pub(super) trait Way {
    fn name(&self) -> &'static str;

    /// The same, with what it uses.
    fn describe(&self, transfer: &Transfer) -> String;

    fn carries(&self) -> Carries;

    fn outage(&self, _: &Transfer) -> Option<Outage> {
        None
    }

    /// The same for all moves like this one, to follow "a stop lasts".
    fn outage_in_short(&self, _: &Transfer) -> &'static str {
        "until an empty volume is made"
    }

    /// What is uncertain or given up, unless it is not to be done at all.
    fn review(
        &self,
        change: Change<'_, '_>,
        pods: &[&Pod],
        is_forced: bool,
    ) -> Result<Vec<String>, Obstacle>;

    /// Itself as it would be chosen now, if that can differ.
    fn refreshed(&self, _: Change<'_, '_>) -> Result<Option<Method>, Obstacle> {
        Ok(None)
    }
}

/// What a pod that runs will have to wait for, in words.
pub enum Outage {
    /// Most of the data go before it stops.
    Warm(String),
    Cold(String),
}

impl Method {
    /// A move back takes none.
    pub(super) fn way(&self) -> Option<&dyn Way> {
        match self {
            Self::Snapshot(way) => Some(way),
            Self::Copy(way) => Some(way),
            Self::Empty => Some(&empty::Empty),
            Self::Back => None,
        }
    }

    pub(super) fn carries(&self) -> Carries {
        self.way().map_or(Carries::Nothing, Way::carries)
    }

    /// Whether the new volume has the old one's last write.
    pub fn carries_data(&self) -> bool {
        self.carries() != Carries::Nothing
    }

    pub fn is_back(&self) -> bool {
        *self == Self::Back
    }

    /// The node from which it copies, or may have to.
    pub fn source_node(&self) -> Option<&Text> {
        match self {
            Self::Copy(way) => Some(&way.source_node),
            Self::Snapshot(way) => way.fallback.as_ref().map(|it| &it.way.source_node),
            Self::Empty | Self::Back => None,
        }
    }
}

impl Transfer {
    /// Its method, with what that uses.
    pub fn how(&self) -> String {
        self.method.way().map_or_else(|| self.method.to_string(), |way| way.describe(self))
    }

    pub fn outage(&self) -> Option<Outage> {
        self.method.way()?.outage(self)
    }

    pub fn outage_in_short(&self) -> &'static str {
        self.method.way().map_or("until the claim is made again", |way| way.outage_in_short(self))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.way().map_or("with no copy", Way::name))
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warm(words) => write!(f, "warm: {words}"),
            Self::Cold(words) => write!(f, "cold: {words}"),
        }
    }
}
