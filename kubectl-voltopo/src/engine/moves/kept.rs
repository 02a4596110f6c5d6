//! The old disks and the snapshots that moves have kept.

use serde::Serialize;
use serde_json::json;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Meta, Quantity, Ref, Resource, Volume};
use voltopo::plan::fixes::{Action, Step};
use voltopo::plan::moves::Method;
use voltopo::procedure::moves::Move;
use voltopo::procedure::moves::manifests::{Blueprint, Cut};
use voltopo::procedure::volume::{POLICY, RETAIN};
use voltopo::procedure::{ObjectVersion, Request, Write};
use voltopo::{Snapshot, Text, keys};

use crate::engine::journal::Entry;
use crate::engine::outcome::Listener;
use crate::engine::run::Run;
use crate::engine::{Engine, Error, step};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    pub volume: Text,
    /// The claim that had it.
    pub claim: Ref,
    pub size: Quantity,
    /// The move that left it.
    pub id: Text,
    /// The policy that it gets back when it is let go.
    pub former_policy: Text,
}

/// The snapshots that moves have kept, since no pod showed that their new volumes work.
#[derive(Default)]
pub struct Leftovers(pub Vec<Ref>);

impl Leftovers {
    /// Those that one move may have kept.
    pub(super) fn of_move(record: &Move) -> Self {
        let claims = record.claims.iter().enumerate();
        let snapshotted =
            claims.filter(|(_, it)| matches!(it.transfer.method, Method::Snapshot { .. }));
        let name = |(index, claim)| Blueprint { record, index, claim }.snapshot_name(Cut::Last);
        Self(snapshotted.map(name).collect())
    }

    /// Those of finished moves that have no disk among these, which stay kept.
    pub fn of(snapshot: &Snapshot, open: &[Entry], staying: &[Kept]) -> Self {
        let is_needless = |meta: &Meta| {
            meta.labels.get(keys::MOVE).is_some_and(|id| {
                !meta.is_terminating()
                    && open.iter().all(|entry| *id != entry.id.as_str())
                    && staying.iter().all(|disk| disk.id != *id)
            })
        };
        let snapshots = snapshot.objects.snapshots.iter().filter(|it| is_needless(it.meta()));
        Self(snapshots.map(Resource::reference).collect())
    }
}

impl Kept {
    /// Those in a snapshot. A disk whose move is unfinished still has its claim, or may get it back.
    pub fn all(snapshot: &Snapshot, open: &[Entry]) -> Vec<Self> {
        let claims =
            open.iter().filter_map(Entry::unfinished_move).flat_map(|it: &Move| &it.claims);
        let busy: Vec<_> = claims.flat_map(|claim| claim.old.iter().chain(&claim.new)).collect();
        let kept = snapshot.objects.volumes.iter().filter_map(Self::of);
        kept.filter(|kept| busy.iter().all(|disk| disk.name != kept.volume)).collect()
    }

    fn of(volume: &Volume) -> Option<Self> {
        let is_kept =
            volume.is_released() && !volume.deletes_its_disk() && !volume.metadata.is_terminating();
        Some(Self {
            id: volume.metadata.labels.get(keys::MOVE).filter(|_| is_kept)?.clone(),
            former_policy: volume.metadata.annotations.get(keys::FORMER_POLICY)?.clone(),
            claim: volume.claim()?,
            volume: volume.name().clone(),
            size: volume.size(),
        })
    }

    /// What leaves a doubt that the disk's successor has taken its place.
    pub fn why_needed(&self, cluster: &Cluster<'_>, journal: &[Entry]) -> Option<&'static str> {
        let Ref { namespace, name, .. } = &self.claim;
        let records =
            journal.iter().filter(|it| self.id == it.id.as_str()).filter_map(Entry::made_move);
        let mut transfers = records.flat_map(|it| &it.claims).map(|it| &it.transfer);
        let method = transfers.find(|it| it.claim == self.claim).map(|it| &it.method);
        let Some(claim) = cluster.claim(namespace, name) else { return Some("its claim is gone") };
        let moved = journal.iter().filter_map(Entry::made_move).flat_map(|it| &it.claims);
        let mut successors = moved.filter_map(|claim| claim.new.as_ref());
        if !cluster.users_of(namespace, name).iter().any(|it| cluster.pod(*it).is_ready()) {
            return Some("no pod is ready on the claim's present disk");
        }
        match method {
            None => Some("its move has left the journal, which would tell if the data came along"),
            Some(method) if !method.carries_data() => Some("its data were not moved"),
            Some(_) if !successors.any(|disk| disk.name == claim.spec.volume_name) => {
                Some("its claim now has a volume that no move has filled")
            }
            Some(_) => None,
        }
    }

    pub fn is_deleted_when_let_go(&self) -> bool {
        self.former_policy != RETAIN
    }

    pub fn step(&self) -> Step {
        let object = Ref::cluster_scoped(Kind::PersistentVolume, &self.volume);
        let metadata =
            json!({"labels": {keys::MOVE: null}, "annotations": {keys::FORMER_POLICY: null}});
        let action = Action::PatchForGood(
            json!({"metadata": metadata, "spec": {POLICY: self.former_policy}}),
        );
        let summary = format!("let {object} go, under policy {}", self.former_policy);
        Step { summary, object, action, assumes: Vec::new() }
    }
}

impl Engine {
    /// Gives each disk that is still kept its former policy, which has the provisioner delete it.
    pub async fn prune(
        &self,
        disks: &[Kept],
        leftovers: &Leftovers,
        listener: Listener<'_>,
    ) -> Result<(), Error> {
        let journal = self.journal().await?;
        let lock = journal.lock(&self.limits, listener).await?;
        let result = async {
            let mut run = Run::new(self, &lock, journal.new_entry(), listener);
            let pruned = async {
                self.let_go(&mut run, disks).await?;
                self.delete_snapshots(&mut run, leftovers).await
            };
            let pruned = pruned.await;
            pruned.and(run.close().await)
        };
        let result = result.await;
        lock.release().await;
        result
    }

    pub(super) async fn delete_snapshots(
        &self,
        run: &mut Run<'_>,
        leftovers: &Leftovers,
    ) -> Result<(), Error> {
        for snapshot in &leftovers.0 {
            // A class of a move's own has the name of its snapshot.
            let class = Ref::cluster_scoped(Kind::VolumeSnapshotClass, &snapshot.name);
            for object in [snapshot.clone(), class] {
                let Some(found) = self.api.find(&object).await? else { break };
                let (version, summary) = (ObjectVersion::of(&found), format!("delete {object}"));
                let request = Request::Delete(version.clone());
                self.api.write(&Write { object: object.clone(), request, summary: None }).await?;
                run.wrote(&object, &version.uid, &summary).await;
            }
        }
        Ok(())
    }

    async fn let_go(&self, run: &mut Run<'_>, disks: &[Kept]) -> Result<(), Error> {
        let open = run.lock.journal.open_entries().await?;
        for disk in disks {
            let step = disk.step();
            let Some(found) = self.api.find(&step.object).await? else { continue };
            let objects = Kind::PersistentVolume.decode_value(&found).into_iter().collect();
            match Kept::all(&Snapshot { objects, ..Snapshot::default() }, &open).contains(disk) {
                true => step::make(run, &step, found, None).await?,
                false => run.warn(format!("{} has changed meanwhile, and is left", step.object)),
            }
        }
        Ok(())
    }
}
