//! DigitalOcean's block storage.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "dobs.csi.digitalocean.com",
    image: Some("do-csi-plugin"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    node_info_is_harmless: true,
    snapshots: Snapshots { restore: Restore::Unknown, own_class: Some(&[]), ..Snapshots::UNKNOWN },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &["volume limit has been reached"],
        cause: Setup,
        says: "the account is at its limit for volumes",
        remedy: "have the limit raised, or delete volumes",
    },
    Meaning {
        during: &[Provision],
        phrases: &["can be only created in region"],
        cause: Setup,
        says: "the driver serves another region than the class asks for",
        remedy: "correct the class's allowedTopologies",
    },
    Meaning {
        during: &[Attach],
        phrases: &["cannot attach more * Droplet"],
        cause: AttachLimit,
        says: "the machine can attach no more disks",
        remedy: "move the pod to another node",
    },
    Meaning {
        during: &[Attach, Detach],
        phrases: &["has pending action for volume"],
        cause: Other,
        says: "another action on the machine has not ended",
        remedy: "look at the machine's actions at the provider",
    },
];
