//! The `move` command that would give a pod a node, or what that still needs.

use itertools::Itertools;

use super::choice::{self, Need};
use super::replicas::Siblings;
use super::review::review_what_is_seen;
use super::search::Search;
use super::{By, Obstacle, Origin, Preferences, Transfer, Waivers, group, stopping};
use crate::diagnose::remedies::commands::comment;
use crate::model::cloudnative_pg;
use crate::model::cluster::{Cluster, NodeSet, PodId};
use crate::model::growth::Pools;
use crate::model::placement::{Model, Placement};
use crate::model::provisioner::place_of;
use crate::model::successor;
use crate::objects::{Claim, Command, PodState, Ref, Resource};
use crate::plan::fixes;
use crate::{Text, words};

/// The command that makes a claim again with a class that would serve its pod: the one whose name
/// it nearly has, or the default, or the only one. It is not for a claim that is to find data.
pub(crate) fn other_class<'a>(
    model: &mut Model<'a>,
    placement: &Placement<'a>,
    claim: &Claim,
) -> Vec<Command> {
    let (cluster, spec) = (model.cluster, &claim.spec);
    let expects_data =
        !spec.volume_name.is_empty() || spec.selector.is_some() || claim.source().is_some();
    let is_ephemeral = placement.mounts.iter().any(|mount| mount.source.ephemeral.is_some());
    if expects_data || is_ephemeral || placement.pod.state() != PodState::Waiting {
        return Vec::new();
    }
    let (nodes, needs) = choice::needs_of(placement);
    let serves = |class: &&Text| {
        let preferences = &Preferences { class: Some((*class).clone()), ..Preferences::default() };
        propose(model, None, preferences, &nodes, &needs).is_ok_and(|proposal| {
            matches!(&proposal.transfers[..], [only] if only.claim.name == *claim.name())
                && proposal.refusal.is_none()
        })
    };
    let classes =
        || cluster.objects.classes.iter().filter(|it| it.provisions()).map(Resource::name);
    let meant = claim
        .class_name()
        .and_then(|name| words::nearest(name, classes().filter(|it| *it != name)));
    let only = classes().filter(|it| Some(*it) != claim.class_name()).exactly_one().ok();
    let likely = meant.into_iter().chain(cluster.default_class().map(Resource::name)).chain(only);
    let lines = likely.unique().find(serves).map(|class| {
        let what = format!(
            "or, if it is meant to start empty, make {} again with class {class}",
            claim.short()
        );
        vec![comment(what), Command::voltopo("move").on(claim).args(["--class", class])]
    });
    lines.unwrap_or_default()
}

/// What the model that is asked stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setting {
    AsItStands,
    /// `move` will not see what is simulated, so the command must name its destination.
    Simulated,
}

/// What `move` would plan, and why it would then refuse.
#[derive(Default)]
struct Proposal {
    transfers: Vec<Transfer>,
    node: Text,
    refusal: Option<Obstacle>,
}

/// Without a pod to rank them for, any of the nodes stands for the one that `move` will choose.
fn propose<'a>(
    model: &mut Model<'a>,
    ranked_for: Option<PodId>,
    preferences: &Preferences,
    nodes: &NodeSet,
    needs: &[Need<'a>],
) -> Result<Proposal, Obstacle> {
    let cluster = model.cluster;
    let choice = choice::choose(&Search { model, preferences, taken: &[] }, nodes.clone(), needs)?;
    let on = |node| Some((node, choice.on(cluster, node, &[])?));
    let found = match ranked_for {
        None => choice.nodes.iter().find_map(on),
        Some(pod) => {
            let others =
                stopping::siblings(cluster, cluster.pod(pod), &[cluster.pod(pod)]).into_iter();
            let siblings = Siblings::of(
                model,
                others.filter_map(|it| cluster.pod_id(it.namespace(), it.name())),
            );
            let ranked = siblings.rank(model, Some(pod), None, &choice.nodes, &cluster.no_nodes());
            ranked
                .into_iter()
                .find_map(on)
                .inspect(|(node, _)| _ = model.advised.insert(pod, *node))
        }
    };
    let Some((node, transfers)) = found else { return Ok(Proposal::default()) };
    let node = cluster.node(node).name().clone();
    let reviewed = review_what_is_seen(cluster, transfers.clone(), &node, &[], Waivers::default());
    // What a file leaves out, the cluster will show. What the user may not list, it will not.
    let is_denied = cluster.snapshot.gaps.iter().any(|gap| gap.is_forbidden());
    let blind = is_denied.then(|| fixes::unread_required_kinds(cluster.snapshot)).flatten();
    Ok(Proposal { transfers, node, refusal: reviewed.err().or(blind.map(Obstacle::Blind)) })
}

/// Lines for a shell. There are none where moving is no cure, and a refused move is commented out.
pub(crate) fn lines<'a>(
    model: &mut Model<'a>,
    placement: &Placement<'a>,
    setting: Setting,
) -> Vec<Command> {
    let (cluster, pod) = (model.cluster, placement.pod);
    let is_simulated = setting == Setting::Simulated;
    let (nodes, mut needs) = choice::needs_of(placement);
    let Ok(mut nodes) = successor::among(cluster, placement.id, nodes) else { return Vec::new() };
    let can_stop = pod.state() == PodState::Waiting
        || pod.metadata.controller().is_some_and(|it| it.kind != "Job");
    let is_ephemeral = placement.mounts.iter().any(|mount| mount.source.ephemeral.is_some());
    if nodes.is_empty() || pod.state() == PodState::Starting || !can_stop || is_ephemeral {
        return Vec::new();
    }
    if needs.iter().any(|it| cluster.users_of(pod.namespace(), it.claim.name()).len() > 1) {
        match group::needs_of(model, &mut Pools::new(model), placement.id, &placement.candidates) {
            Ok(group) if group.misfit.is_none() => (nodes, needs) = (group.nodes, group.needs),
            _ => return Vec::new(),
        }
    }
    let ranked_for = is_simulated.then_some(placement.id);
    let mut choose = |by| {
        propose(model, ranked_for, &Preferences { by, ..Preferences::default() }, &nodes, &needs)
    };
    let plain = Command::voltopo("move").on(pod);
    let command = |proposal: &Proposal| match is_simulated {
        true => to_its_place(cluster, &pod.reference(), &proposal.transfers, &proposal.node),
        false => plain.clone(),
    };
    let lead = if is_simulated { "first" } else { "or" };
    match choose(None) {
        Ok(proposal) if proposal.transfers.is_empty() => Vec::new(),
        Ok(proposal) => {
            let each =
                proposal.transfers.iter().map(|it| format!("{} {}", it.claim.short(), it.method));
            let what = format!("move {}; the old disk is kept", words::listed(each));
            let command = command(&proposal);
            match proposal.refusal {
                None => vec![comment(format!("{lead} {what}")), command],
                Some(Obstacle::DeadNode { node, .. }) => vec![
                    comment(format!("once {node} is out of service, {what}")),
                    command.commented(),
                ],
                Some(obstacle) => refused(&obstacle, command),
            }
        }
        Err(Obstacle::Unreachable(claim)) if cloudnative_pg::manages(pod) => vec![
            comment("or, only if another instance is the primary, have a new replica join:"),
            cloudnative_pg::replacement(&claim, &[pod]).commented(),
        ],
        Err(Obstacle::Unreachable(_)) => match choose(Some(By::Empty)) {
            Ok(proposal) => {
                let command = command(&proposal).args(["--by", "empty"]).commented();
                let offer = "or, only if its peers can fill it again, start it on an EMPTY volume:";
                let refusal =
                    proposal.refusal.map(|it| comment(format!("that is refused now: {it}")));
                [comment(offer), command].into_iter().chain(refusal).collect()
            }
            Err(_) => Vec::new(),
        },
        Err(
            obstacle @ (Obstacle::NoClass(_)
            | Obstacle::NoSnapshotClass { .. }
            | Obstacle::SideEffect { .. }
            | Obstacle::SharedFolder { .. }
            | Obstacle::Windows { .. }
            | Obstacle::NotServed { .. }),
        ) if cluster.objects.classes.iter().any(|class| class.provisions()) => {
            refused(&obstacle, plain)
        }
        Err(_) => Vec::new(),
    }
}

/// Comments out a simulated move that the pod's peers forbid where they are now.
pub(crate) fn as_it_stands(model: &mut Model<'_>, pod: PodId, lines: &mut Vec<Command>) {
    let (cluster, spec) = (model.cluster, &model.cluster.pod(pod).spec);
    let has_peers = spec.has_required_affinity() || spec.required_spreads().next().is_some();
    let Some(command) = lines.pop_if(|it| has_peers && !it.is_commented()) else { return };
    let destination = match command.words() {
        [.., flag, zone] if flag == "--to-zone" => {
            Origin::Zone(zone.as_str().into()).nodes(cluster)
        }
        [.., node] => cluster.nodes_named([&node.as_str().into()]),
        [] => cluster.no_nodes(),
    };
    match group::needs_of(model, &mut Pools::new(model), pod, &destination) {
        Ok(_) => lines.push(command),
        Err(obstacle) => lines.extend([
            comment(format!(
                "that works only once the nodes are empty or gone; as things stand, {obstacle}"
            )),
            command.commented(),
        ]),
    }
}

pub(crate) fn refused(obstacle: &Obstacle, command: Command) -> Vec<Command> {
    vec![comment(format!("to move the data: {obstacle}")), command.commented()]
}

/// The command that moves a pod's or a claim's volumes to the place of a node.
pub(crate) fn to_its_place(
    cluster: &Cluster<'_>,
    object: &Ref,
    transfers: &[Transfer],
    node: &Text,
) -> Command {
    let zone = || {
        let (class, node) =
            (cluster.objects.classes.named(&transfers.first()?.class)?, cluster.node_id(node)?);
        let (key, value) = place_of(cluster, class, node)?;
        // The zone must leave out the nodes that are going, or the disk is there already.
        let mut volumes = transfers.iter().filter_map(|it| cluster.volume(it.volume.as_ref()?));
        let there = cluster.with_label(&key, [value]);
        let is_new = volumes.all(|volume| !cluster.reach(volume).intersects(&there));
        cluster.zone_of(cluster.node(node)).filter(|zone| *zone == value && is_new)
    };
    let flags = zone().map_or(["--to-node", node], |zone| ["--to-zone", zone]);
    Command::voltopo("move").on(object).args(flags)
}
