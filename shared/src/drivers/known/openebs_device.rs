//! OpenEBS's partitions of local devices.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "device.csi.openebs.io",
    image: Some("device-driver"),
    reach: Some(Locality::Node),
    makes: Makes::Disks,
    never_attaches: true,
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
