//! Takes back a journal entry, except where someone has changed the same fields since.

use std::collections::BTreeMap;

use serde_json::Value;
use voltopo::objects::{Kind, Ref};
use voltopo::repair::{Action, Step, touched};

use super::journal::{Entry, State, Write};
use super::{Api, Error, Run, preflight, raw, step, volume};

/// What taking back an entry comes to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reversal {
    /// Each step, newest change first, with the values that it replaces.
    pub steps: Vec<(Step, Value)>,
    /// The changes that cannot be taken back.
    pub lasting: Vec<String>,
}

/// Works out the steps from the objects as they are now.
pub async fn plan(api: &Api, entry: &Entry) -> Result<Reversal, Error> {
    let mut reversal = Reversal::default();
    let mut objects = BTreeMap::<&Ref, Value>::new();
    for write in entry.made().rev() {
        let Write { step, original, .. } = write;
        let (object, summary) = (&step.object, &step.summary);
        let (action, patch): (fn(Value) -> Action, _) = match &step.action {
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
            None => api.find(object).await?.ok_or_else(|| overtaken(object, "deleted"))?,
        };
        let back = touched(patch, original);
        if !raw::shows(&now, &back) {
            if !is_same_thing(object, &now, original) {
                return Err(overtaken(object, "replaced"));
            }
            if !raw::shows(&now, patch) {
                return Err(overtaken(object, "changed in the same fields"));
            }
            let (summary, action) = (format!("take back: {summary}"), action(back.clone()));
            let step = Step { summary, object: object.clone(), action, assumes: Vec::new() };
            reversal.steps.push((step, touched(patch, &now)));
        }
        objects.insert(object, raw::merged(&now, &back));
    }
    Ok(reversal)
}

impl Reversal {
    pub fn steps(&self) -> Vec<&Step> {
        self.steps.iter().map(|(step, _)| step).collect()
    }

    /// Whether an object is deleted and made again.
    pub fn recreates(&self) -> bool {
        self.steps.iter().any(|(step, _)| !matches!(step.action, Action::Patch(_)))
    }

    /// Makes the steps, if they are still what was shown, and marks the entry as undone.
    pub async fn apply(&self, mut run: Run<'_>, entry: &Entry) -> Result<(), Error> {
        run.entry.undoes = Some(entry.id.clone());
        let made = self.make(&mut run, entry).await;
        made.and(run.close())?;
        let mut undone = entry.clone();
        undone.state = State::Undone;
        run.journal.save(&undone)
    }

    async fn make(&self, run: &mut Run<'_>, entry: &Entry) -> Result<(), Error> {
        let steps = self.steps();
        preflight::permissions(run.api, &steps).await?;
        for step in steps {
            preflight::rehearse(run.api, step).await?;
        }
        for (step, replaced) in &self.steps {
            let read = run.api.get(&step.object).await?;
            let is_ours = |write: &Write| {
                write.step.object == step.object
                    && is_same_thing(&step.object, &read, &write.original)
            };
            if !raw::shows(&read, replaced) || !entry.writes.iter().any(is_ours) {
                return Err(Error::Conflict(step.object.clone()));
            }
            step::make(run, step, read).await?;
        }
        Ok(())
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

fn overtaken(object: &Ref, how: &str) -> Error {
    Error::Declined(format!("{object} has since been {how}, and undo does not overwrite that"))
}
