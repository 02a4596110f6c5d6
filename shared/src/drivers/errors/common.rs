//! The errors that many drivers have, each in its own words.

use super::Cause::{AccessMode, AttachLimit, Gone, Other, Setup, Vague, WrongZone};
use super::Operation::{Attach, Detach, Mount, Provision};
use super::{ANY, Meaning};

// A driver's file gives these its own phrases.

pub(crate) const NODE_IS_FULL: Meaning = Meaning {
    during: &[Attach],
    phrases: &[],
    cause: AttachLimit,
    says: "the machine can attach no more disks",
    remedy: "move the pod to another node",
};

pub(crate) const ACCOUNT_IS_FULL: Meaning = Meaning {
    during: &[Provision],
    phrases: &[],
    cause: Setup,
    says: "the account is at its limit for volumes",
    remedy: "have the limit raised, or delete volumes",
};

pub(crate) const MACHINE_IS_BUSY: Meaning = Meaning {
    during: &[Attach, Detach],
    phrases: &[],
    cause: Other,
    says: "another action on the machine has not ended",
    remedy: "look at the machine's actions at the provider",
};

pub(crate) const GROUP_IS_FULL: Meaning = Meaning {
    during: &[Provision],
    phrases: &[],
    cause: Other,
    says: "the node's volume group is missing or full",
    remedy: "create or extend the volume group, or free space in it",
};

pub(super) static ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &[
            "Volume capabilities not supported",
            "volume capability not supported",
            "multi-attach is only supported",
            "specified multi writer with mount access type",
            "access mode is not supported",
            "not supported for access mode",
            "is not supported for non-shared disk",
            "multi node access modes are only supported",
            "capability at index * is not supported",
            "unsupported access mode",
            "only supports ReadWriteOnce",
            "vSAN file service may be disabled",
        ],
        cause: AccessMode,
        says: "the driver does not offer that access mode",
        remedy: "make the unbound claim again as ReadWriteOnce, or with a class of a shared file system",
    },
    Meaning {
        during: &[Provision],
        phrases: &[
            "invalid parameter",
            "parameters contains invalid option",
            "found unknown parameter key",
            "is a required parameter",
            "Failed parsing disk parameters",
            "parsing storage class parameters failed",
        ],
        cause: Setup,
        says: "a parameter of the class is wrong or missing",
        remedy: "make the class again with the parameter that the error names corrected",
    },
    Meaning {
        during: &[Attach],
        phrases: &[
            "InvalidVolume.ZoneMismatch",
            "not in the same zone as the VM",
            "not in the same availability_zone",
        ],
        cause: WrongZone,
        says: "the disk is in another zone than the node",
        remedy: "look up the disk's zone at the provider, give the volume affinity for it, and restart the pod",
    },
    Meaning {
        during: &[Attach],
        phrases: &[
            "VolumeInUse",
            "is already being used",
            "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
            "already attached to node",
            "The resource 'volume' is in use",
            "is attached to the wrong droplet",
            "publish volume: volume is attached",
            "currently attached to different node",
            "other resources already InUse",
        ],
        cause: Other,
        says: "the backend still has it attached to another machine",
        remedy: "detach it at the provider, once that machine is known not to write to it",
    },
    Meaning {
        during: &[Attach],
        phrases: &[
            "InvalidVolume.NotFound",
            "Could not find disk",
            "volume not present in storage backend",
        ],
        cause: Gone,
        says: "the backend has no such disk",
        remedy: "check at the provider, and restore it from a snapshot or backup",
    },
    Meaning {
        during: &[Mount],
        phrases: &[
            "Failed to find device path",
            "Error when getting device path",
            "failed to find disk on lun",
            "Unable to find Device path",
            "device \"*\" not ready",
            "device * is not found",
        ],
        cause: Other,
        says: "it is attached, but its device does not appear on the node",
        remedy: "restart the pod on another node; if that helps, reboot or replace this one",
    },
    Meaning {
        during: ANY,
        phrases: &["operation with the given"],
        cause: Vague,
        says: "an earlier operation on it hangs in the driver",
        remedy: "find the first error in the driver's log, most often a backend that cannot be reached; then restart the driver's pod",
    },
    Meaning {
        during: ANY,
        phrases: &[
            "timed out waiting for external-attacher",
            "context deadline exceeded",
            "due to backoff condition",
        ],
        cause: Vague,
        says: "the driver or its backend does not answer in time",
        remedy: "check that the driver's pods run, read their log, and check that they can reach the backend",
    },
];
