//! Vitastor.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "csi.vitastor.io",
    replication: Some(Replication {
        lists: "vitastor-cli osd-tree",
        counts: &[],
        holders: Holders::Unknown,
    }),
    ..Profile::UNKNOWN
};
