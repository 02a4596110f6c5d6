//! Kubernetes' NFS driver. Its snapshot is an archive, which it unpacks as itself.

use super::prelude::*;

pub const NAME: &str = "nfs.csi.k8s.io";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    naming: Naming::Free,
    image: Some("nfsplugin"),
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
    snapshots: Snapshots {
        restore: Restore::Anywhere,
        flaw: |_| Some("restores files without their owners"),
        ..Snapshots::UNKNOWN
    },
    ..Profile::UNKNOWN
};
