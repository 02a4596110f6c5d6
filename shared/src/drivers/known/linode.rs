//! Linode's block storage.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "linodebs.csi.linode.com",
    image: Some("linode-blockstorage-csi-driver"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
