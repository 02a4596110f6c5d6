//! Moving by copy, between two helper pods.
//!
//! A stream can stall and wake at any time, so only one turn at a time may write. A turn is taken by
//! raising a number on the staging claim. It has a target helper of its own, which starts only once
//! those of earlier turns are gone; and an earlier turn knows no other.

use serde_json::{Value, json};

use super::Way;
use crate::keys;
use crate::objects::{Kind, Ref};
use crate::plan::moves::{ByCopy, Transfer};
use crate::procedure::moves::manifests::{Blueprint, Side};
use crate::procedure::moves::rights::Right;
use crate::procedure::moves::{
    ClaimMove, CopyState, Failure, Flow, Move, Part, Stage, Turn, create, delete, fail, patch,
    wait, write,
};
use crate::procedure::{Helpers, Query, Request, Wait, Write, raw};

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

impl Way for ByCopy {
    fn rights(&self, transfer: &Transfer) -> Vec<Right> {
        let here = || transfer.claim.namespace.clone();
        vec![
            ("", "pods", here(), &["create", "delete"]),
            ("", "pods/exec", here(), &["get", "create"]),
        ]
    }

    fn objects(&self, part: Part<'_>) -> Vec<(Ref, Value)> {
        let blueprint = part.blueprint();
        let helper =
            |side| (blueprint.helper_name(side), blueprint.helper(side, &self.source_node));
        [Side::Source, Side::Target(1)].map(helper).into()
    }

    fn rehearse(&self, part: Part<'_>) -> Flow {
        if let Some(found) = &part.claim.found {
            return fail(Failure::NotEmpty(found.clone()));
        } else if part.claim.copy >= CopyState::Checked {
            return Ok(());
        }
        let side = if part.claim.transfer.recipe.mounts_once { Side::Scout } else { Side::Source };
        write(part.name(), Request::Inspect(part.start_helpers(side, &self.source_node)?), None)
    }

    fn fill(&self, part: Part<'_>) -> Flow {
        match part.claim.copy {
            CopyState::Unchecked => self.rehearse(part),
            CopyState::Checked => part.note(|claim| claim.copy = CopyState::Begun),
            CopyState::Begun => {
                delete(part.seen, &part.blueprint().helper_name(Side::Scout), None)?;
                let helpers = part.start_helpers(Side::Source, &self.source_node)?;
                let summary = format!("copy {}, and compare the checksums", part.name());
                write(part.name(), Request::Copy(helpers), summary)
            }
            CopyState::Verified => part.stage(None),
        }
    }

    /// Only once the helpers are gone have their nodes unmounted both volumes.
    fn let_go(&self, part: Part<'_>) -> Flow {
        let sources = [Side::Source, Side::Scout].map(|side| part.blueprint().helper_name(side));
        let leaving = part.stop(sources.into_iter().chain(part.target_helpers()?))?;
        // A rollback lifts the hold first, even if a helper's node has died.
        let must_wait = part.record.stage != Stage::RollingBack;
        leaving.filter(|_| must_wait).map_or(Ok(()), |helper| wait(Wait::Gone(helper)))
    }

    fn vouches(&self, claim: &ClaimMove) -> bool {
        claim.copy >= CopyState::Checked
    }
}

impl Part<'_> {
    /// A run whose turn another has taken must not even roll back.
    pub(in crate::procedure::moves) fn ensure_turn(self) -> Flow {
        let (Turn::Held(own) | Turn::Spent(own)) = self.claim.turn else { return Ok(()) };
        match self.seen.get(&self.staging())?.and_then(turn_of) {
            Some(newest) if newest > own => fail(Failure::Overtaken),
            _ => Ok(()),
        }
    }

    /// Whether no turn was taken after the one that verified the copy.
    pub(in crate::procedure::moves) fn is_untouched(self, staging: &Value) -> bool {
        turn_of(staging) == self.claim.copied_in
    }

    fn start_helpers(self, source: Side, source_node: &str) -> Flow<Helpers> {
        self.stage(None)?;
        // The wrong volume is not written to, and an old one is not lost, if the staging claim goes.
        self.retain_new()?;
        let (blueprint, target) = (self.blueprint(), Side::Target(self.take_turn()?));
        let own = blueprint.helper_name(target);
        if let Some(earlier) =
            self.stop(self.target_helpers()?.into_iter().filter(|it| *it != own))?
        {
            return wait(Wait::Gone(earlier));
        }
        let mut pods = Vec::new();
        for side in [target, source] {
            let name = blueprint.helper_name(side);
            let manifest = || Ok(blueprint.helper(side, source_node));
            pods.push((
                create(self.seen, &name, manifest, format!("start {}", name.short()))?,
                name,
            ));
        }
        pods.iter().try_for_each(|(pod, name)| self.ensure_running(name, pod))?;
        Ok(Helpers {
            source: (source == Side::Source).then(|| blueprint.helper_name(source)),
            target: own,
            is_block: self.claim.is_block(),
        })
    }

    fn take_turn(self) -> Flow<u64> {
        let name = self.staging();
        match (self.claim.turn, self.seen.get(&name)?) {
            (_, None) => fail(Failure::Changed(name)),
            (Turn::Held(turn), Some(_)) => Ok(turn),
            (Turn::None | Turn::Spent(_), Some(staging)) => {
                let next = turn_of(staging).unwrap_or_default().saturating_add(1).to_string();
                patch(
                    &name,
                    staging,
                    json!({"metadata": {"annotations": {keys::TURN: next}}}),
                    None,
                )
            }
        }
    }

    fn target_helpers(self) -> Flow<Vec<Ref>> {
        let pods = self.seen.list(Query::Users(vec![self.staging()]))?.iter();
        let ours = pods.filter(|pod| self.record.has_made(pod));
        Ok(ours.map(|pod| raw::reference(Kind::Pod, pod)).collect())
    }

    /// Deletes some helpers, and returns one that is still there.
    fn stop(self, helpers: impl Iterator<Item = Ref>) -> Flow<Option<Ref>> {
        let mut leaving = None;
        for helper in helpers {
            if delete(self.seen, &helper, format!("stop {}", helper.short()))? {
                leaving = Some(helper);
            }
        }
        Ok(leaving)
    }

    fn ensure_running(self, name: &Ref, pod: &Value) -> Flow {
        let (status, container) = (&pod["status"], &pod["status"]["containerStatuses"][0]["state"]);
        let failed = |state: &Value| {
            let said = [&state["reason"], &state["message"]].map(raw::text).join(": ");
            fail(Failure::Helper {
                pod: name.name.clone(),
                why: said.trim_matches([':', ' ']).into(),
            })
        };
        match raw::text(&status["phase"]) {
            _ if raw::is_terminating(pod) => wait(Wait::Gone(name.clone())),
            "Running" => Ok(()),
            "Failed" | "Succeeded" => failed(container.get("terminated").unwrap_or(status)),
            _ if START_FAILURES.contains(&raw::text(&container["waiting"]["reason"])) => {
                failed(&container["waiting"])
            }
            _ => wait(Wait::Helper(name.clone(), self.seen.last_failure(name, pod)?)),
        }
    }
}

impl Move {
    /// The claim whose copy a write is part of.
    pub(in crate::procedure::moves) fn copied_by(
        &mut self,
        write: &Write,
    ) -> Option<&mut ClaimMove> {
        let is_its = |(index, claim): (usize, &ClaimMove)| match &write.request {
            Request::Inspect(_) | Request::Copy(_) => claim.transfer.claim == write.object,
            Request::Patch(_, patch) if turn_of(patch).is_some() => {
                let blueprint = Blueprint { record: self, index, claim };
                blueprint.own(Kind::PersistentVolumeClaim) == write.object
            }
            _ => false,
        };
        let index = self.claims.iter().enumerate().position(is_its)?;
        self.claims.get_mut(index)
    }
}

impl ClaimMove {
    /// An inspection's reply is the name of anything that is on the target.
    pub(in crate::procedure::moves) fn acknowledge(&mut self, request: &Request, reply: &Value) {
        match (request, self.turn) {
            (Request::Inspect(_), _) if raw::text(reply).is_empty() => {
                self.copy = CopyState::Checked
            }
            (Request::Inspect(_), _) => self.found = Some(raw::text(reply).into()),
            (Request::Copy(_), Turn::Held(turn)) => {
                self.copy = CopyState::Verified;
                self.copied_in = Some(turn);
            }
            (Request::Patch(_, patch), _) => {
                self.turn = turn_of(patch).map_or(Turn::None, Turn::Held)
            }
            _ => {}
        }
    }

    pub(in crate::procedure::moves) fn doubt(&mut self, request: &Request) {
        match (request, self.turn) {
            (Request::Copy(_), Turn::Held(turn)) => self.turn = Turn::Spent(turn),
            // The newest turn may now be ours.
            (Request::Patch(..), _) => self.turn = Turn::None,
            _ => {}
        }
    }
}

fn turn_of(staging: &Value) -> Option<u64> {
    staging["metadata"]["annotations"][keys::TURN].as_str()?.parse().ok()
}
