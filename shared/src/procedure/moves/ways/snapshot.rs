//! Moving by snapshot. A first one is taken and restored on trial while the pod runs.

use serde_json::{Value, json};

use super::Way;
use crate::drivers::{self, errors::code_of};
use crate::objects::{Kind, Ref};
use crate::plan::moves::{BySnapshot, Fallback, Method, Transfer};
use crate::procedure::moves::failure::is_final;
use crate::procedure::moves::manifests::Cut;
use crate::procedure::moves::rights::{Right, STORAGE};
use crate::procedure::moves::{
    ClaimMove, Failure, Flow, Halt, Part, Rehearsal, Step, create, delete, fail, patch, wait,
};
use crate::procedure::volume::{self, Binding, RETAIN};
use crate::procedure::{Next, Query, Wait, raw};
use crate::{Text, words};

const GROUP: &str = "snapshot.storage.k8s.io";
const RESTORING: &str = "provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection";
/// How long the trial volume is given to free its space, in seconds.
const DELETION_TIME: i64 = 10;
/// How long a deleted staging claim is given to go, in seconds.
const WITHDRAWAL_TIME: i64 = 20;
/// How backends say that they snapshot only a disk that is at rest.
const IN_USE: [&str; 5] = ["in use", "in-use", "is attached", "is mounted", "must be detached"];

impl Way for BySnapshot {
    fn rights(&self, transfer: &Transfer) -> Vec<Right> {
        let here = transfer.claim.namespace.clone();
        let mut needed: Vec<Right> = vec![
            (GROUP, "volumesnapshots", here, &["get", "create", "patch", "delete"]),
            (GROUP, "volumesnapshotcontents", Text::EMPTY, &["get", "patch"]),
            (STORAGE, "volumeattachments", Text::EMPTY, &["get"]),
        ];
        if self.snapshot_class.is_none() {
            needed.push((
                GROUP,
                "volumesnapshotclasses",
                Text::EMPTY,
                &["get", "create", "delete"],
            ));
        }
        if transfer.recipe.twin.is_some() {
            needed.push(("", "persistentvolumes", Text::EMPTY, &["create", "delete"]));
        }
        needed.extend(self.fallback.iter().flat_map(|it| it.way.rights(transfer)));
        needed
    }

    fn objects(&self, part: Part<'_>) -> Vec<(Ref, Value)> {
        let blueprint = part.blueprint();
        let snapshot = blueprint.snapshot(Cut::Last, self.snapshot_class.as_ref());
        let mut made = vec![(blueprint.snapshot_name(Cut::Last), snapshot)];
        if self.snapshot_class.is_none() {
            made.push((blueprint.own(Kind::VolumeSnapshotClass), blueprint.snapshot_class()));
        }
        let has_node = part.record.node.is_some();
        let is_due = part.claim.rehearsal == Rehearsal::Due;
        if part.claim.transfer.recipe.tries_attaching && is_due && has_node {
            made.push((
                blueprint.own(Kind::VolumeAttachment),
                blueprint.attachment(&part.staging().name),
            ));
        }
        if let Some(handle) = &part.claim.transfer.recipe.twin {
            made.push((blueprint.twin_name(Kind::PersistentVolume), blueprint.twin_volume(handle)));
        }
        made
    }

    fn begin(&self, part: Part<'_>) -> Flow {
        if matches!(part.claim.rehearsal, Rehearsal::Failed(_)) {
            return Ok(());
        }
        part.prepare_snapshots(self)?;
        part.trial_source().map_or(Ok(()), |cut| part.request_snapshot(self, cut))
    }

    /// The trial volume is made as the real one will be, and given up as a rollback would.
    fn rehearse(&self, part: Part<'_>) -> Flow {
        match (&part.claim.rehearsal, &self.fallback) {
            (Rehearsal::Due, fallback) => match part.try_restoring() {
                Err(Halt::Next(next))
                    if fallback.is_some()
                        && let Some(why) = flaw(&next) =>
                {
                    part.note(|claim| claim.rehearsal = Rehearsal::Failed(why))
                }
                tried => tried,
            },
            (Rehearsal::Failed(_), Some(fallback)) => {
                part.end_trial()?;
                part.delete_scaffolding()?;
                self.delete_kept(part)?;
                part.await_gone(part.blueprint().snapshot_name(Cut::First))?;
                part.note(|claim| claim.fall_back(fallback))
            }
            (Rehearsal::Passed | Rehearsal::Failed(_), _) => {
                part.end_trial()?;
                part.note(|claim| (claim.new, claim.rehearsal) = (None, Rehearsal::Over))
            }
            (Rehearsal::Over, _) => part.ensure_class(),
        }
    }

    /// A cloud that takes its snapshots only so often would keep the stopped pod waiting.
    fn warm(&self, part: Part<'_>) -> Flow {
        let driver = &part.claim.transfer.recipe.provisioner;
        let interval = drivers::profile(driver).snapshots.interval;
        if interval == 0 || !part.record.is_warm {
            return Ok(());
        }
        let snapshots = part.seen.list(Query::Snapshots(part.blueprint().snapshot_source()))?;
        let taken = |it: &Value| {
            raw::time(&it["status"]["creationTime"])
                .or(raw::time(&it["metadata"]["creationTimestamp"]))
        };
        match snapshots.iter().filter_map(taken).max() {
            Some(last) if part.seen.now()? <= last.saturating_add(interval) => {
                let (span, name) = (words::span(interval), part.name());
                wait(Wait::Moment(format!(
                    "{span} since the last snapshot of {name}, as {driver} demands"
                )))
            }
            _ => Ok(()),
        }
    }

    fn needs_detachment(&self) -> bool {
        true
    }

    fn cut(&self, part: Part<'_>) -> Flow {
        part.request_snapshot(self, Cut::Last)
    }

    fn fill(&self, part: Part<'_>) -> Flow {
        part.restore(Some(Cut::Last))
    }

    fn let_go(&self, part: Part<'_>) -> Flow {
        if part.is_on_trial() { part.detach_trial().map(drop) } else { Ok(()) }
    }

    fn rewind(&self, part: Part<'_>) -> Flow {
        part.give_up_volume()?;
        part.delete_snapshot(Cut::Last)?;
        part.await_gone(part.blueprint().snapshot_name(Cut::Last))?;
        part.claim.new.as_ref().map_or(Ok(()), |_| part.note(|claim| claim.new = None))
    }

    /// The provisioner keeps no volume unless its driver says that it made it from the snapshot.
    fn vouches(&self, _: &ClaimMove) -> bool {
        true
    }

    fn tidy(&self, part: Part<'_>) -> Flow {
        let blueprint = part.blueprint();
        part.delete_snapshot(Cut::First)?;
        if part.claim.transfer.recipe.twin.is_some() {
            delete(part.seen, &blueprint.twin_name(Kind::PersistentVolumeClaim), None)?;
            delete(part.seen, &blueprint.twin_name(Kind::PersistentVolume), None)?;
        }
        part.make_deletable(Cut::Last)
    }

    /// Some drivers restore lazily.
    fn kept(&self, part: Part<'_>) -> Option<Ref> {
        Some(part.blueprint().snapshot_name(Cut::Last))
    }

    /// A class of the move's own stays for as long as a snapshot names it.
    fn delete_kept(&self, part: Part<'_>) -> Flow {
        part.delete_snapshot(Cut::Last)?;
        if self.snapshot_class.is_none() {
            delete(part.seen, &part.blueprint().own(Kind::VolumeSnapshotClass), None)?;
        }
        Ok(())
    }
}

impl<'a> Part<'a> {
    fn request_snapshot(self, way: &BySnapshot, cut: Cut) -> Flow {
        if self.claim.new.is_some() {
            return Ok(());
        }
        let summary = match cut {
            Cut::First => format!("take a first snapshot of {}, while its pod runs", self.name()),
            Cut::Last => format!("snapshot {}", self.name()),
        };
        let manifest = || Ok(self.blueprint().snapshot(cut, way.snapshot_class.as_ref()));
        create(self.seen, &self.blueprint().snapshot_name(cut), manifest, summary).map(drop)
    }

    fn try_restoring(self) -> Flow {
        self.ensure_class()?;
        self.restore(self.trial_source())?;
        self.try_attaching()?;
        let created = |found: Option<&Value>| raw::time(&found?["metadata"]["creationTimestamp"]);
        let volume = self.claim.new.as_ref().map(|disk| self.find(disk)).transpose()?.flatten();
        let times = created(self.seen.get(&self.staging())?).zip(created(volume));
        let took = times.map(|(asked, made)| made.saturating_sub(asked));
        self.note(|claim| (claim.rehearsal, claim.restored_in) = (Rehearsal::Passed, took))
    }

    fn restore(self, cut: Option<Cut>) -> Flow {
        let source = cut.filter(|_| self.claim.new.is_none()).map(|cut| self.ready_snapshot(cut));
        self.stage(source.transpose()?)
    }

    fn ready_snapshot(self, cut: Cut) -> Flow<&'a Value> {
        let found = self.seen.get(&self.blueprint().snapshot_name(cut))?;
        let snapshot = found.unwrap_or(&Value::Null);
        match snapshot["status"]["error"]["message"].as_str() {
            _ if snapshot["status"]["readyToUse"] == true => Ok(snapshot),
            Some(said) if cut == Cut::First && IN_USE.iter().any(|words| said.contains(words)) => {
                self.note(|claim| claim.rehearsal = Rehearsal::Passed)
            }
            Some(said) if is_final(said) => fail(Failure::Snapshot(said.into())),
            // A large disk's takes hours, and to give it up helps nobody unless we have stopped a pod.
            None if snapshot["status"]["creationTime"].is_string()
                && self.record.outages.is_empty() =>
            {
                wait(Wait::Moment(format!("the snapshot of {}, which is being taken", self.name())))
            }
            said => wait(Wait::Snapshot(self.name().clone(), said.map(Into::into))),
        }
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
    fn detach_trial(self) -> Flow<bool> {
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
        self.give_up_volume()
    }

    fn await_gone(self, object: Ref) -> Flow {
        if self.seen.get(&object)?.is_some() { wait(Wait::Gone(object)) } else { Ok(()) }
    }

    fn give_up_volume(self) -> Flow {
        self.discard_new()?;
        self.await_gone(self.staging())?;
        match &self.claim.new {
            Some(disk) if self.find(disk)?.is_some() && self.view().is_within(DELETION_TIME)? => {
                wait(Wait::Moment(format!("{} to go", disk.reference())))
            }
            _ => Ok(()),
        }
    }

    /// Makes the class, and the CSI twin of an in-tree volume, where the recipe needs them.
    fn prepare_snapshots(self, way: &BySnapshot) -> Flow {
        let (blueprint, seen) = (self.blueprint(), self.seen);
        if way.snapshot_class.is_none() {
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

    fn delete_snapshot(self, cut: Cut) -> Flow {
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
}

impl ClaimMove {
    fn fall_back(&mut self, Fallback { way, recipe }: &Fallback) {
        self.transfer.method = Method::Copy(way.clone());
        self.transfer.recipe = recipe.clone();
        (self.new, self.rehearsal) = (None, Rehearsal::Over);
    }
}

/// Why a trial has failed, if a copy need not fail the same way.
fn flaw(step: &Step) -> Option<Text> {
    match step {
        Next::Fail(Failure::Snapshot(said) | Failure::Provisioning(said)) => Some(said.clone()),
        Next::Fail(Failure::Misplaced { node, .. }) => {
            Some(format!("the trial volume turned up where {node} cannot reach it").into())
        }
        _ => None,
    }
}
