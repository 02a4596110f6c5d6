//! Gives up the new volume of a move that is rolled back, or of a trial.
//!
//! A provisioner can hand out a folder that exists, and deletes it whole. So a volume is deleted
//! only if something shows that it is new.

use serde_json::{Value, json};

use super::{CopyState, Disk, Flow, MoveView, Part, delete, manifests, patch, wait};
use crate::drivers::{self, Makes};
use crate::keys;
use crate::procedure::volume::{self, POLICY, RETAIN};
use crate::procedure::{Notice, Wait, raw};

/// How long a provisioner is given to finish what it has begun, in seconds.
const PROVISIONING_TIME: i64 = 15;

impl MoveView<'_> {
    /// What a rollback cannot put back as it was.
    pub(super) fn leftovers(self) -> Flow<Option<Notice>> {
        for part in self.parts() {
            if let (Some(disk), None) = (&part.claim.old, part.old_claim()?) {
                return Ok(Some(Notice::ClaimGone(disk.reference())));
            }
            let Some(disk) = part.claim.new.as_ref().filter(|_| part.claim.is_staged()) else {
                continue;
            };
            let is_left = part.find(disk)?.is_some_and(volume::is_retained);
            if is_left && disk.is_provisioned {
                return Ok(Some(Notice::NotShownNew(disk.reference())));
            } else if is_left && part.claim.copy >= CopyState::Begun {
                return Ok(Some(Notice::PartlyFilled(disk.reference())));
            }
        }
        Ok(None)
    }
}

impl Part<'_> {
    pub(super) fn discard_new(self) -> Flow {
        let staging = self.staging();
        let Some(disk) = &self.claim.new else { return self.withdraw_request() };
        let is_ours = |found: &&Value| {
            let claim = &found["spec"]["claimRef"];
            claim.is_null()
                || claim["uid"] == disk.claim_ref["uid"]
                || raw::shows(found, &self.reservation())
        };
        let Some(found) = self.find(disk)?.filter(is_ours) else {
            return delete(self.seen, &staging, None).map(drop);
        };
        let policy = match disk.is_provisioned {
            _ if self.method().is_back() => raw::text(&found["spec"][POLICY]),
            true if self.is_shown_new(found)? => "Delete",
            true => RETAIN,
            false if self.claim.copy < CopyState::Begun => return self.hand_back(disk, found),
            // It holds part of our copy, and is dealt with as any volume whose claim has gone.
            false => &disk.policy,
        };
        let name = disk.reference();
        let released = self.with_real_class(json!({"spec": {"claimRef": disk.claim_ref}}));
        let wanted = raw::merged(&released, &volume::policy(policy));
        if !raw::shows(found, &wanted) {
            return patch(&name, found, wanted, None);
        } else if policy == RETAIN && volume::has_deleter(found) {
            return wait(Wait::Provisioner(name));
        }
        let what = if self.is_on_trial() { "trial" } else { "new" };
        delete(self.seen, &staging, format!("give up the {what} volume {name}")).map(drop)
    }

    /// A volume that came after its claim had gone would be deleted, or kept, as its class says.
    fn withdraw_request(self) -> Flow {
        let name = self.staging();
        let Some(claim) = self.seen.get(&name)? else { return Ok(()) };
        if let Some(volume) = self.volume_of(claim)? {
            return self.note_new(volume);
        }
        let is_asked = claim["metadata"]["annotations"][keys::SELECTED_NODE].is_string()
            && !raw::is_terminating(claim)
            && self.seen.last_failure(&name, claim)?.is_none();
        if is_asked && self.view().is_within(PROVISIONING_TIME)? {
            return wait(Wait::Moment(format!("the volume that {name} has asked for")));
        }
        delete(self.seen, &name, None).map(drop)
    }

    fn is_shown_new(self, volume: &Value) -> Flow<bool> {
        if self.claim.found.is_some() || self.overlaps_old(volume)? {
            return Ok(false);
        }
        let makes = drivers::profile(&self.claim.transfer.recipe.provisioner).makes;
        Ok(self.way().vouches(self.claim)
            || makes != Makes::Unknown
            || has_a_name_of_its_own(volume))
    }

    /// An existing volume that nothing was written to may hold someone's data, and is made Available.
    fn hand_back(self, disk: &Disk, found: &Value) -> Flow {
        let (name, staging) = (disk.reference(), self.staging());
        if found["spec"]["claimRef"].is_null() {
            return match raw::shows(found, &volume::policy(&disk.policy)) {
                true => Ok(()),
                false if found["status"]["phase"] != "Available" => {
                    wait(Wait::Binding { volume: name, claim: None })
                }
                false => patch(&name, found, volume::policy(&disk.policy), None),
            };
        }
        if !volume::is_retained(found) {
            patch(&name, found, volume::policy(RETAIN), None)
        } else if volume::has_deleter(found) {
            wait(Wait::Provisioner(name))
        } else if delete(self.seen, &staging, None)? {
            wait(Wait::Gone(staging))
        } else {
            patch(&name, found, json!({"spec": {"claimRef": null}}), format!("hand {name} back"))
        }
    }
}

/// Whether its folder or disk is named after the volume or its staging claim, which never were before.
fn has_a_name_of_its_own(volume: &Value) -> bool {
    // The handles of shares list the volume's name beside the folder, whatever that is.
    let address = volume::address(volume).filter(|address| !address.contains('#'));
    let last =
        address.as_ref().and_then(|address| address.trim_end_matches('/').rsplit('/').next());
    let staging = raw::text(&volume["spec"]["claimRef"]["name"]);
    last.is_some_and(|last| {
        last.contains(raw::name(volume))
            || staging.starts_with(manifests::PREFIX) && last.contains(staging)
    })
}
