//! Hetzner Cloud's volumes.

use super::prelude::*;

pub(crate) const NAME: &str = "csi.hetzner.cloud";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    image: Some("hcloud-csi-driver"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    excluded_machines: Some(Provider::HetznerRobot),
    node_info_is_harmless: true,
    encrypts_by_secret: true,
    snapshots: Snapshots { restore: Restore::Never, ..Snapshots::UNKNOWN },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &["resource_limit_exceeded"],
        cause: Setup,
        says: "the account is at its limit for volumes",
        remedy: "have the limit raised, or delete volumes",
    },
    Meaning {
        during: &[Attach],
        phrases: &["max number of attachments per server"],
        cause: AttachLimit,
        says: "the machine can attach no more disks",
        remedy: "move the pod to another node",
    },
    Meaning {
        during: &[Attach, Detach],
        phrases: &["server is locked"],
        cause: Other,
        says: "another action on the machine has not ended",
        remedy: "look at the machine's actions at the provider",
    },
];
