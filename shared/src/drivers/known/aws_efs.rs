//! AWS Elastic File System.

use super::aws_ebs;
use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "efs.csi.aws.com",
    image: Some("aws-efs-csi-driver"),
    reach: Some(Locality::Anywhere),
    makes: Makes::Volumes,
    parameters: &["ensureUniqueDirectory"],
    never_attaches: true,
    mounts_on_fargate: true,
    node_info_is_harmless: true,
    folder: Some(Folder {
        parameters: &["subPathPattern"],
        volume_name: &["${.PV.name}"],
        claim_name: &["${.PVC.name}"],
        is_made_unique: |class| !class.has("ensureUniqueDirectory", "false"),
    }),
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    aws_ebs::ROLE_NOT_ASSUMED,
    aws_ebs::NO_CREDENTIALS,
    aws_ebs::NOT_PERMITTED,
    Meaning {
        during: &[Provision],
        phrases: &["File System does not exist"],
        cause: Setup,
        says: "the class's fileSystemId does not exist",
        remedy: "make the class again with the right file system",
    },
    Meaning {
        during: &[Provision],
        phrases: &["Failed to locate a free GID"],
        cause: Setup,
        says: "the file system has no access point left",
        remedy: "delete unused access points, or use another file system",
    },
];
