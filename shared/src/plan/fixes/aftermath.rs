//! What becomes of pods and volumes once a plan is made.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Action, Step};
use crate::diagnose::analysis::Finding;
use crate::model::cluster::{Cluster, PodId};
use crate::model::placement::{Binding, Check, Model, Placement, Source};
use crate::objects::{Pod, PodState, Ref, Resource};
use crate::whatif::scheduler;
use crate::words;

/// What a recreated class does not repair.
pub(super) fn unmoved(cluster: &Cluster<'_>, step: &Step, remaining: &[Finding]) -> Option<String> {
    let volumes = cluster.objects.volumes.iter().filter(|volume| {
        matches!(step.action, Action::Recreate(_)) && *volume.class_name() == step.object.name
    });
    let volumes: Vec<Ref> = volumes.map(Resource::reference).collect();
    let stranding = remaining.iter().filter(|it| volumes.iter().any(|volume| it.concerns(volume)));
    let mut pods = stranding.flat_map(|it| &it.blocks).map(|it| &it.pod).unique().peekable();
    let stranded = pods.peek().is_some().then(|| format!("; still stuck: {}", words::listed(pods)));
    let existing = words::count(volumes.len(), "existing volume");
    (!volumes.is_empty())
        .then(|| format!("its {existing} did not move{}", stranded.unwrap_or_default()))
}

/// The blocked pods that get a node. One that does not must be held by something else.
pub(super) fn freed(
    model: &mut Model<'_>,
    finding: &Finding,
    still_blocked: &FxHashSet<&Ref>,
    caveats: &mut Vec<String>,
) -> Result<Vec<Ref>, String> {
    let cluster = model.cluster;
    let (mut freed, mut held) = (Vec::new(), Vec::new());
    let mut traps = cluster.no_nodes();
    for pod in finding.blocks.iter().map(|blocked| &blocked.pod) {
        let Some(id) = cluster.find_pod(pod) else { continue };
        let placement = model.assess(id);
        let has_other_cause = still_blocked.contains(pod);
        let nodes = placement.allowed_by(|source| !awaits_provisioner(&placement, source));
        match nodes.first() {
            Some(node) if !has_other_cause => {
                if placement.pod.state() == PodState::Waiting {
                    traps |= &(placement.feasible() - &placement.usable());
                    // The next pod gets only the room that this one leaves.
                    model.assign(id, node);
                }
                freed.push(pod.clone());
            }
            _ if has_other_cause || !freed.is_empty() || placement.without_volumes().is_empty() => {
                held.push(pod);
            }
            _ => return Err(format!("{pod} would still have no usable node")),
        }
    }
    if !held.is_empty() {
        caveats.push(format!("Something else still holds up {}.", words::listed(held)));
    }
    if !traps.is_empty() {
        let nodes = cluster.list_nodes(&traps);
        caveats
            .push(format!("The scheduler may yet choose {nodes}, where the volume is unusable."));
    }
    Ok(freed)
}

/// The pods that lose their nodes for the sake of others.
pub(super) fn evicted(
    later: &Cluster<'_>,
    steps: &[Step],
    finding: &Finding,
) -> impl Iterator<Item = PodId> {
    let restarted = steps.iter().filter(|it| it.action == Action::RestartPod).map(|it| &it.object);
    let others = restarted.filter(|pod| !finding.stops(pod));
    let others = others.filter_map(|pod| later.find_pod(pod));
    others.filter(|id| later.pod(*id).state() == PodState::Waiting)
}

/// The evicted pods, which must fit into the room that those others leave.
pub(super) fn returning(
    model: &mut Model<'_>,
    steps: &[Step],
    finding: &Finding,
) -> Result<Vec<Ref>, String> {
    let cluster = model.cluster;
    let seat = |id| {
        let (pod, usable) = (cluster.pod(id).reference(), model.place(id).usable());
        scheduler::seat(model, id, usable).ok_or_else(|| format!("{pod} would have no node"))?;
        Ok(pod)
    };
    evicted(cluster, steps, finding).map(seat).collect()
}

/// A changed template has every pod made again, also one that runs only as long as it is left alone.
pub(super) fn stranded_by_rollout(model: &mut Model<'_>, step: &Step) -> Option<String> {
    let (cluster, Ref { namespace, .. }) = (model.cluster, &step.object);
    step.action.patch()?.pointer("/spec/template")?;
    let workload = cluster.objects.find_workload(&step.object)?;
    let is_replaced = |pod: &&Pod| {
        pod.state() == PodState::Running && pod.needs_storage() && workload.rolls_out_to(pod)
    };
    let mut pods = cluster.pods_of(&step.object).filter(is_replaced);
    let stuck = pods.find(|pod| {
        cluster.pod_id(namespace, pod.name()).is_some_and(|id| model.place(id).usable().is_empty())
    })?;
    Some(format!("its rollout would replace {}, which would then have no node", stuck.reference()))
}

/// A claim that is with its provisioner holds its pod back only until the volume is made.
fn awaits_provisioner(placement: &Placement<'_>, source: &Source<'_>) -> bool {
    let Source::Mount(index, Check::Claim) = source else { return false };
    placement.mounts.get(*index).is_some_and(|mount| {
        matches!(
            mount.binding,
            Binding::Immediate { .. } | Binding::Delayed { selected: Some(_), .. }
        ) && mount.binding.awaiting_class().is_some_and(|(_, class)| class.provisions())
    })
}
