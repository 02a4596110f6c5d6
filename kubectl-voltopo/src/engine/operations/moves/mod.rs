//! Moves: each under a journal entry of its own.

mod batch;
mod hooks;
mod preflight;
mod record;
mod settings;

use itertools::Itertools;
use voltopo::Snapshot;
use voltopo::objects::{Kind, Ref};
use voltopo::plan::fixes::unread_required_kinds;
use voltopo::plan::moves::{Plan, ProvedMove, Refusal};

pub(super) use self::batch::{Batch, Task};
pub use self::settings::{MoveSettings, PartOf};
use crate::engine::api::Api;
use crate::engine::journal::{Lock, Orders};
use crate::engine::live_cluster::off_thread;
use crate::engine::outcome::Listener;
use crate::engine::run::Run;
use crate::engine::{Error, LiveCluster, Outcome, Receipt, Verdict};

#[derive(Default)]
pub struct Moves {
    pub plan: Plan,
    pub settings: MoveSettings,
}

impl Moves {
    pub(in crate::engine) async fn plan(
        snapshot: Snapshot,
        settings: MoveSettings,
        plan: impl FnOnce(&Snapshot) -> Plan + Send + 'static,
    ) -> Result<Self, Error> {
        if let Some(unread) = unread_required_kinds(&snapshot) {
            return Err(Error::Unprovable("move", unread.into()));
        }
        Ok(Self { plan: off_thread(move || plan(&snapshot)).await?, settings })
    }

    /// Refuses the moves that a tool would revert.
    pub(super) async fn refuse_managed(&mut self, api: &Api) -> Result<(), Error> {
        if self.settings.waivers.force_managed {
            return Ok(());
        }
        let mut free = Vec::new();
        for proposal in &self.plan.moves {
            let obstacle = preflight::conflicting_manager(api, proposal).await?;
            match obstacle.zip(proposal.subject().cloned()) {
                Some((obstacle, object)) => self.plan.refused.push(Refusal { object, obstacle }),
                None => free.push(proposal.clone()),
            }
        }
        self.plan.moves = free;
        Ok(())
    }

    /// The wave of each move, counted from 1, if all took equally long.
    pub fn waves(&self) -> Vec<usize> {
        let (mut waves, mut lanes) =
            (vec![0; self.plan.moves.len()], vec![0; self.settings.parallel.max(1)]);
        for chain in chains(&self.plan.moves) {
            let Some(last) = lanes.iter_mut().min() else { continue };
            for (index, _) in chain {
                *last += 1;
                waves[index] = *last;
            }
        }
        waves
    }

    /// Several moves are in the journal as a batch first, so that those not begun are not forgotten.
    pub(super) async fn write(
        &self,
        cluster: &LiveCluster,
        lock: &Lock<'_>,
        listener: Listener<'_>,
    ) -> Result<Receipt, Error> {
        if self.plan.moves.len() < 2 || self.settings.part_of.is_some() {
            return Ok(self.make(cluster, lock, &self.settings, listener).await);
        }
        let mut run = Run::fresh(cluster, lock, listener);
        let (spec, image) = (self.settings.spec(&self.plan.moves), self.settings.image.clone());
        run.entry.orders = Some(Orders { spec, image }.into());
        run.save_patiently().await?;
        let settings = MoveSettings {
            part_of: Some(PartOf::Batch(run.entry.id.clone())),
            ..self.settings.clone()
        };
        let receipt = self.make(cluster, lock, &settings, run.listener).await;
        if !receipt.is_half_made()
            && let Err(error) = run.close().await
        {
            run.warn(error);
        }
        Ok(receipt)
    }

    /// Moves that share a workload are made in turn, and the others side by side.
    async fn make(
        &self,
        cluster: &LiveCluster,
        lock: &Lock<'_>,
        settings: &MoveSettings,
        listener: Listener<'_>,
    ) -> Receipt {
        let task = |(_, proposal)| Task::Begin { proposal, undoes: None };
        let chains = chains(&self.plan.moves).into_iter();
        let chains = chains.map(|chain| chain.into_iter().map(task).collect());
        Batch::new(cluster, lock, settings).run(chains.collect(), listener).await
    }
}

/// What no other run may change meanwhile. A workload must not lose two replicas at once.
pub(super) fn objects(proposal: &ProvedMove) -> impl Iterator<Item = Ref> {
    let volumes = proposal.claims.iter().flat_map(|it| it.volume.iter().chain(&it.target));
    let volumes = volumes.map(|name| Ref::cluster_scoped(Kind::PersistentVolume, name));
    let users = proposal.pods.iter().chain(&proposal.workloads).cloned();
    volumes.chain(users).chain(proposal.claim_names())
}

pub(super) async fn dry_run(
    api: &Api,
    moves: &[ProvedMove],
    settings: &MoveSettings,
) -> Result<Receipt, Error> {
    let mut outcomes = Vec::new();
    for proposal in moves {
        let tried = async {
            let record = record::record(api, "dry-run", proposal, settings).await?;
            preflight::dry_run(api, &record).await
        };
        outcomes.push(match (tried.await, proposal.shut_budgets.first()) {
            (Ok(()), Some(budget)) => {
                let why = format!("{} would refuse the eviction", budget.short());
                Outcome::new(proposal.claim_names(), Verdict::Failed, why)
            }
            (tried, _) => Outcome::of_dry_run(proposal.claim_names(), tried)?,
        });
    }
    Ok(outcomes.into())
}

/// The moves in groups that share no workload and no tight quota, each with its place in the plan.
fn chains(moves: &[ProvedMove]) -> Vec<Vec<(usize, &ProvedMove)>> {
    let mut chains: Vec<Vec<(usize, &ProvedMove)>> = Vec::new();
    for (index, proposal) in moves.iter().enumerate() {
        let shares = |chain: &mut Vec<(usize, &ProvedMove)>| {
            chain.iter().any(|(_, other)| {
                other.shares_a_workload(proposal)
                    || other.quota.is_some() && other.quota == proposal.quota
            })
        };
        let joined = chains.extract_if(.., shares).flatten().chain([(index, proposal)]);
        let joined = joined.sorted_by_key(|(index, _)| *index).collect();
        chains.push(joined);
    }
    chains.sort_by_key(|chain| chain.first().map(|(index, _)| *index));
    chains
}
