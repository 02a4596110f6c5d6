//! Restarts that end a fault. A pod that is younger than the fault has been tried, and is not again.

use itertools::Itertools;
use jiff::Timestamp;

use super::{commands, rescheduling};
use crate::diagnose::evidence::Context;
use crate::diagnose::finding::{Action, Fix, Plan, Step, Words};
use crate::model::cluster::Cluster;
use crate::model::placement::Mount;
use crate::objects::{Claim, Command, Pod, Resource};

/// The minutes within which a fault in a new pod counts as the same fault again.
const RELAPSE: i64 = 30;

pub fn is_fresh(cx: &Context<'_>, pod: &Pod) -> bool {
    cx.is_within(RELAPSE, pod.metadata.creation_timestamp)
}

/// The pods of a node share one mount of a volume, which is made anew only once all have gone.
pub fn to_mount_anew<'a>(
    cx: &Context<'a>,
    claim: &'a Claim,
    pod: &Pod,
    summary: impl Into<Words>,
) -> Option<Fix> {
    let cluster = cx.cluster;
    let here = cluster
        .pods_of_claim(claim)
        .filter(|it| it.spec.node_name == pod.spec.node_name)
        .collect_vec();
    let may_go = |pod: &&Pod| rescheduling::comes_back(cluster, pod) && !is_fresh(cx, pod);
    let steps = here.iter().map(|pod| rescheduling::step(cluster, pod, "restart"));
    here.iter().all(may_go).then(|| Fix::disruptive(summary, Plan::from_iter(steps)))
}

/// A successor that comes to the node before the last pod has gone keeps the old mount alive.
pub fn together<'a>(cluster: &'a Cluster<'a>, mount: &Mount<'a>) -> Vec<Command> {
    let node = &mount.pod.spec.node_name;
    let users = mount.claim().into_iter().flat_map(|claim| cluster.pods_of_claim(claim));
    let here =
        users.chain([mount.pod]).filter(|it| it.spec.node_name == *node).unique_by(|it| it.name());
    let on_node = |verb| Command::kubectl(verb).args([node]);
    let steps = [on_node("cordon")]
        .into_iter()
        .chain(here.map(commands::restart))
        .chain([on_node("uncordon")]);
    steps.map(Command::commented).collect()
}

/// A controller that runs, and has not answered since `asked`.
pub fn controller(cluster: &Cluster<'_>, pod: &Pod, asked: Option<Timestamp>) -> Option<Fix> {
    let is_untried =
        pod.metadata.creation_timestamp? < asked? && cluster.workload_of(pod).is_some();
    let step = Step::new(pod, Action::RestartPod, format!("restart {}", pod.reference()));
    let plan = Plan::from(step)
        .caveat("It serves no other volume either until it is back. Its log goes with it.");
    is_untried.then(|| {
        Fix::disruptive("restart the driver's controller, which runs and does not answer", plan)
    })
}
