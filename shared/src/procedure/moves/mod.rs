//! Puts another volume behind each of some claims' names, and keeps the old ones.
//!
//! ```text
//! Preparing -> Holding -> Stopping -> Detaching -> Filling -> Reserving -> Swapping
//!   ^ `-----------`----------`------------`----------`-----------`---------|  |
//!   `- Rewinding <- (the hold has lapsed)  Abandoned <- RollingBack <------'  v
//!                                                   Made <- Settling <- Releasing
//! ```
//!
//! Each stage is a list of conditions. The first that does not hold says what to do about it, and
//! when all hold the next stage begins. Until an old claim has been deleted, everything can be rolled
//! back; from then on the only way is forward.

mod cleanup;
mod discard;
mod downtime;
mod dry_run;
mod failure;
mod gate;
mod helpers;
mod hold;
mod lapse;
pub mod manifests;
mod node;
mod passes;
mod record;
mod rights;
mod settle;
mod staging;
mod status;
mod swap;
mod switchover;
mod ways;
mod writers;

use serde_json::Value;

pub use self::failure::Failure;
pub use self::helpers::{Helper, Helpers};
use self::manifests::Blueprint;
pub use self::passes::{Copied, Copying, Task};
pub use self::record::{
    ClaimMove, CopyState, Disk, Expected, Meter, Move, Outage, Passes, Rehearsal, Stage, Writer,
};
pub use self::rights::{ADMISSION, rights};
pub use self::settle::Standing;
use self::ways::Way;
use super::{
    Goal, Next, ObjectVersion, Procedure, Reaction, Request, Seen, Setback, Unread, Wait, Write,
    raw,
};
pub use crate::objects::volume_move::Downtime;
use crate::objects::{Kind, Ref};
use crate::plan::moves::Method;

type Step = Next<Move, Copying>;

/// Why a stage is not over.
enum Halt {
    Unread(Unread),
    Next(Box<Step>),
}

/// A condition: it holds, or this must happen first.
type Flow<T = ()> = Result<T, Halt>;

/// A move together with what the cluster shows.
#[derive(Clone, Copy)]
struct MoveView<'a> {
    record: &'a Move,
    seen: &'a Seen,
}

/// The same for one claim.
#[derive(Clone, Copy)]
struct Part<'a> {
    record: &'a Move,
    seen: &'a Seen,
    index: usize,
    claim: &'a ClaimMove,
}

impl Procedure for Move {
    type Work = Copying;

    fn next(&self, seen: &Seen, goal: Goal) -> Result<Step, Unread> {
        match (MoveView { record: self, seen }).next(goal) {
            Ok(next) => Ok(next),
            Err(Halt::Next(next)) => Ok(*next),
            Err(Halt::Unread(unread)) => Err(unread),
        }
    }

    fn acknowledge(&mut self, write: &Write, reply: &Value) {
        if write.object.kind == manifests::POLICY {
            let is_gone = matches!(write.request, Request::Delete(_));
            self.held_until = lapse::deadline(reply).filter(|_| !is_gone);
        }
        self.note_turn(write, true);
    }

    fn doubt(&mut self, write: &Write) {
        self.note_turn(write, false);
    }

    fn conclude(&mut self, is_made: bool) {
        self.stage = if is_made { Stage::Made } else { Stage::Abandoned };
    }

    fn outcome(&self) -> Option<bool> {
        matches!(self.stage, Stage::Made | Stage::Abandoned).then_some(self.stage == Stage::Made)
    }

    /// A hold that is left behind is an outage, so even a rollback is seen through.
    fn react(&self, goal: Goal, setback: Setback) -> Reaction {
        match (setback, goal) {
            (Setback::Transient | Setback::Conflict, _) => Reaction::Retry,
            // The move stands, and only the wait for its pods ends.
            (_, Goal::Make) if self.stage == Stage::Settling => Reaction::Aim(Goal::Finish),
            (_, Goal::Make | Goal::Finish) => Reaction::Aim(Goal::Revert),
            (Setback::TimedOut | Setback::Exhausted, Goal::Revert) => Reaction::GiveUp,
            (_, Goal::Revert) => Reaction::Retry,
        }
    }

    fn may_stop(&self, goal: Goal) -> bool {
        goal != Goal::Revert
    }

    fn summary(&self) -> &str {
        &self.summary
    }
}

impl<'a> MoveView<'a> {
    fn next(self, goal: Goal) -> Flow<Step> {
        self.each(Part::ensure_turn)?;
        if goal == Goal::Revert && self.can_roll_back()? {
            return self.enter(Stage::RollingBack);
        }
        self.ensure_wanted()?;
        match &self.record.stage {
            Stage::Preparing => {
                self.track_named_writers()?;
                self.await_new_node()?;
                self.keep_node()?;
                self.dismiss_placeholder()?;
                self.each(Part::retain_old)?;
                self.each(|part| part.way().begin(part))?;
                self.each(|part| part.way().rehearse(part))?;
                self.each(Part::ensure_deletable)?;
                self.each(|part| part.way().warm(part))?;
                self.await_gate()?;
                self.ensure_short_enough()?;
                self.await_stand_in()?;
                self.switch_over()?;
                self.enter(Stage::Holding)
            }
            Stage::Holding => {
                self.hold()?;
                self.note_if_unused()?;
                self.enter(Stage::Stopping)
            }
            Stage::Stopping => {
                self.ensure_held()?;
                self.track_all_writers()?;
                self.evict()?;
                self.await_writers()?;
                self.enter(Stage::Detaching(self.attachments()?))
            }
            Stage::Detaching(attachments) => {
                self.ensure_held()?;
                attachments.iter().try_for_each(|it| self.await_detachment(it))?;
                self.outwait_vanished_writers(attachments)?;
                self.enter(Stage::Filling)
            }
            Stage::Filling => {
                self.ensure_held()?;
                self.each(|part| part.way().cut(part))?;
                self.keep_node()?;
                self.each(|part| part.way().fill(part))?;
                self.each(Part::retain_new)?;
                self.enter(Stage::Reserving)
            }
            Stage::Reserving => {
                self.ensure_held()?;
                self.each(|part| part.way().let_go(part))?;
                self.pin()?;
                self.each(Part::reserve)?;
                self.enter(Stage::Swapping)
            }
            Stage::Swapping => {
                if self.can_roll_back()? {
                    self.each(Part::retain_old)?;
                    self.each(Part::ensure_deletable)?;
                    self.each(Part::ensure_fits)?;
                    self.ensure_held()?;
                    self.ensure_unused()?;
                }
                self.each(Part::swap)?;
                self.enter(Stage::Releasing)
            }
            Stage::Releasing => {
                self.release()?;
                self.each(Part::return_fields)?;
                self.await_release()?;
                self.enter(Stage::Settling)
            }
            Stage::Settling => self.settle(goal),
            Stage::Rewinding => {
                self.each(|part| part.way().rewind(part))?;
                self.release()?;
                self.await_release()?;
                self.note(Move::rewind)
            }
            Stage::RollingBack => {
                self.each(|part| part.way().let_go(part))?;
                self.release()?;
                self.dismiss_placeholder()?;
                self.each(Part::discard_new)?;
                self.each(Part::delete_scaffolding)?;
                self.each(|part| part.way().delete_kept(part))?;
                self.each(Part::restore_old)?;
                self.release_node()?;
                self.await_release()?;
                Ok(Next::Abandoned(self.leftovers()?))
            }
            Stage::Made => Ok(Next::Done(None)),
            Stage::Abandoned => Ok(Next::Abandoned(None)),
        }
    }

    fn can_roll_back(self) -> Flow<bool> {
        Ok(match self.record.stage {
            Stage::Preparing
            | Stage::Holding
            | Stage::Stopping
            | Stage::Detaching(_)
            | Stage::Filling
            | Stage::Reserving
            | Stage::Rewinding => true,
            Stage::Swapping => {
                let mut intact = true;
                for part in self.parts() {
                    intact &= part.old_claim()?.is_some_and(|it| !raw::is_terminating(it));
                }
                intact
            }
            Stage::Releasing
            | Stage::Settling
            | Stage::RollingBack
            | Stage::Made
            | Stage::Abandoned => false,
        })
    }

    fn enter<T>(self, stage: Stage) -> Flow<T> {
        self.note(|record| record.stage = stage)
    }

    /// Has the journal note something before anything is done about it.
    fn note<T>(self, change: impl FnOnce(&mut Move)) -> Flow<T> {
        let mut record = Move { noted: self.seen.now()?, ..self.record.clone() };
        change(&mut record);
        Err(Next::Checkpoint(record).into())
    }

    /// Whether no more than so many seconds have passed since the last note.
    fn is_within(self, seconds: i64) -> Flow<bool> {
        Ok(self.seen.now()?.saturating_sub(self.record.noted) <= seconds)
    }

    fn parts(self) -> impl Iterator<Item = Part<'a>> {
        let Self { record, seen } = self;
        record.claims.iter().enumerate().map(move |(index, claim)| Part {
            record,
            seen,
            index,
            claim,
        })
    }

    fn each(self, condition: fn(Part<'a>) -> Flow) -> Flow {
        self.parts().try_for_each(condition)
    }
}

impl<'a> Part<'a> {
    fn name(self) -> &'a Ref {
        &self.claim.transfer.claim
    }

    fn method(self) -> &'a Method {
        &self.claim.transfer.method
    }

    fn view(self) -> MoveView<'a> {
        MoveView { record: self.record, seen: self.seen }
    }

    fn blueprint(self) -> Blueprint<'a> {
        Blueprint { record: self.record, index: self.index, claim: self.claim }
    }

    fn staging(self) -> Ref {
        self.blueprint().own(Kind::PersistentVolumeClaim)
    }

    fn way(self) -> &'a dyn Way {
        ways::of(&self.claim.transfer)
    }

    fn is_on_trial(self) -> bool {
        self.claim.rehearsal != Rehearsal::Over
    }

    /// The claim that the move began with, for as long as it exists.
    fn old_claim(self) -> Flow<Option<&'a Value>> {
        let is_it = |found: &&Value| raw::uid(found) == raw::uid(&self.claim.original);
        Ok(self.seen.get(self.name())?.filter(is_it))
    }

    fn find(self, disk: &Disk) -> Flow<Option<&'a Value>> {
        Ok(self.seen.get(&disk.reference())?.filter(|found| raw::uid(found) == disk.uid))
    }

    /// A volume that must be there, and staying.
    fn get(self, disk: &Disk) -> Flow<&'a Value> {
        let found = self.find(disk)?.filter(|found| !raw::is_terminating(found));
        found.map_or_else(|| fail(Failure::Changed(disk.reference())), Ok)
    }

    fn note<T>(self, change: impl FnOnce(&mut ClaimMove)) -> Flow<T> {
        self.view().note(|record| record.claims.get_mut(self.index).map_or((), change))
    }

    fn note_new<T>(self, volume: &Value) -> Flow<T> {
        self.note(|claim| claim.new = Some(Disk::of(volume)))
    }
}

fn write<T>(object: &Ref, request: Request, summary: impl Into<Option<String>>) -> Flow<T> {
    Err(Next::Write(Write { object: object.clone(), request, summary: summary.into() }).into())
}

fn patch<T>(
    object: &Ref,
    read: &Value,
    patch: Value,
    summary: impl Into<Option<String>>,
) -> Flow<T> {
    write(object, Request::Patch(ObjectVersion::of(read), patch), summary)
}

/// Makes an object, unless it exists.
fn create<'s>(
    seen: &'s Seen,
    object: &Ref,
    manifest: impl FnOnce() -> Flow<Value>,
    summary: impl Into<Option<String>>,
) -> Flow<&'s Value> {
    match seen.get(object)? {
        Some(found) => Ok(found),
        None => write(object, Request::Create(manifest()?), summary),
    }
}

/// Deletes an object, unless it is gone or going. Returns whether it is still there.
fn delete(seen: &Seen, object: &Ref, summary: impl Into<Option<String>>) -> Flow<bool> {
    match seen.get(object)? {
        Some(found) if !raw::is_terminating(found) => {
            write(object, Request::Delete(ObjectVersion::of(found)), summary)
        }
        found => Ok(found.is_some()),
    }
}

fn wait<T>(wait: Wait) -> Flow<T> {
    Err(Next::Wait(wait).into())
}

fn fail<T>(failure: Failure) -> Flow<T> {
    Err(Next::Fail(failure).into())
}

impl From<Unread> for Halt {
    fn from(unread: Unread) -> Self {
        Self::Unread(unread)
    }
}

impl From<Step> for Halt {
    fn from(next: Step) -> Self {
        Self::Next(next.into())
    }
}
