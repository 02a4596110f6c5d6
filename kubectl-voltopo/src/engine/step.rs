//! One step of a fix or an undo, from its record to its end.

use std::convert::Infallible;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use voltopo::model::cluster::Cluster;
use voltopo::objects::Kind;
use voltopo::plan::fixes::{self, Action, Step};
use voltopo::procedure::{
    Goal, ObjectVersion, Query, Record, Request, Seen, State, Write, raw, volume,
};

use super::api;
use super::journal::Entry;
use super::proof::Proof;
use super::run::Run;
use super::runner::{Hooks, drive};
use super::{Error, LiveCluster, Progress};

/// Controllers hear of each kind separately, and must hear of a class or a template before what follows.
const HEAD_START: Duration = Duration::from_millis(500);

#[derive(Default)]
struct StepHooks<'p> {
    /// What the step rests on, if it is part of a fix.
    proof: Option<&'p mut Proof>,
    seen: Seen,
}

/// Makes one step on the object as it was just read.
pub(super) async fn make(
    run: &mut Run<'_>,
    step: &Step,
    original: Value,
    proof: Option<&mut Proof>,
) -> Result<(), Error> {
    let in_place = in_place(run, step, &original).await?;
    let record = Record::new(in_place.as_ref().unwrap_or(step), original);
    run.begin(record.clone()).await?;
    let mut seen = Seen::default();
    if record.state == State::Edit {
        // The write holds only for this version in any case.
        seen.insert(Query::Object(step.object.clone()), vec![record.original.clone()]);
    }
    let end = drive(run, StepHooks { proof, seen }, record.clone(), Goal::Make).await?;
    return_fields(run, &record).await;
    if !end.is_made {
        return Err(end.setback.unwrap_or_else(|| Error::Conflict(step.object.clone())));
    }
    if matches!(
        step.object.known_kind(),
        Some(Kind::StorageClass | Kind::StatefulSet | Kind::CronJob)
    ) {
        sleep(HEAD_START).await;
    }
    Ok(())
}

/// The patch that spares a volume its replacement, where the server lets its affinity change.
async fn in_place(run: &mut Run<'_>, step: &Step, volume: &Value) -> Result<Option<Step>, Error> {
    let Action::ReplaceVolume(patch) = &step.action else { return Ok(None) };
    let request = Request::Patch(ObjectVersion::of(volume), patch.clone());
    match run
        .cluster
        .api
        .dry()
        .write(&Write { object: step.object.clone(), request, summary: None })
        .await
    {
        Ok(_) => {
            let summary = format!("change the affinity of {} in place", step.object);
            Ok(Some(Step { summary, action: Action::Patch(patch.clone()), ..step.clone() }))
        }
        Err(error) if error.is_transient() => Err(error),
        Err(_) => Ok(None),
    }
}

/// Brings the run's half-made step to an end, from whatever state the cluster shows.
pub(super) async fn finish(run: &mut Run<'_>, goal: Goal) -> Result<(), Error> {
    let Some(record) = run.entry.in_flight().cloned() else { return Ok(()) };
    drive(run, StepHooks::default(), record.clone(), goal).await?;
    return_fields(run, &record).await;
    Ok(())
}

/// Until a step has ended, its successor is known by having voltopo as its field manager. Afterwards
/// that would only make the next server-side apply conflict.
async fn return_fields(run: &mut Run<'_>, record: &Record) {
    if record.state == State::Edit {
        return;
    }
    let (api, object) = (&run.cluster.api, &record.step.object);
    let attempt = async || {
        let Some(found) = api.find(object).await? else { return Ok(()) };
        let Some(patch) = record.former_managers(&found) else { return Ok(()) };
        api.patch(object, &ObjectVersion::of(&found), &patch).await.map(drop)
    };
    // A controller may still be writing to the new object.
    let returned = match attempt().await {
        Err(Error::Conflict(_)) => attempt().await,
        returned => returned,
    };
    if let Err(error) = returned {
        run.warn(format!(
            "the next server-side apply of {object} may need --force-conflicts: {error}"
        ));
    }
}

impl Hooks for StepHooks<'_> {
    type Procedure = Record;

    fn store(record: &Record, entry: &mut Entry) {
        entry.writes.last_mut().into_iter().for_each(|last| last.state = record.state.clone());
    }

    async fn work(
        &mut self,
        _: &mut Run<'_>,
        _: &Record,
        work: Infallible,
    ) -> Result<Option<Record>, Error> {
        match work {}
    }

    fn withdraw(entry: &mut Entry) -> bool {
        entry.writes.pop().is_some()
    }

    fn take_seen(&mut self) -> Seen {
        std::mem::take(&mut self.seen)
    }

    /// The next step's record brings the news along. After a kill, the object shows the patch.
    fn can_wait(record: &Record, write: &Write) -> bool {
        record.state == State::Edit && matches!(write.request, Request::Patch(..))
    }

    /// Before the write that cannot be called off, what it rests on is read anew. Before a deletion
    /// the journal must have the original, too.
    async fn prepare(
        &mut self,
        run: &mut Run<'_>,
        record: &mut Record,
        write: &Write,
        seen: &Seen,
    ) -> Result<(), Error> {
        let (cluster, is_deletion) =
            (run.cluster, matches!(write.request, Request::DeleteOrphaning(_)));
        if is_deletion {
            let now = cluster.api.listed(&write.object).await?.metadata.resource_version;
            record.retiring(now.unwrap_or_default());
            Self::store(record, &mut run.entry);
            if !run.save().await? {
                (run.listener)(Progress::Original(write.object.clone(), safe_to_apply(record)));
            }
        }
        if let Some(proof) =
            self.proof.as_mut().filter(|_| is_deletion || record.state == State::Edit)
        {
            proof.renew(cluster, &record.step).await?;
        }
        if is_deletion { ensure_safe(cluster, &record.step, seen).await } else { Ok(()) }
    }
}

/// Fails if a step would risk data now. `seen` has its object, and a volume's claim.
async fn ensure_safe(cluster: &LiveCluster, step: &Step, seen: &Seen) -> Result<(), Error> {
    let mut snapshot = cluster.read(fixes::hazard_kinds(step)).await?;
    for (object, found) in seen.found() {
        let decoded = api::kind(object)?.decode_value(found);
        snapshot.objects.insert(decoded.map_err(|cause| cluster.api.malformed(cause))?);
    }
    if let Some(unread) = fixes::unread_required_kinds(&snapshot) {
        return Err(Error::Blind(unread.into()));
    }
    let hazard = fixes::hazard(&Cluster::new(&snapshot), step);
    hazard.map_or(Ok(()), |hazard| Err(Error::Hazard(hazard.into())))
}

/// A volume that is applied with policy Delete after its claim has gone loses its disk.
fn safe_to_apply(record: &Record) -> Value {
    let original = &record.original;
    match record.state {
        State::Volume(_) => {
            let policy = &original["spec"][volume::POLICY];
            let note = json!({"metadata": {"annotations": {voltopo::keys::FORMER_POLICY: policy}}});
            volume::successor(original, &note)
        }
        _ => raw::manifest(original, &json!({})),
    }
}
