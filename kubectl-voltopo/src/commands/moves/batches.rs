//! Goes on with the moves that an interrupted command had not begun.

use anyhow::Result;
use itertools::Itertools;
use voltopo::Snapshot;
use voltopo::objects::volume_move::Order;
use voltopo::plan::moves::{Plan, Waivers};
use voltopo::procedure::moves::Move;
use voltopo::words::{count, listed};

use crate::commands::Globals;
use crate::commands::console::Console;
use crate::engine::journal::Entry;
use crate::engine::{Engine, Intent, PartOf, Planned, Progress};

/// How far a batch has come.
struct Standing {
    snapshot: Snapshot,
    /// The entries of the moves that it has begun.
    own: Vec<Entry>,
    /// The orders whose claims are not where they are to go. One that was made and undone is not made again.
    left: Vec<Order>,
}

/// Shows what is left of a batch, and has that carried out if the user agrees.
pub async fn go_on(
    console: &mut Console,
    globals: &Globals,
    batch: &Entry,
) -> Result<Option<Planned>> {
    let Some(orders) = &batch.orders else { return Ok(None) };
    let Standing { snapshot, own, left } = standing(console, globals, batch).await?;
    let is_meant = |order: &Order| globals.namespace().is_none_or(|it| *it == order.namespace);
    let (meant, others): (Vec<_>, Vec<_>) = left.into_iter().partition(is_meant);
    let mut planned = None;
    if !meant.is_empty() {
        console.show(|page| page.interrupted(batch))?;
        console.engine = console.engine.clone().because(batch.reason.as_ref());
        let part_of = PartOf::Batch(batch.id.clone());
        let going_on = async |engine: &Engine| {
            engine.going_on(&orders.spec, orders.image.clone(), part_of.clone(), &own).await
        };
        let settings = console.ask(going_on).await?;
        let rest =
            planned.insert(console.prepare(Intent::Approved(snapshot, meant, settings)).await?);
        console.carry_out(rest).await?;
    }
    if !console.receipt.is_half_made() {
        close_or_tell(console, batch, &others).await?;
    }
    Ok(planned)
}

/// Another command may have made its moves. If it has not, they are not passed over in silence.
pub async fn review(console: &mut Console, globals: &Globals, batch: &Entry) -> Result<()> {
    let Standing { left, .. } = standing(console, globals, batch).await?;
    close_or_tell(console, batch, &left).await
}

async fn close_or_tell(console: &mut Console, batch: &Entry, left: &[Order]) -> Result<()> {
    if !left.is_empty() {
        let resume = console.command(&batch.resume_command());
        let forget = console.command(&batch.undo_command().args(["--forget"]));
        let (moves, claims) =
            (count(left.len(), "move"), listed(left.iter().flat_map(Order::claim_names)));
        let warning = format!(
            "the batch {} has {moves} left: {claims}. {resume} goes on, and {forget} drops that",
            batch.id
        );
        console.progress(Progress::Warning(warning.into()));
    } else if !console.has_held_back() {
        console.engine.clone().abandon(batch, &mut |it| console.progress(it)).await?;
    }
    Ok(())
}

async fn standing(console: &mut Console, globals: &Globals, batch: &Entry) -> Result<Standing> {
    let (entries, snapshot) =
        (console.ask(Engine::entries).await?.all, globals.read_again(&console.source).await?);
    let is_own = |it: &Entry| it.batch.as_deref() == Some(&batch.id);
    let own = entries.into_iter().filter(is_own).collect_vec();
    let moved = own.iter().filter_map(Entry::made_move).flat_map(Move::claim_names).collect_vec();
    let unmade = batch.orders().iter().filter(|it| it.claim_names().all(|it| !moved.contains(&it)));
    let mut left = unmade.cloned().collect_vec();
    let settled = Plan::approved(&snapshot, &left, Waivers::default()).settled;
    left.retain(|order| order.claim_names().any(|it| !settled.contains(&it)));
    Ok(Standing { snapshot, own, left })
}
