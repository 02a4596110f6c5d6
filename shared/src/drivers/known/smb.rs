//! Kubernetes' SMB driver.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "smb.csi.k8s.io",
    image: Some("smbplugin"),
    reach: Some(Locality::Anywhere),
    makes: Makes::Volumes,
    never_attaches: true,
    node_info_is_harmless: true,
    folder: Some(Folder {
        parameters: &["subDir"],
        volume_name: &["${pv.metadata.name}"],
        claim_name: &["${pvc.metadata.name}"],
        is_made_unique: |_| false,
    }),
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
