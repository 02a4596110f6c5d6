//! OpenEBS's ZFS datasets and volumes.

use super::openebs_lvm;
use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "zfs.csi.openebs.io",
    naming: Naming::Free,
    image: Some("zfs-driver"),
    reach: Some(Locality::Node),
    makes: Makes::Disks,
    parameters: &["shared", "thinProvision"],
    never_attaches: true,
    mounts_once: |class| !class.has("shared", "yes"),
    node_info_is_harmless: true,
    snapshots: Snapshots {
        restore: Restore::SamePlace,
        same: &["poolname"],
        clones: true,
        own_class: Some(&[]),
        ..Snapshots::UNKNOWN
    },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &["zfs: volume creation failed"],
        cause: Other,
        says: "the node's pool is missing or full",
        remedy: "read the node plugin's log, and check the pool",
    },
    openebs_lvm::MOUNTED_ALREADY,
];
