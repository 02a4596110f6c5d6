//! Replaces a volume object and keeps its disk.
//!
//! ```text
//! retire:  Retain -> the provisioner lets go -> delete
//! turn:    its dependents are released -> lift pv-protection -> create with the claim's UID
//!          -> Bound -> the old policy
//! ```
//!
//! A disk is destroyed when its volume is Released, or deleted with the provisioner's finalizer,
//! under policy Delete. So every write rests on a read that rules that out, and carries that read's
//! resourceVersion. [`turn`] acts only on what it sees, and so goes on from wherever a run ended.

use serde_json::{Value, json};
use tokio::time::Instant;
use voltopo::objects::{Kind, Ref, Volume};

use super::journal::{Stage, Write};
use super::raw::{self, finalizers};
use super::touch::touch;
use super::turn::Turn;
use super::{Api, Direction, Error, Run};

const POLICY: &str = "persistentVolumeReclaimPolicy";
const RETAIN: &str = "Retain";

/// How a volume stands with its claim.
enum Hold {
    /// Bound to a claim that is staying, or never bound: no policy acts on it.
    Firm,
    /// The controller has yet to bind it.
    Pending,
    /// Its claim is gone or going.
    Lost,
}

/// Deletes the old object, once nothing would take its disk along.
pub(super) async fn retire(run: &mut Run<'_>, write: &Write) -> Result<(), Error> {
    let (object, original) = (&write.step.object, &write.original);
    let since = Instant::now();
    loop {
        run.limits.check()?;
        let volume = run.api.get(object).await?;
        let is_as_planned = raw::uid(&volume) == raw::uid(original)
            && !raw::is_terminating(&volume)
            && successor(&volume, &json!({})) == successor(original, &json!({}))
            && finalizers(&volume).all(|it| it == Volume::PROTECTION || is_deleter(it));
        if !is_as_planned || !matches!(hold(run.api, &volume).await?, Hold::Firm) {
            return Err(Error::Conflict(object.clone()));
        }
        if !is_retained(&volume) {
            retain(run, object, &volume).await?;
            // Something that keeps setting the policy back must not keep us here.
            run.limits.pause(since, &format!("{object} to stay retained")).await?;
        } else if finalizers(&volume).any(is_deleter) {
            run.wait(since, &format!("the provisioner to let go of {object}")).await?;
        } else {
            run.delete(object, &volume).await?;
            run.wrote(object, &volume, &format!("delete the old object of {object}")).await;
            return Ok(());
        }
    }
}

/// Looks at the volume, and takes the one action that its state calls for.
pub(super) async fn turn(
    run: &mut Run<'_>,
    write: &Write,
    patch: &Value,
    direction: Direction,
) -> Result<Turn, Error> {
    let (object, original) = (&write.step.object, &write.original);
    let is_deleting = write.stage == Stage::Deleting;
    let Some(volume) = run.api.find(object).await? else {
        if !is_deleting {
            run.warn(format!("someone else has deleted {object}"));
            return Ok(Turn::End(Stage::Abandoned));
        }
        let (patch, what) = direction.successor(&write.step);
        let created = run.api.create(object, &successor(original, &patch)).await?;
        run.mark(Stage::Created);
        run.wrote(object, &created, &what).await;
        return Ok(Turn::Again);
    };
    let is_old = raw::uid(&volume) == raw::uid(original);
    if is_old && is_deleting && raw::is_terminating(&volume) {
        return let_go(run, object, volume).await;
    }
    if !is_old && !is_same_disk(&volume, original) {
        run.warn(format!("someone else has made another {object}, which is left alone"));
        return Ok(Turn::End(Stage::Abandoned));
    }
    let stage = if raw::shows(&volume, patch) { Stage::Made } else { Stage::Abandoned };
    restore_policy(run, write, &volume, stage).await
}

/// Lets the deleted object go, which its protection would not while it is Bound.
async fn let_go(run: &mut Run<'_>, object: &Ref, volume: Value) -> Result<Turn, Error> {
    if !is_retained(&volume) {
        retain(run, object, &volume).await?;
        return Ok(Turn::Await(format!("{object} to stay retained")));
    }
    if finalizers(&volume).any(|it| it != Volume::PROTECTION) {
        return Ok(Turn::Departing(volume));
    }
    run.api.patch(object, &volume, &json!({"metadata": {"finalizers": null}})).await?;
    Ok(Turn::Again)
}

async fn restore_policy(
    run: &mut Run<'_>,
    write: &Write,
    volume: &Value,
    stage: Stage,
) -> Result<Turn, Error> {
    let (object, wanted) = (&write.step.object, &write.original["spec"][POLICY]);
    match hold(run.api, volume).await? {
        Hold::Lost => {
            let disk = if is_retained(volume) {
                "so its disk is kept until you delete that yourself"
            } else {
                retain(run, object, volume).await?;
                // Retain does not stop a deletion that the provisioner has begun.
                "but was not at that moment, so check that its disk still exists"
            };
            run.warn(format!(
                "{object} or its claim was deleted meanwhile. Its policy stays Retain, {disk}"
            ));
            Ok(Turn::End(stage))
        }
        Hold::Pending => {
            let what = format!("{object} to be Bound");
            if let Some(claim) = claim(volume).filter(|_| !run.has_waited_for(&what)) {
                // This only saves waiting for the controller's next round.
                touch(run.api, &claim).await.ok();
            }
            Ok(Turn::Await(what))
        }
        Hold::Firm if volume["spec"][POLICY] == *wanted => Ok(Turn::End(stage)),
        Hold::Firm => {
            let restored = run.api.patch(object, volume, &policy(wanted)).await?;
            let name = wanted.as_str().unwrap_or_default();
            run.wrote(object, &restored, &format!("set the policy of {object} back to {name}"))
                .await;
            // A claim that went in that very moment may still be caught.
            let is_lost = matches!(hold(run.api, &restored).await?, Hold::Lost);
            Ok(if is_lost { Turn::Again } else { Turn::End(stage) })
        }
    }
}

async fn retain(run: &mut Run<'_>, object: &Ref, volume: &Value) -> Result<(), Error> {
    run.api.patch(object, volume, &retention()).await?;
    run.wrote(object, volume, &format!("set the policy of {object} to Retain")).await;
    Ok(())
}

/// The phase lags behind a claim's deletion, so the claim itself is asked too.
async fn hold(api: &Api, volume: &Value) -> Result<Hold, Error> {
    let (phase, claim_uid) = (&volume["status"]["phase"], &volume["spec"]["claimRef"]["uid"]);
    if raw::is_terminating(volume) || phase == "Released" || phase == "Failed" {
        return Ok(Hold::Lost);
    }
    let Some(name) = claim(volume).filter(|_| !claim_uid.is_null()) else {
        return Ok(if phase == "Available" { Hold::Firm } else { Hold::Pending });
    };
    Ok(match api.find(&name).await? {
        Some(claim) if raw::uid(&claim) == claim_uid && !raw::is_terminating(&claim) => {
            let is_bound = phase == "Bound"
                && claim["status"]["phase"] == "Bound"
                && claim["spec"]["volumeName"] == volume["metadata"]["name"];
            if is_bound { Hold::Firm } else { Hold::Pending }
        }
        _ => Hold::Lost,
    })
}

/// The new object: retained, and reserved for the claim's exact UID as the old one was.
pub(super) fn successor(original: &Value, patch: &Value) -> Value {
    let safe = json!({"metadata": {"finalizers": null}, "spec": {POLICY: RETAIN}});
    raw::merged(&raw::manifest(original, patch), &safe)
}

/// Whether two objects stand for one disk and one claim.
pub(super) fn is_same_disk(one: &Value, other: &Value) -> bool {
    let changeable =
        json!({POLICY: null, "nodeAffinity": null, "capacity": null, "claimRef": null});
    let claim_uid = |volume: &Value| volume["spec"]["claimRef"]["uid"].clone();
    raw::merged(&one["spec"], &changeable) == raw::merged(&other["spec"], &changeable)
        && (claim_uid(one) == claim_uid(other) || claim_uid(other).is_null())
}

/// The patch that keeps the disk, whatever becomes of the object.
pub(super) fn retention() -> Value {
    policy(&json!(RETAIN))
}

fn policy(name: &Value) -> Value {
    json!({"spec": {POLICY: name}})
}

pub(super) fn claim(volume: &Value) -> Option<Ref> {
    let field = |name| Some(volume["spec"]["claimRef"][name].as_str()?.into());
    Some(Ref::new(Kind::PersistentVolumeClaim, &field("namespace")?, &field("name")?))
}

fn is_retained(volume: &Value) -> bool {
    volume["spec"][POLICY] == RETAIN
}

fn is_deleter(finalizer: &str) -> bool {
    Volume::DELETERS.contains(&finalizer)
}
