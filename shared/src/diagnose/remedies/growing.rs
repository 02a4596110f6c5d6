//! The way to a larger volume.

use itertools::Itertools;
use serde_json::json;

use super::rescheduling;
use crate::diagnose::finding::{Effect, Fix, Plan};
use crate::drivers::errors;
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Command, Pod, PodState, Quantity, Resource};

/// Half as much again, in whole gibibytes.
pub fn larger(cluster: &Cluster<'_>, claim: &Claim) -> Quantity {
    let size = cluster.size_of(claim).max(claim.size());
    let gibibytes = (size.units() / 2 * 3).div_ceil(1 << 30);
    format!("{gibibytes}Gi").parse().unwrap_or(size)
}

pub fn resize(claim: &Claim, size: Quantity) -> Command {
    Command::voltopo("resize").on(claim).args(["--size", &size.to_string()])
}

pub fn grow(cluster: &Cluster<'_>, claim: &Claim) -> Fix {
    if claim.size_before_growth().is_some() {
        return Fix::look_at(
            "it already asks for more: see that its expansion ends, or delete files",
            claim,
        );
    }
    let summary = match cluster.class_of(claim) {
        Some(class) if class.allow_volume_expansion => "grow it in place, or delete files",
        Some(_) => {
            "its class cannot expand it, so move the data to a larger volume; or delete files"
        }
        None => return Fix::look_at("delete files, or copy the data to a larger volume", claim),
    };
    Fix::manual(summary, [resize(claim, larger(cluster, claim))])
}

/// That is how the CSI specification has a driver say that it cannot grow a volume in use.
pub fn is_refused_in_use(claim: &Claim) -> bool {
    let error = claim.condition("NodeResizeError");
    error.is_some_and(|it| errors::code_of(&it.message) == Some("FailedPrecondition"))
}

/// Has one node mount a grown disk anew, unless some pod has mounted it since it grew.
pub fn restarts<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> Option<Plan> {
    let condition =
        claim.condition("FileSystemResizePending").or(claim.condition("NodeResizeError"));
    let since = condition?.last_transition_time;
    let is_untried = |pod: &&Pod| {
        pod.metadata.creation_timestamp < since && rescheduling::comes_back(cluster, pod)
    };
    let pods =
        cluster.pods_of_claim(claim).filter(|it| it.state() == PodState::Running).collect_vec();
    let node = &pods.iter().min_by_key(|it| it.status.start_time)?.spec.node_name;
    let there = pods.iter().filter(|pod| pod.spec.node_name == *node);
    let grown = json!({"status": {"capacity": {"storage": claim.size()}, "conditions": null}});
    let grown = || [Effect::Changed(claim.reference(), grown.clone())];
    let steps = there.map(|pod| rescheduling::step(cluster, pod, "restart").assuming(grown()));
    pods.iter().all(is_untried).then(|| Plan::from_iter(steps))
}
