//! Portworx.

use super::prelude::*;

const NAME: &str = "pxd.portworx.com";
const SNAPSHOT_TYPE: &str = "csi.openstorage.org/snapshot-type";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    image: Some("portworx"),
    reach: Some(Locality::Anywhere),
    makes: Makes::Volumes,
    parameters: &["backend", SNAPSHOT_TYPE],
    replication: Some(Replication {
        lists: "pxctl volume list",
        counts: &["repl"],
        holders: Holders::Unknown,
    }),
    is_on_an_array: |settings| settings.get("backend").is_some_and(|it| it.starts_with("pure_")),
    encrypting_annotation: Some("px/secure"),
    snapshots: Snapshots {
        restore: Restore::Anywhere,
        clones: true,
        side_effect: |class| {
            class.has(SNAPSHOT_TYPE, "cloud").then_some("uploads the data to a cloud")
        },
        ..Snapshots::UNKNOWN
    },
    migration: Some(Migration {
        source: InTree::Portworx,
        plugin: "kubernetes.io/portworx-volume",
        driver: NAME,
        required: Version::minor(31),
        scheduled: Some(Version::minor(31)),
        zone_key: None,
        handle: None,
    }),
    ..Profile::UNKNOWN
};
