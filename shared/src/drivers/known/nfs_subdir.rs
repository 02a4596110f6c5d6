//! The NFS subdirectory provisioner, which is no CSI driver.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "k8s-sigs.io/nfs-subdir-external-provisioner",
    naming: Naming::Free,
    makes: Makes::Volumes,
    folder: Some(Folder {
        parameters: &["pathPattern"],
        volume_name: &[],
        claim_name: &["${.PVC.name}"],
        is_made_unique: |_| false,
    }),
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
