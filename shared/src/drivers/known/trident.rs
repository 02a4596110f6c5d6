//! NetApp's Trident.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "csi.trident.netapp.io",
    image: Some("netapp/trident"),
    reach: Some(Locality::Optional),
    makes: Makes::Volumes,
    private_annotations: &[
        "trident.netapp.io/import",
        "trident.netapp.io/cloneFrom",
        "trident.netapp.io/notManaged",
        "trident.netapp.io/share",
        "trident.netapp.io/readOnlyClone",
        "trident.netapp.io/mirrorRelationship",
    ],
    snapshots: Snapshots { restore: Restore::Unknown, clones: true, ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
