//! The Proxmox driver.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "csi.proxmox.sinextra.dev",
    image: Some("proxmox-csi"),
    reach: Some(Locality::Optional),
    makes: Makes::Disks,
    required_labels: Some(RequiredLabels {
        keys: &[keys::REGION, keys::ZONE],
        labeller: "the Proxmox cloud controller manager",
    }),
    encrypts_by_secret: true,
    snapshots: Snapshots { same: &["storage"], ..Snapshots::UNKNOWN },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning { phrases: &["no free lun found"], ..NODE_IS_FULL },
    Meaning {
        during: &[Provision],
        phrases: &["failed to get proxmox storage config", "no nodes with the storage"],
        cause: Setup,
        says: "the class's storage is not found in Proxmox",
        remedy: "correct the storage's name, or the token's permissions",
    },
];
