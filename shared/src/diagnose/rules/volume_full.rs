use super::prelude::*;
use crate::diagnose::evidence::symptoms;
use crate::objects::{AccessMode, Ailment, Usage};

pub(super) const RULE: Rule = Rule {
    name: "volume-full",
    level: Level::Error,
    summary: "A volume has no bytes or inodes left, or a container fails for lack of space on it. From 90% this is a warning.",
    harm: "Writes fail, and a database stops. Kubernetes reports only that the container crashes.",
    remedy: "Manual: `resize` the claim, or delete files.",
    messages: &["no space left on device", "disk quota exceeded"],
    scan: Some(scan),
    is_observed: true,
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let complaints = symptoms::all(cluster).filter(|it| it.symptom.ailment == Ailment::Full);
    let by_symptom = complaints.filter_map(|it| {
        let claim = it.mount.claim()?;
        let usage = cluster.usage(claim);
        // It has been grown since, or something else was full.
        usage
            .is_none_or(|it| it.percent() >= Usage::NEARLY_FULL)
            .then(|| finding(cx, claim, usage, "full").because([it.quote()]))
    });
    let has_figures = !cluster.snapshot.usage.is_empty() || cluster.reports().next().is_some();
    let claims = has_figures.then(|| cluster.objects.claims.iter()).into_iter().flatten();
    let by_usage = claims.filter_map(|claim| {
        let usage = cluster
            .usage(claim)
            .filter(|it| it.percent() >= Usage::NEARLY_FULL && is_written(cluster, claim))?;
        Some(match usage.percent() {
            100 => finding(cx, claim, Some(usage), "full"),
            _ => finding(cx, claim, Some(usage), "nearly full").into_warning(),
        })
    });
    by_symptom.chain(by_usage).collect()
}

fn is_written<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> bool {
    let volumes = cluster.pods_of_claim(claim).flat_map(|pod| &pod.spec.volumes);
    let mut sources = volumes
        .filter_map(|it| it.persistent_volume_claim.as_ref())
        .filter(|it| it.claim_name == *claim.name())
        .peekable();
    claim.spec.access_modes != [AccessMode::ReadOnlyMany]
        && (sources.peek().is_none() || sources.any(|it| !it.read_only))
}

fn finding<'a>(cx: &Context<'a>, claim: &'a Claim, usage: Option<&Usage>, state: &str) -> Finding {
    let cluster = cx.cluster;
    let volume = cluster.volume(&claim.spec.volume_name);
    let size = cluster.size_of(claim);
    let is_larger = usage
        .is_some_and(|it| usize::try_from(it.size() / 2).is_ok_and(|half| half > size.units()));
    let is_folder = volume.is_some_and(Volume::ignores_size);
    let figures = usage.map_or_else(|| format!(" at {size}"), |usage| format!(": {usage}"));
    let data = Data::safe(
        "what is written is intact, but new writes fail once it is full; do not delete the claim",
    );
    let finding = if is_larger || is_folder {
        let host = volume.and_then(Volume::server).or_else(|| {
            Some(&cluster.pods_of_claim(claim).next()?.spec.node_name)
                .filter(|_| volume.is_some_and(|it| it.local_path().is_some()))
        });
        let on = host.map(|host| format!(" on {host}")).unwrap_or_default();
        let figures = usage.map(|usage| format!(": {usage}")).unwrap_or_default();
        let fix = Fix::look_at("free or add space there; a larger claim would not help", claim);
        Finding::new(
            claim,
            format!("The file system that holds it{on} is {state}{figures}."),
            data,
            fix,
        )
    } else {
        Finding::new(claim, format!("It is {state}{figures}."), data, growing::grow(cluster, claim))
    };
    finding.affecting(cx.claim_and_pods(claim))
}
