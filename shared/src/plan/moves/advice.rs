//! The `move` command that would give a pod a node, or what that still needs.

use itertools::Itertools;

use super::choice::{self, Choice};
use super::search::Search;
use super::{By, Obstacle, Preferences, cloudnative_pg};
use crate::diagnose::remedies::commands::comment;
use crate::model::placement::{Model, Placement};
use crate::objects::{Claim, Command, PodState, Resource};
use crate::whatif::provisioner::place_of;
use crate::{Text, words};

/// The command that makes a claim again with a class that would serve its pod: the one whose name
/// it nearly has, or the default, or the only one. It is not for a claim that is to find data.
pub(crate) fn other_class<'a>(
    model: &Model<'a>,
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
        let choice =
            choice::choose(&Search { model, preferences, taken: &[] }, nodes.clone(), &needs);
        choice
            .is_ok_and(|it| matches!(it.ways.as_slice(), [way] if way.claim.name() == claim.name()))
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

/// Lines for a shell. There are none where moving is no cure.
pub(crate) fn lines<'a>(
    model: &Model<'a>,
    placement: &Placement<'a>,
    setting: Setting,
) -> Vec<Command> {
    let (cluster, pod) = (model.cluster, placement.pod);
    let is_simulated = setting == Setting::Simulated;
    let (nodes, needs) = choice::needs_of(placement);
    let can_stop = pod.state() == PodState::Waiting
        || pod.metadata.controller().is_some_and(|it| it.kind != "Job");
    let is_ephemeral = placement.mounts.iter().any(|mount| mount.source.ephemeral.is_some());
    if nodes.is_empty() || pod.state() == PodState::Starting || !can_stop || is_ephemeral {
        return Vec::new();
    }
    let choose = |by| {
        let preferences = &Preferences { by, ..Preferences::default() };
        choice::choose(&Search { model, preferences, taken: &[] }, nodes.clone(), &needs)
    };
    let command = |choice: Option<&Choice<'a>>, flags: &[&str]| {
        let to = choice.filter(|_| is_simulated).and_then(|choice| destination(model, choice));
        let to = to.iter().flatten().map(String::as_str);
        Command::voltopo("move").on(pod).args(to.chain(flags.iter().copied()))
    };
    let lead = if is_simulated { "first" } else { "or" };
    match choose(None) {
        Ok(choice) if choice.ways.is_empty() => Vec::new(),
        Ok(choice) => {
            let each = choice.ways.iter().map(|it| format!("{} {}", it.claim.short(), it.method));
            let what = format!("move {}; the old disk is kept", words::listed(each));
            let (node, command) = (&pod.spec.node_name, command(Some(&choice), &[]));
            match cluster.node_id(node).is_some_and(|it| cluster.node(it).is_unreachable()) {
                true => vec![
                    comment(format!("once {node} is out of service, {what}")),
                    command.commented(),
                ],
                false => vec![comment(format!("{lead} {what}")), command],
            }
        }
        Err(Obstacle::Unreachable(claim)) if cloudnative_pg::manages(pod) => vec![
            comment("or, only if another instance is the primary, have a new replica join:"),
            cloudnative_pg::replacement(&claim, &[pod]).commented(),
        ],
        Err(Obstacle::Unreachable(_)) => match choose(Some(By::Empty)) {
            Ok(choice) => vec![
                comment("or, only if its peers can fill it again, start it on an EMPTY volume:"),
                command(Some(&choice), &["--by", "empty"]).commented(),
            ],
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
            vec![comment(format!("to move the data: {obstacle}")), command(None, &[]).commented()]
        }
        Err(_) => Vec::new(),
    }
}

/// The flag that names the place of a choice's first node.
fn destination(model: &Model<'_>, choice: &Choice<'_>) -> Option<[String; 2]> {
    let (cluster, node) = (model.cluster, choice.nodes.first()?);
    let class = choice.ways.first()?.class;
    let zone = cluster.node(node).zone();
    Some(match place_of(cluster, class, node) {
        // The zone must leave out the nodes that are going, or the disk is there already.
        Some((key, value))
            if zone == Some(value)
                && choice.ways.iter().filter_map(|way| way.volume).all(|volume| {
                    !cluster.reach(volume).intersects(&cluster.with_label(&key, [value]))
                }) =>
        {
            ["--to-zone".to_owned(), value.to_string()]
        }
        _ => ["--to-node".to_owned(), cluster.node(node).name().to_string()],
    })
}
