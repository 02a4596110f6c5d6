//! What a rule proposes.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Words;
use crate::objects::{Command, Kind, Ref, kubectl};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// Patches in place. Deletes nothing, restarts nothing, touches no data.
    Safe,
    /// Recreates an object, restarts a pod, or rests on the user's judgement.
    Disruptive,
    Manual,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fix {
    pub safety: Safety,
    pub summary: Words,
    pub commands: Vec<Command>,
    /// The changes, unless the fix is manual or rests on something that only the user can state.
    #[serde(skip)]
    pub plan: Option<Plan>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// To be made in this order.
    pub steps: Vec<Step>,
    pub caveats: Vec<String>,
    /// Whether it is applied only when the user names its object or rule.
    pub only_when_named: bool,
    /// What follows a safe plan, if disruptive fixes are allowed.
    #[serde(skip)]
    pub sequel: Option<Box<Fix>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub summary: String,
    pub object: Ref,
    pub action: Action,
    /// What a controller is expected to do in response.
    pub assumes: Vec<Effect>,
}

/// How an object is changed. Each patch is a JSON merge patch, or a strategic one if it has a `$patch`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Patch(Value),
    /// Patch it in place, in a way that cannot be taken back.
    PatchForGood(Value),
    /// Delete the class or StatefulSet, keeping what it owns, and create it again, patched.
    #[serde(rename = "recreateClass")]
    Recreate(Value),
    /// Replace the volume object by a patched one, keeping its disk and its claim.
    ReplaceVolume(Value),
    /// Delete the pod, or a CronJob's Job, so that its controller makes a new one. A running pod
    /// is evicted, unless it is a DaemonSet's.
    RestartPod,
    /// Delete a pod that has finished, or a snapshot that has failed.
    Delete,
    /// Let a deleted claim or volume go, and make it again on the same disk, which is retained.
    Undelete,
}

/// A change that a step brings about through a controller.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// The object comes to look as if it had this merge patch.
    Changed(Ref, Value),
    Gone(Ref),
}

impl Fix {
    /// A fix that only a person can make.
    pub(crate) fn manual(
        summary: impl Into<Words>,
        commands: impl IntoIterator<Item = Command>,
    ) -> Self {
        Self {
            safety: Safety::Manual,
            summary: summary.into(),
            commands: commands.into_iter().collect(),
            plan: None,
        }
    }

    /// A manual fix whose one step is to describe an object.
    pub(crate) fn look_at(summary: impl Into<Words>, object: impl Into<Ref>) -> Self {
        Self::manual(summary, [kubectl("describe", object, &[])])
    }

    pub(crate) fn safe(summary: impl Into<Words>, plan: impl Into<Plan>) -> Self {
        Self {
            safety: Safety::Safe,
            summary: summary.into(),
            commands: Vec::new(),
            plan: Some(plan.into()),
        }
    }

    pub(crate) fn disruptive(summary: impl Into<Words>, plan: impl Into<Plan>) -> Self {
        Self { safety: Safety::Disruptive, ..Self::safe(summary, plan) }
    }

    /// The same with its plan as commands for a person.
    pub(crate) fn by_hand(self) -> Self {
        let steps: Vec<Command> = self.steps().map(Step::by_hand).collect();
        Self::manual(self.summary, steps.into_iter().chain(self.commands))
    }

    /// The steps of its plan, if it has one.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.plan.iter().flat_map(|plan| &plan.steps)
    }
}

impl Plan {
    pub(crate) fn caveat(mut self, caveat: impl Into<String>) -> Self {
        self.caveats.push(caveat.into());
        self
    }

    pub(crate) fn when_named(self) -> Self {
        Self { only_when_named: true, ..self }
    }

    /// This plan, then the steps of another that it does not have yet.
    pub(crate) fn then(mut self, next: Self) -> Self {
        let fresh: Vec<Step> =
            next.steps.into_iter().filter(|step| !self.steps.contains(step)).collect();
        if !fresh.is_empty() {
            self.steps.extend(fresh);
            self.caveats.extend(next.caveats);
        }
        self
    }
}

impl From<Step> for Plan {
    fn from(step: Step) -> Self {
        Self::from_iter([step])
    }
}

impl FromIterator<Step> for Plan {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self { steps: steps.into_iter().collect(), ..Self::default() }
    }
}

impl Step {
    pub(crate) fn new(object: impl Into<Ref>, action: Action, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), object: object.into(), action, assumes: Vec::new() }
    }

    pub(crate) fn assuming(mut self, effects: impl IntoIterator<Item = Effect>) -> Self {
        self.assumes.extend(effects);
        self
    }

    /// Whether it changes what a manifest states. A node's labels and a claim's selected node are
    /// written by the cluster, whoever made the object, and a restart changes no manifest.
    pub fn is_declared(&self) -> bool {
        let is_the_clusters = matches!(
            self.object.known_kind(),
            Some(Kind::Node | Kind::VolumeAttachment | Kind::PersistentVolumeClaim)
        );
        // No tool is to stand between a disk and its being saved.
        let patch = self
            .action
            .patch()
            .filter(|it| it.pointer("/spec/persistentVolumeReclaimPolicy").is_none());
        patch.is_some_and(|patch| !is_the_clusters || patch.pointer("/spec/resources").is_some())
    }

    /// Whether it changes its object in place.
    pub fn is_patch(&self) -> bool {
        matches!(self.action, Action::Patch(_) | Action::PatchForGood(_))
    }

    /// Whether it is a patch of one of the kinds that the controller may patch by itself.
    pub fn is_safe_patch(&self) -> bool {
        let kinds =
            [Kind::Node, Kind::PersistentVolume, Kind::PersistentVolumeClaim, Kind::StorageClass];
        self.is_patch() && self.object.known_kind().is_some_and(|kind| kinds.contains(&kind))
    }

    /// The command with which a person makes it, or begins to.
    pub fn by_hand(&self) -> Command {
        match &self.action {
            Action::Patch(patch) | Action::PatchForGood(patch) => {
                let how = if is_strategic(patch) { "--type=strategic" } else { "--type=merge" };
                kubectl("patch", &self.object, &[how, "-p", &patch.to_string()])
            }
            Action::RestartPod | Action::Delete => kubectl("delete", &self.object, &[]),
            // Pasted in haste, a deletion could cost a disk.
            Action::Recreate(_) | Action::ReplaceVolume(_) | Action::Undelete => {
                kubectl("get", &self.object, &["-o", "yaml"])
            }
        }
    }
}

impl Action {
    /// The merge patch, unless the object is only deleted.
    pub fn patch(&self) -> Option<&Value> {
        match self {
            Self::Patch(patch)
            | Self::PatchForGood(patch)
            | Self::Recreate(patch)
            | Self::ReplaceVolume(patch) => Some(patch),
            Self::RestartPod | Self::Delete | Self::Undelete => None,
        }
    }

    pub fn is_reversible(&self) -> bool {
        matches!(self, Self::Patch(_) | Self::Recreate(_) | Self::ReplaceVolume(_))
    }
}

/// Whether a patch merges lists by their items' keys, which only a server can do.
pub fn is_strategic(patch: &Value) -> bool {
    match patch {
        Value::Object(fields) => fields.contains_key("$patch") || fields.values().any(is_strategic),
        Value::Array(items) => items.iter().any(is_strategic),
        _ => false,
    }
}

impl fmt::Display for Safety {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
