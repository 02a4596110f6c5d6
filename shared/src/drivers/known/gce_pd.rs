//! Google's Persistent Disk and Hyperdisk.

use super::prelude::*;

const NAME: &str = "pd.csi.storage.gke.io";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    image: Some("gcp-compute-persistent-disk-csi-driver"),
    reach: Some(Locality::Zone),
    makes: Makes::Disks,
    suits_node: Some(suits_node),
    extent: Some(extent),
    spans_two_zones: is_regional,
    parameters: &[
        "replication-type",
        "enable-multi-zone-provisioning",
        "disk-encryption-kms-key",
        "snapshot-type",
    ],
    zone_key: Some(ZONE),
    node_info_is_harmless: true,
    claim_tag: Some("kubernetes.io/created-for/pvc/name"),
    snapshots: Snapshots {
        restore: Restore::Anywhere,
        encryption: Reencryption::AsAsked,
        own_class: Some(&[]),
        side_effect: |class| class.has("snapshot-type", "images").then_some("makes disk images"),
        interval: 600,
        ..Snapshots::UNKNOWN
    },
    migration: Some(Migration {
        source: InTree::GcePd,
        plugin: "kubernetes.io/gce-pd",
        driver: NAME,
        required: Version::minor(23),
        scheduled: Migration::ALWAYS,
        zone_key: Some(ZONE),
        handle: Some(handle),
    }),
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ZONE: &str = "topology.gke.io/zone";

fn extent(handle: &str, settings: Settings<'_>) -> Extent {
    if handle.contains("/zones/multi-zone/")
        || settings.has("enable-multi-zone-provisioning", "true")
    {
        Extent::Wide
    } else if handle.contains("/zones/") {
        Extent::OnePlace
    } else {
        Extent::Unknown
    }
}

fn is_regional(class: Settings<'_>) -> bool {
    class.has("replication-type", "regional-pd")
        || class.has("type", "hyperdisk-balanced-high-availability")
}

/// The driver looks up whatever is left unspecified.
fn handle(name: &str, zones: &[Text]) -> String {
    let place = match zones {
        [] => "zones/UNSPECIFIED".to_owned(),
        [zone] => format!("zones/{zone}"),
        [zone, ..] => format!("regions/{}", zone.rsplit_once('-').map_or("UNSPECIFIED", |it| it.0)),
    };
    format!("projects/UNSPECIFIED/{place}/disks/{name}")
}

/// GKE labels a node with the types that it takes. Elsewhere only its machine's family tells.
fn suits_node(class: Settings<'_>, labels: Settings<'_>) -> bool {
    const TAKES: &str = "disk-type.gke.io/";
    const HYPERDISK_ONLY: [&str; 7] = ["c4", "c4a", "c4d", "m4", "n4", "n4a", "n4d"];
    const NO_HYPERDISK: [&str; 3] = ["e2", "n1", "t2a"];
    let disk = class.get("type").map_or("pd-standard", Text::as_str);
    // The driver then chooses a type that the node takes.
    if disk == "dynamic" {
        return true;
    } else if labels.iter().any(|(key, _)| key.starts_with(TAKES)) {
        return labels.has(&format!("{TAKES}{disk}"), "true");
    }
    let machine = labels.get(keys::INSTANCE_TYPE).map_or("", Text::as_str);
    let unfit: &[&str] =
        if disk.starts_with("hyperdisk") { &NO_HYPERDISK } else { &HYPERDISK_ONLY };
    machine.split_once('-').is_none_or(|(family, _)| !unfit.contains(&family))
}

const ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &["QUOTA_EXCEEDED"],
        cause: Setup,
        says: "the project is at its disk quota",
        remedy: "have the quota raised, or delete disks",
    },
    Meaning {
        during: &[Provision],
        phrases: &["ZONE_RESOURCE_POOL_EXHAUSTED"],
        cause: Other,
        says: "the zone has run out of such disks",
        remedy: "wait, or use another zone or disk type",
    },
    Meaning {
        during: &[Attach],
        phrases: &[
            "is not a compatible disk type",
            "features are not compatible",
            "disk type cannot be used by",
            "UNSUPPORTED_OPERATION",
        ],
        cause: DiskType,
        says: "this type of machine does not take this type of disk",
        remedy: "keep the pod on machines that take it, or move the data to a hyperdisk class",
    },
    Meaning { phrases: &["Exceeded limit 'maximum_persistent_disks'"], ..NODE_IS_FULL },
];
