//! Rancher's provisioner of folders on a node, which is no CSI driver.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "rancher.io/local-path",
    naming: Naming::Free,
    makes: Makes::Volumes,
    folder: Some(Folder {
        parameters: &["pathPattern"],
        volume_name: &[".PVName", ".PVC.UID"],
        claim_name: &[".PVC.Name"],
        is_made_unique: |_| false,
    }),
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &["create process timeout after"],
        cause: Other,
        says: "the helper pod that prepares it does not finish",
        remedy: "look at the helper pod in the provisioner's namespace: most often its image cannot be pulled",
    },
    Meaning {
        during: &[Provision],
        phrases: &["no node was specified"],
        cause: Setup,
        says: "this provisioner needs a node, and the class is Immediate",
        remedy: "make the class again as WaitForFirstConsumer",
    },
    Meaning {
        during: &[Provision],
        phrases: &["config doesn't contain node", "no local path available on node"],
        cause: Other,
        says: "the provisioner has no path for the node",
        remedy: "add the node to its nodePathMap",
    },
];
