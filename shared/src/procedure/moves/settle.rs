//! A move is made once its pods have mounted the new volumes, and are as ready as before.

use serde_json::Value;

use super::{Flow, Move, MoveView, Part, Step, wait};
use crate::objects::{Kind, Object, Pod, PodPhase, PodState, Ref, Resource};
use crate::procedure::{Goal, Next, Notice, Query, Seen, Unread, Wait, raw};
use crate::{Text, words};

/// After so many seconds, the scheduler has tried a refused pod again by itself.
const RENEWAL_TIME: i64 = 5;

/// How a move's pods are doing.
pub struct Standing {
    pub is_met: bool,
    /// Whether a pod has yet to be made or given a node.
    lacks_a_pod: bool,
    pub words: Text,
}

impl MoveView<'_> {
    pub(super) fn settle(self, goal: Goal) -> Flow<Step> {
        let (upset, standing) = (self.upset()?, self.record.standing(self.seen)?);
        let is_waiting = upset.is_none() && !standing.is_met && goal == Goal::Make;
        if is_waiting {
            if standing.lacks_a_pod && self.is_within(RENEWAL_TIME)? {
                self.renew_waiting_pods()?;
            }
            let wake = [self.record.controllers.clone(), self.record.claim_names()].concat();
            let wake = if standing.lacks_a_pod { wake } else { Vec::new() };
            return wait(Wait::Pods {
                claims: self.record.claim_names(),
                wake,
                state: standing.words,
            });
        }
        if upset.is_none() && standing.is_met && self.record.downtime.is_none() {
            let downtime = self.record.downtimes(self.seen)?;
            return self.note(|record| record.downtime = Some(downtime));
        }
        self.each(Part::delete_scaffolding)?;
        let is_proved = upset.is_none() && standing.is_met && self.record.expected.mounted > 0;
        if is_proved {
            self.each(|part| part.way().delete_kept(part))?;
        }
        self.each(Part::settle_new)?;
        self.release_node()?;
        let keeper = self.parts().find(|part| !is_proved && part.way().kept(*part).is_some());
        let kept = keeper.map(|part| part.name().clone());
        Ok(upset.unwrap_or(Next::Done(kept.map(Notice::SnapshotKept))))
    }

    /// The end of a move whose claim someone has deleted, or bound elsewhere.
    fn upset(self) -> Flow<Option<Step>> {
        for part in self.parts() {
            let Some(disk) = &part.claim.new else { continue };
            match self.seen.get(part.name())? {
                Some(claim) if claim["spec"]["volumeName"] == disk.name.as_str() => {}
                Some(_) => {
                    return Ok(Some(Next::Abandoned(Some(Notice::Replaced(part.name().clone())))));
                }
                None => return Ok(Some(Next::Done(Some(Notice::ClaimGone(disk.reference()))))),
            }
        }
        Ok(None)
    }
}

impl Move {
    /// The snapshots that stay if no pod shows that the new volumes work.
    pub fn kept(&self) -> Vec<Ref> {
        let view = MoveView { record: self, seen: &Seen::default() };
        view.parts().filter_map(|part| part.way().kept(part)).collect()
    }

    pub fn standing(&self, seen: &Seen) -> Result<Standing, Unread> {
        let (mut mounted, mut ready, mut placed, mut states) = (0, 0, 0, Vec::new());
        for found in seen.list(Query::Users(self.claim_names()))? {
            let Ok(Object::Pod(pod)) = Kind::Pod.decode_value(found) else { continue };
            // A Job's pod that waited for the move can be done before it is seen running.
            let is_done =
                pod.status.phase == PodPhase::Succeeded && self.pods.contains(&pod.reference());
            let is_over = pod.state() == PodState::Finished && !is_done;
            if is_over || raw::is_terminating(found) || self.has_made(found) {
                continue;
            }
            placed += usize::from(pod.state() != PodState::Waiting);
            mounted += usize::from(is_done || pod.state() == PodState::Running);
            ready += usize::from(is_done || pod.is_ready());
            states.push(describe(&pod, found, seen, &self.id)?);
        }
        let is_met = mounted >= self.expected.mounted && ready >= self.expected.ready;
        let words = match states.len() {
            0 if is_met => "no pod uses it yet".to_owned(),
            0 => "its pod has not been made again".to_owned(),
            count if count < self.expected.mounted => {
                format!("{}, and another pod has not been made again", states.join(", "))
            }
            _ => words::listed(states),
        };
        Ok(Standing { is_met, lacks_a_pod: placed < self.expected.mounted, words: words.into() })
    }
}

fn describe(pod: &Pod, found: &Value, seen: &Seen, run: &str) -> Result<String, Unread> {
    let (name, node) = (pod.reference(), &pod.spec.node_name);
    let reason = |said: Option<&Text>| said.map(|said| format!(": {said}")).unwrap_or_default();
    Ok(match pod.state() {
        PodState::Waiting => {
            // The hold has been lifted since.
            let said = pod.scheduler_message().filter(|message| !message.contains(run));
            format!("{name} is not scheduled{}", reason(said))
        }
        PodState::Starting => {
            let said = seen.last_failure(&name, found)?;
            format!("{name} is on {node}, and has not mounted it{}", reason(said.as_ref()))
        }
        PodState::Running if pod.is_ready() => format!("{name} is ready on {node}"),
        PodState::Running => {
            let said = pod.waiting_containers().next().map(|(_, reason)| reason);
            format!("{name} is running on {node}, and not ready{}", reason(said))
        }
        PodState::Finished => format!("{name} has run to its end on {node}"),
    })
}
