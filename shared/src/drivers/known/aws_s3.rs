//! Mountpoint for Amazon S3.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "s3.csi.aws.com",
    image: Some("mountpoint-s3-csi-driver"),
    reach: Some(Locality::Anywhere),
    never_attaches: true,
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
