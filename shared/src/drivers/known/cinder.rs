//! OpenStack's Cinder.

use super::prelude::*;

const NAME: &str = "cinder.csi.openstack.org";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    image: Some("cinder-csi-plugin"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    extent: Some(extent),
    node_info_is_harmless: true,
    snapshots: Snapshots {
        restore: Restore::SamePlaceByDefault,
        same: &["type"],
        own_class: Some(&[]),
        // It refuses a disk that is attached.
        cannot_be_tried: true,
        ..Snapshots::UNKNOWN
    },
    migration: Some(Migration {
        source: InTree::Cinder,
        plugin: "kubernetes.io/cinder",
        driver: NAME,
        required: Version::minor(21),
        scheduled: Migration::ALWAYS,
        zone_key: Some("topology.cinder.csi.openstack.org/zone"),
        handle: Some(|id, _| id.to_owned()),
    }),
    errors: ERRORS,
    ..Profile::UNKNOWN
};

/// Nova can be set to attach a disk across zones.
fn extent(_: &str, _: Settings<'_>) -> Extent {
    Extent::Unknown
}

const ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &["due to exceeded quota", "VolumeSizeExceedsAvailableQuota"],
        cause: Setup,
        says: "the project is at its volume quota",
        remedy: "have the quota raised, or delete volumes",
    },
    Meaning {
        during: &[Attach, Detach],
        phrases: &["its status is", "within the allotted time"],
        cause: Other,
        says: "Cinder has the volume stuck in the wrong state",
        remedy: "check with `openstack volume show` that no running machine uses it, then have its state reset",
    },
];
