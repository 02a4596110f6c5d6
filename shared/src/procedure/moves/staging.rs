//! Gives a claim a new volume, under a staging claim that no pod knows.

use serde_json::Value;

use super::failure::is_final;
use super::{Disk, Failure, Flow, Part, create, fail, patch, wait, write};
use crate::model::cluster::Cluster;
use crate::objects::{Kind, Ref};
use crate::procedure::volume::{self, Binding, RETAIN};
use crate::procedure::{Request, Wait, raw};
use crate::{Snapshot, drivers, keys};

impl<'a> Part<'a> {
    /// Holds once the staging claim has a volume that is as planned: empty, or from this snapshot.
    pub(super) fn stage(self, snapshot: Option<&Value>) -> Flow {
        if let Some(disk) = &self.claim.new {
            return self.ensure_as_planned(disk);
        }
        let name = self.staging();
        let Some(staging) = self.seen.get(&name)? else {
            self.ensure_class()?;
            let present = self.old_claim()?.unwrap_or(&self.claim.original);
            let manifest = self.blueprint().staging(present, snapshot);
            let what = if self.is_on_trial() { "a trial" } else { "a new" };
            let summary = format!("ask for {what} volume for {}", self.name());
            return write(&name, Request::Create(manifest), summary);
        };
        if let Some(volume) = self.volume_of(staging)? {
            return self.note_new(volume);
        }
        let said = self.seen.last_failure(&name, staging)?;
        // A provisioner that has no room there hands the choice of a node back.
        let is_handed_back = self.claim.transfer.target.is_none()
            && staging["metadata"]["annotations"][keys::SELECTED_NODE].is_null();
        match said {
            Some(said) if is_final(&said) || is_handed_back => fail(Failure::Provisioning(said)),
            None if is_handed_back => fail(Failure::Provisioning("there is no room there".into())),
            said => wait(Wait::Volume(self.name().clone(), said)),
        }
    }

    pub(super) fn ensure_class(self) -> Flow {
        if !self.claim.transfer.recipe.has_own_class {
            return Ok(());
        }
        let name = self.blueprint().own(Kind::StorageClass);
        create(self.seen, &name, || self.own_class(), None).map(drop)
    }

    pub(super) fn own_class(self) -> Flow<Value> {
        let real = Ref::cluster_scoped(Kind::StorageClass, &self.claim.transfer.class);
        let old = self.claim.old.as_ref().map(|disk| self.get(disk)).transpose()?;
        match self.seen.get(&real)? {
            Some(found) => Ok(self.blueprint().class(found, old.unwrap_or(&Value::Null))),
            None => fail(Failure::Changed(real)),
        }
    }

    pub(super) fn volume_of(self, staging: &Value) -> Flow<Option<&'a Value>> {
        let name = raw::text(&staging["spec"]["volumeName"]);
        if name.is_empty() {
            return Ok(None);
        }
        let volume = self.seen.get(&Ref::cluster_scoped(Kind::PersistentVolume, &name.into()))?;
        Ok(volume.filter(|volume| volume["spec"]["claimRef"]["uid"] == raw::uid(staging)))
    }

    /// No object says beforehand what a provisioner will hand out, or where.
    fn ensure_as_planned(self, disk: &Disk) -> Flow {
        let (volume, transfer) = (self.get(disk)?, &self.claim.transfer);
        if !disk.is_provisioned && transfer.target.as_ref() != Some(&disk.name) {
            return fail(Failure::NotNew(disk.name.clone()));
        } else if self.overlaps_old(volume)? {
            return fail(Failure::SameStorage(disk.name.clone()));
        }
        let Some(node) = &self.record.node else { return Ok(()) };
        let decoded = [Kind::Node.decode_value(node), Kind::PersistentVolume.decode_value(volume)];
        let objects = decoded.into_iter().flatten().collect();
        let snapshot = Snapshot { objects, ..Snapshot::default() };
        let cluster = Cluster::new(&snapshot);
        let Some(new) = cluster.volume(&disk.name).filter(|it| !cluster.reach(it).is_empty())
        else {
            let node = self.record.node_name().into();
            return fail(Failure::Misplaced { volume: disk.name.clone(), node });
        };
        let default = drivers::profile(&transfer.recipe.provisioner).file_system;
        let named = new.file_system().map_or(default, |name| name.as_str());
        match &transfer.recipe.file_system {
            Some(old) if !old.eq_ignore_ascii_case(named) => {
                fail(Failure::FileSystem { old: old.clone(), new: named.into() })
            }
            _ => Ok(()),
        }
    }

    /// Whether a volume is the old one under another name, or a folder above or within it.
    pub(super) fn overlaps_old(self, volume: &Value) -> Flow<bool> {
        let Some(disk) = &self.claim.old else { return Ok(false) };
        Ok(self.find(disk)?.is_some_and(|old| volume::overlap(old, volume)))
    }

    /// The new volume must outlive its staging claim, and must not have lost it before now.
    pub(super) fn retain_new(self) -> Flow {
        let Some(disk) = &self.claim.new else { return Ok(()) };
        let (name, found) = (disk.reference(), self.get(disk)?);
        let is_back = self.method().is_back();
        let binding = if is_back { Binding::Firm } else { volume::binding(found, self.seen)? };
        match binding {
            _ if found["spec"]["claimRef"]["uid"] != disk.claim_ref["uid"] => {
                fail(Failure::Changed(name))
            }
            Binding::Lost => fail(Failure::Changed(name)),
            Binding::Pending => wait(Wait::Binding { volume: name, claim: volume::claim(found) }),
            // Its disk may be on its way out already.
            Binding::Firm if is_back && !volume::is_retained(found) => fail(Failure::Changed(name)),
            Binding::Firm if !volume::is_retained(found) => {
                patch(&name, found, volume::policy(RETAIN), None)
            }
            Binding::Firm if volume::has_deleter(found) => wait(Wait::Provisioner(name)),
            Binding::Firm => Ok(()),
        }
    }
}
