use jiff::Timestamp;

use super::prelude::*;
use crate::diagnose::evidence::room::Shortage;
use crate::model::placement::{Obstacle, Source};

pub(crate) const RULE: Rule = Rule {
    name: "volume-nodes-excluded",
    level: Level::Error,
    summary: "Some nodes reach the pod's volumes, but each is ruled out, and the volumes keep it from others or from new ones.",
    harm: "The volume holds the pod to a few nodes, and a cordon, taint, selector, lack of room, \
        affinity or spread constraint keeps it off all of those. The scheduler's message counts the \
        two halves apart and never says that they are one problem.",
    remedy: "Disruptive: evict the fewest pods that make room and can run elsewhere, or uncordon the \
        node. Otherwise manual: lift the obstacle, add a node beside the volume, or move the \
        data.",
    messages: &[
        "node(s) had volume node affinity conflict",
        "node(s) didn't match PersistentVolume's node affinity",
        "node(s) didn't match pod anti-affinity rules",
        "node(s) didn't match pod topology spread constraints",
        "MountVolume.NodeAffinity check failed",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Pod(Stage::Together, diagnose)),
    cures: &[Cure::Move, Cure::Room],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>) -> Option<Finding> {
    let (placement, reach) = (case.placement, case.placement.joint_reach());
    let room_due = room_due(cx, case);
    let preempting = room_due.is_some_and(|due| due >= cx.cluster.snapshot.taken);
    let unbound = placement.constraints.iter().any(|it| it.source.check() == Some(Check::Claim));
    let is_held = placement.is_held_by_volumes();
    let needs_a_new_node = !is_held && !case.is_starting() && decides_the_place(cx, case);
    if preempting || unbound || !case.is_for_default_scheduler() || !is_held && !needs_a_new_node {
        return None;
    }
    let (message, fix) = if case.is_starting() {
        let message = format!(
            "It is assigned to {}, which cannot reach its volume.",
            case.pod.spec.node_name
        );
        let steps = obstacles::edit(cx.cluster, case.pod, "remove its nodeName");
        (message, Fix::manual("let the scheduler choose its node", steps))
    } else {
        obstacle(cx, case, &reach)
    };
    let fix = commands::choose_again(case).unwrap_or(fix);
    let fix = obstacles::widen_pool(cx, case).filter(|_| fix.plan.is_none()).unwrap_or(fix);
    let wanted = needs_a_new_node.then(|| new_node(cx, case, &reach));
    let elsewhere = (!case.is_starting() && !case.otherwise.is_empty())
        .then(|| format!("without its volumes it could run on {}", cx.names(&case.otherwise)));
    // The headline may have said it all.
    let mut obstacles = cx.model.obstacles(placement, &reach);
    obstacles.pop_if(|it| it.nodes == reach && message.contains(&it.reason));
    let obstacles = obstacles.iter().map(|it| format!("{}: {}", cx.names(&it.nodes), it.reason));
    let finding = Finding::new(case.pod, message, whereabouts::data(case), fix);
    Some(
        stale_affinity(cx, case, finding)
            .not_before(room_due)
            .because(whereabouts::of_volumes(cx, case))
            .because(obstacles)
            .because(elsewhere)
            .because(wanted)
            .because(growth::outlook(cx.model, case.placement)),
    )
}

/// Whether a pod that would have no node even without its volumes is held to a place by them.
fn decides_the_place<'a>(cx: &Context<'a>, case: &Case<'a>) -> bool {
    let is_zonal =
        |place: NodeSelector| place.listings().any(|it| places::is_zone(cx.cluster, &it.key));
    let placing = |(mount, reach): (&Mount<'a>, NodeSet)| {
        let is_narrow = reach != case.placement.candidates;
        match mount.binding {
            Binding::Bound { volume, .. } => {
                is_narrow || cx.cluster.demands(volume).is_some_and(is_zonal)
            }
            Binding::Delayed { class, .. } => is_narrow && class.topology().is_some(),
            _ => false,
        }
    };
    case.otherwise.is_empty()
        && !case.is_imagined
        && !case.placement.joint_reach().is_empty()
        && case.placement.each_passing(Check::is_location).into_iter().any(placing)
}

fn new_node<'a>(cx: &Context<'a>, case: &Case<'a>, reach: &NodeSet) -> String {
    let requests = cx.model.requests_of(case.placement.id);
    let room = words::any_listed(requests.iter().map(|(name, amount)| format!("{amount} {name}")));
    let room = room.map(|room| format!("{room} free"));
    let needs = room.into_iter().chain(whereabouts::wanted_labels(case.pod)).join(", and ");
    let (place, with) =
        (whereabouts::place(cx, case, reach), if needs.is_empty() { "" } else { " with " });
    format!("no node elsewhere would take it either; it needs one {place}{with}{needs}")
}

/// When the pods that the scheduler has preempted for this one should be gone. A nomination alone
/// proves nothing: it outlives a preemption that failed, and from 1.35 also marks a chosen node.
fn room_due(cx: &Context<'_>, case: &Case<'_>) -> Option<Timestamp> {
    let node = cx.cluster.node_id(&case.pod.status.nominated_node_name)?;
    let given_room = case.placement.allowed_by(|source| !source.is_crowding());
    let residents = cx.model.pods_on(node).iter().map(|it| cx.cluster.pod(*it));
    let due = residents.filter_map(|it| it.metadata.deletion_timestamp).max();
    due.filter(|_| given_room.contains(node) && case.placement.feasible().is_empty())
}

/// What keeps the pod off the most promising of the nodes that its volumes leave it.
fn obstacle<'a>(cx: &Context<'a>, case: &Case<'a>, reach: &NodeSet) -> Problem {
    let place = whereabouts::place(cx, case, reach);
    let lacking = case.placement.mounts.iter().filter_map(Mount::volume).find_map(|volume| {
        let (driver, nodes) = plugin::lacking_beside(cx.cluster, volume)?;
        Some((driver, (cx.settled(&nodes) & &case.otherwise).first()?))
    });
    if let Some((driver, id)) = lacking {
        let (name, why) = (cx.cluster.node(id).name(), plugin::absence(cx.cluster, driver, id));
        let message = format!(
            "{name} is where its volume is and would take it, but lacks {}: {}.",
            driver.name,
            why.iter().take(1).format("")
        );
        let duty = Duty::of_node(cx.cluster, Operation::Mount, &driver.name, name);
        let look =
            || node_plugin::look(cx, driver, id, format!("get {} running on {name}", driver.name));
        return (message, duty.outage().map_or_else(look, |it| it.fix));
    }
    let selects =
        |source: &Source<'_>| matches!(source, Source::NodeSelector | Source::NodeAffinity);
    let selected = case.placement.allowed_by(selects);
    if let Some(wanted) =
        whereabouts::wanted_labels(case.pod).filter(|_| !selected.intersects(reach))
    {
        return unselected(cx, case, &wanted, &place, &selected);
    }
    if let Some(shortage) = Shortage::least(cx, case) {
        return no_room(cx, &shortage, &place);
    }
    let Some(Obstacle { source, nodes, reason }) =
        cx.model.obstacles(case.placement, &(&selected & reach)).pop()
    else {
        return ("No node reaches its volumes.".to_owned(), lift(cx, case, reach));
    };
    match (source, nodes.first(), whereabouts::partner(cx, case)) {
        (Source::Cordon, Some(node), _) => {
            // A cordon hides whatever else is wrong with a node.
            let but_for_it = case.placement.allowed_by(|it| !obstacles::is_cordon(it));
            let would_do = but_for_it.first();
            let node = cx.cluster.node(would_do.unwrap_or(node));
            let fix =
                would_do.map_or_else(|| lift(cx, case, &nodes), |_| obstacles::uncordon(node));
            (format!("Its volume is {place}, and {} is cordoned.", node.name()), fix)
        }
        (Source::Taint(taint), Some(node), _)
            if taint.key == keys::OUT_OF_SERVICE && cx.cluster.node(node).is_ready() =>
        {
            let node = cx.cluster.node(node);
            let message = format!(
                "Its volume is {place}, and {} is still marked out of service.",
                node.name()
            );
            (message, obstacles::return_to_service(node))
        }
        (Source::PodAffinity, _, Some((partner, there))) => {
            let name = partner.short();
            let summary = format!("move {name} to a node {place}, and pin it there");
            let fix = Fix::manual(
                summary,
                obstacles::edit(
                    cx.cluster,
                    partner,
                    &format!("give it a nodeSelector for a node {place}"),
                ),
            );
            (
                format!("Its volume is {place}, but it must run beside {name}, which is {there}."),
                fix,
            )
        }
        _ => (
            format!("Its volume is {place}, where it cannot run: {reason}."),
            lift(cx, case, &nodes),
        ),
    }
}

fn unselected<'a>(
    cx: &Context<'a>,
    case: &Case<'a>,
    wanted: &str,
    place: &str,
    selected: &NodeSet,
) -> Problem {
    // A helper, such as KubeVirt's for a hot-plugged disk, is pinned to the node of the pod that made it.
    if let Some(owner) = case.pod.metadata.controller_of_kind(Kind::Pod) {
        let message = format!(
            "Its volume is {place}, but it must run on {} with pod/{}.",
            cx.names(selected),
            owner.name
        );
        let summary =
            format!("restart the virtual machine or workload of pod/{} {place}", owner.name);
        let owner = Ref::new(Kind::Pod, case.pod.namespace(), &owner.name);
        return (message, Fix::look_at(summary, &owner));
    }
    let message =
        format!("Its volume is {place}. It needs a node with {wanted}, and none there has that.");
    let summary = format!(
        "add a node with {wanted} that reaches the volume, or let the pod use those that do"
    );
    (
        message,
        Fix::manual(
            summary,
            obstacles::edit(
                cx.cluster,
                case.pod,
                "to let it use them, widen its nodeSelector or node affinity",
            ),
        ),
    )
}

fn no_room(cx: &Context<'_>, shortage: &Shortage, place: &str) -> Problem {
    let node = cx.cluster.node(shortage.node);
    let missing =
        words::listed(shortage.missing.iter().map(|(name, amount)| format!("{amount} {name}")));
    let message = format!(
        "Its volume is {place}, where no node has room for it. {} is {missing} short.",
        node.name()
    );
    let summary =
        format!("move other pods off {}, or add a node that reaches the volume", node.name());
    (message, Fix::look_at(summary, node))
}

fn lift<'a>(cx: &Context<'a>, case: &Case<'a>, nodes: &NodeSet) -> Fix {
    let summary = "remove what keeps it off those nodes, or add a node that reaches the volume";
    Fix::manual(summary, obstacles::steps(cx, case.placement, nodes))
}

/// Adds that a replicated volume still names a node that is gone, and so not the one that took over.
fn stale_affinity<'a>(cx: &Context<'a>, case: &Case<'a>, mut finding: Finding) -> Finding {
    let cluster = cx.cluster;
    let stale = case.placement.mounts.iter().filter_map(Mount::volume).find_map(|volume| {
        let mut names = pin::requirements(cluster, volume)
            .into_iter()
            .flat_map(|it| it.values.iter().map(|name| (&it.key, name)));
        let (_, gone) = names.find(|(key, name)| {
            cluster.with_label(key, [*name]).is_empty() && cluster.node_is_gone(name)
        })?;
        Some((volume, gone))
    });
    if let Some((volume, gone)) = stale {
        let updater = cluster.driver_of_volume(volume).and_then(|it| it.profile.affinity_updater);
        let how = updater.map(|updater| format!(", by running {updater}")).unwrap_or_default();
        finding.message +=
            &format!(" The affinity of {} also allows {gone}, which is gone.", volume.reference());
        *finding.fix.summary.to_mut() +=
            &format!("; if the replica on {gone} has moved, have the stale affinity updated{how}");
    }
    finding
}
