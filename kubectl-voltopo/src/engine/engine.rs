//! Applies what the user agreed to, for as long as it is still true.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::{OnceCell, watch};
use tokio::time::sleep;
use voltopo::model::cluster::Cluster;
use voltopo::objects::Kind;
use voltopo::plan::fixes::{self, Action, Expectation, FixSettings, ProvedFix, Reason, Step};
use voltopo::procedure::{Procedure, Seen};
use voltopo::{Snapshot, Text};

use super::api::{self, Api};
use super::journal::{Author, Entries, Journal};
use super::limits::{POLL, Retry};
use super::outcome::Listener;
use super::proof::Proof;
use super::run::Run;
use super::{Error, Limits, Outcome, Progress, Receipt, Verdict, step};
use crate::cluster::connection::Connection;
use crate::cluster::live::{self, Lister, State, View};
use crate::source::Source;

/// How often a fix is planned again because an object changed under it.
const CONFLICTS: u32 = 5;

/// Repairs one live cluster. Cheap to clone and to send to a task.
#[derive(Clone)]
pub struct Engine {
    pub limits: Limits,
    pub(super) api: Api,
    pub(super) source: Arc<Source>,
    lister: Lister,
    author: Author,
    views: Arc<OnceLock<watch::Receiver<View>>>,
    journal: Arc<OnceCell<Journal>>,
}

/// What is left to verify after a proposal's writes. Nothing, if its finding had gone.
type Written = Result<Option<Expectation>, Error>;

impl Engine {
    /// Contacts nothing yet. `namespace` is where to look when a cluster-wide list is forbidden.
    pub fn new(
        source: &Source,
        connection: &Connection,
        namespace: Option<&Text>,
        limits: Limits,
    ) -> Self {
        Self {
            limits,
            api: Api::new(connection),
            source: Arc::new(source.clone()),
            lister: source.lister(connection, namespace),
            author: Author::Person,
            views: Arc::default(),
            journal: Arc::default(),
        }
    }

    /// Its runs are then recorded as the controller's, and in the cluster or not at all.
    pub fn for_the_controller(self) -> Self {
        Self { author: Author::Controller, journal: Arc::default(), ..self }
    }

    pub async fn journal(&self) -> Result<&Journal, Error> {
        let open = || Journal::of(&self.api, self.source.journal_namespace(), self.author);
        self.journal.get_or_try_init(open).await
    }

    pub async fn entries(&self) -> Result<Entries, Error> {
        self.journal().await?.entries().await
    }

    /// The cluster as its watches show it, which begin with the first call.
    pub fn views(&self) -> watch::Receiver<View> {
        self.views.get_or_init(|| live::watch(self.lister.clone())).clone()
    }

    /// The cluster as it was a moment ago: good enough to plan and to verify, never to write.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        let mut views = self.views();
        let loaded = views.wait_for(|view| !matches!(view.state, State::Loading(_))).await;
        match loaded.map(|view| view.clone()) {
            Ok(View { snapshot: Some(snapshot), state: State::Fresh }) => {
                Ok(self.source.as_asked(snapshot))
            }
            _ => self.read(Kind::ALL).await,
        }
    }

    /// Some kinds as the server has them now.
    pub(super) async fn read(&self, kinds: &[Kind]) -> Result<Snapshot, Error> {
        let watched = self.views.get().and_then(|views| views.borrow().snapshot.clone());
        let lister = self.lister.sharing(watched.unwrap_or_default().objects);
        Ok(self.source.as_asked(live::read_kinds(&lister, kinds).await?))
    }

    /// Fails if a step would risk data now. `seen` has its object, and a volume's claim.
    pub(super) async fn ensure_safe(&self, step: &Step, seen: &Seen) -> Result<(), Error> {
        let mut snapshot = self.read(fixes::hazard_kinds(step)).await?;
        for (object, found) in seen.found() {
            let decoded = api::kind(object)?.decode_value(found);
            snapshot.objects.insert(decoded.map_err(|cause| self.api.malformed(cause))?);
        }
        if let Some(unread) = fixes::unread_required_kinds(&snapshot) {
            return Err(Error::Blind(unread.into()));
        }
        let hazard = fixes::hazard(&Cluster::new(&snapshot), step);
        hazard.map_or(Ok(()), |hazard| Err(Error::Hazard(hazard.into())))
    }

    /// Makes the proposals in order under one journal entry, and then verifies them.
    pub async fn apply(
        &self,
        proposals: &[ProvedFix],
        settings: &FixSettings,
        mut listener: impl FnMut(Progress) + Send,
    ) -> Receipt {
        let (mut receipt, written) = (self.write_all(proposals, settings, &mut listener).await)
            .unwrap_or_else(|error| (Receipt::default(), vec![Err(error)]));
        let expected: Vec<_> = written.iter().flatten().flatten().cloned().collect();
        let mut verified =
            self.verify(&expected, &settings.options, &mut listener).await.into_iter();
        let failed =
            |proposal: &ProvedFix, why: String| Some(Outcome::of(proposal, Verdict::Failed, why));
        let outcome = |(index, proposal): (usize, &ProvedFix)| match written.get(index) {
            Some(Ok(Some(_))) => verified.next(),
            Some(Ok(None)) => Some(Outcome::unneeded(proposal)),
            Some(Err(error)) => failed(proposal, error.to_string()),
            None => failed(proposal, "not begun, after the failure before it".to_owned()),
        };
        receipt.outcomes = proposals.iter().enumerate().filter_map(outcome).collect();
        receipt
    }

    async fn write_all(
        &self,
        proposals: &[ProvedFix],
        settings: &FixSettings,
        listener: Listener<'_>,
    ) -> Result<(Receipt, Vec<Written>), Error> {
        let steps = Vec::from_iter(proposals.iter().flat_map(ProvedFix::steps));
        let prepare = || async {
            self.ensure_permitted(&steps).await?;
            self.journal().await
        };
        let journal = self.limits.with_retries(listener, prepare).await?;
        let lock = journal.lock(&self.limits, listener).await?;
        let result = async {
            let mut run = Run::new(self, &lock, journal.new_entry(), listener);
            let (mut written, mut proof) = (Vec::new(), Proof::new(proposals, settings));
            for proposal in proposals {
                let result = self.write(&mut run, proposal, &mut proof).await;
                proof.advance();
                let ends = result.as_ref().is_err_and(Error::ends_the_run);
                written.push(result);
                if ends || run.entry.in_flight().is_some() {
                    break;
                }
            }
            if let Err(error) = run.close().await {
                run.warn(error);
            }
            Ok((Receipt::of(&run.entry), written))
        };
        let result = result.await;
        lock.release().await;
        result
    }

    /// A conflict or an outage means reading and proving again, never overwriting.
    async fn write(&self, run: &mut Run<'_>, agreed: &ProvedFix, proof: &mut Proof) -> Written {
        let (mut conflicts, mut retry) = (1..=CONFLICTS, Retry::default());
        loop {
            match self.attempt(run, proof).await {
                Ok(expectation) => return Ok(Some(expectation)),
                Err(error) if run.entry.is_half_made() => return Err(error),
                Err(Error::Unneeded) => {
                    return Ok((!proof.begun.is_empty()).then(|| agreed.expectation.clone()));
                }
                Err(error @ Error::Conflict(_)) => {
                    sleep(POLL * conflicts.next().ok_or(error)?).await
                }
                Err(error) => retry.wait_if_transient(error, &self.limits, run.listener).await?,
            }
        }
    }

    /// Proves a proposal again, and makes the steps that are left.
    async fn attempt(&self, run: &mut Run<'_>, proof: &mut Proof) -> Result<Expectation, Error> {
        run.lock.confirm().await?;
        let ProvedFix { mut changes, expectation, .. } =
            proof.fresh(self).await?.ok_or(Error::Unneeded)?;
        changes.retain(|change| !proof.begun.iter().any(|it| it.is_like(change)));
        let steps = Vec::from_iter(changes.iter().map(|change| &change.step));
        // A run's first write always has a dry run, so that a server that takes none leaves no entry.
        let follows_a_write = run.entry.writes.last().and_then(Procedure::outcome) == Some(true);
        if !follows_a_write || !is_one_patch(&steps) {
            for step in &steps {
                self.read_unmanaged(step, &proof.settings).await?;
            }
            self.dry_run(&steps).await?;
        }
        run.entry.expectation = Some(expectation.clone());
        for change in changes {
            let step = change.step.clone();
            let read = self.read_unmanaged(&step, &proof.settings).await?;
            if !api::kind(&step.object)?
                .decode_value(&read)
                .is_ok_and(|it| it.says_the_same(&change.before))
            {
                return Err(Error::Conflict(step.object));
            }
            proof.begun.push(change);
            if let Err(error) = step::make(run, &step, read, Some(proof)).await {
                proof.begun.pop();
                return Err(error);
            }
        }
        Ok(expectation)
    }

    /// A step's full object, unless that shows a tool which would revert the step.
    async fn read_unmanaged(&self, step: &Step, settings: &FixSettings) -> Result<Value, Error> {
        let read = self.api.get(&step.object).await?;
        match fixes::field_manager(step, &read).filter(|_| !settings.force_managed) {
            Some(tool) => Err(Error::Withheld(Reason::Managed(step.object.clone(), tool).into())),
            None => Ok(read),
        }
    }
}

/// If the server refuses that, nothing is half made, so it needs no dry run.
fn is_one_patch(steps: &[&Step]) -> bool {
    matches!(steps, [step] if !fixes::is_fence(step)
        && matches!(step.action, Action::Patch(_) | Action::PatchForGood(_)))
}

/// Analysing a large cluster takes too long for a thread that also renews the Lease.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| match error.is_panic() {
        true => Error::Bug,
        false => Error::Interrupted,
    })
}
