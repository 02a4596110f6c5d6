//! Plans a move, or the undoing of a run, as `move` and `undo` do.

use anyhow::{Context, bail, ensure};
use tokio::task::spawn_blocking;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::plan::moves::{Plan, Request, Selection};

use super::{Fixer, Repairs};
use crate::dashboard::app::{Offer, Work};
use crate::dashboard::content::{Document, moves};
use crate::engine::journal::State;

impl Repairs {
    pub(super) async fn offer_move(
        &self,
        object: &Ref,
        page: &mut Document,
    ) -> anyhow::Result<Offer> {
        let snapshot = self.snapshot();
        if let Some(unread) = voltopo::plan::fixes::unread_required_kinds(&snapshot) {
            bail!("No move can be proved safe, since {unread}.");
        }
        let object = match object.known_kind() {
            Some(Kind::PersistentVolume) => {
                let cluster = Cluster::new(&snapshot);
                let claim = cluster.volume(&object.name).and_then(|it| cluster.claim_of(it));
                claim.with_context(|| format!("{object} has no claim to move."))?.reference()
            }
            _ => object.clone(),
        };
        let selection = Selection { objects: vec![object], ..Selection::default() };
        let request = Request { selection, ..Request::default() };
        let plan = spawn_blocking(move || Plan::new(&snapshot, &request)).await?;
        moves::plan(page, &plan, &self.source.flags());
        if plan.moves.is_empty() {
            return Ok(Err("There is no move to make."));
        }
        match &self.fixer {
            Err(why) => return Ok(Err(why)),
            Ok(Fixer::Example(_)) => {}
            Ok(Fixer::Live(engine)) => {
                self.ensure_nothing_half_made(engine).await?;
                engine.ensure_may_move(&plan.moves).await?;
                for proposal in &plan.moves {
                    if let Some(obstacle) = engine.conflicting_manager(proposal).await? {
                        bail!("{obstacle}.");
                    }
                }
                engine.ensure_journal().await?;
            }
        }
        Ok(Ok(Work::Move(plan.moves).into()))
    }

    pub(super) async fn offer_undo(&self, id: &str, page: &mut Document) -> anyhow::Result<Offer> {
        let engine = self.engine.as_ref().context("Only a live cluster has a journal.")?;
        let entry = engine.journal().await?.entry(id).await?;
        let undo = self.source.flags().complete(&format!("kubectl voltopo undo {id}"));
        ensure!(
            !entry.is_open(),
            "It is running, or was interrupted. `{undo}` then takes it back."
        );
        if entry.state == State::Undone {
            return Ok(Err("It has been undone already."));
        } else if !entry.can_be_undone() {
            return Ok(Err("Nothing that it did can be undone."));
        }
        let work = match entry.made_move() {
            Some(made) => {
                let proposal = engine.plan_move_back(made).await?;
                moves::proposal(page, &proposal);
                Work::MoveBack(entry.into(), proposal)
            }
            None => {
                let reversal = engine.plan_undo(&entry).await?;
                moves::reversal(page, &reversal);
                Work::Undo(reversal)
            }
        };
        if let Err(why) = self.fixer {
            return Ok(Err(why));
        }
        self.ensure_nothing_half_made(engine).await?;
        match &work {
            Work::MoveBack(_, back) => engine.ensure_may_move(std::slice::from_ref(back)).await?,
            Work::Undo(reversal) => engine.ensure_permitted(&reversal.steps()).await?,
            Work::Fix(_) | Work::Move(_) => {}
        }
        Ok(Ok(work.into()))
    }
}
