//! Why a pod got no node, and how one that got a node could have fared worse.

use itertools::Itertools;

use super::{Reason, Stuck, data};
use crate::diagnose::analysis::{Basis, Finding, diagnose};
use crate::diagnose::rules::{self, Diagnosis};
use crate::model::cluster::PodId;
use crate::model::placement::{Check, Model, Mount, Obstacle, Placement, Source};
use crate::objects::{PodState, Quantity, Resource};
use crate::{Text, words};

/// Whether more room on some node is all that a pod lacks.
///
/// A peer that its anti-affinity, spread or host port clashes with is no matter of room: the pod
/// waits for as long as that peer runs.
fn reason(model: &Model<'_>, placement: &Placement<'_>) -> Reason {
    let requests = placement.constraints.iter().filter_map(|it| match &it.source {
        Source::Resource(name, amount) => Some((name, *amount)),
        _ => None,
    });
    let requests: Vec<(&Text, Quantity)> = requests.collect();
    let large_enough = |node| {
        let allocatable = &model.cluster.node(node).status.allocatable;
        requests.iter().all(|(name, amount)| allocatable.get(name).is_some_and(|has| has >= amount))
    };
    let given_room = placement.allowed_by(|source| !is_room(source));
    if given_room.iter().any(large_enough) { Reason::NoRoom } else { Reason::NoNode }
}

fn is_room(source: &Source<'_>) -> bool {
    matches!(source, Source::Resource(..) | Source::Mount(_, Check::AttachLimit | Check::Capacity))
}

/// The cause for a pod that has no usable node in the model as it stands.
pub(super) fn of_waiting<'a>(model: &Model<'a>, placement: &Placement<'a>) -> Stuck {
    let stuck = Stuck::pod(placement.pod, reason(model, placement), "");
    if let Some(finding) = standing_fault(model, placement) {
        let Finding { message, evidence, rule, object, .. } = finding;
        let cause = format!("{}: {message}", object.short());
        return Stuck { cause, evidence, rule: Some(rule), by: Some(object), ..stuck };
    }
    let cut_off = |mount: &Mount<'_>| data::cut_off(model, mount.volume()?, &stuck);
    placement.mounts.iter().find_map(cut_off).unwrap_or_else(|| excluded(model, placement, stuck))
}

/// A fault in one volume's own chain, which is there whichever nodes are taken away.
fn standing_fault<'a>(model: &Model<'a>, placement: &Placement<'a>) -> Option<Finding> {
    let of_one_volume = |finding: &Finding| {
        rules::named(finding.rule)
            .is_some_and(|it| !matches!(it.diagnosis, Some(Diagnosis::Pod(..))))
    };
    // A volume that only the lost nodes reach needs no rule to explain it, and there can be many.
    let suspect = placement.mounts.iter().any(|mount| match mount.volume() {
        Some(volume) => {
            model.cluster.reach(volume).is_empty()
                || placement.passing(mount, |check| check == Check::Driver).is_empty()
        }
        None => true,
    });
    suspect.then(|| diagnose(Basis::Model, model, placement))?.into_iter().find(of_one_volume)
}

/// The nodes that the pod's volumes leave it, and what rules out each.
fn excluded<'a>(model: &Model<'a>, placement: &Placement<'a>, stuck: Stuck) -> Stuck {
    let cluster = model.cluster;
    let reach = placement.joint_reach();
    let holding = placement.mounts.iter().filter(|it| placement.reach(it) != placement.candidates);
    let holding = holding.collect_vec();
    let given_room = placement.allowed_by(|source| !is_room(source));
    // A disk that another pod holds is as much the cause as the lack of room beside that pod.
    let wanting = placement.allowed_by(|it| !is_room(it) && it.check() != Some(Check::Exclusive));
    let asked = if given_room.is_empty() { &reach } else { &wanting };
    let asked = if asked.is_empty() { &placement.candidates } else { asked };
    let obstacles = model.obstacles(placement, asked);

    let (volumes, reasons) =
        (words::listed(holding.iter().map(|it| it.title())), in_words(model, &obstacles));
    let verb = if holding.len() == 1 { "holds" } else { "hold" };
    let held = match holding.is_empty() {
        true => String::new(),
        false => format!("{volumes} {verb} it to {}. ", cluster.list_nodes(&reach)),
    };
    let cause = match stuck.reason {
        Reason::NoRoom => format!("{held}No room at present: {reasons}."),
        _ if placement.candidates.is_empty() => "No node is left.".to_owned(),
        _ if reach.is_empty() => format!("No node reaches {volumes}: {reasons}."),
        _ if given_room.is_empty() => format!("{held}No node can take it: {reasons}."),
        _ => format!("{held}No node is large enough, even when empty: {reasons}."),
    };

    let volumes_decide = !holding.is_empty() && !placement.without_volumes().is_empty();
    let is_strictly_local =
        |it: &Mount<'_>| it.volume().and_then(|it| cluster.strict_home(it)).is_some();
    // A free slot is no cure where something else keeps the pod off too.
    let slots_decide =
        !placement.allowed_by(|it| it.check() != Some(Check::AttachLimit)).is_empty();
    let checks = obstacles.iter().filter_map(|it| it.source.check());
    let rule = match checks.filter(|it| slots_decide || *it != Check::AttachLimit).find_map(rule_of)
    {
        Some(_) if placement.mounts.iter().any(is_strictly_local) => {
            Some(rules::strict_local_volume::RULE.name)
        }
        None if reach.is_empty() => {
            (holding.len() > 1).then_some(rules::volumes_in_different_places::RULE.name)
        }
        None => volumes_decide.then_some(rules::volume_nodes_excluded::RULE.name),
        named => named,
    };
    let by = holding.first().and_then(|it| it.volume().map(Resource::reference).or(it.claim_ref()));
    Stuck { cause, rule, by, ..stuck }
}

/// `cordoned (a); too many pods (b and c)`.
fn in_words(model: &Model<'_>, obstacles: &[Obstacle<'_>]) -> String {
    let describe = |Obstacle { source, nodes, reason }: &Obstacle<'_>| {
        let ours = matches!(source, Source::Cordon) && nodes.is_subset(&model.draining);
        format!(
            "{} ({})",
            if ours { "being drained" } else { reason },
            model.cluster.list_nodes(nodes)
        )
    };
    obstacles.iter().map(describe).join("; ")
}

fn rule_of(check: Check) -> Option<&'static str> {
    match check {
        Check::AttachLimit => Some(rules::attach_limit_reached::RULE.name),
        Check::Capacity => Some(rules::no_storage_capacity::RULE.name),
        Check::Static => Some(rules::no_volume_to_bind::RULE.name),
        Check::Exclusive | Check::SinglePod => Some(rules::volume_in_use_elsewhere::RULE.name),
        _ => None,
    }
}

/// Warns of the nodes that the scheduler accepts for a pod although its volumes fail there, and of
/// volumes that are not seen to work where they are.
pub(super) fn risk(model: &mut Model<'_>, pod: PodId) -> Option<String> {
    let found = model.cluster.pod(pod);
    if !found.needs_storage() {
        return None;
    } else if found.state() == PodState::Starting {
        let node = &found.spec.node_name;
        return Some(format!("It has not mounted its volumes on {node}, and may not elsewhere."));
    }
    let placement = model.place_given_room(pod);
    let traps = placement.feasible() - &placement.usable();
    if traps.is_empty() {
        return None;
    }
    let placement = model.place_among(pod, traps);
    let traps = placement.feasible();
    let obstacle = model.obstacles(&placement, &traps).into_iter().next()?;
    let nodes = model.cluster.list_nodes(&obstacle.nodes);
    Some(format!(
        "The scheduler could also pick {nodes}, where it would not start: {}.",
        obstacle.reason
    ))
}
