//! Each kind of repair as a pure state machine.
//!
//! ```text
//! (record, what the cluster shows, goal) -> Write | Work | Wait | Checkpoint | Fail | Done | Abandoned
//! ```
//!
//! A machine acts only on what it sees, and each write holds only for the very version that it saw.
//! So it goes on from wherever a run ended, and a write may be tried any number of times. A state
//! holds what the cluster cannot tell: which of the things that have happened were our doing.

pub mod class;
mod edit;
pub mod moves;
mod next;
pub mod raw;
mod record;
mod recovery;
mod seen;
mod undelete;
pub mod volume;
mod writes;

use serde_json::Value;

pub use self::next::{Next, Notice, ObjectVersion, Request, Wait, Write};
pub use self::record::{Record, State};
pub use self::recovery::{Doubt, Recovery, Revision};
pub use self::seen::{Query, Seen, Unread};
pub use self::writes::writes;

/// A repair that the engine can run. Its value is all that the journal keeps of it.
pub trait Procedure: Clone + PartialEq {
    type Work;

    /// What to do now, unless more must be read first.
    fn next(&self, seen: &Seen, goal: Goal) -> Result<Next<Self, Self::Work>, Unread>;

    /// Notes that the server has made a write, and answered with `reply`.
    fn acknowledge(&mut self, write: &Write, reply: &Value);

    /// Notes that a write broke off, and may have been made in part or in whole.
    fn doubt(&mut self, _: &Write) {}

    /// Notes a [`Next::Done`] or a [`Next::Abandoned`].
    fn conclude(&mut self, is_made: bool);

    /// Whether the change was made, once it has ended.
    fn outcome(&self) -> Option<bool>;

    fn react(&self, goal: Goal, setback: Setback) -> Reaction;

    /// Whether Ctrl-C or a short timeout may end a wait, which then leaves nothing missing.
    fn may_stop(&self, goal: Goal) -> bool;

    fn summary(&self) -> &str;
}

/// What the caller wants of a procedure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    /// The whole change, which has just been proved.
    Make,
    /// Begin nothing, and give a deleted object its successor.
    Finish,
    /// Begin nothing, and put back what can be put back.
    Revert,
}

/// How a turn has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setback {
    /// The server was not reached, or is busy.
    Transient,
    /// An object had changed since it was read.
    Conflict,
    CreationRefused,
    TimedOut,
    /// Trying again has not helped.
    Exhausted,
    Interrupted,
    Other,
}

/// What to do about a setback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    Retry,
    /// Settle for this goal.
    Aim(Goal),
    /// Leave it half made, for a later run.
    GiveUp,
}
