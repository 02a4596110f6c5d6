use super::prelude::*;
use crate::diagnose::remedies::release;
use crate::model::cluster::Manager;
use crate::objects::{Attachment, Workload};

pub(crate) const RULE: Rule = Rule {
    name: "volume-in-use-elsewhere",
    level: Level::Error,
    summary: "A pod needs a volume that another node or another pod holds.",
    harm: "The scheduler ignores ReadWriteOnce, so it may put a second pod on another node, where the \
        disk cannot be attached. In a rolling update that is a deadlock: the old pod waits for the \
        new one to be ready, and the new one for the old one's disk. ReadWriteOncePod blocks the \
        second pod on every node.",
    remedy: "Disruptive for a rolling update of one replica: set the Deployment's strategy to \
        Recreate, which stops the old pod first. Disruptive for another workload, such as a \
        backup's CronJob: give it affinity for the pod that holds the disk. Otherwise manual.",
    messages: &[
        "Multi-Attach error for volume \"NAME\" Volume is already used by pod(s)",
        "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode",
        "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Volume, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (cluster, claim) = (cx.cluster, mount.claim()?);
    let held_on = case.passing(mount, Check::Exclusive);
    let single_pod =
        case.passing(mount, Check::SinglePod).is_empty() && !case.placement.candidates.is_empty();
    let but_for_it = case.usable_but_for(&[Check::Exclusive]);
    if !single_pod && (but_for_it.is_empty() || but_for_it.intersects(&held_on)) {
        return None;
    }
    let users = cx.model.sharers_on(claim, if single_pod { cluster.all_nodes() } else { &held_on });
    let others = users.into_iter().filter(|user| *user != case.placement.id);
    let holders = others.map(|user| cluster.pod(user)).collect_vec();

    let mode = if single_pod { "ReadWriteOncePod" } else { "ReadWriteOnce" };
    let data = Data::safe("intact; the lock is what protects it, so do not force a detach");
    let attachments = cluster.attachments_of(&claim.spec.volume_name).iter();
    let mut left = attachments.filter(|it| it.spec.node_name != case.pod.spec.node_name);
    let is_up = |it: &&&Attachment| {
        cluster.objects.nodes.named(&it.spec.node_name).is_some_and(Node::is_ready)
    };
    if let Some(attachment) = left.find(is_up).filter(|_| holders.is_empty()) {
        let lead = format!(
            "It is {mode}, and still attached to {}, though no pod uses it there.",
            cx.names(&held_on)
        );
        return Some(release::stalled(cluster, attachment, claim.reference(), &lead, data));
    }
    let message = match holders.first() {
        Some(holder) => format!(
            "It is {mode}, and pod/{} holds it on {}.",
            holder.name(),
            holder.spec.node_name
        ),
        None => format!(
            "It is {mode}, and still attached to {}, though no pod uses it there.",
            cx.names(&held_on)
        ),
    };
    let waiter = case
        .is_starting()
        .then(|| format!("pod/{} is assigned to {}", case.pod.name(), case.pod.spec.node_name));
    let (why, fix) = match rollout(cx, case.pod, &holders) {
        Some(deployment) => (
            Some(format!(
                "the rolling update of {} waits for the new pod before it stops the old",
                deployment.short()
            )),
            recreate(cx, deployment, claim, &holders),
        ),
        None => beside(cx, case, &holders)
            .filter(|_| !single_pod)
            .map_or_else(|| advice(cx, claim, &holders, &held_on), |fix| (None, fix)),
    };
    let leaving_since =
        holders.iter().filter_map(|holder| holder.metadata.deletion_timestamp).max();
    Some(
        Finding::new(claim, message, data, fix)
            .because(waiter)
            .because(why)
            .not_before(leaving_since),
    )
}

/// The Deployment of one replica whose old pods hold what its new pod needs.
fn rollout<'a>(cx: &Context<'a>, pod: &Pod, holders: &[&Pod]) -> Option<&'a Workload> {
    let deployment = cx
        .cluster
        .workload_of(pod)
        .filter(|it| it.kind == Kind::Deployment && it.replicas() == 1)?;
    let is_older = |holder: &&Pod| {
        cx.cluster.workload_of(holder).is_some_and(|it| std::ptr::eq(it, deployment))
            && holder.metadata.controller() != pod.metadata.controller()
            && !holder.metadata.is_terminating()
    };
    (deployment.outlasting_pods() > 0 && !holders.is_empty() && holders.iter().all(is_older))
        .then_some(deployment)
}

fn recreate(cx: &Context<'_>, deployment: &Workload, claim: &Claim, holders: &[&Pod]) -> Fix {
    let attachments = cx.cluster.attachments_of(&claim.spec.volume_name).iter();
    let attachments = attachments
        .filter(|it| holders.iter().any(|holder| holder.spec.node_name == it.spec.node_name));
    let freed =
        holders.iter().map(|pod| pod.reference()).chain(attachments.map(|it| it.reference()));
    let patch = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}});
    let summary = format!("set the strategy of {} to Recreate", deployment.short());
    let step =
        Step::new(deployment, Action::Patch(patch), &summary).assuming(freed.map(Effect::Gone));
    let source = Manager::of(&deployment.metadata)
        .map(|manager| format!(", also in the chart or source that {manager} applies"));
    Fix::disruptive(
        summary + &source.unwrap_or_default(),
        Plan::from(step)
            .caveat("The running pod stops at once, and every later rollout has a short outage."),
    )
}

/// A pod of another workload, such as a backup, can share the disk on its holder's node.
fn beside(cx: &Context<'_>, case: &Case<'_>, holders: &[&Pod]) -> Option<Fix> {
    let (cluster, [holder]) = (cx.cluster, holders) else { return None };
    let stays = holder.is_ready()
        && !holder.metadata.is_terminating()
        && !cluster.is_on_unreachable_node(holder);
    // A Job ends by itself, and would leave nothing to be beside.
    let is_lasting = cluster.owner_of(holder).known_kind() != Some(Kind::Job);
    if !case.is_starting()
        || !stays
        || !is_lasting
        || cluster.owner_of(holder) == cluster.owner_of(case.pod)
    {
        return None;
    }
    let summary = format!(
        "give the template of {} affinity for the node of {}",
        case.pod.short(),
        holder.short()
    );
    cluster
        .node_id(&holder.spec.node_name)
        .filter(|node| cx.model.has_room_for(case.placement.id, *node))?;
    let plan = template::keep_beside(cluster, case.pod, holder)?;
    Some(Fix::disruptive(summary, plan.caveat("Both pods then have the disk mounted at once.")))
}

fn advice(
    cx: &Context<'_>,
    claim: &Claim,
    holders: &[&Pod],
    held_on: &NodeSet,
) -> (Option<String>, Fix) {
    let cluster = cx.cluster;
    let nodes = if holders.is_empty() {
        held_on.clone()
    } else {
        cluster.nodes_named(holders.iter().map(|pod| &pod.spec.node_name))
    };
    if let Some(down) = nodes.iter().map(|node| cluster.node(node)).find(|node| !node.is_ready()) {
        let why = format!(
            "{} is not ready, so it cannot confirm that the volume is unmounted",
            down.name()
        );
        return (
            Some(why),
            Fix::manual("bring that node back, or mark it out of service", commands::fence(down)),
        );
    }
    let summary = match holders.first() {
        Some(holder) if !holder.metadata.is_terminating() => {
            "run one pod at a time, keep the pods on one node, or give each its own claim"
        }
        _ => "find out what keeps the old pod from going",
    };
    (
        None,
        Fix::look_at(
            summary,
            holders.first().map_or_else(|| claim.reference(), |it| it.reference()),
        ),
    )
}
