//! Keeps every pod off the claims, and scales nothing.
//!
//! An admission policy refuses a node for the pods that are known by their names, any other pod that
//! mounts a claim, and any claim of the same name but ours. Siblings are untouched, and can recover.

use serde_json::{Value, json};

use super::{Failure, Flow, Move, MoveView, create, delete, fail, manifests, wait, write};
use crate::objects::{Kind, Ref};
use crate::procedure::{ObjectVersion, Query, Request, Wait, raw};
use crate::{Text, words};

impl<'a> MoveView<'a> {
    /// A replica can have failed while the move was being prepared.
    pub(super) fn await_stand_in(self) -> Flow {
        for name in &self.record.stand_ins {
            if self
                .seen
                .get(name)?
                .is_some_and(|pod| raw::is_ready(pod) && !raw::is_terminating(pod))
            {
                return Ok(());
            }
        }
        self.record.stand_ins.first().map_or(Ok(()), |pod| wait(Wait::StandIn(pod.clone())))
    }

    pub(super) fn hold(self) -> Flow {
        let [binding, policy] = manifests::hold_names(&self.record.hold);
        if self.own(&policy)?.is_none() {
            self.find_a_free_name()?;
            create(self.seen, &binding, || Ok(manifests::binding(self.record)), None)?;
            let summary = format!("hold pods off {}", words::listed(self.record.claim_names()));
            let manifest = manifests::policy(self.record, Some(self.next_deadline()?));
            return write(&policy, Request::Create(manifest), summary);
        }
        self.ensure_held()?;
        if self.is_in_force()? { Ok(()) } else { wait(Wait::Hold) }
    }

    /// Holds if no other move has the hold's name.
    fn find_a_free_name(self) -> Flow {
        let is_free = |hold: &Text| -> Flow<bool> {
            let [binding, policy] = manifests::hold_names(hold);
            let is_ours = |it: &Value| self.record.has_made(it);
            Ok(self.seen.get(&binding)?.is_none_or(is_ours)
                && self.seen.get(&policy)?.is_none_or(is_ours))
        };
        if is_free(&self.record.hold)? {
            return Ok(());
        }
        self.release()?;
        // Moves that have met at one name must not all meet again at the first.
        let later = manifests::possible_holds().skip_while(|it| *it != self.record.hold);
        for hold in later.chain(manifests::possible_holds()) {
            if is_free(&hold)? {
                return self.note(|record| record.hold = hold);
            }
        }
        wait(Wait::Hold)
    }

    /// An object of the hold's name, unless it is another move's.
    pub(super) fn own(self, name: &Ref) -> Flow<Option<&'a Value>> {
        Ok(self.seen.get(name)?.filter(|found| self.record.has_made(found)))
    }

    pub(super) fn ensure_held(self) -> Flow {
        self.ensure_in_time()?;
        let [binding, policy] = manifests::hold_names(&self.record.hold);
        match (self.own(&binding)?, self.own(&policy)?) {
            (Some(_), Some(found)) => self.renew(&policy, found),
            _ => fail(Failure::HoldLifted),
        }
    }

    /// The scheduler backs off from a pod that the hold has refused, for up to ten seconds. Its
    /// controller makes a new one in far less.
    pub(super) fn renew_waiting_pods(self) -> Flow {
        let was_refused = |pod: &&Value| {
            let mut conditions = raw::items(&pod["status"]["conditions"]);
            conditions.any(|it| raw::text(&it["message"]).contains(&self.record.id))
        };
        for pod in self.users()?.filter(was_refused) {
            let mut owners = raw::items(&pod["metadata"]["ownerReferences"]);
            let comes_back =
                owners.any(|it| it["kind"] == "StatefulSet" || it["kind"] == "ReplicaSet");
            if comes_back && !has_node(pod) && !raw::is_terminating(pod) {
                let name = raw::reference(Kind::Pod, pod);
                let summary =
                    format!("have the waiting {name} made again, so that it is scheduled at once");
                return write(&name, Request::EvictUnchanged(ObjectVersion::of(pod)), summary);
            }
        }
        Ok(())
    }

    pub(super) fn release(self) -> Flow {
        for object in &manifests::hold_names(&self.record.hold) {
            let summary = (object.kind == manifests::BINDING).then(|| "lift the hold".to_owned());
            if self.own(object)?.is_some() {
                delete(self.seen, object, summary)?;
            }
        }
        Ok(())
    }

    pub(super) fn await_release(self) -> Flow {
        if self.is_in_force()? { wait(Wait::Release) } else { Ok(()) }
    }

    /// A policy takes a moment to be heard of, so the server is asked for a claim that it must refuse.
    fn is_in_force(self) -> Flow<bool> {
        let Some(part) = self.parts().next() else { return Ok(false) };
        let (claim, run) = (part.name().clone(), self.record.id.clone());
        // The very claim passes every other check that it once passed.
        let planned = part.claim.was_gone().then_some(&part.claim.original);
        let Some(found) = self.seen.get(&claim)?.or(planned) else { return Ok(false) };
        let manifest = raw::manifest(found, &json!({})).to_string();
        Ok(!self.seen.list(Query::Refusal { claim, manifest, run })?.is_empty())
    }

    pub(super) fn evict(self) -> Flow {
        let mut leaving = None;
        for pod in self.users()? {
            let name = raw::reference(Kind::Pod, pod);
            let mut owners = raw::items(&pod["metadata"]["ownerReferences"]);
            if !has_node(pod) && manifests::is_held_by_name(self.record, &name) {
                continue;
            } else if raw::is_terminating(pod) {
                leaving = Some(name);
            } else if owners.any(|owner| owner["controller"] == true) {
                self.ensure_may_stop()?;
                return write(
                    &name,
                    Request::Evict(ObjectVersion::of(pod)),
                    format!("evict {name}"),
                );
            } else {
                return fail(Failure::NoController(name));
            }
        }
        self.note_lost_eviction()?;
        leaving.map_or(Ok(()), |pod| wait(Wait::Gone(pod)))
    }

    /// A workload that was scaled away while the move was prepared will have no outage.
    pub(super) fn note_if_unused(self) -> Flow {
        if self.record.is_warm && self.users()?.next().is_none() {
            return self.note(|record| record.is_warm = false);
        }
        Ok(())
    }

    /// A run can be killed between an eviction and its note of that. The pods are down all the same.
    fn note_lost_eviction(self) -> Flow {
        let Move { is_warm, outages, pods, .. } = self.record;
        if !is_warm || !outages.is_empty() || pods.is_empty() {
            return Ok(());
        }
        let replacements = self.users()?.filter(|pod| !has_node(pod));
        let made = replacements.filter_map(|pod| raw::time(&pod["metadata"]["creationTimestamp"]));
        let now = self.seen.now()?;
        let since = made.max().unwrap_or(now).max(self.record.noted).min(now);
        self.note(|record| pods.iter().for_each(|pod| record.note_eviction(pod, since)))
    }

    pub(super) fn ensure_unused(self) -> Flow {
        self.users()?
            .find(|pod| has_node(pod))
            .map_or(Ok(()), |it| fail(Failure::InUse(raw::reference(Kind::Pod, it))))
    }

    /// The unfinished pods that use a claim, but for our helpers.
    pub(super) fn users(self) -> Flow<impl Iterator<Item = &'a Value>> {
        let pods = self.seen.list(Query::Users(self.record.claim_names()))?.iter();
        Ok(pods.filter(move |pod| !self.record.has_made(pod) && !is_finished(pod)))
    }

    /// A pod is gone before its node has unmounted the disk, and a snapshot would miss the last writes.
    pub(super) fn attachments(self) -> Flow<Vec<Ref>> {
        let snapshotted = self.parts().filter(|it| it.way().needs_detachment());
        let volumes: Vec<_> =
            snapshotted.filter_map(|it| it.claim.transfer.volume.clone()).collect();
        if volumes.is_empty() {
            return Ok(Vec::new());
        }
        let found = self.seen.list(Query::Attachments(volumes))?.iter();
        Ok(found.map(|it| raw::reference(Kind::VolumeAttachment, it)).collect())
    }

    /// A node that has been removed never lets go, and writes nothing any more.
    pub(super) fn await_detachment(self, attachment: &Ref) -> Flow {
        let Some(found) = self.seen.get(attachment)? else { return Ok(()) };
        let node = Ref::cluster_scoped(Kind::Node, &raw::text(&found["spec"]["nodeName"]).into());
        match self.seen.get(&node)? {
            Some(_) if found["status"]["attached"] == true => wait(Wait::Detachment(node)),
            _ => Ok(()),
        }
    }
}

pub(super) fn has_node(pod: &Value) -> bool {
    !raw::text(&pod["spec"]["nodeName"]).is_empty()
}

pub(super) fn is_finished(pod: &Value) -> bool {
    matches!(raw::text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}
