//! Leaves nothing of a move behind but the old disks, and nothing at all of one that is rolled back.

use serde_json::{Value, json};

use super::manifests::Cut;
use super::{Disk, Flow, Part, delete, patch, wait};
use crate::keys;
use crate::objects::{Kind, Ref};
use crate::plan::moves::Method;
use crate::procedure::volume::{self, Binding, POLICY, RETAIN};
use crate::procedure::{Wait, raw};

const RESTORING: &str = "provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection";
/// How long a deleted staging claim is given to go, in seconds.
const WITHDRAWAL_TIME: i64 = 20;

impl Part<'_> {
    /// Deletes what only served to make the new volume.
    pub(super) fn delete_scaffolding(self) -> Flow {
        let (blueprint, recipe) = (self.blueprint(), &self.claim.transfer.recipe);
        self.delete_snapshot(Cut::First)?;
        if recipe.twin.is_some() {
            delete(self.seen, &blueprint.twin_name(Kind::PersistentVolumeClaim), None)?;
            delete(self.seen, &blueprint.twin_name(Kind::PersistentVolume), None)?;
        }
        if recipe.has_own_class {
            delete(self.seen, &blueprint.own(Kind::StorageClass), None)?;
        }
        self.make_deletable(Cut::Last)
    }

    /// A class of the move's own stays for as long as a snapshot names it.
    pub(super) fn delete_last_snapshot(self) -> Flow {
        self.delete_snapshot(Cut::Last)?;
        if *self.method() == (Method::Snapshot { snapshot_class: None }) {
            delete(self.seen, &self.blueprint().own(Kind::VolumeSnapshotClass), None)?;
        }
        Ok(())
    }

    pub(super) fn delete_snapshot(self, cut: Cut) -> Flow {
        if !matches!(self.method(), Method::Snapshot { .. }) {
            return Ok(());
        }
        self.make_deletable(cut)?;
        self.end_restore(cut)?;
        let which = if cut == Cut::First { "first snapshot" } else { "snapshot" };
        let summary = format!("delete the {which} of {}", self.name());
        delete(self.seen, &self.blueprint().snapshot_name(cut), summary).map(drop)
    }

    /// The provisioner never takes its finalizer off a snapshot whose restore was given up, and
    /// the snapshot controller puts off a deletion for many minutes if it still sees that claim.
    fn end_restore(self, cut: Cut) -> Flow {
        let name = self.blueprint().snapshot_name(cut);
        let Some(snapshot) = self.seen.get(&name)? else { return Ok(()) };
        let staging = self.seen.get(&self.staging())?;
        if staging.is_some_and(raw::is_terminating) && self.view().is_within(WITHDRAWAL_TIME)? {
            return wait(Wait::Moment(format!("{} to go", self.staging())));
        }
        let others: Vec<_> = raw::finalizers(snapshot).filter(|it| *it != RESTORING).collect();
        if others.len() == raw::finalizers(snapshot).count() {
            return Ok(());
        }
        patch(&name, snapshot, json!({"metadata": {"finalizers": others}}), None)
    }

    /// A class that retains its snapshots would leave this one in the cloud for good.
    fn make_deletable(self, cut: Cut) -> Flow {
        if !matches!(self.method(), Method::Snapshot { .. }) {
            return Ok(());
        }
        let snapshot = self.seen.get(&self.blueprint().snapshot_name(cut))?.unwrap_or(&Value::Null);
        let Some(content) = snapshot["status"]["boundVolumeSnapshotContentName"].as_str() else {
            return Ok(());
        };
        let content = Ref::cluster_scoped(Kind::VolumeSnapshotContent, &content.into());
        let is_kept = |found: &&Value| {
            found["spec"]["deletionPolicy"] == RETAIN
                && found["spec"]["volumeSnapshotRef"]["uid"] == raw::uid(snapshot)
        };
        match self.seen.get(&content)?.filter(is_kept) {
            Some(found) => {
                patch(&content, found, json!({"spec": {"deletionPolicy": "Delete"}}), None)
            }
            None => Ok(()),
        }
    }

    pub(super) fn settle_new(self) -> Flow {
        let Some(disk) = &self.claim.new else { return Ok(()) };
        let is_the_claims = |found: &&Value| volume::claim(found).as_ref() == Some(self.name());
        match self.find(disk)?.filter(is_the_claims) {
            Some(found) if !found["spec"]["claimRef"]["uid"].is_null() => {
                self.give_back(disk, found, self.claim.final_policy(disk))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn restore_old(self) -> Flow {
        let Some(disk) = &self.claim.old else { return Ok(()) };
        let marked = self.find(disk)?.filter(|found| self.record.has_made(found));
        marked.map_or(Ok(()), |found| self.give_back(disk, found, &disk.policy))
    }

    /// Takes our marks off a volume and gives it a policy, but only while its claim stays.
    fn give_back(self, disk: &Disk, found: &Value, policy: &str) -> Flow {
        let mut back = json!({"metadata": {"labels": {keys::MOVE: null}, "annotations": {keys::FORMER_POLICY: null}}});
        let is_ours = volume::is_retained(found)
            && raw::is_set_by_us(found, &["spec", POLICY]) != Some(false);
        if is_ours {
            back["spec"][POLICY] = json!(policy);
        }
        if raw::shows(found, &back) || volume::binding(found, self.seen)? != Binding::Firm {
            return Ok(());
        }
        let name = disk.reference();
        patch(&name, found, back, is_ours.then(|| format!("set the policy of {name} to {policy}")))
    }
}
