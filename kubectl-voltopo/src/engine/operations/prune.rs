//! Lets go of the old disks and the snapshots that moves have kept.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Meta, Quantity, Ref, Resource, Volume};
use voltopo::plan::fixes::{Action, Step};
use voltopo::procedure::moves::Move;
use voltopo::procedure::raw;
use voltopo::procedure::volume::{self, RETAIN};
use voltopo::{Snapshot, Text, keys};

use crate::engine::journal::{Entry, Lock};
use crate::engine::outcome::Listener;
use crate::engine::run::Run;
use crate::engine::{Error, LiveCluster, Outcome, Receipt, Verdict, step};

/// The kept disks that are meant.
#[derive(Clone)]
pub struct Disks {
    pub namespace: Option<Text>,
    /// Volumes and claims. Without any, all are meant.
    pub names: Vec<(Kind, Text)>,
    /// Only those that were left at least so long ago.
    pub older_than: Option<SignedDuration>,
    /// Also one that may be the only good copy.
    pub force: bool,
}

/// What is kept, and what of it may go.
pub struct Pruning {
    disks: Disks,
    /// The moves that are running, or were interrupted.
    pub unfinished: Vec<Entry>,
    pub kept: Vec<Kept>,
    /// Kept since no pod showed that their new volumes work.
    pub snapshots: Vec<Ref>,
    pub going: Vec<Kept>,
    /// One for each disk that is going, and then the deletions.
    pub(super) steps: Vec<Step>,
    pub doomed_snapshots: Vec<Ref>,
    /// One for each disk that may be the only good copy.
    pub doubts: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    pub volume: Text,
    /// The claim that had it.
    pub claim: Ref,
    pub size: Quantity,
    /// The move that left it.
    pub id: Text,
    pub since: Option<Timestamp>,
    /// The policy that it gets back when it is let go.
    pub former_policy: Text,
}

impl Disks {
    fn is_in_scope(&self, namespace: &Text) -> bool {
        self.namespace.as_ref().is_none_or(|wanted| wanted == namespace)
    }

    /// The snapshots of finished moves that have no disk among those which stay kept.
    fn snapshots(&self, snapshot: &Snapshot, journal: &[Entry], staying: &[Kept]) -> Vec<Ref> {
        let is_needless = |meta: &Meta| {
            meta.labels.get(keys::MOVE).is_some_and(|id| {
                !meta.is_terminating()
                    && self.is_in_scope(&meta.namespace)
                    && journal.iter().all(|entry| !entry.is_open() || *id != entry.id.as_str())
                    && staying.iter().all(|disk| disk.id != *id)
            })
        };
        let snapshots = snapshot.objects.snapshots.iter().filter(|it| is_needless(it.meta()));
        snapshots.map(Resource::reference).collect()
    }
}

impl Pruning {
    pub fn plan(snapshot: &Snapshot, disks: Disks, journal: &[Entry]) -> Result<Self, Error> {
        let pruning = Self::of(snapshot, disks, journal);
        let all = Kept::all(snapshot, journal).into_iter();
        let here = all.filter(|it| pruning.disks.is_in_scope(&it.claim.namespace)).collect_vec();
        let is_unknown = |name: &&(Kind, Text)| !here.iter().any(|it| it.has_name(name));
        match pruning.disks.names.iter().find(is_unknown) {
            Some((_, name)) => Err(Error::NoKeptDisk(name.clone())),
            None => Ok(pruning),
        }
    }

    fn of(snapshot: &Snapshot, disks: Disks, journal: &[Entry]) -> Self {
        let is_meant = |disk: &&Kept| {
            let age = disk.since.map(|since| snapshot.taken.duration_since(since));
            disks.is_in_scope(&disk.claim.namespace)
                && disks.older_than.is_none_or(|least| age.is_some_and(|age| age >= least))
                && (disks.names.is_empty() || disks.names.iter().any(|name| disk.has_name(name)))
        };
        let mut staying = Kept::all(snapshot, journal);
        let kept = staying.iter().filter(is_meant).cloned().collect_vec();
        let cluster = Cluster::new(snapshot);
        let (mut going, mut doubts) = (Vec::new(), Vec::new());
        for disk in &kept {
            let why = disk.why_needed(&cluster, journal);
            if why.is_none() || disks.force {
                going.push(disk.clone());
            }
            let stays = if disks.force { "" } else { ". It stays, unless you add --force" };
            let doubt = |why| format!("pv/{} may be the only good copy: {why}{stays}", disk.volume);
            doubts.extend(why.map(doubt).map(Text::from));
        }
        staying.retain(|disk| !going.contains(disk));
        let mut doomed_snapshots = disks.snapshots(snapshot, journal, &staying);
        let is_named = |it: &Ref| going.iter().any(|disk| it.name.contains(disk.id.as_str()));
        doomed_snapshots
            .retain(|it| disks.names.is_empty() && disks.older_than.is_none() || is_named(it));
        let is_unfinished = |entry: &&Entry| entry.namespaces().any(|it| disks.is_in_scope(&it));
        let doomed = doomed_snapshots.iter().flat_map(deletions);
        let deletions = doomed.filter(|it| snapshot.objects.get(&it.object).is_some());
        Self {
            unfinished: journal.iter().filter(is_unfinished).cloned().collect(),
            snapshots: disks.snapshots(snapshot, journal, &[]),
            steps: going.iter().map(Kept::step).chain(deletions).collect(),
            disks,
            kept,
            going,
            doomed_snapshots,
            doubts,
        }
    }

    /// Gives each disk its former policy, which has the provisioner delete it.
    pub(super) async fn write(
        &self,
        cluster: &LiveCluster,
        lock: &Lock<'_>,
        listener: Listener<'_>,
    ) -> Result<Receipt, Error> {
        // The question may have stood for long, and a pod have failed meanwhile.
        let (snapshot, journal) =
            tokio::try_join!(cluster.read(Kind::ALL), lock.journal.entries())?;
        let mut now = Self::of(&snapshot, self.disks.clone(), &journal.all);
        now.doomed_snapshots.retain(|it| self.doomed_snapshots.contains(it));
        let mut run = Run::fresh(cluster, lock, listener);
        now.doubts.iter().filter(|it| !self.doubts.contains(it)).for_each(|it| run.warn(it));
        let pruned = self.let_go(&mut run, &now, &journal.all).await;
        let closed = run.close().await;
        pruned.and_then(|receipt| closed.map(|()| receipt))
    }

    async fn let_go(
        &self,
        run: &mut Run<'_>,
        now: &Self,
        journal: &[Entry],
    ) -> Result<Receipt, Error> {
        let mut left = Vec::new();
        for (disk, step) in self.going.iter().zip(&self.steps) {
            let Some(found) = run.cluster.api.find(&step.object).await? else { continue };
            let objects = Kind::PersistentVolume.decode_value(&found).into_iter().collect();
            let alone = Snapshot { objects, ..Snapshot::default() };
            if now.going.contains(disk) && Kept::all(&alone, journal).contains(disk) {
                step::make(run, step, found, None).await?;
            } else {
                let why = format!("{} is left, since things have changed meanwhile", step.object);
                left.push(Outcome::new(vec![disk.claim.clone()], Verdict::Failed, why));
            }
        }
        delete_snapshots(run, &now.doomed_snapshots).await?;
        Ok(left.into())
    }
}

impl Kept {
    /// Those in a snapshot. A disk whose move is unfinished still has its claim, or may get it back.
    pub fn all(snapshot: &Snapshot, journal: &[Entry]) -> Vec<Self> {
        let claims =
            journal.iter().filter_map(Entry::unfinished_move).flat_map(|it: &Move| &it.claims);
        let busy: Vec<_> = claims.flat_map(|claim| claim.old.iter().chain(&claim.new)).collect();
        let kept = snapshot.objects.volumes.iter().filter_map(Self::of);
        kept.filter(|kept| busy.iter().all(|disk| disk.name != kept.volume)).collect()
    }

    pub(super) fn of(volume: &Volume) -> Option<Self> {
        let is_kept =
            volume.is_released() && !volume.deletes_its_disk() && !volume.metadata.is_terminating();
        let id = volume.metadata.labels.get(keys::MOVE).filter(|_| is_kept)?;
        Some(Self {
            id: id.clone(),
            since: volume.status.last_phase_transition_time,
            former_policy: volume.metadata.annotations.get(keys::FORMER_POLICY)?.clone(),
            claim: volume.claim()?,
            volume: volume.name().clone(),
            size: volume.size(),
        })
    }

    /// What leaves a doubt that the disk's successor has taken its place.
    fn why_needed(&self, cluster: &Cluster<'_>, journal: &[Entry]) -> Option<&'static str> {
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

    fn has_name(&self, (kind, name): &(Kind, Text)) -> bool {
        match kind {
            Kind::PersistentVolume => self.volume == *name,
            _ => *kind == Kind::PersistentVolumeClaim && self.claim.name == *name,
        }
    }

    pub fn is_deleted_when_let_go(&self) -> bool {
        self.former_policy != RETAIN
    }

    fn step(&self) -> Step {
        let object = Ref::cluster_scoped(Kind::PersistentVolume, &self.volume);
        let action = Action::PatchForGood(raw::merged(
            &volume::unmarked(),
            &volume::policy(&self.former_policy),
        ));
        let summary = format!("let {object} go, under policy {}", self.former_policy);
        Step { summary, object, action, assumes: Vec::new() }
    }
}

/// Deletes snapshots that have outlasted their moves.
pub(super) async fn delete_snapshots(run: &mut Run<'_>, snapshots: &[Ref]) -> Result<(), Error> {
    for step in snapshots.iter().flat_map(deletions) {
        if let Some(found) = run.cluster.api.find(&step.object).await? {
            step::make(run, &step, found, None).await?;
        }
    }
    Ok(())
}

/// That of a snapshot, and of the class that its move may have made under the same name.
fn deletions(snapshot: &Ref) -> [Step; 2] {
    [snapshot.clone(), Ref::cluster_scoped(Kind::VolumeSnapshotClass, &snapshot.name)].map(
        |object| Step {
            summary: format!("delete {object}"),
            object,
            action: Action::Delete,
            assumes: Vec::new(),
        },
    )
}
