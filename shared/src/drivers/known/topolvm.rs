//! TopoLVM.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "topolvm.io",
    naming: Naming::Free,
    aliases: &["topolvm.cybozu.com"],
    image: Some("topolvm"),
    reach: Some(Locality::Node),
    makes: Makes::Disks,
    never_attaches: true,
    node_info_is_harmless: true,
    snapshots: Snapshots {
        restore: Restore::SamePlace,
        same: &["topolvm.io/device-class", "topolvm.cybozu.com/device-class"],
        ..Snapshots::UNKNOWN
    },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning {
        phrases: &["no enough space left on VG", "can not find enough volume space"],
        ..GROUP_IS_FULL
    },
    Meaning {
        during: &[Provision],
        phrases: &["device-class not found"],
        cause: Setup,
        says: "the class's device class is not set up on the node",
        remedy: "add it to lvmd's configuration",
    },
];
