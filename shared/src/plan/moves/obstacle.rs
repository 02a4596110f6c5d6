//! Why a move cannot be made, with the way out.

use crate::model::cluster::Manager;
use crate::objects::{Command, Quantity, Ref, kubectl};
use crate::words::{self, quoted};
use crate::{Text, keys};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("{} {}", .0.short(), .1)]
    Unfit(Ref, &'static str),

    #[error("{}", match used {
        Some(used) => format!("{} holds {}, which would leave less than a fifth of {size} free. Ask for more, or delete files", claim.short(), words::bytes(*used)),
        None => format!(
            "it is not known whether the data of {} fit in {size}. That takes a file system which a pod has mounted, \
             and the node agent or the right to get nodes/proxy", claim.short()
        ),
    })]
    TooSmall { claim: Ref, size: Quantity, used: Option<u64> },

    #[error("{} has no class that exists. Name one with --class", .0.short())]
    NoClass(Ref),

    #[error(
        "{} needs a VolumeSnapshotClass for {driver}, and none was found. Create one{}",
        claim.short(), if *can_copy { ", or use --by copy" } else { ", since no node can copy its disk" }
    )]
    NoSnapshotClass { claim: Ref, driver: Text, can_copy: bool },

    #[error(
        "{} cannot move by snapshot, which takes a CSI volume and a class of the same driver. \
         Use --by copy", .0.short()
    )]
    NoSnapshots(Ref),

    #[error("VolumeSnapshotClass {class} is not for {driver}. Name one that is")]
    OtherDriver { class: Text, driver: Text },

    #[error(
        "VolumeSnapshotClass {class} {effect}, and there is no plain one. Create one, or accept \
         that with --snapshot-class {}",
        quoted(class)
    )]
    SideEffect { class: Text, effect: &'static str },

    #[error("a snapshot of {} {why}. Use --by copy", claim.short())]
    UnfitSnapshot { claim: Ref, why: String },

    #[error(
        "a snapshot of {} {why}. Use --by copy if a node reaches the disk, or accept that with \
         --force", claim.short()
    )]
    LossySnapshot { claim: Ref, why: String },

    #[error(
        "a snapshot of {} {why}, and no node can copy the disk. Move it within its own class \
         first", claim.short()
    )]
    NoWay { claim: Ref, why: String },

    #[error(
        "{} is not ready, and keeps pvc/{claim} from being replaced until it is. Wait for it, or if it has \
         failed: `{}`", snapshot.short(), kubectl("delete", snapshot, &[])
    )]
    UnreadySnapshot { claim: Text, snapshot: Ref },

    #[error(
        "a copy of {} would run on a Windows node, and its helpers are Linux pods. {}",
        claim.short(),
        match has_snapshots {
            true => "Create a VolumeSnapshotClass for its driver, and move it by snapshot",
            false => "No snapshot reaches that class either, so copy the files by hand",
        }
    )]
    Windows { claim: Ref, has_snapshots: bool },

    #[error(
        "class {class} chooses the folder or share by {parameter}: {pattern}, which need not be \
         a new one. A move could write over other data. Use a class whose {parameter} has the name \
         of the claim or volume, or that has none"
    )]
    SharedFolder { class: Text, parameter: &'static str, pattern: Text },

    #[error(
        "class {class} makes disks, which cannot give {} a ReadWriteMany file system. Name a class \
         of file shares, or add --access-mode ReadWriteOnce if one node will do", claim.short()
    )]
    ManyWriters { claim: Ref, class: Text },

    #[error("class {class} makes folders, and {} is a block volume. Name a class of disks", claim.short())]
    NoDevices { claim: Ref, class: Text },

    #[error(
        "a copy's helpers run as root, which Pod Security `restricted` refuses in {namespace}. Add --force if \
         you are exempt, or for the time of the move: `{}`",
        kubectl("label", namespace, &["--overwrite", &format!("{}=baseline", keys::POD_SECURITY)])
    )]
    Restricted { namespace: Ref },

    #[error(
        "{} is encrypted, and class {class} would keep its data in the clear. Name a class that \
         encrypts, or add --force", claim.short()
    )]
    Unencrypted { claim: Ref, class: Text },

    #[error(
        "class {class} names a secret by the template {template}, which a move cannot leave to the \
         provisioner. If the secret {secret} exists and is the one to use, add --force"
    )]
    SecretByName { class: Text, template: Text, secret: Text },

    #[error("a move needs a second claim for a while, and {0}. Raise the quota for that time")]
    Quota(String),

    #[error("{} has no {} left for it, after the moves before it. Raise the quota", .0.short(), .1)]
    ClassQuota(Ref, Text),

    #[error(
        "no working node is known to reach the disk of {}, and a copy needs one. Bring one back, \
         restore a snapshot or backup by hand, or give up the data with --by empty", .0.short()
    )]
    Unreachable(Ref),

    #[error(
        "no node can attach {} until its zone label is mended. Make the safe fix of \
         deprecated-topology-key first", .0.short()
    )]
    OtherLabel(Ref),

    #[error("{} has lost its volume. Only --by empty gives it another", .0.short())]
    Lost(Ref),

    #[error(
        "{} never had a volume, so there is nothing to move. --class or --access-mode makes it \
         again", .0.short()
    )]
    Unbound(Ref),

    #[error(
        "class {class} cannot give {} a volume on {nodes}, where it is needed. Name another with \
         --class{}", claim.short(), if *only_by_snapshot { ", or use --by copy" } else { "" }
    )]
    NotServed { claim: Ref, class: Text, nodes: String, only_by_snapshot: bool },

    #[error("no move would help, since it cannot run there whatever its volumes: {0}")]
    NoPlace(String),

    #[error(
        "no node is left for it, with the replicas before it where they will be: {0}. Add a node"
    )]
    NoPlaceLeft(String),

    #[error("its workload stays uneven, since the zones with fewer replicas cannot take it: {0}")]
    Uneven(String),

    #[error("{} is made anew with each pod. Delete the pod to get another", .0.short())]
    Ephemeral(Ref),

    #[error("{} is being deleted", .0.short())]
    Terminating(Ref),

    #[error("{} has the finalizer {finalizer}, which could keep it from being replaced", claim.short())]
    Finalizer { claim: Ref, finalizer: Text },

    #[error(
        "{} uses it, and no controller would make that pod again. Save its manifest and delete it \
         first", .0.short()
    )]
    NoController(Ref),

    #[error(
        "{} may still be writing on {node}, which is unreachable. `kubectl voltopo check` has the \
         steps for a dead node", pod.short()
    )]
    DeadNode { pod: Ref, node: Text },

    #[error(
        "{} allows {allowed} of the {needed} pods that share the claim to stop, and all must. \
         Relax it for the time of the move", budget.short()
    )]
    Budget { budget: Ref, allowed: usize, needed: usize },

    #[error(
        "{} cannot be evicted, since more than one disruption budget covers it: {}. Delete one, or \
         narrow its selector", pod.short(), words::listed(budgets.iter().map(Ref::short))
    )]
    TwoBudgets { pod: Ref, budgets: Vec<Ref> },

    #[error(
        "pod/{pod} is the only ready replica of {}, which would be down for the time of the move. Get \
         another ready first, or add --force", workload.short()
    )]
    LastReady { pod: Text, workload: Ref },

    #[error(
        "{} is CloudNativePG's primary, whose budget allows no eviction, and no replica could take \
         over. Add an instance and switch over, or set enablePDB: false in its Cluster", .0.short()
    )]
    OnlyPrimary(Ref),

    #[error(
        "CloudNativePG would start the pod on the empty volume of {}, and never fill it. If another \
         instance is the primary, have the operator join a new replica: `{command}`", claim.short()
    )]
    NeverFilled { claim: Ref, command: Box<Command> },

    #[error(
        "{manager} manages {} and would fight the change. Change its source first, then add \
         --force-managed", claim.short()
    )]
    Managed { claim: Ref, manager: Manager },

    #[error(
        "no other replica is ready to fill the empty volume of {}. --force starts it empty all the \
         same", .0.short()
    )]
    NoSibling(Ref),

    #[error(
        "every replica of {} would start empty, one after another. --force trusts each to be \
         filled again by the time that it is ready", .0.short()
    )]
    AllEmptied(Ref),

    #[error(
        "{} belongs to a Job, which may count the eviction as its last failure. Let it finish, or \
         add --force", .0.short()
    )]
    Job(Ref),

    #[error("{} would have no usable node afterwards: {why}", pod.short())]
    Unplaceable { pod: Ref, why: String },

    #[error("{0} has changed since the plan was made")]
    Changed(Ref),

    #[error("no node is in {0}, where it was approved to go. Plan and approve the move again")]
    PlaceGone(Text),

    #[error("it would now stop {}, which was not approved. Plan and approve the move again", .0.short())]
    NotApproved(Ref),

    #[error("no move can be proved safe, since {0}")]
    Blind(String),
}
