//! Leaves nothing of a move behind but the old disks, and nothing at all of one that is rolled back.

use serde_json::{Value, json};

use super::Move;
use super::{Disk, Flow, Part, delete, patch};
use crate::objects::Kind;
use crate::procedure::raw;
use crate::procedure::volume::{self, Binding, POLICY, RETAIN};
use crate::procedure::{Notice, Procedure, Seen, Unread};

impl Move {
    /// As a later run takes it over. To set Retain on a volume that has it leaves no trace, so the
    /// one that a claim had meanwhile may be meant to stay retained.
    pub fn resumed(&self, seen: &Seen) -> Result<Self, Unread> {
        let mut record = self.clone();
        for claim in &mut record.claims {
            let bound = seen.get(&claim.transfer.claim)?.map(|it| &it["spec"]["volumeName"]);
            let disks = claim.old.iter_mut().chain(&mut claim.new);
            for disk in disks.filter(|disk| bound.is_some_and(|it| it == disk.name.as_str())) {
                disk.keeps_retain |= seen.get(&disk.reference())?.is_some_and(volume::is_retained);
            }
        }
        Ok(record)
    }

    /// The volumes that it has ended on without giving them their policy.
    pub fn policies_kept(&self) -> impl Iterator<Item = Notice> {
        self.claims.iter().filter_map(|claim| {
            let (disk, policy) = match self.outcome()? {
                true => claim.new.as_ref().map(|new| (new, claim.final_policy(new)))?,
                false => claim.old.as_ref().map(|old| (old, old.policy.as_str()))?,
            };
            (disk.keeps_retain && policy != RETAIN)
                .then(|| Notice::PolicyKept(disk.reference(), policy.to_owned()))
        })
    }
}

impl Part<'_> {
    /// Deletes what only served to make the new volume.
    pub(super) fn delete_scaffolding(self) -> Flow {
        self.way().tidy(self)?;
        if self.claim.transfer.recipe.has_own_class {
            delete(self.seen, &self.blueprint().own(Kind::StorageClass), None)?;
        }
        Ok(())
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
        let mut back = volume::unmarked();
        let is_ours = volume::is_retained(found)
            && !disk.keeps_retain
            && volume::is_their_policy(found, disk.declared_retain) != Some(true);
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
