//! DigitalOcean's block storage.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "dobs.csi.digitalocean.com",
    image: Some("do-csi-plugin"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    node_info_is_harmless: true,
    snapshots: Snapshots { own_class: Some(&[]), interval: 600, ..Snapshots::UNKNOWN },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    Meaning { phrases: &["volume limit has been reached"], ..ACCOUNT_IS_FULL },
    Meaning {
        during: &[Provision],
        phrases: &["can be only created in region"],
        cause: Setup,
        says: "the driver serves another region than the class asks for",
        remedy: "correct the class's allowedTopologies",
    },
    Meaning { phrases: &["cannot attach more * Droplet"], ..NODE_IS_FULL },
    Meaning { phrases: &["has pending action for volume"], ..MACHINE_IS_BUSY },
];
