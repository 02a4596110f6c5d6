//! Oracle Cloud's block volumes.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "blockvolume.csi.oraclecloud.com",
    image: Some("cloud-provider-oci"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    parameters: &["kms-key-id"],
    snapshots: Snapshots {
        encryption: Reencryption::AsAsked,
        own_class: Some(&[]),
        ..Snapshots::UNKNOWN
    },
    ..Profile::UNKNOWN
};
