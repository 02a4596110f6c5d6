//! The errors of mount, mkfs and their helpers.

use super::Cause::{Damaged, Other, Setup};
use super::Meaning;
use super::Operation::{Mount, Provision};

pub(super) static ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Mount],
        phrases: &["already mounted or mount point busy", "is apparently in use by the system"],
        cause: Other,
        says: "something else holds its device, most often multipathd",
        remedy: "blacklist the device in /etc/multipath.conf on the node, and restart multipathd",
    },
    Meaning {
        during: &[Mount],
        phrases: &["'fsck' found errors"],
        cause: Damaged,
        says: "its file system is damaged",
        remedy: "take a snapshot, then run fsck on it by hand",
    },
    Meaning {
        during: &[Mount],
        phrases: &["wrong fs type, bad option, bad superblock"],
        cause: Damaged,
        says: "its file system is of another type or damaged, or a mount option is wrong",
        remedy: "read dmesg on the node, and check fsType and mountOptions; never format it",
    },
    Meaning {
        during: &[Mount],
        phrases: &["cannot mount unformatted disk"],
        cause: Other,
        says: "it is blank, and is asked for read-only",
        remedy: "mount it read-write once",
    },
    Meaning {
        during: &[Provision, Mount],
        phrases: &["helper program"],
        cause: Setup,
        says: "the node has no mount helper for this file system",
        remedy: "install the NFS or CIFS client on the node",
    },
    Meaning {
        during: &[Provision, Mount],
        phrases: &["access denied by server"],
        cause: Setup,
        says: "the file server refuses the node",
        remedy: "allow the node in the export or the file system's policy",
    },
    Meaning {
        during: &[Provision, Mount],
        phrases: &["mount error(13)"],
        cause: Setup,
        says: "the file server refuses the credentials",
        remedy: "correct the secret, and check the server's firewall",
    },
    Meaning {
        during: &[Provision, Mount],
        phrases: &["Failed to resolve"],
        cause: Setup,
        says: "the file server's name does not resolve",
        remedy: "correct the name or DNS; on EFS, add a mount target in the node's zone",
    },
    Meaning {
        during: &[Provision, Mount],
        phrases: &[
            "mount.nfs*timed out",
            "mount.nfs*Connection refused",
            "mount.nfs*No route to host",
            "Connection to the mount target IP address",
            "mount volume * timeout after",
            ") mount * timeout after",
            "mount operation timed out after",
        ],
        cause: Setup,
        says: "the file server cannot be reached",
        remedy: "check that it is up, and open its port to the nodes: 2049 for NFS, 445 for SMB",
    },
];
