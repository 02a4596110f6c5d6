//! Alibaba Cloud's disks.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "diskplugin.csi.alibabacloud.com",
    image: Some("acs/csi-plugin"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    extent: Some(extent),
    parameters: &["kmsKeyId", "alibabacloud.com/kms-key-id"],
    claim_tag: Some("kubernetes.io/created-for/pvc/name"),
    snapshots: Snapshots {
        encryption: Reencryption::AsAsked,
        own_class: Some(&[]),
        ..Snapshots::UNKNOWN
    },
    ..Profile::UNKNOWN
};

fn extent(_: &str, settings: Settings<'_>) -> Extent {
    if settings.has("type", "cloud_regional_disk_auto") {
        Extent::Wide
    } else if settings.values().any(|kind| kind.starts_with("cloud")) {
        Extent::OnePlace
    } else {
        Extent::Unknown
    }
}
