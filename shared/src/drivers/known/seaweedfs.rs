//! SeaweedFS.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "seaweedfs-csi-driver",
    replication: Some(Replication {
        lists: "volume.list in `weed shell`",
        counts: &[],
        holders: Holders::Unknown,
    }),
    ..Profile::UNKNOWN
};
