//! LINSTOR, and Piraeus on top of it.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "linstor.csi.linbit.com",
    image: Some("piraeus-csi"),
    reach: Some(Locality::Optional),
    makes: Makes::Volumes,
    parameters: &[SNAPSHOT_TYPE],
    affinity_updater: Some("LINSTOR's affinity controller"),
    replication: Some(Replication {
        lists: "linstor resource list",
        counts: &["placementCount", "linstor.csi.linbit.com/placementCount"],
        holders: Holders::Affinity,
    }),
    snapshots: Snapshots {
        restore: Restore::Unknown,
        clones: true,
        side_effect,
        ..Snapshots::UNKNOWN
    },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const SNAPSHOT_TYPE: &str = "snap.linstor.csi.linbit.com/type";

fn side_effect(class: Settings<'_>) -> Option<&'static str> {
    let is_remote = class.has(SNAPSHOT_TYPE, "S3") || class.has(SNAPSHOT_TYPE, "Linstor");
    is_remote.then_some("uploads the data to a remote store")
}

const ERRORS: &[Meaning] = &[Meaning {
    during: &[Provision, Attach],
    phrases: &["failed to enough replicas", "failed to autoplace", "Not enough available nodes"],
    cause: Other,
    says: "its replicas cannot be placed",
    remedy: "add space to the storage pools, or lower placementCount",
}];
