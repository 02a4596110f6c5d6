//! Ceph's file system.

use super::ceph_rbd;
use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "cephfs.csi.ceph.com",
    sibling: Some("rbd"),
    makes: Makes::Volumes,
    errors: ERRORS,
    ..ceph_rbd::PROFILE
};

const ERRORS: &[Meaning] = &[
    ceph_rbd::STILL_COPYING,
    ceph_rbd::CREDENTIALS_REFUSED,
    ceph_rbd::UNKNOWN_CLUSTER,
    ceph_rbd::UNREACHABLE,
    ceph_rbd::NO_POOL,
    ceph_rbd::NO_IMAGE,
];
