//! Leaves nothing of a move behind but the old disks, and nothing at all of one that is rolled back.

use serde_json::{Value, json};

use super::{Disk, Flow, Part, delete, patch};
use crate::keys;
use crate::objects::Kind;
use crate::procedure::raw;
use crate::procedure::volume::{self, Binding, POLICY};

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
