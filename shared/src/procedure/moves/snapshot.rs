//! Moving by snapshot. A first one is taken and restored on trial while the pod runs.

use serde_json::Value;

use super::failure::is_final;
use super::manifests::Cut;
use super::{Failure, Flow, Part, Rehearsal, create, delete, fail, wait};
use crate::drivers::{self, errors::code_of};
use crate::objects::Kind;
use crate::plan::moves::Method;
use crate::procedure::Wait;
use crate::procedure::volume::{self, Binding};

/// How long the trial volume is given to free its space, in seconds.
const DELETION_TIME: i64 = 10;
/// How backends say that they snapshot only a disk that is at rest.
const IN_USE: [&str; 5] = ["in use", "in-use", "is attached", "is mounted", "must be detached"];

impl<'a> Part<'a> {
    pub(super) fn request_first_snapshot(self) -> Flow {
        self.prepare_snapshots()?;
        self.trial_source().map_or(Ok(()), |cut| self.request_snapshot(cut))
    }

    pub(super) fn request_snapshot(self, cut: Cut) -> Flow {
        let Method::Snapshot { snapshot_class } = self.method() else { return Ok(()) };
        if self.claim.new.is_some() {
            return Ok(());
        }
        let summary = match cut {
            Cut::First => format!("take a first snapshot of {}, while its pod runs", self.name()),
            Cut::Last => format!("snapshot {}", self.name()),
        };
        let manifest = || Ok(self.blueprint().snapshot(cut, snapshot_class.as_ref()));
        create(self.seen, &self.blueprint().snapshot_name(cut), manifest, summary).map(drop)
    }

    pub(super) fn ready_snapshot(self, cut: Cut) -> Flow<&'a Value> {
        let found = self.seen.get(&self.blueprint().snapshot_name(cut))?;
        let snapshot = found.unwrap_or(&Value::Null);
        match snapshot["status"]["error"]["message"].as_str() {
            _ if snapshot["status"]["readyToUse"] == true => Ok(snapshot),
            Some(said) if cut == Cut::First && IN_USE.iter().any(|words| said.contains(words)) => {
                self.note(|claim| claim.rehearsal = Rehearsal::Passed)
            }
            Some(said) if is_final(said) => fail(Failure::Snapshot(said.into())),
            said => wait(Wait::Snapshot(self.name().clone(), said.map(Into::into))),
        }
    }

    /// The trial volume is made as the real one will be, and given up as a rollback would.
    pub(super) fn try_restore(self) -> Flow {
        self.ensure_class()?;
        match self.claim.rehearsal {
            Rehearsal::Due => {
                self.stage(self.trial_source())?;
                self.try_attaching()?;
                self.note(|claim| claim.rehearsal = Rehearsal::Passed)
            }
            Rehearsal::Passed => {
                self.end_trial()?;
                self.note(|claim| {
                    claim.new = None;
                    claim.rehearsal = Rehearsal::Over;
                })
            }
            Rehearsal::Over => Ok(()),
        }
    }

    pub(super) fn is_on_trial(self) -> bool {
        self.claim.rehearsal != Rehearsal::Over
    }

    /// Where a first snapshot would get in the way of the last, the trial volume is empty.
    fn trial_source(self) -> Option<Cut> {
        let snapshots = &drivers::profile(&self.claim.transfer.recipe.provisioner).snapshots;
        (self.claim.rehearsal == Rehearsal::Due && !snapshots.cannot_be_tried).then_some(Cut::First)
    }

    fn try_attaching(self) -> Flow {
        let disk = self.claim.new.as_ref().filter(|_| self.claim.transfer.recipe.tries_attaching);
        let Some(disk) = disk else { return Ok(()) };
        let (name, node) = (self.blueprint().own(Kind::VolumeAttachment), self.record.node_name());
        let summary = format!("attach the trial volume to {node}");
        let found =
            create(self.seen, &name, || Ok(self.blueprint().attachment(&disk.name)), summary)?;
        match found["status"]["attachError"]["message"].as_str() {
            _ if found["status"]["attached"] == true => Ok(()),
            // The pod's own disk may have the last slot, and will give it up.
            Some(said) if code_of(said) == Some("ResourceExhausted") => Ok(()),
            Some(said) if is_final(said) => {
                fail(Failure::Attachment { node: node.into(), why: said.into() })
            }
            said => wait(Wait::Attachment(self.name().clone(), said.map(Into::into))),
        }
    }

    /// Returns whether the trial volume's attachment is still there.
    pub(super) fn detach_trial(self) -> Flow<bool> {
        let name = self.blueprint().own(Kind::VolumeAttachment);
        Ok(self.claim.transfer.recipe.tries_attaching && delete(self.seen, &name, None)?)
    }

    /// A first snapshot that is ready stays, since the last then has only the changes to store.
    fn end_trial(self) -> Flow {
        let first = self.seen.get(&self.blueprint().snapshot_name(Cut::First))?;
        if first.is_some_and(|snapshot| snapshot["status"]["readyToUse"] != true) {
            self.delete_snapshot(Cut::First)?;
        }
        if self.detach_trial()? {
            return wait(Wait::Gone(self.blueprint().own(Kind::VolumeAttachment)));
        }
        self.discard_new()?;
        if self.seen.get(&self.staging())?.is_some() {
            return wait(Wait::Gone(self.staging()));
        }
        match &self.claim.new {
            Some(disk) if self.find(disk)?.is_some() && self.view().is_within(DELETION_TIME)? => {
                wait(Wait::Moment(format!("the trial volume {} to go", disk.reference())))
            }
            _ => Ok(()),
        }
    }

    /// Makes the class, and the CSI twin of an in-tree volume, where the recipe needs them.
    fn prepare_snapshots(self) -> Flow {
        let (blueprint, seen) = (self.blueprint(), self.seen);
        if *self.method() == (Method::Snapshot { snapshot_class: None }) {
            let name = blueprint.own(Kind::VolumeSnapshotClass);
            let summary = format!("make {name}, for this move alone");
            create(seen, &name, || Ok(blueprint.snapshot_class()), summary)?;
        }
        let Some(handle) = &self.claim.transfer.recipe.twin else { return Ok(()) };
        let (volume, claim) = (
            blueprint.twin_name(Kind::PersistentVolume),
            blueprint.twin_name(Kind::PersistentVolumeClaim),
        );
        let summary = format!("make {volume}, by which the CSI driver can snapshot {handle}");
        let twin = create(seen, &volume, || Ok(blueprint.twin_volume(handle)), summary)?;
        create(seen, &claim, || Ok(blueprint.twin_claim()), None)?;
        match volume::binding(twin, seen)? {
            Binding::Firm if twin["status"]["phase"] == "Bound" => Ok(()),
            Binding::Firm | Binding::Pending => wait(Wait::Binding { volume, claim: Some(claim) }),
            Binding::Lost => fail(Failure::Changed(volume)),
        }
    }
}
