//! A copy's helper pods, and the turn that lets one run steer them.
//!
//! A run can stall and wake at any time. It takes its turn by raising a number on the staging claim,
//! and a helper obeys only the highest that it has heard.

use serde_json::{Value, json};

use super::hold::{has_node, is_finished};
use super::manifests::{Blueprint, Side};
use super::{CopyState, Failure, Flow, Move, Part, Stage, create, delete, fail, patch, wait};
use crate::objects::{Kind, Quantity, Ref};
use crate::plan::moves::{ByCopy, Method};
use crate::procedure::{Query, Request, Wait, Write, raw};
use crate::{Text, keys};

/// The reasons for which a container waits that do not pass by themselves.
const START_FAILURES: [&str; 7] = [
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ImagePullBackOff",
    "InvalidImageName",
    "RunContainerError",
    "CrashLoopBackOff",
];
/// What container runtimes say of an image without a shell.
const NO_SHELL: [&str; 2] =
    [r#""sh": executable file not found"#, "executable file `sh` not found"];

/// The running pods that have a claim's two volumes.
#[derive(Clone, Debug, PartialEq)]
pub struct Helpers {
    pub claim: Ref,
    pub size: Quantity,
    /// None while the claim's pod has the one mount that its volume allows.
    pub source: Option<Helper>,
    pub target: Helper,
    pub turn: u64,
    /// Whether the target was found empty.
    pub may_write: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Helper {
    pub pod: Ref,
    pub uid: String,
    pub address: Text,
}

impl<'a> Part<'a> {
    /// A run whose turn another has taken must not even roll back.
    pub(super) fn ensure_turn(self) -> Flow {
        let Some(own) = self.claim.turn else { return Ok(()) };
        match self.seen.get(&self.staging())?.and_then(turn_of) {
            Some(newest) if newest > own => fail(Failure::Overtaken),
            _ => Ok(()),
        }
    }

    /// Whether no turn was taken after the one that verified the copy.
    pub(super) fn is_untouched(self, staging: &Value) -> bool {
        turn_of(staging) == self.claim.copied_in
    }

    /// Holds once both helpers exist.
    pub(super) fn start_helpers(self, source_node: &str) -> Flow {
        self.stage(None)?;
        // The wrong volume is not written to, and an old one is not lost, if the staging claim goes.
        self.retain_new()?;
        self.take_turn()?;
        self.follow_pod(source_node)?;
        let blueprint = self.blueprint();
        let wanted = [Side::Target, self.source_side()];
        let names = wanted.map(|side| blueprint.helper_name(side));
        let is_current = |pod: &Value| {
            let side = names.iter().position(|name| *name == raw::reference(Kind::Pod, pod));
            let manifest = side.map(|at| blueprint.helper(wanted[at], source_node));
            let is_alike = |manifest: Value| {
                let same = |pointer| manifest.pointer(pointer) == pod.pointer(pointer);
                same("/spec/nodeName") && same("/spec/containers/0/command/0")
            };
            // One that nobody has steered for a while has ended by itself.
            manifest.is_some_and(is_alike) && pod["status"]["phase"] != "Succeeded"
        };
        self.stop_helpers(|pod| !is_current(pod))?.map_or(Ok(()), |it| wait(Wait::Gone(it)))?;
        for (side, name) in wanted.into_iter().zip(&names) {
            let manifest = || Ok(blueprint.helper(side, source_node));
            create(self.seen, name, manifest, format!("start {}", name.short()))?;
        }
        Ok(())
    }

    /// Holds once they run.
    pub(super) fn helpers(self) -> Flow<Helpers> {
        let (target, source) = (self.running(Side::Target)?, self.running(self.source_side())?);
        Ok(Helpers {
            claim: self.name().clone(),
            size: self.claim.transfer.size,
            source: (self.source_side() == Side::Source).then_some(source),
            target,
            turn: self.take_turn()?,
            may_write: self.claim.copy >= CopyState::Checked,
        })
    }

    /// Deletes some of the claim's helpers, and returns one that is still there.
    pub(super) fn stop_helpers(self, is_unwanted: impl Fn(&Value) -> bool) -> Flow<Option<Ref>> {
        let users = self.seen.list(Query::Users(vec![self.name().clone(), self.staging()]))?;
        let scout = self.seen.get(&self.blueprint().helper_name(Side::Scout))?;
        let ours = users.iter().chain(scout).filter(|pod| self.record.has_made(pod));
        let mut leaving = None;
        for helper in ours.filter(|pod| is_unwanted(pod)).map(|pod| raw::reference(Kind::Pod, pod))
        {
            if delete(self.seen, &helper, format!("stop {}", helper.short()))? {
                leaving = Some(helper);
            }
        }
        Ok(leaving)
    }

    /// A disk is mounted on one node at a time, and its pod may have started on another meanwhile.
    fn follow_pod(self, source_node: &str) -> Flow {
        let users = self.seen.list(Query::Users(vec![self.name().clone(), self.staging()]))?;
        let is_at_work = |pod: &&Value| {
            has_node(pod)
                && !is_finished(pod)
                && !raw::is_terminating(pod)
                && !self.record.has_made(pod)
        };
        let nodes: Vec<&str> = users
            .iter()
            .filter(is_at_work)
            .map(|pod| raw::text(&pod["spec"]["nodeName"]))
            .collect();
        match nodes.first().filter(|_| !nodes.contains(&source_node)) {
            Some(&node) => self.note(|claim| {
                claim.transfer.method = Method::Copy(ByCopy { source_node: node.into() });
            }),
            None => Ok(()),
        }
    }

    fn source_side(self) -> Side {
        let is_taken =
            self.claim.transfer.recipe.mounts_once && self.record.stage != Stage::Filling;
        if is_taken { Side::Scout } else { Side::Source }
    }

    fn take_turn(self) -> Flow<u64> {
        let name = self.staging();
        match (self.claim.turn, self.seen.get(&name)?) {
            (_, None) => fail(Failure::Changed(name)),
            (Some(turn), Some(_)) => Ok(turn),
            (None, Some(staging)) => {
                let next = turn_of(staging).unwrap_or_default().saturating_add(1).to_string();
                let raised = json!({"metadata": {"annotations": {keys::TURN: next}}});
                patch(&name, staging, raised, None)
            }
        }
    }

    fn running(self, side: Side) -> Flow<Helper> {
        let name = self.blueprint().helper_name(side);
        let pod = self.seen.get(&name)?.unwrap_or(&Value::Null);
        let (status, container) = (&pod["status"], &pod["status"]["containerStatuses"][0]["state"]);
        let failed = |state: &Value| {
            let said = [&state["reason"], &state["message"]].map(raw::text).join(": ");
            if NO_SHELL.iter().any(|words| said.contains(words)) && !self.record.has_own_image {
                return self.view().note(|record| record.has_own_image = true);
            }
            let why = said.trim_matches([':', ' ', '\n']).into();
            fail(Failure::Helper { pod: name.name.clone(), why })
        };
        match raw::text(&status["phase"]) {
            _ if raw::is_terminating(pod) => wait(Wait::Gone(name)),
            "Running" => {
                let (uid, address) = (raw::uid(pod).to_owned(), raw::text(&status["podIP"]).into());
                Ok(Helper { pod: name, uid, address })
            }
            "Failed" => failed(container.get("terminated").unwrap_or(status)),
            _ if START_FAILURES.contains(&raw::text(&container["waiting"]["reason"])) => {
                failed(&container["waiting"])
            }
            _ => wait(Wait::Helper(name.clone(), self.seen.last_failure(&name, pod)?)),
        }
    }
}

impl Move {
    /// Notes a write that may have taken a turn. One that is in doubt must be followed by another.
    pub(super) fn note_turn(&mut self, write: &Write, is_made: bool) {
        let Request::Patch(_, patch) = &write.request else { return };
        let Some(turn) = turn_of(patch) else { return };
        let is_its = |(index, claim)| {
            Blueprint { record: self, index, claim }.own(Kind::PersistentVolumeClaim)
                == write.object
        };
        let index = self.claims.iter().enumerate().position(is_its);
        if let Some(claim) = index.and_then(|index| self.claims.get_mut(index)) {
            claim.turn = is_made.then_some(turn);
        }
    }
}

fn turn_of(staging: &Value) -> Option<u64> {
    staging["metadata"]["annotations"][keys::TURN].as_str()?.parse().ok()
}
