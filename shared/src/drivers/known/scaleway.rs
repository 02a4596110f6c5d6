//! Scaleway's block storage. Its node plugin formats any device of an encrypted class that is not LUKS.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "csi.scaleway.com",
    image: Some("scaleway-csi"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    snapshots: Snapshots {
        restore: Restore::SamePlace,
        own_class: Some(&[]),
        ..Snapshots::UNKNOWN
    },
    ..Profile::UNKNOWN
};
