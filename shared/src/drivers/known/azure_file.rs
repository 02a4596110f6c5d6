//! Azure Files.

use super::azure_disk;
use super::prelude::*;

const NAME: &str = "file.csi.azure.com";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    image: Some("azurefile-csi"),
    reach: Some(Locality::Anywhere),
    makes: Makes::Volumes,
    parameters: &["protocol"],
    never_attaches: true,
    node_info_is_harmless: true,
    folder: Some(Folder {
        parameters: &["shareName"],
        volume_name: &["${pv.metadata.name}"],
        claim_name: &["${pvc.metadata.name}"],
        is_made_unique: |_| false,
    }),
    snapshots: Snapshots {
        restore: Restore::Anywhere,
        flaw: |class| {
            class.has("protocol", "nfs").then_some("may restore files without their owners")
        },
        ..Snapshots::UNKNOWN
    },
    migration: Some(Migration {
        source: InTree::AzureFile,
        plugin: "kubernetes.io/azure-file",
        driver: NAME,
        required: Version::minor(24),
        scheduled: None,
        zone_key: None,
        handle: None,
    }),
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    azure_disk::NOT_PERMITTED,
    azure_disk::OVER_QUOTA,
    Meaning {
        during: &[Mount],
        phrases: &["or accountKey is empty"],
        cause: Setup,
        says: "the storage account's key is missing",
        remedy: "provide it in the volume's secret",
    },
];
