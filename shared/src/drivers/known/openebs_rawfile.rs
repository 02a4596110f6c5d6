//! OpenEBS's disk images on a node.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "rawfile.csi.openebs.io",
    image: Some("rawfile-localpv"),
    reach: Some(Locality::Node),
    makes: Makes::Disks,
    never_attaches: true,
    snapshots: Snapshots { restore: Restore::SamePlace, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
