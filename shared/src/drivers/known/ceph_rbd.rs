//! Ceph's block devices.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "rbd.csi.ceph.com",
    naming: Naming::Prefixed,
    image: Some("cephcsi"),
    sibling: Some("cephfs"),
    reach: Some(Locality::Optional),
    makes: Makes::Disks,
    asks_for_place: |class| class.get("topologyConstrainedPools").is_some(),
    parameters: &["topologyConstrainedPools", "encryptionKMSID"],
    node_info_is_harmless: true,
    replication: Some(Replication { lists: "ceph osd tree", counts: &[], holders: Holders::Rook }),
    snapshots: Snapshots {
        restore: Restore::Unknown,
        same: &["clusterID", "fsName"],
        ..Snapshots::UNKNOWN
    },
    errors: ERRORS,
    ..Profile::UNKNOWN
};

const ERRORS: &[Meaning] = &[
    STILL_COPYING,
    CREDENTIALS_REFUSED,
    UNKNOWN_CLUSTER,
    UNREACHABLE,
    NO_POOL,
    Meaning {
        during: &[Mount],
        phrases: &["is still being used"],
        cause: Other,
        says: "another node still has the image mapped",
        remedy: "unmap it there, or fence that node once it is known to be off",
    },
    Meaning {
        during: &[Mount],
        phrases: &["map failed with error"],
        cause: Other,
        says: "the kernel cannot map the image",
        remedy: "read dmesg on the node: the rbd module, an image feature or the network is lacking",
    },
    NO_IMAGE,
];

pub(super) const STILL_COPYING: Meaning = Meaning {
    during: &[Provision],
    phrases: &[
        "clone from snapshot is already in progress",
        "clone from snapshot is pending",
        "flatten in progress",
    ],
    cause: Copying,
    says: "Ceph has not finished copying its source",
    remedy: "look at the clone's progress with `ceph status`",
};

pub(super) const CREDENTIALS_REFUSED: Meaning = Meaning {
    during: &[Provision, Mount],
    phrases: &[
        "connecting failed*ret=-13",
        "connecting failed*ret=-1,",
        "provided secret is empty",
        "missing ID field",
    ],
    cause: Setup,
    says: "Ceph refuses the driver's credentials",
    remedy: "correct the user and key in the class's secret",
};

pub(super) const UNKNOWN_CLUSTER: Meaning = Meaning {
    during: &[Provision, Mount],
    phrases: &["failed to fetch monitor list", "missing configuration for cluster ID"],
    cause: Setup,
    says: "the driver does not know the class's clusterID",
    remedy: "add the cluster to the driver's config map",
};

pub(super) const UNREACHABLE: Meaning = Meaning {
    during: &[Provision, Mount],
    phrases: &["connecting failed", "no mds server is up"],
    cause: Setup,
    says: "Ceph cannot be reached",
    remedy: "run `ceph status`, and check the network to the monitors",
};

pub(super) const NO_POOL: Meaning = Meaning {
    during: &[Provision],
    phrases: &["pool not found"],
    cause: Setup,
    says: "the class's pool does not exist",
    remedy: "create the pool, or make the class again",
};

pub(super) const NO_IMAGE: Meaning = Meaning {
    during: &[Mount],
    phrases: &["image not found"],
    cause: Gone,
    says: "Ceph has no such image",
    remedy: "restore it from the trash or from a backup",
};
