//! Azure Blob Storage.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "blob.csi.azure.com",
    image: Some("blob-csi"),
    reach: Some(Locality::Anywhere),
    makes: Makes::Volumes,
    never_attaches: true,
    folder: Some(Folder {
        parameters: &["containerName"],
        volume_name: &["${pv.metadata.name}"],
        claim_name: &["${pvc.metadata.name}"],
        is_made_unique: |_| false,
    }),
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
