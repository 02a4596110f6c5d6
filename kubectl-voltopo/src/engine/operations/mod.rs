//! The kinds of operation. Each says what it touches and needs, and how it is written.

pub mod fixes;
pub mod moves;
pub mod prune;
pub mod resume;
pub mod undo;

use voltopo::plan::fixes::Step;
use voltopo::plan::moves::ProvedMove;

use self::fixes::Fixes;
use self::moves::Moves;
use self::prune::Pruning;
use self::undo::Reversal;
use super::journal::{Entry, Lock};
use super::outcome::Listener;
use super::{Error, LiveCluster, Objects, Receipt, permissions, preflight};

/// What an operation will do, and what it will not.
pub enum Plan {
    Fixes(Fixes),
    Moves(Moves),
    Undo(Box<Reversal>),
    Prune(Pruning),
}

impl Plan {
    pub fn steps(&self) -> Vec<&Step> {
        match self {
            Self::Fixes(fixes) => fixes.agenda.steps(),
            Self::Moves(_) => Vec::new(),
            Self::Undo(reversal) => reversal.steps.iter().map(|(step, _)| step).collect(),
            Self::Prune(pruning) => pruning.steps.iter().collect(),
        }
    }

    /// Whether it waits for the storage itself.
    pub(super) fn is_slow(&self) -> bool {
        let grows =
            |fixes: &Fixes| fixes.agenda.proposals.iter().any(|it| it.expectation.size.is_some());
        !self.moves().is_empty() || matches!(self, Self::Fixes(fixes) if grows(fixes))
    }

    pub fn moves(&self) -> &[ProvedMove] {
        match self {
            Self::Moves(moves) => &moves.plan.moves,
            Self::Undo(reversal) => reversal.move_back.as_slice(),
            Self::Fixes(_) | Self::Prune(_) => &[],
        }
    }

    /// Whether it changes any of the user's objects.
    pub fn changes_anything(&self) -> bool {
        let deletes_snapshots = matches!(self, Self::Prune(it) if !it.doomed_snapshots.is_empty());
        deletes_snapshots || !self.steps().is_empty() || !self.moves().is_empty()
    }

    /// Whether it leaves out something that was asked for by name or by place.
    pub fn refuses_anything(&self) -> bool {
        match self {
            Self::Moves(moves) => !moves.plan.refused.is_empty(),
            Self::Prune(pruning) => pruning.going.len() < pruning.kept.len(),
            Self::Fixes(_) | Self::Undo(_) => false,
        }
    }

    /// An undo with nothing left to take back still marks its run.
    pub(super) fn has_work(&self) -> bool {
        matches!(self, Self::Undo(_)) || self.changes_anything()
    }

    pub(super) fn objects(&self) -> Objects {
        let of_steps = self.steps().into_iter().map(|step| step.object.clone());
        of_steps.chain(self.moves().iter().flat_map(moves::objects)).collect()
    }

    /// Fails if the user lacks a right, or an interrupted run has left an object half changed.
    pub(super) async fn check(&mut self, cluster: &LiveCluster) -> Result<(), Error> {
        permissions::for_steps(&cluster.api, &self.steps()).await?;
        permissions::for_moves(&cluster.api, self.moves()).await?;
        if let Self::Moves(moves) = self {
            moves.refuse_managed(&cluster.api).await?;
        }
        let objects = self.objects();
        let is_in_the_way = |entry: &Entry| entry.is_half_made() && entry.touches(&objects);
        let interrupted = resume::interrupted(cluster, &is_in_the_way, &mut drop).await?;
        interrupted.first().map_or(Ok(()), |entry| Err(cluster.half_made(entry)))
    }

    pub(super) async fn dry_run(&self, cluster: &LiveCluster) -> Result<Receipt, Error> {
        match self {
            Self::Fixes(fixes) => fixes.dry_run(&cluster.api).await,
            Self::Moves(it) => moves::dry_run(&cluster.api, self.moves(), &it.settings).await,
            Self::Undo(reversal) => reversal.dry_run(&cluster.api).await,
            Self::Prune(_) => {
                preflight::dry_run(&cluster.api, &self.steps()).await?;
                Ok(Receipt::default())
            }
        }
    }

    pub(super) async fn write(
        &self,
        cluster: &LiveCluster,
        lock: &Lock<'_>,
        listener: Listener<'_>,
    ) -> Result<Receipt, Error> {
        match self {
            Self::Fixes(fixes) => Ok(fixes.write(cluster, lock, listener).await),
            Self::Moves(moves) => moves.write(cluster, lock, listener).await,
            Self::Undo(reversal) => reversal.write(cluster, lock, listener).await,
            Self::Prune(pruning) => pruning.write(cluster, lock, listener).await,
        }
    }

    /// How it ends if it cannot begin.
    pub(super) fn failed(&self, error: Error) -> Result<Receipt, Error> {
        match self {
            Self::Fixes(fixes) => Ok(fixes.receipt(vec![Err(error)])),
            Self::Undo(reversal) => Ok(reversal.receipt(Err(error))),
            Self::Moves(_) | Self::Prune(_) => Err(error),
        }
    }
}
