//! What there is to choose from before a move or a resize.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Claim, Quantity, Ref, Resource};
use voltopo::plan::fixes::resize::{self, Way};
use voltopo::plan::moves::{self, Destination, ProvedMove};

use super::app::{Choice, Menu, Pick, Question, Task};

pub fn of(snapshot: &Snapshot, question: &Question) -> Menu {
    let cluster = Cluster::new(snapshot);
    let menu = match question {
        Question::Place(object) => places(&cluster, object),
        Question::Size(object) => sizes(&cluster, object),
    };
    menu.unwrap_or_else(|error| Menu { hint: error.to_string(), choices: Vec::new() })
}

/// The claim that this is or has.
pub fn only_claim<'a>(cluster: &Cluster<'a>, object: &Ref) -> Result<&'a Claim> {
    let claims = claims_of(cluster, object);
    ensure!(claims.len() < 2, "{object} has several claims. Select one in the Volumes view, 4.");
    claims.first().copied().with_context(|| format!("{object} has no claim."))
}

fn claims_of<'a>(cluster: &Cluster<'a>, object: &Ref) -> Vec<&'a Claim> {
    Cluster::main_claims(cluster.claims_by_name(object)).concat()
}

fn places(cluster: &Cluster<'_>, object: &Ref) -> Result<Menu> {
    // Of a pod's claims, one of its own. The others come along if they must.
    let users = |claim: &&Claim| cluster.users_of(claim.namespace(), claim.name()).len();
    let claim = claims_of(cluster, object).into_iter().min_by_key(users);
    let claim = claim.with_context(|| format!("{object} has no claim to move."))?.reference();
    let choice = |Destination { name, request, outcome }: Destination| {
        let (detail, task) = match outcome {
            Ok(Some(proposal)) => {
                (cost(&proposal), Some(Task::Move(claim.clone(), request.into())))
            }
            Ok(None) => ("it can be used there as it is".to_owned(), None),
            Err(obstacle) => (obstacle.to_string(), None),
        };
        Choice { label: name, detail: detail.into(), pick: task.map(Pick::Task) }
    };
    let choices =
        moves::destinations(cluster.snapshot, &claim).into_iter().map(choice).collect_vec();
    let hint = match choices.iter().any(|it| it.pick.is_some()) {
        true => "type to narrow",
        false => "It can move nowhere.",
    };
    Ok(Menu { hint: hint.to_owned(), choices })
}

fn cost(proposal: &ProvedMove) -> String {
    let stop = proposal.claims.first().filter(|_| !proposal.evicts.is_empty());
    stop.map_or("no running pod stops".to_owned(), |transfer| {
        format!("a stop lasts {}", transfer.outage_in_short())
    })
}

fn sizes(cluster: &Cluster<'_>, object: &Ref) -> Result<Menu> {
    let claim = only_claim(cluster, object)?;
    let has = cluster.size_of(claim);
    let choice = |size: Quantity| {
        let detail = match resize::way(cluster, claim, size) {
            Way::InPlace => "it grows in place",
            Way::Move | Way::Nothing => "it takes a new volume",
        };
        let pick = Some(Pick::Task(Task::Resize(claim.reference(), size)));
        Choice { label: size.to_string().into(), detail: detail.into(), pick }
    };
    let used = cluster.usage(claim).map(|it| format!(", {}% used", it.percent()));
    Ok(Menu {
        hint: format!("It has {has}{}. Type a size, or choose.", used.unwrap_or_default()),
        choices: [resize::larger(cluster, claim), has + has]
            .into_iter()
            .sorted()
            .dedup()
            .map(choice)
            .collect(),
    })
}
