//! AWS Elastic Block Store.

use super::prelude::*;

const NAME: &str = "ebs.csi.aws.com";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    image: Some("aws-ebs-csi-driver"),
    counterpart: Some("ebs.csi.eks.amazonaws.com"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    extent: Some(extent),
    parameters: &["kmsKeyId", "lockMode", "fastSnapshotRestoreAvailabilityZones"],
    zone_key: Some(ZONE),
    claim_tag: Some("kubernetes.io/created-for/pvc/name"),
    snapshots: Snapshots {
        restore: Restore::Anywhere,
        encryption: Reencryption::OnlyUpwards,
        own_class: Some(&[]),
        side_effect,
        ..Snapshots::UNKNOWN
    },
    migration: Some(Migration {
        source: InTree::AwsEbs,
        plugin: "kubernetes.io/aws-ebs",
        driver: NAME,
        required: Version::minor(23),
        scheduled: Migration::ALWAYS,
        zone_key: Some(ZONE),
        handle: Some(handle),
    }),
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ZONE: &str = "topology.ebs.csi.aws.com/zone";

/// A handle that begins so stands for a disk of each node's own.
pub const LOCAL_HANDLE: &str = "local-ebs://";

fn extent(handle: &str, _: Settings<'_>) -> Extent {
    if handle.starts_with(LOCAL_HANDLE) { Extent::Wide } else { Extent::OnePlace }
}

/// An in-tree ID may be written `aws://ZONE/vol-1`.
fn handle(id: &str, _: &[Text]) -> String {
    id.rsplit('/').next().unwrap_or(id).to_owned()
}

fn side_effect(class: Settings<'_>) -> Option<&'static str> {
    if class.get("lockMode").is_some() {
        return Some("locks its snapshots against deletion");
    }
    class
        .get("fastSnapshotRestoreAvailabilityZones")
        .map(|_| "turns on fast restore, which is billed")
}

const ERRORS: &[Meaning] = &[
    ROLE_NOT_ASSUMED,
    NO_CREDENTIALS,
    NOT_PERMITTED,
    Meaning {
        during: &[Provision],
        phrases: &["VolumeLimitExceeded", "MaxIOPSLimitExceeded"],
        cause: Setup,
        says: "the account is at its EBS quota in this region",
        remedy: "have the quota raised, or delete volumes",
    },
    Meaning {
        during: &[Provision],
        phrases: &["idempotent request are inconsistent", "InvalidVolume.NotFound"],
        cause: Setup,
        says: "EC2 makes the disk and drops it again, most often because the KMS key cannot be used",
        remedy: "give the controller's IAM role permission to use the key and to create grants",
    },
    Meaning {
        phrases: &["AttachmentLimitExceeded", "Attachment limit exceeded"],
        remedy: "move the pod to another node, and set --reserved-volume-attachments",
        ..NODE_IS_FULL
    },
    Meaning {
        during: &[Attach],
        phrases: &["stuck in attaching state"],
        cause: Other,
        says: "EC2 has it stuck in attaching",
        remedy: "restart the pod on another node; if that helps, reboot or replace this one",
    },
];

pub(super) const ROLE_NOT_ASSUMED: Meaning = Meaning {
    during: &[Provision, Attach, Detach],
    phrases: &["failed to refresh cached credentials*AssumeRoleWithWebIdentity"],
    cause: Setup,
    says: "the controller cannot assume its IAM role",
    remedy: "correct the role's trust policy: it must trust the cluster's OIDC provider and the controller's service account",
};

pub(super) const NO_CREDENTIALS: Meaning = Meaning {
    during: &[Provision, Attach, Detach],
    phrases: &["failed to refresh cached credentials"],
    cause: Setup,
    says: "the controller has no AWS credentials",
    remedy: "give its service account an IAM role with the driver's policy",
};

pub(super) const NOT_PERMITTED: Meaning = Meaning {
    during: &[Provision, Attach, Detach],
    phrases: &["UnauthorizedOperation", "right AWS permissions"],
    cause: Setup,
    says: "the controller's IAM role lacks a permission",
    remedy: "attach the driver's IAM policy to that role",
};
