//! GlusterFS, and Kadalu on top of it.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "org.gluster.glusterfs",
    aliases: &["kadalu"],
    replication: Some(Replication {
        lists: "gluster volume info",
        counts: &[],
        holders: Holders::Unknown,
    }),
    ..Profile::UNKNOWN
};
