//! What a move has its helpers do. All of its copies make each pass together.

use super::{CopyState, Flow, Helpers, Move, MoveView, Part};
use crate::Text;
use crate::plan::moves::{ByCopy, Method};
use crate::procedure::Next;

/// After a pass of less than so many milliseconds, another would gain nothing.
const SHORT_ENOUGH: u64 = 1000;
const MOST_PASSES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Copying {
    pub task: Task,
    pub helpers: Vec<Helpers>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Finds out whether each target is empty, has room, and can hold what its source has.
    Inspect,
    /// A pass while the pods run, by its number.
    Warm(u64),
    Last(u64),
}

/// A task that is done.
pub enum Copied {
    /// The name of anything that is on each target.
    Inspected(Vec<Option<Text>>),
    Passed {
        milliseconds: u64,
    },
}

impl<'a> MoveView<'a> {
    /// Has a task done for those copies that `need` it. Holds if none does.
    pub(super) fn copy(self, task: Task, need: impl Fn(Part<'a>) -> bool) -> Flow {
        let by_copy = |part: Part<'a>| match part.method() {
            Method::Copy(ByCopy { source_node }) if need(part) => Some((part, source_node)),
            _ => None,
        };
        let copies: Vec<_> = self.parts().filter_map(by_copy).collect();
        copies.iter().try_for_each(|(part, source_node)| part.start_helpers(source_node))?;
        let helpers = copies.iter().map(|(part, _)| part.helpers()).collect::<Flow<Vec<_>>>()?;
        if helpers.is_empty() { Ok(()) } else { Err(Next::Work(Copying { task, helpers }).into()) }
    }
}

impl Move {
    /// Whether another pass while the pods run would still shorten their outage by much.
    pub(super) fn needs_a_pass(&self) -> bool {
        match self.passes.milliseconds.as_slice() {
            _ if !self.is_warm => false,
            [] => true,
            all @ [.., last] if *last < SHORT_ENOUGH || all.len() >= MOST_PASSES => false,
            [.., before, last] => *last < before / 2,
            [_] => true,
        }
    }

    pub fn note_copied(&mut self, Copying { task, helpers }: &Copying, copied: &Copied) {
        for (index, helpers) in helpers.iter().enumerate() {
            let claim = self.claims.iter_mut().find(|it| it.transfer.claim == helpers.claim);
            let Some(claim) = claim else { continue };
            match (copied, task) {
                (Copied::Inspected(found), _) => match found.get(index) {
                    Some(None) => claim.copy = CopyState::Checked,
                    found => claim.found = found.cloned().flatten(),
                },
                (Copied::Passed { .. }, Task::Last(_)) => {
                    (claim.copy, claim.copied_in) = (CopyState::Verified, Some(helpers.turn));
                }
                (Copied::Passed { .. }, _) => {}
            }
        }
        if let (Copied::Passed { milliseconds }, Task::Warm(_)) = (copied, task) {
            self.passes.milliseconds.push(*milliseconds);
            self.passes.next = self.passes.next.saturating_add(1);
        }
    }
}
