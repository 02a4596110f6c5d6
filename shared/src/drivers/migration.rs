//! The plugins that were built into Kubernetes, and the drivers that have taken their volumes over.

use super::known;
use crate::{Text, Version};

/// A volume plugin that is, or once was, built into Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InTree {
    AwsEbs,
    GcePd,
    Cinder,
    AzureDisk,
    AzureFile,
    Vsphere,
    Portworx,
    Iscsi,
    Rbd,
    FibreChannel,
}

/// How an in-tree plugin hands its volumes to a CSI driver.
pub(crate) struct Migration {
    pub source: InTree,
    pub plugin: &'static str,
    pub driver: &'static str,
    /// From this release on, the plugin does nothing without the driver.
    pub required: Version,
    /// From this release on, the scheduler treats its volumes as the driver's.
    pub scheduled: Option<Version>,
    /// The key that takes the place of the zone in a volume's affinity.
    pub zone_key: Option<&'static str>,
    /// The driver's handle for a disk with this ID in these zones, where it can snapshot one.
    pub handle: Option<fn(&str, &[Text]) -> String>,
}

impl Migration {
    pub(super) const ALWAYS: Option<Version> = Some(Version::minor(0));

    pub fn all() -> impl Iterator<Item = &'static Self> {
        known::ALL.iter().filter_map(|profile| profile.migration.as_ref())
    }

    pub fn of_source(source: InTree) -> Option<&'static Self> {
        Self::all().find(|migration| migration.source == source)
    }

    pub fn of_provisioner(provisioner: &str) -> Option<&'static Self> {
        Self::all().find(|migration| migration.plugin == provisioner)
    }
}
