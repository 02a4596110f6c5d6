//! The terms in which a half-made step is driven to its end.

use serde_json::{Value, json};
use voltopo::repair::Step;

use super::journal::Stage;

/// Which object to create where one was deleted and its successor is still missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Back,
}

/// What one look at a half-made step leads to.
pub(super) enum Turn {
    /// Something was written, so look again.
    Again,
    /// The object is there, and this has yet to happen to it.
    Await(String),
    /// The object, as just read, is deleted and only a finalizer keeps it.
    Departing(Value),
    End(Stage),
}

impl Direction {
    /// The patch that turns the original into the object to create, and that write in words.
    pub(super) fn successor(self, step: &Step) -> (Value, String) {
        match (self, step.action.patch()) {
            (Self::Forward, Some(patch)) => (patch.clone(), step.summary.clone()),
            _ => (json!({}), format!("put {} back", step.object)),
        }
    }
}
