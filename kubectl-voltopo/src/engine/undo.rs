//! Takes back a journal entry, except where someone has changed the same fields since.

use std::collections::BTreeMap;

use serde_json::Value;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Ref};
use voltopo::plan::fixes::{self, Action, Step, touched};
use voltopo::procedure::{Record, raw, volume};

use super::error::Overtaking;
use super::journal::{Entry, State};
use super::limits::Retry;
use super::outcome::Listener;
use super::run::Run;
use super::{Engine, Error, step};

/// What taking back an entry comes to.
#[derive(Clone, Debug, PartialEq)]
pub struct Reversal {
    entry: Entry,
    /// Each step, newest change first, with the values that it replaces.
    pub steps: Vec<(Step, Value)>,
    /// The changes that cannot be taken back.
    pub lasting: Vec<String>,
    /// What pods lose by it. An undo brings a problem back on purpose.
    pub losses: Vec<String>,
}

impl Reversal {
    /// The entry that it takes back.
    pub fn id(&self) -> &str {
        &self.entry.id
    }

    pub fn steps(&self) -> Vec<&Step> {
        self.steps.iter().map(|(step, _)| step).collect()
    }
}

impl Engine {
    /// Works out the steps from the objects as they are now. A hazard to data is an error.
    pub async fn plan_undo(&self, entry: &Entry) -> Result<Reversal, Error> {
        let (steps, lasting, losses) = Default::default();
        let mut reversal = Reversal { entry: entry.clone(), steps, lasting, losses };
        let mut objects = BTreeMap::<&Ref, Value>::new();
        for Record { step, original, .. } in entry.made().rev() {
            let (object, summary) = (&step.object, &step.summary);
            let overtaken = |how| Error::Overtaken { object: object.clone(), how };
            let (action, patch): (fn(Value) -> Action, _) = match &step.action {
                // A server that let an affinity change may not let it change back.
                Action::Patch(patch) if patch.pointer("/spec/nodeAffinity").is_some() => {
                    (Action::ReplaceVolume, patch)
                }
                Action::Patch(patch) => (Action::Patch, patch),
                Action::RecreateClass(patch) => (Action::RecreateClass, patch),
                Action::ReplaceVolume(patch) => (Action::ReplaceVolume, patch),
                Action::PatchForGood(_) | Action::RestartPod => {
                    reversal.lasting.push(summary.clone());
                    continue;
                }
            };
            let now = match objects.remove(object) {
                Some(foreseen) => foreseen,
                None => self.api.find(object).await?.ok_or(overtaken(Overtaking::Deleted))?,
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
                reversal.steps.push((step, touched(patch, &now)));
            }
            objects.insert(object, raw::merged(&now, &back));
        }
        reversal.losses = self.losses(&reversal).await?;
        Ok(reversal)
    }

    /// Makes the steps, if they are still what was shown and safe, and marks the entry as undone.
    pub async fn undo(&self, reversal: &Reversal, listener: Listener<'_>) -> Result<(), Error> {
        let prepare = || async {
            // A volume may have been attached while the question stood.
            self.losses(reversal).await?;
            self.ensure_permitted(&reversal.steps()).await?;
            self.dry_run(&reversal.steps()).await?;
            self.journal().await
        };
        let journal = self.limits.with_retries(listener, prepare).await?;
        let lock = journal.lock(&self.limits, listener).await?;
        let result = async {
            let mut run = Run::new(self, &lock, journal.new_entry(), listener);
            run.entry.undoes = Some(reversal.entry.id.clone());
            let made = self.take_back(&mut run, reversal).await;
            made.and(run.close().await)?;
            run.entry = reversal.entry.clone();
            run.entry.state = State::Undone;
            run.close().await
        };
        let result = result.await;
        lock.release().await;
        result
    }

    async fn take_back(&self, run: &mut Run<'_>, reversal: &Reversal) -> Result<(), Error> {
        for (step, replaced) in &reversal.steps {
            let mut retry = Retry::default();
            while let Err(error) = self.reverse(run, &reversal.entry, step, replaced).await {
                if run.entry.in_flight().is_some() {
                    return Err(error);
                }
                retry.wait_if_transient(error, &self.limits, run.listener).await?;
            }
        }
        Ok(())
    }

    async fn reverse(
        &self,
        run: &mut Run<'_>,
        entry: &Entry,
        step: &Step,
        replaced: &Value,
    ) -> Result<(), Error> {
        let read = self.api.get(&step.object).await?;
        let is_ours = |record: &Record| {
            record.step.object == step.object
                && is_same_thing(&step.object, &read, &record.original)
        };
        if !raw::shows(&read, replaced) || !entry.writes.iter().any(is_ours) {
            return Err(Error::Conflict(step.object.clone()));
        }
        step::make(run, step, read, None).await
    }

    async fn losses(&self, reversal: &Reversal) -> Result<Vec<String>, Error> {
        let steps: Vec<Step> = reversal.steps().into_iter().cloned().collect();
        let snapshot = self.read(Kind::ALL).await?;
        if let Some(unread) = fixes::unread_required_kinds(&snapshot) {
            return match steps.iter().all(|step| matches!(step.action, Action::Patch(_))) {
                true => Ok(vec![format!("what pods lose is not known, since {unread}")]),
                false => Err(Error::Blind(unread.into())),
            };
        }
        let cluster = Cluster::new(&snapshot);
        if let Some(hazard) = steps.iter().find_map(|step| fixes::hazard(&cluster, step)) {
            return Err(Error::Hazard(hazard.into()));
        }
        fixes::stranded_by(&snapshot, &steps).map_err(|why| Error::Inapplicable(why.into()))
    }
}

/// Classes and volumes get new UIDs from fixes themselves, so they are known by what they stand for.
fn is_same_thing(object: &Ref, now: &Value, original: &Value) -> bool {
    match object.known_kind() {
        Some(Kind::StorageClass) => {
            ["provisioner", "parameters"].iter().all(|field| now[field] == original[field])
        }
        Some(Kind::PersistentVolume) => volume::is_same_disk(now, original),
        _ => raw::uid(now) == raw::uid(original),
    }
}
