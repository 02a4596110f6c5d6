use super::prelude::*;
use crate::diagnose::remedies::growth::Growth;
use crate::objects::Quantity;

pub(super) const RULE: Rule = Rule {
    name: "resize-failed",
    level: Level::Error,
    summary: "A claim asks for more than it has, and its expansion fails or has stalled.",
    harm: "The claim's spec shows the new size while the file system keeps the old, so it fills up \
        as before. The resizer grows the disk, and then the node plugin the file system; either can \
        fail. Where nothing shows how long it has waited, this is a warning.",
    remedy: "Disruptive for a file system that only grows offline: restart its pod. Otherwise manual; \
        `resize` lowers a request that is too large.",
    messages: &[
        "VolumeResizeFailed",
        "FileSystemResizeFailed",
        "FileSystemResizePending",
        "ExternalExpanding",
    ],
    scan: Some(scan),
    is_observed: true,
    ..Rule::BLANK
};

/// The minutes that a backend may take, and that a kubelet may.
const BACKEND: i64 = 30;
const KUBELET: i64 = 10;

const RESTART: &str = "restart its pod, so that it grows as it is mounted";

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let growing =
        cx.cluster.objects.claims.iter().filter_map(|it| Some((it, it.size_before_growth()?)));
    let growing = growing.filter(|(claim, _)| claim.is_bound() && !claim.metadata.is_terminating());
    growing.filter_map(|(claim, size)| finding(cx, claim, size)).collect()
}

fn finding<'a>(cx: &Context<'a>, claim: &'a Claim, size: Quantity) -> Option<Finding> {
    let cluster = cx.cluster;
    let growth = Growth::of(cluster, claim)?;
    let Growth { status, pod, duty, failure, began, since, .. } = growth;
    let is_on_node = pod.is_some();
    let outage = duty.outage_behind(failure);
    let is_refused = status.ends_with("Infeasible") || status.ends_with("Failed");
    let is_telling = outage.is_some()
        || is_refused
        || failure.is_some_and(|it| !it.is_vague() && !it.is_progress());
    if !is_telling && cx.is_within(if is_on_node { KUBELET } else { BACKEND }, since) {
        return None;
    }

    let lead = format!("It asks for {} and has {size}", claim.size());
    let data = failure
        .map(|it| it.data())
        .filter(|it| it.at_risk)
        .unwrap_or(Data::safe(format!("intact, but it holds no more than {size}")));
    let look = [commands::describe(claim)].into_iter().chain(duty.look());
    let (cause, fix) = match (outage, failure, pod) {
        (Some(outage), ..) => (outage.state, outage.fix),
        (_, Some(failure), _) if let Some(plan) = growth.restarts() => {
            (failure.says(), Fix::disruptive(RESTART, plan))
        }
        (_, Some(failure), _) => {
            let lower =
                failure.bound().filter(|it| size < *it && *it < claim.size() && !is_on_node);
            (
                failure.says(),
                Fix::manual(
                    failure.remedy(),
                    lower.map(|it| growing::resize(claim, it)).into_iter().chain(look),
                ),
            )
        }
        (.., Some(pod)) => (
            format!("its disk has grown, but its file system on {} has not", pod.spec.node_name),
            match growth.restarts() {
                Some(plan) => Fix::disruptive(RESTART, plan),
                None => Fix::manual(RESTART, look.chain([commands::restart(pod).commented()])),
            },
        ),
        _ if is_refused => (
            "the driver has refused that for good".to_owned(),
            Fix::manual("ask for a size that the backend offers", look),
        ),
        _ if began.is_none() && duty.volume.is_some_and(Volume::ignores_size) => {
            let message =
                format!("{lead}. Nothing grows such a volume, and nothing holds it to its size.");
            let fix = Fix::look_at("nothing is needed while its server or node has room", claim);
            return Some(Finding::new(claim, message, Data::intact(), fix).into_info());
        }
        _ => (
            format!(
                "{} has not {} growing it{}",
                duty.who(),
                if began.is_some() { "finished" } else { "begun" },
                cx.lasting(since)
            ),
            Fix::manual(
                "check that the driver can expand volumes and runs its resizer, and read its log",
                look,
            ),
        ),
    };
    let finding = Finding::new(claim, format!("{lead}: {cause}."), data, fix)
        .because(failure.map(|it| it.quote()))
        .because(cluster.usage(claim).map(|usage| format!("it has {usage}")))
        .because(duty.disk())
        .affecting(cx.claim_and_pods(claim))
        .not_before(since);
    let finding = duty.stalls(finding, failure);
    Some(if is_telling || since.is_some() { finding } else { finding.into_warning() })
}
