//! Google's Filestore.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "filestore.csi.storage.gke.io",
    image: Some("gcp-filestore-csi-driver"),
    reach: Some(Locality::Anywhere),
    makes: Makes::Volumes,
    never_attaches: true,
    snapshots: Snapshots { restore: Restore::Anywhere, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
