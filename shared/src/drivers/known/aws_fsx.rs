//! Amazon FSx for Lustre.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "fsx.csi.aws.com",
    image: Some("aws-fsx-csi-driver"),
    reach: Some(Locality::Anywhere),
    makes: Makes::Volumes,
    never_attaches: true,
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
