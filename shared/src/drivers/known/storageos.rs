//! StorageOS, later Ondat.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "csi.storageos.com",
    replication: Some(Replication {
        lists: "storageos get volumes -A",
        counts: &[],
        holders: Holders::Unknown,
    }),
    ..Profile::UNKNOWN
};
