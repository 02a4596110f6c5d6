//! The objects that a move makes. All but the claims' successors bear its label.

mod claims;
mod classes;
mod hold;
mod pods;
mod resources;

use serde_json::{Value, json};

pub use self::hold::{
    BINDING, POLICY, binding, hold_names, is_held_by_name, policy, possible_holds,
};
pub use self::pods::{CONTAINER, INSTALL, OWN_PROGRAM, Side, placeholder, placeholder_name};
pub use self::resources::helper_resources;
use super::{ClaimMove, Move};
use crate::objects::{Kind, Ref};
use crate::procedure::raw::{self, MANAGER};
use crate::{Text, keys};

/// How the name of everything that a move makes begins.
pub const PREFIX: &str = "voltopo-move-";

/// Names and writes what is made for one claim.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    pub record: &'a Move,
    pub index: usize,
    pub claim: &'a ClaimMove,
}

/// Which of a claim's snapshots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// Taken while the pod runs, to try the restore.
    First,
    Last,
}

impl Blueprint<'_> {
    /// The staging claim, or a class or attachment of the move's own.
    pub fn own(self, kind: Kind) -> Ref {
        self.named(kind, "")
    }

    pub fn snapshot_name(self, cut: Cut) -> Ref {
        self.named(Kind::VolumeSnapshot, if cut == Cut::First { "-first" } else { "" })
    }

    /// The CSI volume of an in-tree disk, or its claim.
    pub fn twin_name(self, kind: Kind) -> Ref {
        self.named(kind, "-twin")
    }

    /// The claim of which the snapshots are taken.
    pub fn snapshot_source(self) -> Ref {
        match self.claim.transfer.recipe.twin {
            Some(_) => self.twin_name(Kind::PersistentVolumeClaim),
            None => self.claim.transfer.claim.clone(),
        }
    }

    pub fn snapshot(self, cut: Cut, class: Option<&Text>) -> Value {
        let own_class = self.own(Kind::VolumeSnapshotClass);
        let spec = json!({
            "volumeSnapshotClassName": class.unwrap_or(&own_class.name),
            "source": {"persistentVolumeClaimName": self.snapshot_source().name},
        });
        object(self.record, &self.snapshot_name(cut), &json!({"spec": spec}))
    }

    /// Asks a driver to attach a volume to the move's node, with no pod and so no image.
    pub fn attachment(self, volume: &Text) -> Value {
        let spec = json!({
            "attacher": self.claim.transfer.recipe.provisioner,
            "nodeName": self.record.node_name(),
            "source": {"persistentVolumeName": volume},
        });
        object(self.record, &self.own(Kind::VolumeAttachment), &json!({"spec": spec}))
    }

    fn named(self, kind: Kind, ending: &str) -> Ref {
        let name = name(self.record, &format!("-{}{ending}", self.index));
        match kind.is_namespaced() {
            true => Ref::new(kind, &self.claim.transfer.claim.namespace, &name),
            false => Ref::cluster_scoped(kind, &name),
        }
    }
}

fn name(record: &Move, ending: &str) -> Text {
    format!("{PREFIX}{}{ending}", record.id).into()
}

/// An object of a move's, with these fields. Those that are null are left out.
fn object(record: &Move, name: &Ref, fields: &Value) -> Value {
    let labels = json!({keys::MOVE: record.id, "app.kubernetes.io/managed-by": MANAGER});
    let head = json!({
        "apiVersion": name.known_kind().map(Kind::api_version),
        "kind": name.kind,
        "metadata": {"name": name.name, "labels": labels},
    });
    raw::merged(&head, fields)
}
