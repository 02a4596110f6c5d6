//! What a procedure asks of its runner.

use std::convert::Infallible;
use std::fmt;

use serde_json::Value;

use super::moves::{Failure, manifests};
use super::raw;
use crate::objects::{Kind, Ref, kubectl};
use crate::{Text, words};

#[derive(Clone, Debug, PartialEq)]
pub enum Next<P, W = Infallible> {
    Write(Write),
    /// Something that is no request to the server.
    Work(W),
    Wait(Wait),
    /// It has learnt something, and goes on as this once the journal has it.
    Checkpoint(P),
    /// The goal cannot be reached.
    Fail(Failure),
    /// The change is made.
    Done(Option<Notice>),
    /// It ends without its change.
    Abandoned(Option<Notice>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub object: Ref,
    pub request: Request,
    /// What to tell the user once it is made, if anything.
    pub summary: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// A merge patch.
    Patch(ObjectVersion, Value),
    PatchStatus(ObjectVersion, Value),
    Delete(ObjectVersion),
    /// Deletes an object that is to be made again, and keeps what it owns.
    DeleteOrphaning(ObjectVersion),
    Create(Value),
    /// Deletes a pod within its disruption budgets.
    Evict(ObjectVersion),
    /// The same, unless anything about it has changed, such as its having no node.
    EvictUnchanged(ObjectVersion),
}

/// The one version of the one object for which a write holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectVersion {
    pub uid: String,
    pub resource_version: String,
}

/// Something that only the cluster can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    /// A retained volume still has the finalizer that would delete its disk.
    Provisioner(Ref),
    /// A deleted object still owns its dependents.
    Collector(Ref, ObjectVersion),
    Finalizers(Ref),
    /// Its controller is to take in a change.
    Controller(Ref),
    Binding {
        volume: Ref,
        claim: Option<Ref>,
    },
    /// The policy that holds pods off is to come into force, or to go out of it.
    Hold,
    Release,
    Gone(Ref),
    /// This node still has a volume attached.
    Detachment(Ref),
    /// Each of these has the last error, if there is one.
    Snapshot(Ref, Option<Text>),
    Volume(Ref, Option<Text>),
    Attachment(Ref, Option<Text>),
    Helper(Ref, Option<Text>),
    /// A node in this zone.
    Node(Text, Option<Text>),
    /// Something has a finalizer on this claim.
    Holder(Ref, Text),
    /// This pod, or another replica, is to be ready.
    StandIn(Ref),
    /// This database is to have another primary, and its former one to be ready.
    Switchover(Ref),
    /// The pods of these claims are to come back. Touching `wake` may hasten that.
    Pods {
        claims: Vec<Ref>,
        wake: Vec<Ref>,
        state: Text,
    },
    /// The procedure ends this wait by itself, so no timeout does.
    Moment(String),
}

/// What a procedure leaves otherwise than planned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    Deleted(Ref),
    Replaced(Ref),
    /// Someone else may have chosen Retain, in place of this policy.
    PolicyKept(Ref, String),
    ClaimGone(Ref),
    /// The claim went just as the volume got its policy back.
    RetainedLate(Ref),
    /// An existing volume was the target of a copy that was given up.
    PartlyFilled(Ref),
    /// A provisioner's volume was given up, and may be storage that existed before.
    NotShownNew(Ref),
    /// No pod has mounted the new volume of this claim.
    SnapshotKept(Ref),
}

impl<P> Next<P> {
    pub(super) fn end(is_made: bool, notice: Option<Notice>) -> Self {
        if is_made { Self::Done(notice) } else { Self::Abandoned(notice) }
    }
}

impl Request {
    pub fn version(&self) -> Option<&ObjectVersion> {
        match self {
            Self::Patch(version, _)
            | Self::PatchStatus(version, _)
            | Self::Delete(version)
            | Self::DeleteOrphaning(version)
            | Self::Evict(version)
            | Self::EvictUnchanged(version) => Some(version),
            Self::Create(_) => None,
        }
    }
}

impl ObjectVersion {
    pub fn of(object: &Value) -> Self {
        let resource_version = raw::text(&object["metadata"]["resourceVersion"]).to_owned();
        Self { uid: raw::uid(object).to_owned(), resource_version }
    }
}

impl Wait {
    /// The same without its last error, which is no reason to wait longer.
    pub fn subject(&self) -> Self {
        match self {
            Self::Snapshot(claim, _) => Self::Snapshot(claim.clone(), None),
            Self::Volume(claim, _) => Self::Volume(claim.clone(), None),
            Self::Attachment(claim, _) => Self::Attachment(claim.clone(), None),
            Self::Helper(pod, _) => Self::Helper(pod.clone(), None),
            Self::Node(zone, _) => Self::Node(zone.clone(), None),
            Self::Pods { claims, .. } => {
                Self::Pods { claims: claims.clone(), wake: Vec::new(), state: Text::EMPTY }
            }
            other => other.clone(),
        }
    }

    /// Whether a change of this object can end it.
    pub(super) fn hangs_on(&self, object: &Ref) -> bool {
        let is = |kind| object.known_kind() == Some(kind);
        let is_storage = is(Kind::PersistentVolumeClaim) || is(Kind::PersistentVolume);
        match self {
            Self::Hold | Self::Release => false,
            Self::Provisioner(awaited) | Self::Gone(awaited) => object == awaited,
            Self::Snapshot(..) => is(Kind::VolumeSnapshot),
            Self::Volume(..) => {
                is(Kind::PersistentVolume) || object.name.starts_with(manifests::PREFIX)
            }
            Self::Binding { .. } => is_storage,
            _ => true,
        }
    }

    /// The objects whose controllers would otherwise look again only in their next round.
    pub fn wakes(&self) -> &[Ref] {
        match self {
            Self::Binding { claim, .. } => claim.as_slice(),
            Self::Pods { wake, .. } => wake,
            _ => &[],
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let aside =
            |said: &Option<Text>| said.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        match self {
            Self::Provisioner(volume) => write!(f, "the provisioner to let go of {volume}"),
            Self::Collector(object, _) => {
                write!(f, "the garbage collector to release whatever {object} owns")
            }
            Self::Finalizers(object) => write!(f, "the finalizers of {object} to be lifted"),
            Self::Controller(object) => {
                write!(f, "the controller of {object} to take in the change")
            }
            Self::Binding { volume, .. } => write!(f, "{volume} to be Bound"),
            Self::Hold => write!(f, "the hold to come into force"),
            Self::Release => write!(f, "the hold to go out of force"),
            Self::Gone(object) => write!(f, "{object} to go"),
            Self::Detachment(node) => write!(f, "{node} to detach the disk"),
            Self::Snapshot(claim, said) => write!(f, "the snapshot of {claim}{}", aside(said)),
            Self::Volume(claim, said) => write!(f, "the new volume of {claim}{}", aside(said)),
            Self::Attachment(claim, said) => {
                write!(f, "the trial volume of {claim} to be attached{}", aside(said))
            }
            Self::Helper(pod, said) => write!(f, "{pod} to start{}", aside(said)),
            Self::Node(zone, said) => write!(f, "a node in {zone}{}", aside(said)),
            Self::Holder(claim, holder) => write!(f, "{holder} to let go of {claim}"),
            Self::StandIn(pod) => write!(f, "{pod} or another replica to be ready"),
            Self::Switchover(database) => write!(f, "{database} to switch over"),
            Self::Pods { claims, state, .. } => {
                write!(f, "the pods of {} ({state})", words::listed(claims))
            }
            Self::Moment(what) => f.write_str(what),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deleted(object) => {
                write!(f, "someone else has deleted {object}, so it is left deleted")
            }
            Self::Replaced(object) => {
                write!(f, "someone else has made {object} again, so it is left as it is")
            }
            Self::PolicyKept(volume, policy) => write!(
                f,
                "{volume} is left with policy Retain, since someone may have chosen that meanwhile. \
                 If nobody did, set it back to {policy}: `{}`",
                kubectl("patch", volume, &["-p", &super::volume::policy(policy).to_string()])
            ),
            Self::ClaimGone(volume) => write!(
                f,
                "{volume} or its claim was deleted meanwhile. Its policy stays Retain, so its \
                 disk is kept until you delete that yourself"
            ),
            Self::PartlyFilled(volume) => write!(
                f,
                "{volume} holds part of the copy, and stays Released. To use it again, clear it \
                 and remove its claimRef"
            ),
            Self::NotShownNew(volume) => write!(
                f,
                "{volume} stays Released with policy Retain, since its storage may have existed \
                 before. `{}` removes the object, and leaves the storage as it is",
                kubectl("delete", volume, &[])
            ),
            Self::SnapshotKept(claim) => write!(
                f,
                "the snapshot of {claim} is kept until `move --prune`, since no pod has shown that \
                 the new volume works"
            ),
            // Retain does not stop a deletion that the provisioner has begun.
            Self::RetainedLate(volume) => write!(
                f,
                "{volume} or its claim was deleted meanwhile. Its policy stays Retain, but was \
                 not at that moment, so check that its disk still exists"
            ),
        }
    }
}
