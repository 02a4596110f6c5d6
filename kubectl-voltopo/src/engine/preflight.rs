//! What a dry run shows before the first write.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use kube::Resource;
use voltopo::plan::fixes::{self, Step};
use voltopo::procedure::{Request, writes};
use voltopo::{Text, words};

use super::Error;
use super::api::Api;

const NODE_LEASES: &str = "kube-node-lease";
const LEAST_SILENCE: SignedDuration = SignedDuration::from_secs(40);

/// Has the server validate and admit each write of some steps, and store nothing.
pub async fn dry_run(api: &Api, steps: &[&Step]) -> Result<(), Error> {
    let api = &api.dry();
    for step in steps {
        if fixes::is_fence(step) {
            ensure_no_lease(api, &step.object.name).await?;
        }
        let original = api.get(&step.object).await?;
        for write in api.ask(|seen| writes(step, &original, seen)).await?.0 {
            let is_creation = matches!(write.request, Request::Create(_));
            match api.write(&write).await {
                // Only what is valid gets as far as finding its name taken.
                Err(Error::Conflict(_)) if is_creation => {}
                written => drop(written?),
            }
        }
    }
    Ok(())
}

/// A kubelet may renew its Lease for a while before its node shows as Ready again.
async fn ensure_no_lease(api: &Api, node: &Text) -> Result<(), Error> {
    let leases = kube::core::Request::new(Lease::url_path(&(), Some(NODE_LEASES)));
    let lease: Option<Lease> = api.find_in(&leases, node).await?;
    let spec = lease.and_then(|it| it.spec).unwrap_or_default();
    let lasts = SignedDuration::from_secs(spec.lease_duration_seconds.unwrap_or(0).into());
    let now = api.connection.now();
    match spec.renew_time.and_then(|it| Timestamp::from_second(it.0.as_second()).ok()) {
        Some(renewed) if now.duration_since(renewed) < lasts.max(LEAST_SILENCE) => {
            let age = words::age(renewed, now);
            let why = format!(
                "the kubelet on {node} renewed its Lease {age} ago, so the machine may still run"
            );
            Err(Error::Hazard(why.into()))
        }
        _ => Ok(()),
    }
}
