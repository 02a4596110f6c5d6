//! What the CSI specification says that each gRPC code means.

use super::Cause::{AttachLimit, Gone, Other, Setup, Vague};
use super::Operation::{Attach, Detach, Mount, Provision};
use super::{ANY, Code, Meaning};

pub(super) static UNKNOWN: Meaning = Meaning {
    cause: Other,
    says: "it fails with an error that voltopo does not know",
    remedy: "act on the driver's error, and read its log",
};

pub(super) static BY_CODE: &[Code] = &[
    Code {
        names: &["Unauthenticated", "PermissionDenied"],
        during: ANY,
        meaning: Meaning {
            cause: Setup,
            says: "the backend refuses the driver's credentials",
            remedy: "renew the driver's credentials, or grant them the permission that the error names",
        },
    },
    Code {
        names: &["ResourceExhausted"],
        during: &[Provision],
        meaning: Meaning {
            cause: Setup,
            says: "the backend is out of room, or the account is at a limit",
            remedy: "free or add storage, or have the limit raised",
        },
    },
    Code {
        names: &["ResourceExhausted"],
        during: &[Attach],
        meaning: Meaning {
            cause: AttachLimit,
            says: "the machine can attach no more disks",
            remedy: "move the pod to another node, and lower the driver's attach limit",
        },
    },
    Code {
        names: &["OutOfRange"],
        during: &[Provision],
        meaning: Meaning {
            cause: Other,
            says: "the backend does not offer that size",
            remedy: "make the claim again with a size that it offers",
        },
    },
    Code {
        names: &["InvalidArgument"],
        during: &[Provision],
        meaning: Meaning {
            cause: Other,
            says: "the driver rejects something that the claim or its class asks for",
            remedy: "correct the access mode, size or parameter that the error names",
        },
    },
    Code {
        names: &["InvalidArgument"],
        during: &[Attach, Mount],
        meaning: Meaning {
            cause: Other,
            says: "the driver rejects one of the volume's settings",
            remedy: "correct the setting that the error names",
        },
    },
    Code {
        names: &["NotFound"],
        during: &[Provision],
        meaning: Meaning {
            cause: Other,
            says: "its source does not exist at the backend",
            remedy: "make the claim again from another snapshot or claim",
        },
    },
    Code {
        names: &["NotFound"],
        during: &[Attach, Detach],
        meaning: Meaning {
            cause: Gone,
            says: "the backend does not find the disk or the machine",
            remedy: "check at the provider that both exist, and restore the disk if it does not",
        },
    },
    Code {
        names: &["NotFound"],
        during: &[Mount],
        meaning: Meaning {
            cause: Other,
            says: "the node does not find the volume",
            remedy: "read the node plugin's log; if the device never appears, move the pod to another node",
        },
    },
    Code {
        names: &["FailedPrecondition"],
        during: &[Attach],
        meaning: Meaning {
            cause: Other,
            says: "the backend has it in use elsewhere, or in the wrong state",
            remedy: "see at the provider what holds the disk, and detach it only from a machine that does not write to it",
        },
    },
    Code {
        names: &["AlreadyExists"],
        during: &[Provision, Attach],
        meaning: Meaning {
            cause: Other,
            says: "the backend has it already, with other settings",
            remedy: "compare the disk at the provider with what is asked for",
        },
    },
    Code {
        names: &["Unimplemented"],
        during: ANY,
        meaning: Meaning {
            cause: Setup,
            says: "the driver does not offer this operation",
            remedy: "upgrade the driver, or check that its CSIDriver object describes it truly",
        },
    },
    Code {
        names: &["DeadlineExceeded", "Unavailable", "Canceled"],
        during: ANY,
        meaning: Meaning {
            cause: Vague,
            says: "the driver or its backend does not answer in time",
            remedy: "read the driver's log, and check that it can reach its backend",
        },
    },
];
