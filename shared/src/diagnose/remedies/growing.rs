//! The way to a larger volume.

use itertools::Itertools;

use super::rescheduling;
use crate::diagnose::finding::{Fix, Plan};
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Command, Pod, PodState, Quantity};

/// Half as much again, in whole gibibytes.
pub fn larger(claim: &Claim) -> Quantity {
    let gibibytes = (claim.size().units() / 2 * 3).div_ceil(1 << 30);
    format!("{gibibytes}Gi").parse().unwrap_or_else(|_| claim.size())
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
    Fix::manual(summary, [resize(claim, larger(claim))])
}

/// Restarts the pods that have a grown disk mounted, unless one has mounted it since it grew.
pub fn restarts<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> Option<Plan> {
    let condition =
        claim.condition("FileSystemResizePending").or(claim.condition("NodeResizeError"));
    let since = condition?.last_transition_time;
    let is_untried = |pod: &&Pod| {
        pod.metadata.creation_timestamp < since && rescheduling::comes_back(cluster, pod)
    };
    let pods =
        cluster.pods_of_claim(claim).filter(|it| it.state() == PodState::Running).collect_vec();
    let steps = pods.iter().map(|pod| rescheduling::step(cluster, pod, "restart"));
    (!pods.is_empty() && pods.iter().all(is_untried)).then(|| Plan::from_iter(steps))
}
