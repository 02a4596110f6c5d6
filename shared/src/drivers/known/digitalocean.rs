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

const ERRORS: &[Wording] = &[
    Wording {
        during: &[Provision],
        phrases: &["volume limit has been reached"],
        meaning: Meaning {
            cause: Setup,
            says: "the account is at its limit for volumes",
            remedy: "have the limit raised, or delete volumes",
        },
    },
    Wording {
        during: &[Provision],
        phrases: &["can be only created in region"],
        meaning: Meaning {
            cause: Setup,
            says: "the driver serves another region than the class asks for",
            remedy: "correct the class's allowedTopologies",
        },
    },
    Wording {
        during: &[Attach],
        phrases: &["cannot attach more * Droplet"],
        meaning: Meaning {
            cause: AttachLimit,
            says: "the machine can attach no more disks",
            remedy: "move the pod to another node",
        },
    },
    Wording {
        during: &[Attach, Detach],
        phrases: &["has pending action for volume"],
        meaning: Meaning {
            cause: Other,
            says: "another action on the machine has not ended",
            remedy: "look at the machine's actions at the provider",
        },
    },
];
