//! Ceph's file system through NFS.

use super::ceph_rbd;
use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "nfs.csi.ceph.com",
    naming: Naming::Prefixed,
    makes: Makes::Volumes,
    replication: ceph_rbd::PROFILE.replication,
    ..Profile::UNKNOWN
};
