//! The kinds of error that every backend has, whatever its words around them.

use itertools::Itertools;

use super::Cause::{Damaged, Faulty, Gone, Other, Program, Progress, Setup, Size, Vague};
use super::Operation::{Attach, Delete, Detach, Modify, Mount, Provision, Resize, Unmount};
use super::{ANY, Meaning, Operation};
use crate::errno;

/// The steps in which a controller calls a backend's API.
const REMOTE: &[Operation] = &[Provision, Attach, Detach, Resize, Modify, Delete];

const DENIED: Meaning = Meaning {
    during: ANY,
    phrases: &[
        "AccessDenied",
        "UnauthorizedOperation",
        "not authorized to",
        "AuthorizationFailed",
        "is forbidden",
    ],
    cause: Setup,
    says: "the driver lacks a permission",
    remedy: "grant the driver's identity or role the permission that the error names",
};

const UNKNOWN_CALLER: Meaning = Meaning {
    during: ANY,
    phrases: &[
        "authentication failed",
        "invalid credentials",
        "token*expired",
        "ExpiredToken",
        "no credentials",
        "login fail*authoriz",
    ],
    cause: Setup,
    says: "the backend refuses the driver's credentials",
    remedy: "renew the driver's token or secret, then restart its pod",
};

const THROTTLED: Meaning = Meaning {
    during: ANY,
    phrases: &["throttl", "rate limit", "rate exceeded", "RequestLimitExceeded", "TooManyRequests"],
    cause: Setup,
    says: "the backend limits how often it may be called",
    remedy: "wait, and find what else calls its API so often; or have the rate limit raised",
};

const NOTHING_TO_DETACH: Meaning = Meaning {
    during: &[Detach],
    phrases: &["not found", "does not exist"],
    cause: Gone,
    says: "the backend does not find the disk on that machine",
    remedy: "once the provider shows that the disk is not attached there, remove the attachment's finalizer",
};

/// The phrases are the statuses, or their first digit.
static BY_STATUS: &[Meaning] = &[
    Meaning { phrases: &["401"], ..UNKNOWN_CALLER },
    Meaning { phrases: &["403"], ..DENIED },
    Meaning { phrases: &["429"], ..THROTTLED },
    Meaning { phrases: &["404"], ..NOTHING_TO_DETACH },
    Meaning {
        during: &[Attach, Resize, Modify],
        phrases: &["404"],
        cause: Gone,
        says: "the backend does not find the disk or the machine",
        remedy: "check at the provider that both exist, and restore the disk if it does not",
    },
    Meaning {
        during: &[Provision],
        phrases: &["404"],
        cause: Setup,
        says: "the backend does not find something that the class or the claim names",
        remedy: "correct the name that the error gives, or create that at the provider",
    },
    Meaning {
        during: REMOTE,
        phrases: &["409", "412", "423"],
        cause: Other,
        says: "the backend has it in use, or is busy with another change to it",
        remedy: "see at the provider what holds the disk or the machine, and let that end",
    },
    Meaning {
        during: REMOTE,
        phrases: &["400", "422"],
        cause: Other,
        says: "the backend rejects the request",
        remedy: "correct the size or setting that the error names",
    },
    Meaning {
        during: ANY,
        phrases: &["5"],
        cause: Vague,
        says: "the backend's API fails with an error of its own",
        remedy: "look at the backend's health and its log",
    },
];

static MISSING_PROGRAM: Meaning = Meaning {
    during: ANY,
    phrases: &[],
    cause: Program,
    says: "a program that the driver runs is missing",
    remedy: "install it on the node, or use an image of the driver that has it",
};

/// These say more than the status that comes with them: some clouds answer 403 to a full quota.
static BEFORE_STATUS: &[Meaning] = &[
    Meaning {
        during: &[Provision, Resize, Modify],
        phrases: &["quota*exceed", "exceed*quota", "over quota", "insufficient*quota"],
        cause: Setup,
        says: "the account is at a quota",
        remedy: "have the quota that the error names raised, or delete volumes",
    },
    THROTTLED,
    Meaning {
        during: &[Provision, Resize],
        phrases: &TOO_SMALL,
        cause: Size,
        says: "the backend makes no volume so small",
        remedy: "ask for at least the backend's minimum",
    },
    Meaning {
        during: &[Provision, Resize],
        phrases: &TOO_LARGE,
        cause: Size,
        says: "the backend makes no volume so large",
        remedy: "ask for at most the backend's maximum, or use another class",
    },
    Meaning {
        during: &[Resize, Modify],
        phrases: &[
            "while*attached",
            "currently attached",
            "must be detached",
            "in use",
            "in-use",
            "offline",
        ],
        cause: Other,
        says: "the backend does that only while the disk is detached",
        remedy: "stop its pods until that is done",
    },
];

const TOO_SMALL: [&str; 6] = [
    "be smaller than",
    "be less than",
    "too small",
    "less than*minimum",
    "below*minimum",
    "minimum*size",
];
const TOO_LARGE: [&str; 6] = [
    "be larger than",
    "be greater than*GB",
    "too large",
    "exceeds*maximum",
    "greater than*maximum",
    "maximum*size",
];

pub(super) static BY_WORDS: &[Meaning] = &[
    Meaning {
        during: &[Resize, Mount],
        phrases: &["Permission denied to resize filesystem", "run 'e2fsck -f"],
        cause: Damaged,
        says: "its file system has errors, or has not been checked, and does not grow like that",
        remedy: "take a snapshot, stop its pods, and run e2fsck -f on the device",
    },
    Meaning {
        during: ANY,
        phrases: &["secret is empty", "secrets cannot be nil or empty"],
        cause: Setup,
        says: "the driver does not get the secret for this step",
        remedy: "create the secret, and name it in the class; a volume that exists keeps its own reference, \
            such as csi.controllerExpandSecretRef, which must be added to it",
    },
    Meaning {
        during: ANY,
        phrases: &["the server could not find the requested resource", "no matches for kind"],
        cause: Setup,
        says: "the driver or a sidecar asks for an API that this cluster does not serve",
        remedy: "upgrade the driver and its sidecars to releases for this Kubernetes, or install the CRD that is missing",
    },
    Meaning {
        during: &[Mount],
        phrases: &[
            "special device * does not exist",
            "device * not found",
            "no such device or address",
        ],
        cause: Other,
        says: "it counts as attached, but its device is not on the node",
        remedy: "see at the provider whether it is attached; delete the pod and let the attachment go, \
            so that it is attached anew. Make no link in /dev by hand",
    },
    Meaning {
        during: &[Delete],
        phrases: &["snapshot", "has children", "dependent clone"],
        cause: Other,
        says: "a snapshot or clone of it still exists",
        remedy: "delete its VolumeSnapshots and clones if they are not needed, and it goes by itself",
    },
    DENIED,
    UNKNOWN_CALLER,
    Meaning {
        during: ANY,
        phrases: &["x509:", "certificate verify failed", "tls: "],
        cause: Setup,
        says: "the driver does not trust the backend's certificate",
        remedy: "renew the certificate, or give the driver the authority that signed it",
    },
    Meaning {
        during: ANY,
        phrases: &[
            "no such host",
            "server misbehaving",
            "name or service not known",
            "name resolution",
        ],
        cause: Setup,
        says: "the backend's name does not resolve",
        remedy: "correct the name, or DNS where the driver runs",
    },
    Meaning {
        during: &[Mount, Unmount],
        phrases: &["dial unix*connection refused", "dial unix*no such file"],
        cause: Other,
        says: "the node plugin does not listen on its socket",
        remedy: "get the node plugin running on that node",
    },
    Meaning {
        during: ANY,
        phrases: &["still connecting to unix"],
        cause: Setup,
        says: "the sidecar does not reach the driver's socket",
        remedy: "get the driver's container running, and give the sidecar's --csi-address its socket",
    },
    Meaning {
        during: ANY,
        phrases: &[
            "connection refused",
            "no route to host",
            "network is unreachable",
            "i/o timeout",
            "connection timed out",
            errno::HOST_DOWN,
        ],
        cause: Setup,
        says: "the backend cannot be reached",
        remedy: "check that the address in the error is right and up, and that no firewall or network policy is in the way",
    },
    Meaning {
        during: &[Mount, Unmount, Resize],
        phrases: &[errno::NOT_CONNECTED, errno::STALE, errno::STALE_NFS],
        cause: Other,
        says: "an earlier mount of it has died on the node",
        remedy: "unmount the path in the error on that node, or restart the pod on another",
    },
    Meaning {
        during: &[Mount, Resize],
        phrases: &["structure needs cleaning", "can't read superblock", "bad magic number"],
        cause: Damaged,
        says: "its file system is damaged",
        remedy: "take a snapshot, then repair the file system by hand",
    },
    Meaning {
        during: &[Mount, Resize],
        phrases: &[errno::IO],
        cause: Faulty,
        says: "its device or its server fails to read or write",
        remedy: "read dmesg on the node, and look at the backend's health",
    },
    Meaning {
        during: &[Provision, Attach, Mount],
        phrases: &[
            "unknown filesystem type",
            "module * not found",
            "modprobe",
            "module * not loaded",
            "kernel module",
        ],
        cause: Other,
        says: "the node's kernel lacks a module that it needs",
        remedy: "install and load the module that the error names, or use nodes that have it",
    },
    Meaning {
        during: &[Provision, Resize],
        phrases: &[
            "no space left on device",
            "not enough*space",
            "insufficient*space",
            "insufficient*capacity",
            "insufficient storage",
            "out of space",
        ],
        cause: Setup,
        says: "the backend is out of room",
        remedy: "free or add storage there",
    },
    Meaning {
        during: &[Mount],
        phrases: &["no space left on device"],
        cause: Other,
        says: "it is full, or the node's own disk is",
        remedy: "grow the claim, or free space on the node, whichever the path in the error is on",
    },
    Meaning {
        during: ANY,
        phrases: &["read-only file system"],
        cause: Other,
        says: "the path that the driver writes to is read-only",
        remedy: "give the driver a path that it may write, or mend what has made this one read-only",
    },
    Meaning {
        during: ANY,
        phrases: &["permission denied", "operation not permitted", "access denied"],
        cause: Setup,
        says: "the driver is denied access",
        remedy: "allow it on the server or the node: by the export, the path's owner, SELinux, or the plugin's privileges",
    },
    Meaning {
        during: &[Mount, Unmount, Detach, Delete],
        phrases: &["device or resource busy", "target is busy", "device is busy"],
        cause: Other,
        says: "something on the node still has it open",
        remedy: "find that process with fuser or lsof on the node, and end it",
    },
    Meaning {
        during: &[Unmount, Delete],
        phrases: &["directory not empty"],
        cause: Other,
        says: "its folder is not empty",
        remedy: "save what was written into the bare mount point, then empty it",
    },
    Meaning {
        during: &[Mount],
        phrases: &["no such file or directory", "does not exist"],
        cause: Other,
        says: "a path that it needs does not exist",
        remedy: "create or restore the path that the error names, on the server or on the node",
    },
    NOTHING_TO_DETACH,
    Meaning {
        during: &[Provision, Resize, Modify],
        phrases: &[
            "state: creating",
            "status: creating",
            "state: provisioning",
            "is creating",
            "is still being",
            "still creating",
            "still provisioning",
            "being created",
            "creation*in progress",
            "currently creating",
        ],
        cause: Progress,
        says: "the backend is still at work on it",
        remedy: "look at its state at the provider; if that does not change, ask there",
    },
];

/// `error` is in lower case.
pub(super) fn of(operation: Operation, error: &str) -> Option<&'static Meaning> {
    let is_then = |it: &&Meaning| it.during.contains(&operation);
    let by_words = BEFORE_STATUS
        .iter()
        .filter(is_then)
        .find(|it| it.phrases.iter().any(|it| super::contains(error, it)));
    let by_status = || {
        let status = http_status(error)?;
        BY_STATUS
            .iter()
            .filter(is_then)
            .find(|it| it.phrases.iter().any(|it| status.starts_with(it)))
    };
    let lacks_program = missing_program(error).is_some() || error.contains("exit status 127");
    lacks_program.then_some(&MISSING_PROGRAM).or(by_words).or_else(by_status)
}

fn http_status(error: &str) -> Option<&str> {
    const BEFORE: [&str; 9] = [
        "error",
        "status",
        "code",
        "statuscode",
        "httpstatuscode",
        "http",
        "response",
        "got",
        "returned",
    ];
    const AFTER: [&str; 8] =
        ["bad", "unauthorized", "forbidden", "not", "conflict", "too", "internal", "service"];
    let words =
        error.split([' ', ':', '=', '"', ',', '(', ')', '[', ']', '_']).filter(|it| !it.is_empty());
    let is_status =
        |word: &str| word.parse().is_ok_and(|it: u16| (400..600).contains(&it)) && word.len() == 3;
    let mut triples = words.chain([""]).tuple_windows();
    let found = triples.find(|(before, word, after)| {
        is_status(word) && (BEFORE.contains(before) || AFTER.contains(after))
    });
    found.map(|(_, status, _)| status)
}

/// The program that a shell, `env`, `nsenter`, `chroot` or Go did not find.
pub fn missing_program(error: &str) -> Option<&str> {
    const BEFORE: [&str; 5] =
        ["can't execute ", "failed to run command ", "failed to execute ", "fork/exec ", "env: "];
    const AFTER: [&str; 2] = [": executable file not found", ": command not found"];
    let is_apart = |c: char| !c.is_ascii_alphanumeric() && !"._-/".contains(c);
    let is_word = |word: &&str| !word.is_empty();
    let is_absent = ["o such file", "not found"].iter().any(|it| error.contains(it));
    let named_after = BEFORE
        .iter()
        .filter(|_| is_absent)
        .find_map(|it| error.split_once(it)?.1.split(is_apart).find(is_word));
    // A plain shell says only this, and exits with 127.
    let by_shell = error.contains("status 127").then_some(": not found");
    let named_before = || {
        AFTER
            .into_iter()
            .chain(by_shell)
            .find_map(|it| error.split_once(it)?.0.rsplit(is_apart).find(is_word))
    };
    named_before().or(named_after)?.rsplit('/').next()
}

/// The package that has a program on Debian, where that has another name.
pub fn package_of(program: &str) -> Option<&'static str> {
    Some(match program {
        "iscsiadm" => "open-iscsi",
        "mount.nfs" | "mount.nfs4" => "nfs-common",
        "mount.cifs" => "cifs-utils",
        "multipath" | "multipathd" => "multipath-tools",
        "nvme" => "nvme-cli",
        "mkfs.xfs" | "xfs_growfs" => "xfsprogs",
        "lvcreate" | "lvs" | "vgs" | "lvm" => "lvm2",
        "zfs" => "zfsutils-linux",
        _ => return None,
    })
}

/// The least or greatest size that an error states, such as `4 GB`.
pub fn bound(error: &str) -> Option<String> {
    let lowercase = error.to_ascii_lowercase();
    let at =
        ["than", "minimum", "maximum"].iter().filter_map(|word| lowercase.rfind(word)).max()?;
    let words = error.get(at..)?.split([' ', ':', ',', '(', ')', '"']).filter(|it| !it.is_empty());
    words.chain([""]).take(8).tuple_windows().find_map(|(word, next)| {
        let unit = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number =
            word.strip_suffix(unit).filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))?;
        let unit = if unit.is_empty() { next } else { unit }.trim_end_matches('.');
        let is_unit = unit.len() <= 3 && unit.starts_with(['M', 'G', 'T']);
        is_unit.then(|| format!("{number} {unit}"))
    })
}
