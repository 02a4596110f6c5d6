//! All that a front end can ask for: `prepare`, `apply` and `resume`.

use std::sync::Arc;

use tokio::sync::watch;
use voltopo::diagnose::analysis::Options;
use voltopo::objects::Kind;
use voltopo::objects::volume_move::{Order, Spec};
use voltopo::plan::fixes::{Expectation, FixSettings};
use voltopo::plan::moves;
use voltopo::{Snapshot, Text};

use super::in_memory::InMemoryCluster;
use super::journal::{Author, Entries, Entry};
use super::operations::resume;
use super::outcome::Listener;
use super::verify::verify;
use super::{
    Deadline, Disks, Error, Findings, Fixes, LiveCluster, MoveSettings, Moves, Outcome, PartOf,
    Plan, Pruning, Receipt, Requests, Resumption, Reversal, Verdict,
};
use crate::cluster::live::View;
use crate::source::{Origin, Source};

/// Changes one cluster. Cheap to clone and to send to a task.
#[derive(Clone)]
pub struct Engine {
    pub deadline: Deadline,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Live(Box<LiveCluster>),
    Example(InMemoryCluster),
    Files(InMemoryCluster),
}

/// What a user wants, with the objects on which it is to be planned.
#[derive(Clone)]
pub enum Intent {
    Fix(Snapshot, Findings, FixSettings),
    Move(Snapshot, Box<moves::Request>, MoveSettings),
    /// Moves that were planned earlier, and are to be exactly those.
    Approved(Snapshot, Vec<Order>, MoveSettings),
    /// The run with this ID.
    Undo(String),
    Prune(Snapshot, Disks),
}

/// What an intent comes to. The plan is worth reading even where it cannot be carried out.
pub struct Planned {
    pub plan: Arc<Plan>,
    /// `None` if there is nothing to do.
    pub prepared: Result<Option<Prepared>, Error>,
}

/// A plan that has passed every check. Only [`Engine::prepare`] makes one.
#[derive(Clone)]
pub struct Prepared(Arc<Plan>);

impl Prepared {
    pub fn plan(&self) -> &Plan {
        &self.0
    }
}

impl Engine {
    /// Contacts nothing yet. `snapshot` is what was read from files or the example, and
    /// `namespace` is where to look when a cluster-wide list is forbidden.
    pub fn new(
        source: &Source,
        snapshot: Option<&Snapshot>,
        namespace: Option<&Text>,
        deadline: Deadline,
    ) -> Self {
        let in_memory = || InMemoryCluster::new(snapshot.cloned().unwrap_or_default());
        let backend = match &source.origin {
            Origin::Live(connection) => {
                let cluster = LiveCluster::new(source, connection, namespace, deadline.clone());
                Backend::Live(cluster.into())
            }
            Origin::Demo => Backend::Example(in_memory()),
            Origin::Files => Backend::Files(in_memory()),
        };
        Self { deadline, backend }
    }

    /// Its runs are then recorded as the controller's, and in the cluster or not at all.
    pub fn for_the_controller(&self) -> Self {
        self.written_by(Author::Controller, self.deadline.clone())
    }

    /// The same for its moves. Nothing interrupts them, since the next leader goes on with them.
    pub fn for_the_mover(&self) -> Self {
        self.written_by(Author::Mover, Deadline::default())
    }

    fn written_by(&self, author: Author, deadline: Deadline) -> Self {
        let backend = match &self.backend {
            Backend::Live(cluster) => {
                Backend::Live(cluster.written_by(author, deadline.clone()).into())
            }
            other => other.clone(),
        };
        Self { deadline, backend }
    }

    /// The journal then has this reason for its runs, if it is one.
    pub fn because(mut self, reason: Option<&Text>) -> Self {
        if let (Backend::Live(cluster), Some(reason)) = (&mut self.backend, reason) {
            cluster.reason = Some(reason.clone());
        }
        self
    }

    pub fn requests(&self) -> Result<Requests, Error> {
        Ok(Requests::new(&self.live()?.api))
    }

    /// The cluster as the server has it now.
    pub async fn read(&self) -> Result<Snapshot, Error> {
        self.live()?.read(Kind::ALL).await
    }

    /// The cluster as it changes. A live one is watched from the first call on.
    pub fn views(&self) -> watch::Receiver<View> {
        match &self.backend {
            Backend::Live(cluster) => cluster.views(),
            Backend::Example(memory) | Backend::Files(memory) => memory.views(),
        }
    }

    /// The cluster as it was a moment ago: good enough to plan on, never to write.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        match &self.backend {
            Backend::Live(cluster) => cluster.snapshot().await,
            Backend::Example(memory) | Backend::Files(memory) => Ok(memory.snapshot()),
        }
    }

    pub async fn entries(&self) -> Result<Entries, Error> {
        self.live()?.journal().await?.entries().await
    }

    /// The entries that are running, or were interrupted.
    pub async fn open_entries(&self) -> Result<Vec<Entry>, Error> {
        match self.live() {
            Ok(cluster) => cluster.journal().await?.open_entries().await,
            Err(_) => Ok(Vec::new()),
        }
    }

    /// Plans, proves, and makes every check that can be made before a user is asked.
    pub async fn prepare(&self, intent: Intent) -> Result<Planned, Error> {
        let cluster = self.live().ok();
        let mut plan = match intent {
            Intent::Fix(snapshot, findings, settings) => {
                Plan::Fixes(Fixes::plan(cluster, snapshot, findings, settings).await?)
            }
            Intent::Move(snapshot, request, settings) => {
                let plan = move |snapshot: &Snapshot| moves::Plan::new(snapshot, &request);
                Plan::Moves(Moves::plan(snapshot, settings, plan).await?)
            }
            Intent::Approved(snapshot, orders, settings) => {
                let waivers = settings.waivers;
                let plan =
                    move |snapshot: &Snapshot| moves::Plan::approved(snapshot, &orders, waivers);
                Plan::Moves(Moves::plan(snapshot, settings, plan).await?)
            }
            Intent::Undo(id) => Plan::Undo(Reversal::plan(self.live()?, &id).await?.into()),
            Intent::Prune(snapshot, disks) => {
                Plan::Prune(Pruning::plan(&snapshot, disks, &self.entries().await?.all)?)
            }
        };
        let checked = match &self.backend {
            _ if !plan.has_work() => Ok(()),
            Backend::Live(cluster) => plan.check(cluster).await,
            Backend::Example(_) => Ok(()),
            Backend::Files(_) => Err(Error::FromFiles),
        };
        if let Some(outage) = checked.as_ref().err().filter(|error| error.is_transient()) {
            return Err(outage.clone());
        }
        let plan = Arc::new(plan);
        let prepared = checked.map(|()| plan.has_work().then(|| Prepared(plan.clone())));
        Ok(Planned { plan, prepared })
    }

    /// Has the server validate and admit each write, and store nothing.
    pub async fn dry_run(&self, prepared: &Prepared) -> Result<Receipt, Error> {
        prepared.0.dry_run(self.live()?).await
    }

    /// Locks the objects, proves the plan again, makes it, and watches for its effect.
    pub async fn apply(
        &self,
        prepared: &Prepared,
        listener: Listener<'_>,
    ) -> Result<Receipt, Error> {
        let plan = &*prepared.0;
        let cluster = match &self.backend {
            Backend::Live(cluster) => cluster.as_ref(),
            Backend::Example(memory) => return memory.apply(plan, listener),
            Backend::Files(_) => return Err(Error::FromFiles),
        };
        let cluster = &if plan.is_slow() { cluster.patient() } else { cluster.clone() };
        cluster.deadline.with_retries(listener, || cluster.ensure_journal()).await?;
        let lock = match cluster.lock(&plan.objects(), listener).await {
            Ok(lock) => lock,
            Err(error) => return plan.failed(error),
        };
        let written = plan.write(cluster, &lock, listener).await;
        lock.release().await;
        let mut receipt = written?;
        if let Plan::Fixes(fixes) = plan {
            verify(cluster, &mut receipt, &fixes.settings.options, listener).await;
        }
        Ok(receipt)
    }

    /// Watches a live cluster for what has been set going already.
    pub async fn observe(
        &self,
        expectations: Vec<Expectation>,
        listener: Listener<'_>,
    ) -> Option<Receipt> {
        let mut receipt =
            Receipt::from(Vec::from_iter(expectations.into_iter().map(Outcome::awaiting)));
        verify(&self.live().ok()?.patient(), &mut receipt, &Options::default(), listener).await;
        Some(receipt)
    }

    /// The settings with which to go on with stored orders, of which these entries have begun some.
    pub async fn going_on(
        &self,
        spec: &Spec,
        image: String,
        part_of: PartOf,
        entries: &[Entry],
    ) -> Result<MoveSettings, Error> {
        let setbacks = self.setbacks(&spec.moves, entries).await?;
        Ok(MoveSettings { setbacks, ..MoveSettings::of(spec, image, part_of) })
    }

    /// Those of the orders that these entries have made, and whose pods are not well now.
    async fn setbacks(
        &self,
        orders: &[Order],
        entries: &[Entry],
    ) -> Result<Vec<(Order, Verdict)>, Error> {
        let mut setbacks = Vec::new();
        for made in entries.iter().filter_map(Entry::made_move) {
            let claims = made.claim_names();
            let order = orders.iter().find(|it| it.claim_names().any(|it| claims.contains(&it)));
            let (standing, _) = self.live()?.api.ask(|seen| made.standing(seen)).await?;
            setbacks.extend(
                order.filter(|_| !standing.is_met).map(|it| (it.clone(), Verdict::Unverified)),
            );
        }
        Ok(setbacks)
    }

    /// Those of the wanted entries that their process has left open.
    pub async fn interrupted(
        &self,
        is_wanted: impl Fn(&Entry) -> bool + Sync,
        listener: Listener<'_>,
    ) -> Result<Vec<Entry>, Error> {
        match self.live() {
            Ok(cluster) => resume::interrupted(cluster, &is_wanted, listener).await,
            Err(_) => Ok(Vec::new()),
        }
    }

    /// Brings interrupted runs to an end, or says why they stay open.
    pub async fn resume(
        &self,
        entries: &[Entry],
        how: &Resumption,
        listener: Listener<'_>,
    ) -> Result<Receipt, Error> {
        resume::resume(self.live()?, entries, how, listener).await
    }

    /// Closes an interrupted run as it is, and says where its originals are.
    pub async fn abandon(&self, entry: &Entry, listener: Listener<'_>) -> Result<String, Error> {
        resume::abandon(self.live()?, entry, listener).await
    }

    /// Looks at the locks, so that a run which has died since is known for dead sooner.
    pub async fn note_the_locks(&self) -> Result<(), Error> {
        self.live()?.journal().await?.note_the_locks().await
    }

    pub(super) fn live(&self) -> Result<&LiveCluster, Error> {
        match &self.backend {
            Backend::Live(cluster) => Ok(cluster),
            Backend::Example(_) | Backend::Files(_) => Err(Error::NoJournal),
        }
    }
}
