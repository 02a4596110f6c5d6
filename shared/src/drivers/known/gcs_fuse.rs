//! Google Cloud Storage through FUSE.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "gcsfuse.csi.storage.gke.io",
    image: Some("gcs-fuse-csi-driver"),
    reach: Some(Locality::Anywhere),
    never_attaches: true,
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
