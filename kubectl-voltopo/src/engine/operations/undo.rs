//! Takes back a journal entry, except where someone has changed the same fields since.

use std::collections::BTreeMap;

use serde_json::Value;
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Ref, Volume};
use voltopo::patch::touched;
use voltopo::plan::fixes::{self, Action, Step};
use voltopo::plan::moves::{ProvedMove, Transfer, Waivers, going_back};
use voltopo::procedure::moves::{ClaimMove, Move};
use voltopo::procedure::{Record, raw, volume};

use super::moves::{self, Batch, Task};
use super::prune::Kept;
use crate::engine::api::Api;
use crate::engine::deadline::Retry;
use crate::engine::error::Overtaking;
use crate::engine::journal::{Entry, Lock, State};
use crate::engine::outcome::Listener;
use crate::engine::run::Run;
use crate::engine::{
    Error, LiveCluster, MoveSettings, Outcome, Receipt, Subject, Verdict, preflight, step,
};

/// What taking back an entry comes to.
pub struct Reversal {
    pub entry: Entry,
    /// Each step, newest change first, with the values that it replaces.
    pub steps: Vec<(Step, Value)>,
    /// In their place, if the entry is a move's.
    pub move_back: Option<ProvedMove>,
    /// The changes that cannot be taken back.
    pub lasting: Vec<String>,
    /// What pods lose by it. An undo brings a problem back on purpose.
    pub losses: Vec<String>,
}

impl Reversal {
    /// One that takes nothing back.
    pub fn empty(entry: Entry) -> Self {
        Self { entry, steps: Vec::new(), move_back: None, lasting: Vec::new(), losses: Vec::new() }
    }

    /// Works it out from the objects as they are now. A hazard to data is an error.
    pub(in crate::engine) async fn plan(cluster: &LiveCluster, id: &str) -> Result<Self, Error> {
        let entry = cluster.journal().await?.entry(id).await?;
        let refuse = |why: &str| Err(Error::Inapplicable(format!("{id} {why}").into()));
        if entry.is_open() {
            let undo = cluster.source.flags().complete(&entry.undo_command());
            return refuse(&format!("is running, or was interrupted; `{undo}` then takes it back"));
        } else if !entry.stands() {
            return refuse("has been undone already");
        } else if entry.undoes.is_some() {
            return refuse("is itself an undo");
        } else if entry.relocation.is_some() && !entry.can_be_undone() {
            return refuse("made a claim again that had no disk, so there is none to go back to");
        }
        let snapshot = cluster.read(Kind::ALL).await?;
        let mut reversal = Self::empty(entry);
        if let Some(made) = reversal.entry.made_move() {
            reversal.move_back = Some(move_back(&snapshot, made)?);
        } else {
            reversal.add_steps(&cluster.api).await?;
            reversal.losses = reversal.losses_on(&snapshot)?;
        }
        Ok(reversal)
    }

    async fn add_steps(&mut self, api: &Api) -> Result<(), Error> {
        let mut objects = BTreeMap::<&Ref, Value>::new();
        for Record { step, original, .. } in self.entry.made().rev() {
            let (object, summary) = (&step.object, &step.summary);
            let overtaken = |how| Error::Overtaken { object: object.clone(), how };
            let (action, patch): (fn(Value) -> Action, _) = match &step.action {
                // A server that let an affinity change may not let it change back.
                Action::Patch(patch) if patch.pointer("/spec/nodeAffinity").is_some() => {
                    (Action::ReplaceVolume, patch)
                }
                Action::Patch(patch) => (Action::Patch, patch),
                Action::Recreate(patch) => (Action::Recreate, patch),
                Action::ReplaceVolume(patch) => (Action::ReplaceVolume, patch),
                Action::PatchForGood(_)
                | Action::RestartPod
                | Action::Delete
                | Action::Undelete => {
                    self.lasting.push(summary.clone());
                    continue;
                }
            };
            let now = match objects.remove(object) {
                Some(foreseen) => foreseen,
                None => api.find(object).await?.ok_or(overtaken(Overtaking::Deleted))?,
            };
            let back = touched(patch, original);
            if !raw::shows(&now, &back) {
                if !is_same_thing(object, &now, original) {
                    return Err(overtaken(Overtaking::Replaced));
                }
                if !raw::shows(&now, patch) {
                    return Err(overtaken(Overtaking::Changed));
                }
                let (summary, action) = (format!("take back: {summary}"), action(back.clone()));
                let step = Step { summary, object: object.clone(), action, assumes: Vec::new() };
                self.steps.push((step, touched(patch, &now)));
            }
            objects.insert(object, raw::merged(&now, &back));
        }
        Ok(())
    }

    fn losses_on(&self, snapshot: &Snapshot) -> Result<Vec<String>, Error> {
        let steps: Vec<Step> = self.steps.iter().map(|(step, _)| step.clone()).collect();
        if let Some(unread) = fixes::unread_required_kinds(snapshot) {
            if steps.iter().all(|step| matches!(step.action, Action::Patch(_))) {
                return Ok(vec![format!("what pods lose is not known, since {unread}")]);
            }
            return Err(Error::Blind(unread.into()));
        }
        let cluster = Cluster::new(snapshot);
        if let Some(hazard) = steps.iter().find_map(|step| fixes::hazard(&cluster, step)) {
            return Err(Error::Hazard(hazard.into()));
        }
        fixes::stranded_by(snapshot, &steps).map_err(|why| Error::Inapplicable(why.into()))
    }

    pub(super) async fn dry_run(&self, api: &Api) -> Result<Receipt, Error> {
        preflight::dry_run(api, &Vec::from_iter(self.steps.iter().map(|(step, _)| step))).await?;
        moves::dry_run(api, self.move_back.as_slice(), &MoveSettings::default()).await
    }

    /// Makes the steps, if they are still what was shown and safe, and marks the entry as undone.
    pub(super) async fn write(
        &self,
        cluster: &LiveCluster,
        lock: &Lock<'_>,
        listener: Listener<'_>,
    ) -> Result<Receipt, Error> {
        if let Some(proposal) = &self.move_back {
            let task = Task::Begin { proposal, undoes: Some(&self.entry) };
            let settings = MoveSettings::default();
            return Ok(Batch::new(cluster, lock, &settings).run(vec![vec![task]], listener).await);
        }
        // A volume may have been attached while the question stood.
        let check = || async {
            self.losses_on(&cluster.read(Kind::ALL).await?)?;
            self.dry_run(&cluster.api).await
        };
        match cluster.deadline.with_retries(listener, check).await {
            Err(error @ (Error::Hazard(_) | Error::Blind(_))) => Err(error),
            Err(error) => Ok(self.receipt(Err(error))),
            Ok(_) => {
                let mut run = Run::fresh(cluster, lock, listener);
                Ok(self.receipt(self.take_back(&mut run).await))
            }
        }
    }

    pub(super) fn receipt(&self, made: Result<(), Error>) -> Receipt {
        let subject = Subject::Run { id: self.entry.id.clone() };
        let outcome = match made {
            Ok(()) => Outcome::new(subject, Verdict::Fixed, "undone"),
            Err(error) => Outcome::new(subject, Verdict::Failed, error),
        };
        vec![outcome].into()
    }

    async fn take_back(&self, run: &mut Run<'_>) -> Result<(), Error> {
        run.entry.undoes = Some(self.entry.id.clone());
        let made = self.make_steps(run).await;
        made.and(run.close().await)?;
        run.entry = self.entry.clone();
        run.entry.state = State::Undone;
        run.close().await
    }

    async fn make_steps(&self, run: &mut Run<'_>) -> Result<(), Error> {
        for (step, replaced) in &self.steps {
            let mut retry = Retry::default();
            while let Err(error) = self.make_step(run, step, replaced).await {
                if run.entry.in_flight().is_some() {
                    return Err(error);
                }
                retry.wait_if_transient(error, &run.cluster.deadline, run.listener).await?;
            }
        }
        Ok(())
    }

    async fn make_step(
        &self,
        run: &mut Run<'_>,
        step: &Step,
        replaced: &Value,
    ) -> Result<(), Error> {
        let read = run.cluster.api.get(&step.object).await?;
        let is_ours = |record: &Record| {
            record.step.object == step.object
                && is_same_thing(&step.object, &read, &record.original)
        };
        if !raw::shows(&read, replaced) || !self.entry.writes.iter().any(is_ours) {
            return Err(Error::Conflict(step.object.clone()));
        }
        step::make(run, step, read, None).await
    }
}

/// The move that gives a made move's claims their old disks again.
fn move_back(snapshot: &Snapshot, made: &Move) -> Result<ProvedMove, Error> {
    let cluster = Cluster::new(snapshot);
    let back = |claim: &ClaimMove| {
        let (old, new) = claim.old.as_ref().zip(claim.new.as_ref())?;
        let name = &claim.transfer.claim;
        let wanted = cluster.claim(&name.namespace, &name.name).map(|it| it.size());
        let is_kept = |it: &&Volume| Kept::of(it).is_some_and(|kept| kept.id == *made.id);
        let kept = cluster.volume(&old.name).filter(is_kept);
        Some(match kept {
            None => Err(Error::NotKept(old.reference())),
            Some(_) if wanted.is_none() => Err(Error::ClaimGone(old.reference())),
            Some(kept) if wanted > Some(kept.size()) && !claim.transfer.is_resized => {
                Err(Error::Outgrown(name.clone()))
            }
            Some(kept) => {
                let modes = claim.original["spec"]["accessModes"].clone();
                let modes = serde_json::from_value(modes).unwrap_or_default();
                Ok(Transfer::back(name, Some(&new.name), kept, modes, claim.transfer.is_resized))
            }
        })
    };
    let transfers = made.claims.iter().filter_map(back).collect::<Result<_, _>>()?;
    going_back(&cluster, transfers, Waivers::default()).map_err(|it| Error::Obstacle(it.into()))
}

/// Classes and volumes get new UIDs from fixes themselves, so they are known by what they stand for.
fn is_same_thing(object: &Ref, now: &Value, original: &Value) -> bool {
    match object.known_kind() {
        Some(Kind::StorageClass) => {
            ["provisioner", "parameters"].iter().all(|field| now[field] == original[field])
        }
        Some(Kind::StatefulSet) => now["spec"]["selector"] == original["spec"]["selector"],
        Some(Kind::PersistentVolume) => volume::is_same_disk(now, original),
        _ => raw::uid(now) == raw::uid(original),
    }
}
