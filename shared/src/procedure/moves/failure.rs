//! Why a move is rolled back.

use crate::Text;
use crate::drivers::errors::code_of;
use crate::objects::volume_move::Gate;
use crate::objects::{Quantity, Ref};
use crate::words::span;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error(
        "the pod template of {0} is not in the shared journal, and its revision cannot be read. Resume on the machine that began this, or apply its manifest"
    )]
    NoTemplate(Ref),

    #[error("someone has changed or deleted {0} meanwhile")]
    Changed(Ref),

    #[error("someone has lifted the hold on the pods, so the old disk may have newer data")]
    HoldLifted,

    #[error("{0} has started on the old disk, which may now have newer data")]
    InUse(Ref),

    #[error("{0} uses the claim, and no controller would make that pod again")]
    NoController(Ref),

    #[error("the snapshot failed: {0}. Mend that, or use --by copy")]
    Snapshot(Text),

    #[error("the new volume cannot be made: {0}. Mend that, or try another --class, --by or place")]
    Provisioning(Text),

    #[error(
        "the new volume {volume} turned up where {node} cannot reach it. The driver may restore only \
         beside the old disk: use --by copy"
    )]
    Misplaced { volume: Text, node: Text },

    #[error(
        "the cluster bound the existing volume {0} in place of making one. Use a class that has no \
         free volumes, or one with WaitForFirstConsumer"
    )]
    NotNew(Text),

    #[error(
        "the provisioner handed out the old volume's own storage as {0}. Use a class that gives each \
         volume a folder or disk of its own"
    )]
    SameStorage(Text),

    #[error("{node} cannot attach such a volume: {why}. Choose another --class or place")]
    Attachment { node: Text, why: Text },

    #[error("the new volume is not empty: it has {0}. Clear it, or choose another class or place")]
    NotEmpty(Text),

    #[error(
        "the disk holds {old}, and the new volume would be mounted as {new}. Use --by copy, or a \
         class with csi.storage.k8s.io/fstype: {old}"
    )]
    FileSystem { old: Text, new: Text },

    #[error("node {0} has gone, for which the new volume was to be made. Run the move again")]
    NodeGone(Text),

    #[error(
        "{holder} would keep {claim} from being replaced. Deal with that, and run the move again"
    )]
    Held { claim: Ref, holder: Text },

    #[error("{0} has been expanded to {1} meanwhile. Run the move again")]
    Resized(Ref, Quantity),

    #[error("another run has taken the copy over")]
    Overtaken,

    #[error("the helper pod {pod} has failed: {why}. Mend that, or name another --image")]
    Helper { pod: Text, why: Text },

    #[error(
        "the data would hold the pods for about {}, and --max-downtime is {}. Raise that, or move \
         when less is written", span(*expected), span(*limit)
    )]
    TooSlow { expected: i64, limit: i64 },

    #[error("the pods have been down for the {} of --max-downtime", span(*.0))]
    TooLong(i64),

    /// Its VolumeMove is gone, or its window over.
    #[error("{0}")]
    Shut(Gate),
}

/// Whether a driver's error is one that trying again will not mend.
pub(super) fn is_final(message: &str) -> bool {
    const CODES: [&str; 8] = [
        "FailedPrecondition",
        "InvalidArgument",
        "NotFound",
        "OutOfRange",
        "PermissionDenied",
        "ResourceExhausted",
        "Unauthenticated",
        "Unimplemented",
    ];
    code_of(message).is_some_and(|code| CODES.contains(&code))
}
