//! `undo` of a move: it is rolled back if it is unfinished, and otherwise made the other way.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use voltopo::procedure::Goal;

use super::Args;
use crate::commands::Status;
use crate::commands::console::Console;
use crate::engine::journal::{Entry, State};
use crate::engine::{Engine, MoveSettings};
use crate::view::journal::Undoing;

impl Args {
    pub(super) async fn undo_move(
        &self,
        engine: &Engine,
        entry: Entry,
        was_open: bool,
        mut console: Console,
    ) -> Result<Status> {
        let (id, mut report) = (&entry.id, Undoing::new(&entry));
        let made = entry.made_move().filter(|_| entry.state != State::Undone);
        let Some(made) = made.filter(|_| entry.can_be_undone()) else {
            ensure!(
                made.is_none(),
                "{id} made a claim again that had no disk, so there is none to go back to"
            );
            console.say(&format!(
                "{id} {}.",
                if was_open { "is rolled back" } else { "no longer stands" }
            ))?;
            report.end(None, &console.warnings);
            return self.end(console, &report, Status::Clean);
        };

        let proposal = console.with_retries(|| engine.plan_move_back(made)).await?;
        console.show(|page| page.relocation(&proposal))?;
        console.with_retries(|| engine.ensure_may_move(std::slice::from_ref(&proposal))).await?;
        report.relocation = Some(proposal.clone());
        if self.consent.dry_run {
            engine.try_move(&proposal, &MoveSettings::default()).await?;
            console
                .say("The server accepts every step. This was a dry run; nothing was changed.")?;
            return self.end(console, &report, Status::Clean);
        }
        if !self.confirm(&mut console, &report, "Go back to the old disk?")? {
            return Ok(Status::Findings);
        }
        let _writing = console.writing();
        let outcomes = engine.move_back(&entry, &proposal, &mut |it| console.progress(it)).await?;
        console.show(|page| page.move_outcomes(&outcomes))?;
        let failure = outcomes.iter().find(|it| !it.succeeded());
        report.end(failure.map(|it| it.details.iter().join("; ")), &console.warnings);
        self.end(console, &report, if failure.is_none() { Status::Clean } else { Status::Findings })
    }
}

/// Brings an interrupted move to an end.
pub(super) async fn end(
    engine: &Engine,
    open: Entry,
    goal: Goal,
    console: &mut Console,
) -> Result<()> {
    let (_writing, id) = (console.writing(), open.undoes.clone().unwrap_or(open.id.clone()));
    let ended = engine.resume_moves(&[open], goal, &mut |it| console.progress(it)).await?;
    if ended.iter().any(|it| it.half_made.is_some() || it.id.is_none()) {
        console.show(|page| page.move_outcomes(&ended))?;
        bail!("{id} is still half made");
    }
    Ok(())
}
