//! Finds nodes for the pods that a change makes.

use itertools::Itertools;

use super::rollout::{MOST_REPLICAS, Rollout};
use super::{Applied, binding};
use crate::Gap;
use crate::model::cluster::{Cluster, PodId};
use crate::model::growth::{self, Answer, Demand, Pools};
use crate::model::placement::Model;
use crate::model::successor::beyond_the_model;
use crate::objects::{Kind, Pod, PodState, Resource};
use crate::simulate::scenario::{MAY_GET_NO_NODE, STUCK_ALREADY, doubt};
use crate::simulate::{Left, Moved, Reason, Stuck, cause, karpenter};
use crate::whatif::scheduler;

/// What the first new pod of a rollout meets while the old pods still run.
#[derive(Default)]
struct Surge {
    stuck: Option<Stuck>,
    risk: Option<String>,
}

/// `model` is of the cluster that has the new pods, and the old ones whose names are not reused.
pub(super) fn place(
    before: &mut Model<'_>,
    model: &mut Model<'_>,
    rollouts: &[Rollout],
    applied: &mut Applied,
) {
    let cluster = model.cluster;
    let id = |pod: &Pod| cluster.pod_id(pod.namespace(), pod.name());
    let new = |rollout: &Rollout| rollout.new.iter().filter_map(|it| id(&it.pod)).collect_vec();
    let surge = |rollout: &Rollout| {
        let first = new(rollout).first().copied().filter(|_| rollout.surges);
        first.map(|pod| Surge::of(model, pod)).unwrap_or_default()
    };
    let surges = rollouts.iter().map(surge).collect_vec();
    for pod in rollouts.iter().filter(|it| it.surges).flat_map(|it| &it.old) {
        id(before.cluster.pod(*pod)).map(|pod| model.evict(pod));
    }

    let waiting = rollouts.iter().flat_map(new).filter(|id| {
        let pod = cluster.pod(*id);
        pod.state() == PodState::Waiting && unknowable(cluster, pod).is_none()
    });
    scheduler::schedule(model, &waiting.collect_vec(), &cluster.no_nodes());

    let mut pools = Pools::new(model);
    for (rollout, mut surge) in rollouts.iter().zip(surges) {
        let old = rollout.old.iter().copied();
        let mut stuck_before = old.filter(|pod| is_stuck(before, *pod)).collect_vec();
        for id in new(rollout) {
            let (pod, surge) = (cluster.pod(id), std::mem::take(&mut surge));
            match judge(model, &mut pools, id) {
                Verdict::Unknown(reason) => {
                    let gap = Gap::of_object(pod.reference(), reason);
                    applied.not_checked.push(gap.decisive_if(pod.needs_storage()));
                }
                Verdict::Placed(moved) => match surge.stuck {
                    Some(stuck) => applied.blocked.push(stuck),
                    None => applied.moved.push(Moved { risk: surge.risk.or(moved.risk), ..moved }),
                },
                Verdict::Stuck(_) if stands_in(before.cluster, rollout, pod, &mut stuck_before) => {
                    applied.left.push(Left { pod: pod.reference(), cause: STUCK_ALREADY });
                }
                Verdict::Stuck(stuck) => stuck.file(&mut applied.stranded, &mut applied.blocked),
            }
        }
        if rollout.truncated {
            let reason = format!("only its first {MOST_REPLICAS} new pods were placed");
            let gap = Gap::of_object(rollout.workload.clone(), reason);
            applied.not_checked.push(gap.decisive_if(rollout.needs_storage()));
        }
    }
}

enum Verdict {
    Placed(Moved),
    Stuck(Stuck),
    Unknown(&'static str),
}

fn judge<'a>(model: &mut Model<'a>, pools: &mut Pools<'a>, id: PodId) -> Verdict {
    let (cluster, pod) = (model.cluster, model.cluster.pod(id));
    if let Some(reason) = unknowable(cluster, pod) {
        return Verdict::Unknown(reason);
    }
    let scheduled = pod.state() == PodState::Waiting;
    match model.location(id).filter(|_| scheduled || !is_stuck(model, id)) {
        Some(_) if let Some(reason) = doubt(model, id) => Verdict::Unknown(reason),
        Some(node) => {
            let risk = scheduled
                .then(|| binding::risk(model, id).or_else(|| cause::risk(model, id)))
                .flatten();
            Verdict::Placed(Moved::new(pod, cluster.node(node), risk))
        }
        None if !scheduled && cluster.node_is_gone(&pod.spec.node_name) => {
            let cause =
                format!("Its nodeName is {}, and there is no such node.", pod.spec.node_name);
            Verdict::Stuck(Stuck::pod(pod, Reason::NoNode, cause))
        }
        None => {
            let placement = model.assess(id);
            let demand = Demand::of_pod(model, &placement).filter(|_| scheduled);
            match demand.map(|it| pools.add_node(it)) {
                Some(Answer::Could(pool)) => {
                    return Verdict::Placed(karpenter::moved(cluster, id, pool));
                }
                Some(Answer::Unknown(_)) => return Verdict::Unknown(MAY_GET_NO_NODE),
                Some(Answer::Cannot(_)) | None => {}
            }
            let mut stuck = cause::of_waiting(model, &placement);
            stuck.evidence.extend(growth::refusals(model, &placement));
            Verdict::Stuck(stuck)
        }
    }
}

fn unknowable(cluster: &Cluster<'_>, pod: &Pod) -> Option<&'static str> {
    if !cluster.sees(Kind::Node) {
        return Some("the nodes could not be read");
    }
    let gated = !pod.spec.scheduling_gates.is_empty();
    beyond_the_model(pod).or(gated.then_some("it waits for a scheduling gate to be lifted"))
}

fn is_stuck(model: &mut Model<'_>, pod: PodId) -> bool {
    model.cluster.pod(pod).state() != PodState::Running && model.assess(pod).usable().is_empty()
}

/// Whether a stuck new pod merely takes the place of a stuck old one, which is then used up.
fn stands_in(before: &Cluster<'_>, rollout: &Rollout, pod: &Pod, stuck: &mut Vec<PodId>) -> bool {
    let alike = rollout.workload.kind != Kind::StatefulSet.name();
    let found = stuck.iter().position(|old| alike || before.pod(*old).name() == pod.name());
    found.map(|at| stuck.swap_remove(at)).is_some()
}

impl Surge {
    fn of(model: &mut Model<'_>, pod: PodId) -> Self {
        let placement = model.place(pod);
        if !placement.usable().is_empty() {
            return Self { stuck: None, risk: cause::risk(model, pod) };
        } else if growth::would_add_node(model, &placement) {
            return Self::default();
        }
        let stuck = cause::of_waiting(model, &placement);
        let cause = format!(
            "The rollout stops no old pod before this one is up, and it cannot run beside them. {}",
            stuck.cause
        );
        Self { stuck: Some(Stuck { reason: Reason::Rollout, cause, ..stuck }), risk: None }
    }
}
