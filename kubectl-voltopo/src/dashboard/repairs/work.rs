//! Carries out what the user has agreed to.

use std::io;

use voltopo::plan::fixes::FixSettings;

use super::Fixer;
use crate::dashboard::app::Work;
use crate::dashboard::content::{Entry, Tone, fix, moves};
use crate::engine::{Engine, MoveSettings, Moved, Progress, Receipt};
use crate::source::Flags;
use crate::view::Page;

/// How some work has ended.
pub enum Ending {
    Fix(Receipt),
    Moves(Vec<Moved>),
    /// What was done, or why not.
    Other(Result<String, String>),
}

impl Fixer {
    pub(super) async fn carry_out(
        &self,
        work: Work,
        settings: &FixSettings,
        mut tell: impl FnMut(Progress) + Send,
    ) -> Ending {
        let moved = match (self, work) {
            (Self::Example(example), Work::Fix(proposal)) => {
                return Ending::Fix(example.apply(&[proposal], settings, tell));
            }
            (Self::Example(example), Work::Move(moves)) => Ok(example.relocate(&moves)),
            (Self::Example(_), _) => {
                return Ending::Other(Err("The example has no journal.".into()));
            }
            (Self::Live(engine), Work::Fix(proposal)) => {
                return Ending::Fix(engine.apply(&[proposal], settings, tell).await);
            }
            (Self::Live(engine), Work::Undo(reversal)) => {
                return Ending::Other(
                    match (engine.undo(&reversal, &mut tell).await, reversal.id()) {
                        (Ok(()), id) => Ok(format!("{id} is undone.")),
                        (Err(error), id) => Err(format!("{id} is not undone: {error}.")),
                    },
                );
            }
            (Self::Live(engine), Work::Move(moves)) => {
                patient(engine).relocate(&moves, &MoveSettings::usual(), &mut tell).await
            }
            (Self::Live(engine), Work::MoveBack(entry, proposal)) => {
                patient(engine).move_back(&entry, &proposal, &mut tell).await
            }
        };
        moved.map_or_else(|error| Ending::Other(Err(format!("Not moved: {error}."))), Ending::Moves)
    }
}

/// A snapshot or a copy takes longer than any step of a fix.
fn patient(engine: &Engine) -> Engine {
    let mut engine = engine.clone();
    engine.limits.timeout = MoveSettings::TIMEOUT;
    engine
}

impl Ending {
    pub(super) fn succeeded(&self) -> bool {
        match self {
            Self::Fix(receipt) => receipt.succeeded(),
            Self::Moves(outcomes) => outcomes.iter().all(Moved::succeeded),
            Self::Other(result) => result.is_ok(),
        }
    }

    /// For the dialog.
    pub(super) fn entries(&self, flags: &Flags) -> Vec<Entry> {
        match self {
            Self::Fix(receipt) => fix::receipt(receipt, flags),
            Self::Moves(outcomes) => moves::outcomes(outcomes, flags),
            Self::Other(Ok(done)) => vec![Tone::Good.marked(done).into()],
            Self::Other(Err(why)) => vec![Tone::Error.marked(why).into()],
        }
    }

    /// For the scrollback.
    pub fn print(&self, page: &mut Page<'_>) -> io::Result<()> {
        match self {
            Self::Fix(receipt) => page.receipt(receipt, "kubectl voltopo"),
            Self::Moves(outcomes) => page.move_outcomes(outcomes),
            Self::Other(Ok(text) | Err(text)) => page.out.hanging("", 0, &voltopo::printable(text)),
        }
    }
}
