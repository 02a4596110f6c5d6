//! A move as the journal keeps it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Downtime, manifests, ways};
use crate::model::cloudnative_pg;
use crate::objects::volume_move::Identity;
use crate::objects::{Kind, Ref};
use crate::plan::moves::{NewNode, Transfer};
use crate::procedure::raw;
use crate::procedure::volume::{POLICY, RETAIN};
use crate::{Text, keys};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    /// Its run's, which names everything that it makes.
    pub id: String,
    pub summary: String,
    /// The VolumeMove that says when it may stop pods, and whether it is still wanted.
    pub request: Option<Identity>,
    /// The name and labels of the node for which the new volumes are made. A move back has none,
    /// and nor has one whose `new_node` is yet to come.
    pub node: Option<Value>,
    pub new_node: Option<NewNode>,
    /// The nodes to fall back on.
    pub spares: Vec<Text>,
    /// The annotation that keeps an autoscaler from removing the node.
    pub guard: Option<Text>,
    /// The helper pods' image, and their requests and limits.
    pub image: String,
    pub helper_resources: Value,
    /// Whether that image is voltopo's own. Any other is sent the program.
    pub has_own_image: bool,
    /// Whether a copy may go without the attributes that its target cannot hold.
    pub is_lenient: bool,
    /// Whether pods run on the old disks, so that all that can be is done before they stop.
    pub is_warm: bool,
    pub passes: Passes,
    /// For how long pods may be held, in seconds.
    pub max_downtime: Option<i64>,
    pub outages: Vec<Outage>,
    /// Known once the pods were seen to be back.
    pub downtime: Option<Vec<Downtime>>,
    /// The name of its hold's policy and binding.
    pub hold: Text,
    /// When its hold lapses, in Unix seconds.
    pub held_until: Option<i64>,
    /// The pods that used the claims when it began.
    pub pods: Vec<Ref>,
    /// Their direct controllers, which back off while they are refused.
    pub controllers: Vec<Ref>,
    /// Their siblings, of which one must be ready before they stop.
    pub stand_ins: Vec<Ref>,
    /// The CloudNativePG cluster that must get another primary before they stop.
    pub switchover: Option<Ref>,
    pub writers: Vec<Writer>,
    pub expected: Expected,
    pub claims: Vec<ClaimMove>,
    pub stage: Stage,
    /// Why it was given up, or no longer waited for.
    pub setback: Option<Text>,
    /// Whether that was only its window's end, so that it may be begun again.
    pub is_postponed: bool,
    /// When it last noted something, in Unix seconds. Short waits count from there.
    pub noted: i64,
}

/// The passes that a move's copies make together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Passes {
    /// The number of the next. None is used twice.
    pub next: u64,
    /// How long each has taken since the pods last started.
    pub milliseconds: Vec<u64>,
}

/// A pod that the move has evicted, and when, in Unix seconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub pod: Ref,
    pub since: i64,
}

/// How many pods must have mounted the claims in the end, and how many of them be ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expected {
    pub mounted: usize,
    pub ready: usize,
}

/// A pod that has run on an old disk, and that no kubelet has reported as ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Writer {
    pub pod: Ref,
    pub uid: String,
    /// How long its kubelet lets it run on, in seconds.
    pub grace: i64,
    /// A resourceVersion of the cluster at which it existed. None once it has vanished.
    pub seen_after: Option<String>,
    /// When that was found.
    pub at: i64,
}

/// One of its claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimMove {
    pub transfer: Transfer,
    /// The claim as it was last seen.
    pub original: Value,
    pub old: Option<Disk>,
    /// Known once the staging claim is bound, or from the start for a move back.
    pub new: Option<Disk>,
    pub rehearsal: Rehearsal,
    /// How long the trial volume took to be restored, in seconds.
    pub restored_in: Option<i64>,
    pub copy: CopyState,
    pub meter: Meter,
    /// Something that the new volume held before the move had written to it.
    pub found: Option<Text>,
    /// The turn in which the copy was verified.
    pub copied_in: Option<u64>,
    /// The right to steer the copy. The staging claim has the number of the newest. It is this
    /// process's alone: one that takes over must take a turn of its own.
    #[serde(skip)]
    pub turn: Option<u64>,
}

/// How a copy gets on, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meter {
    /// What the finished passes have sent, and the present one.
    pub sent: u64,
    pub sending: u64,
    /// What that has yet to read, and how fast it reads.
    pub left: u64,
    pub per_second: u64,
}

/// A volume as it was when the move first saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    pub name: Text,
    pub uid: String,
    pub policy: String,
    pub claim_ref: Value,
    /// Whether its object was made for its claim. The storage behind it may be older.
    pub is_provisioned: bool,
    /// Whether it lay retained behind the claim during an interruption.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_retain: bool,
    /// Whether the manifest last applied to it said Retain even then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub declared_retain: bool,
}

/// The trial of a restore, while the pod runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Rehearsal {
    Due,
    /// Its volume is to be given up again.
    Passed,
    /// The same, and the data are then to be copied.
    Failed(Text),
    #[default]
    Over,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CopyState {
    #[default]
    Unchecked,
    /// The target was found empty, so whatever is on it is ours.
    Checked,
    /// Something may have been written to it.
    Begun,
    /// The last pass has been read back.
    Verified,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// The old disks are retained, and all that can fail is tried. The pods still run.
    #[default]
    Preparing,
    /// New pods are held off.
    Holding,
    /// Those that run are evicted.
    Stopping,
    /// These attachments, and any pod that vanished, may still have writes to flush.
    Detaching(Vec<Ref>),
    /// The new volumes get their data.
    Filling,
    /// They leave their staging claims, and are reserved for the old claims' names.
    Reserving,
    /// Each claim is deleted and made again.
    Swapping,
    /// The hold is lifted, and what was made on the way is deleted.
    Releasing,
    /// The pods come back. Only then do the snapshots go.
    Settling,
    /// The hold has lapsed, so the pods may have written again. It goes back to `Preparing`.
    Rewinding,
    RollingBack,
    Made,
    Abandoned,
}

impl Move {
    pub fn namespace(&self) -> Text {
        self.claims.first().map(|it| it.transfer.claim.namespace.clone()).unwrap_or_default()
    }

    pub fn claim_names(&self) -> Vec<Ref> {
        self.claims.iter().map(|claim| claim.transfer.claim.clone()).collect()
    }

    /// Takes this node as the one for which the new volumes are made.
    pub fn choose_node(&mut self, node: &Value) {
        let metadata = &node["metadata"];
        self.node =
            Some(json!({"metadata": {"name": metadata["name"], "labels": metadata["labels"]}}));
    }

    pub(super) fn node_name(&self) -> &str {
        self.node.as_ref().map_or("", raw::name)
    }

    pub(super) fn has_made(&self, object: &Value) -> bool {
        object["metadata"]["labels"][keys::MOVE] == self.id.as_str()
    }

    /// Notes the first eviction of a pod.
    pub fn note_eviction(&mut self, pod: &Ref, now: i64) {
        if self.outages.iter().all(|outage| outage.pod != *pod) {
            self.outages.push(Outage { pod: pod.clone(), since: now });
        }
    }

    /// Whether a run that was killed may have sent the deletion of an old claim.
    pub fn is_committed(&self) -> bool {
        matches!(self.stage, Stage::Swapping | Stage::Releasing | Stage::Settling | Stage::Made)
    }

    /// Whether its pods may stay down until someone ends it, since its hold no longer lapses.
    pub fn is_past_lapsing(&self) -> bool {
        self.is_committed() || matches!(self.stage, Stage::Reserving | Stage::RollingBack)
    }

    /// Whether what it has read a moment ago may serve on the way to `next`. Each stage looks
    /// afresh, and so does every step back.
    pub fn may_remember(&self, next: &Self) -> bool {
        self.stage == next.stage && !matches!(self.stage, Stage::Rewinding | Stage::RollingBack)
    }

    /// Whether its hold may be in force.
    pub fn is_holding(&self) -> bool {
        !matches!(self.stage, Stage::Preparing | Stage::Settling | Stage::Made | Stage::Abandoned)
    }

    /// What it leaves while it is unfinished, in words.
    pub fn aftermath(&self) -> &'static str {
        match self.stage {
            Stage::Preparing => "Its pods are as they were.",
            Stage::Swapping => {
                "Its pods are held off, and a claim may be missing. Both disks are retained."
            }
            Stage::Releasing => {
                "The claims have their new disks, and the pods may still be held off."
            }
            Stage::Settling => "The claims have their new disks, and the pods are free to start.",
            _ if self.held_until.is_some() => {
                "The claims still have their old disks, on which the pods start again within two \
                 minutes of the interruption."
            }
            _ => "Its pods may be held off. The claims still have their old disks.",
        }
    }

    /// Whether each object that it names is of the kind that a move would name there.
    pub fn is_sound(&self) -> bool {
        let namespace = self.namespace();
        let is =
            |kind, object: &Ref| object.known_kind() == Some(kind) && object.namespace == namespace;
        let is_claim = |claim: &ClaimMove| {
            is(Kind::PersistentVolumeClaim, &claim.transfer.claim)
                && raw::name(&claim.original) == claim.transfer.claim.name.as_str()
        };
        let writers = self.writers.iter().map(|writer| &writer.pod);
        self.claims.iter().all(is_claim)
            && self.pods.iter().chain(&self.stand_ins).chain(writers).all(|pod| is(Kind::Pod, pod))
            && self.hold.starts_with(manifests::PREFIX)
            && self
                .switchover
                .iter()
                .all(|it| it.kind == cloudnative_pg::KIND && it.namespace == namespace)
            && self.controllers.iter().all(|controller| controller.namespace == namespace)
            && self.guard.as_ref().is_none_or(|guard| {
                [keys::DO_NOT_DISRUPT, keys::SCALE_DOWN_DISABLED].contains(&guard.as_str())
            })
    }
}

impl ClaimMove {
    pub fn new(transfer: Transfer, original: Value, old: Option<Disk>) -> Self {
        Self {
            transfer,
            original,
            old,
            new: None,
            rehearsal: Rehearsal::Over,
            restored_in: None,
            copy: CopyState::Unchecked,
            meter: Meter::default(),
            found: None,
            copied_in: None,
            turn: None,
        }
    }

    /// Whether there was no claim, so that `original` is one that the move has thought up.
    pub(super) fn was_gone(&self) -> bool {
        raw::uid(&self.original).is_empty()
    }

    pub fn is_block(&self) -> bool {
        self.original["spec"]["volumeMode"] == "Block"
    }

    pub(super) fn is_staged(&self) -> bool {
        ways::of(&self.transfer).stages(self)
    }

    pub fn changes_class(&self) -> bool {
        let beta = &self.original["metadata"]["annotations"][keys::BETA_CLASS];
        let class = beta.as_str().unwrap_or(raw::text(&self.original["spec"]["storageClassName"]));
        class != self.transfer.class.as_str()
    }

    /// The policy of the new volume in the end. Another class can bring Retain, and never ends it.
    pub(super) fn final_policy<'a>(&'a self, new: &'a Disk) -> &'a str {
        let old = self.old.as_ref().filter(|_| !self.transfer.method.is_back());
        match old {
            Some(old) if old.policy == RETAIN => RETAIN,
            Some(old) if new.is_provisioned && !self.changes_class() => &old.policy,
            _ => &new.policy,
        }
    }
}

impl Disk {
    pub fn of(volume: &Value) -> Self {
        let annotations = &volume["metadata"]["annotations"];
        Self {
            name: raw::name(volume).into(),
            uid: raw::uid(volume).to_owned(),
            policy: raw::text(&volume["spec"][POLICY]).to_owned(),
            claim_ref: volume["spec"]["claimRef"].clone(),
            // The volume controller leaves its mark on each volume that it pairs with a claim.
            is_provisioned: annotations[keys::BOUND_BY_CONTROLLER].is_null(),
            keeps_retain: false,
            declared_retain: crate::procedure::volume::declares_retain(volume),
        }
    }

    pub fn reference(&self) -> Ref {
        Ref::cluster_scoped(Kind::PersistentVolume, &self.name)
    }
}
