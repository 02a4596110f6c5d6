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
    Meaning { phrases: &["resource_limit_exceeded"], ..ACCOUNT_IS_FULL },
    Meaning { phrases: &["max number of attachments per server"], ..NODE_IS_FULL },
    Meaning { phrases: &["server is locked"], ..MACHINE_IS_BUSY },
];
