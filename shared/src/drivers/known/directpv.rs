//! MinIO's DirectPV.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "directpv-min-io",
    image: Some("directpv"),
    reach: Some(Locality::Node),
    makes: Makes::Disks,
    never_attaches: true,
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
