//! Moves: each under a journal entry of its own.

mod batch;
mod hooks;
mod preflight;
mod record;

use itertools::Itertools;
use jiff::SignedDuration;
use voltopo::Snapshot;
use voltopo::objects::{Kind, Ref};
use voltopo::plan::fixes::unread_required_kinds;
use voltopo::plan::moves::{Plan, ProvedMove, Refusal, Request, Waivers};
use voltopo::procedure::{self, ObjectVersion, Write};

pub(super) use self::batch::{Batch, Task};
use crate::engine::api::Api;
use crate::engine::journal::Lock;
use crate::engine::live_cluster::off_thread;
use crate::engine::outcome::Listener;
use crate::engine::run::Run;
use crate::engine::{Error, LiveCluster, Outcome, Receipt};

/// What holds for all moves of one command.
#[derive(Clone, Debug)]
pub struct MoveSettings {
    pub waivers: Waivers,
    /// The helper pods' image.
    pub image: String,
    /// How many workloads move at a time.
    pub parallel: usize,
    /// For how long pods may be held.
    pub max_downtime: Option<SignedDuration>,
}

#[derive(Default)]
pub struct Moves {
    pub plan: Plan,
    pub settings: MoveSettings,
}

impl MoveSettings {
    pub const IMAGE: &str = "docker.io/library/debian:13-slim";
}

impl Default for MoveSettings {
    fn default() -> Self {
        Self {
            waivers: Waivers::default(),
            image: Self::IMAGE.to_owned(),
            parallel: 1,
            max_downtime: None,
        }
    }
}

impl Moves {
    pub(in crate::engine) async fn plan(
        snapshot: Snapshot,
        request: Request,
        settings: MoveSettings,
    ) -> Result<Self, Error> {
        if let Some(unread) = unread_required_kinds(&snapshot) {
            return Err(Error::Unprovable("move", unread.into()));
        }
        Ok(Self { plan: off_thread(move || Plan::new(&snapshot, &request)).await?, settings })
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

    /// Moves that share a workload are made in turn, and the others side by side.
    pub(super) async fn write(
        &self,
        cluster: &LiveCluster,
        lock: &Lock<'_>,
        listener: Listener<'_>,
    ) -> Receipt {
        let task = |proposal| Task::Begin { proposal, undoes: None };
        let chains = chains(&self.plan.moves).into_iter();
        let chains = chains.map(|chain| chain.into_iter().map(task).collect());
        Batch::new(cluster, lock, &self.settings).run(chains.collect(), listener).await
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
        outcomes.push(Outcome::of_dry_run(proposal.claim_names(), tried.await)?);
    }
    Ok(outcomes.into())
}

pub(super) async fn delete_snapshots(run: &mut Run<'_>, snapshots: &[Ref]) -> Result<(), Error> {
    let api = &run.cluster.api;
    for snapshot in snapshots {
        // A class of a move's own has the name of its snapshot.
        let class = Ref::cluster_scoped(Kind::VolumeSnapshotClass, &snapshot.name);
        for object in [snapshot.clone(), class] {
            let Some(found) = api.find(&object).await? else { break };
            let version = ObjectVersion::of(&found);
            let request = procedure::Request::Delete(version.clone());
            api.write(&Write { object: object.clone(), request, summary: None }).await?;
            run.wrote(&object, &version.uid, &format!("delete {object}")).await;
        }
    }
    Ok(())
}

/// The moves in groups that share no workload and no tight quota, each in the plan's order.
fn chains(moves: &[ProvedMove]) -> Vec<Vec<&ProvedMove>> {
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
    chains.into_iter().map(|chain| chain.into_iter().map(|(_, it)| it).collect()).collect()
}
