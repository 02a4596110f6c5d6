//! What a driver does with snapshots. No object says.

use super::settings::Settings;

pub(crate) struct Snapshots {
    pub restore: Restore,
    /// The parameters in which the class of a restored volume must equal that of its source.
    pub same: &'static [&'static str],
    /// What speaks against restoring into a class, to follow the driver's name.
    pub flaw: fn(Settings<'_>) -> Option<&'static str>,
    /// Whether a restored volume is a clone, which has its source's settings and keeps it in use.
    pub clones: bool,
    pub encryption: Reencryption,
    /// The parameters of a snapshot class that is known to work, if one can be written blindly.
    pub own_class: Option<&'static [(&'static str, &'static str)]>,
    /// What a snapshot class does beyond taking a plain snapshot, to follow its name.
    pub side_effect: fn(Settings<'_>) -> Option<&'static str>,
    /// Whether it refuses one while the pod runs.
    pub cannot_be_tried: bool,
    /// How long after one snapshot of a disk it takes the next, in seconds.
    pub interval: i64,
}

/// Where a driver can make a volume from a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Restore {
    /// Anywhere in the region.
    Anywhere,
    /// Only where the snapshot's own volume is.
    SamePlace,
    /// The same, unless the cloud's operator has chosen otherwise.
    SamePlaceByDefault,
    /// It has no snapshots.
    Never,
    Unknown,
}

/// What becomes of a snapshot that is restored into a class with other encryption.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reencryption {
    /// It stays as it was, cannot be mounted, or is even formatted.
    None,
    /// The backend encrypts it as the class says.
    AsAsked,
    /// The same, but what was encrypted always stays so.
    OnlyUpwards,
}

impl Snapshots {
    pub const UNKNOWN: Self = Self {
        restore: Restore::Unknown,
        same: &[],
        flaw: |_| None,
        clones: false,
        encryption: Reencryption::None,
        own_class: None,
        side_effect: |_| None,
        cannot_be_tried: false,
        interval: 0,
    };
}
