//! OpenEBS's logical volumes.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "local.csi.openebs.io",
    naming: Naming::Free,
    image: Some("lvm-driver"),
    reach: Some(Locality::Node),
    makes: Makes::Disks,
    parameters: &["shared", "thinProvision"],
    never_attaches: true,
    mounts_once: |class| !class.has("shared", "yes"),
    node_info_is_harmless: true,
    snapshots: Snapshots {
        restore: Restore::SamePlace,
        same: &["volgroup", "vgpattern"],
        flaw: |_| Some("restores only in recent releases, and only thin volumes"),
        clones: true,
        ..Snapshots::UNKNOWN
    },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning { phrases: &["no vg available to serve volume request"], ..GROUP_IS_FULL },
    MOUNTED_ALREADY,
];

pub(super) const MOUNTED_ALREADY: Meaning = Meaning {
    during: &[Mount],
    phrases: &["verifyMount: device already mounted"],
    cause: Other,
    says: "another pod on the node has it mounted",
    remedy: "stop that pod, or use a class that allows sharing",
};
