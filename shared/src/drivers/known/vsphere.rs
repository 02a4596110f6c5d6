//! vSphere's disks and vSAN file shares.

use super::prelude::*;

const NAME: &str = "csi.vsphere.vmware.com";

pub(super) const PROFILE: Profile = Profile {
    name: NAME,
    image: Some("vsphere"),
    reach: Some(Locality::Zone),
    makes: Makes::Volumes,
    extent: Some(extent),
    encrypting_annotation: Some("csi.vsphere.encryption-class"),
    snapshots: Snapshots { same: &["datastoreurl"], ..Snapshots::UNKNOWN },
    migration: Some(Migration {
        source: InTree::Vsphere,
        plugin: "kubernetes.io/vsphere-volume",
        driver: NAME,
        required: Version::minor(25),
        scheduled: None,
        zone_key: None,
        handle: None,
    }),
    errors: ERRORS,
    ..Profile::UNKNOWN
};

/// A datastore can span zones, so not even a disk is known to be in one.
fn extent(handle: &str, settings: Settings<'_>) -> Extent {
    let is_share = handle.starts_with("file:") || settings.has("type", "vSphere CNS File Volume");
    if is_share { Extent::Wide } else { Extent::Unknown }
}

const ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision, Attach, Detach],
        phrases: &["Cannot complete login"],
        cause: Setup,
        says: "vCenter refuses the driver's credentials",
        remedy: "correct the user and password in the driver's secret",
    },
    Meaning {
        during: &[Provision],
        phrases: &[
            "failed to get shared datastores",
            "no shared datastore",
            "No compatible * datastores found",
            "No compatible datastores found",
            "none of compatible datastores",
        ],
        cause: Setup,
        says: "no datastore both fits the storage policy and is shared by every node's host",
        remedy: "mount one such datastore on all hosts, or correct the policy or the driver's privileges",
    },
    Meaning {
        during: &[Provision],
        phrases: &["specified in the storage class is not found", "failed to get policy ID"],
        cause: Setup,
        says: "the class's datastore or storage policy is not found",
        remedy: "make the class again with one that all nodes share",
    },
    Meaning {
        during: &[Attach, Detach],
        phrases: &["failed to find VirtualMachine for node", "node wasn't found"],
        cause: Other,
        says: "vCenter does not find the node's machine",
        remedy: "check the node's providerID, and restart the driver's controller",
    },
    Meaning {
        during: &[Attach],
        phrases: &["vim.fault.InvalidState", "operation is not allowed in the current state"],
        cause: Other,
        says: "vCenter refuses in the disk's present state, often because Changed Block Tracking is on for only one of disk and machine",
        remedy: "give the node's machine the same ctkEnabled setting as the disk",
    },
    Meaning {
        during: &[Mount],
        phrases: &["not attached to node"],
        cause: Other,
        says: "the guest does not see the attached disk",
        remedy: "check that the machine has disk.EnableUUID=TRUE, then restart the pod on another node",
    },
];
