//! Moves are played out on a copy of the objects, and the model is asked again.

use itertools::Itertools;
use serde_json::json;

use super::review::review;
use super::{Obstacle, ProvedMove, Refusal, Transfer, Waivers, new_node, rebinding};
use crate::model::cluster::Cluster;
use crate::model::placement::{Model, Placement};
use crate::model::provisioner::{bind, provision};
use crate::model::successor;
use crate::objects::{Kind, Ref, Resource};
use crate::whatif::{merge, scheduler};
use crate::{Snapshot, Text, keys};

/// The same move on newer objects, if it still holds and stops no pod that was not shown.
pub fn prove_again(
    snapshot: &Snapshot,
    agreed: &ProvedMove,
    waivers: Waivers,
) -> Result<ProvedMove, Obstacle> {
    let snapshot = &*new_node::needed(snapshot, std::slice::from_ref(agreed));
    let snapshot = &*rebinding::with_claims(snapshot, &agreed.claims);
    let cluster = Cluster::new(snapshot);
    let fresh = review(&cluster, agreed.claims.clone(), &agreed.node, &[], waivers)?;
    let fresh = ProvedMove { spares: agreed.spares.clone(), ..fresh };
    let is_shown = |pod: &&Ref| {
        let found = cluster.objects.pods.find(pod);
        found.is_some_and(|pod| agreed.workloads.contains(&cluster.owner_of(pod)))
    };
    if let Some(stranger) = fresh.evicts.iter().find(|pod| !is_shown(pod)) {
        return Err(Obstacle::Changed(stranger.clone()));
    }
    match play(snapshot, std::slice::from_ref(&fresh)).1.pop() {
        Some((_, Obstacle::Unplaceable { .. })) if agreed.strands => {
            Ok(ProvedMove { strands: true, ..fresh })
        }
        Some((_, obstacle)) => Err(obstacle),
        None => Ok(fresh),
    }
}

/// The move back to kept disks. It may bring a problem back on purpose, and then says so.
pub fn going_back(
    cluster: &Cluster<'_>,
    transfers: Vec<Transfer>,
    waivers: Waivers,
) -> Result<ProvedMove, Obstacle> {
    for volume in transfers.iter().filter_map(|it| cluster.volume(it.target.as_ref()?)) {
        if let Some(why) = rebinding::unavailability(cluster, volume) {
            return Err(Obstacle::Unfit(volume.reference(), why));
        }
    }
    let mut proposal = review(cluster, transfers, &Text::EMPTY, &[], waivers)?;
    let (_, failures) = play(cluster.snapshot, std::slice::from_ref(&proposal));
    if let Some((_, Obstacle::Unplaceable { pod, why })) = failures.first() {
        proposal.caveats.push(format!("{} will be STUCK there: {why}.", pod.short()));
        proposal.strands = true;
    }
    Ok(proposal)
}

/// The cluster after some moves, with their pods running.
pub fn simulate(snapshot: &Snapshot, moves: &[ProvedMove]) -> Snapshot {
    let transfers = moves.iter().flat_map(|it| it.claims.iter().cloned()).collect_vec();
    let (mut after, _) =
        play(&rebinding::with_claims(&new_node::needed(snapshot, moves), &transfers), moves);
    let nodes = {
        let cluster = Cluster::new(&after);
        place_all(&mut Model::new(&cluster), moves).0
    };
    for (pod, node) in nodes {
        scheduler::run_on(&mut after, &pod, &node);
    }
    after
}

/// Takes out each move after which a pod would have no node. The others may have counted on it.
pub(super) fn retain_proved(snapshot: &Snapshot, moves: &mut Vec<ProvedMove>) -> Vec<Refusal> {
    let mut refused = Vec::new();
    while !moves.is_empty() {
        let (_, failures) = play(snapshot, moves);
        if failures.is_empty() {
            break;
        }
        for (index, obstacle) in failures.into_iter().rev() {
            let object = moves.remove(index).subject().cloned();
            refused.extend(object.map(|object| Refusal { object, obstacle }));
        }
    }
    refused
}

/// The objects with their new volumes, and the moves that fail there, by index.
fn play(snapshot: &Snapshot, moves: &[ProvedMove]) -> (Snapshot, Vec<(usize, Obstacle)>) {
    let (cluster, mut after) = (Cluster::new(snapshot), snapshot.clone());
    for (index, proposal) in moves.iter().enumerate() {
        for transfer in &proposal.claims {
            if rebind(&cluster, &mut after, transfer, &proposal.node).is_none() {
                return (after, vec![(index, Obstacle::Changed(transfer.claim.clone()))]);
            }
        }
    }
    let failures = place_all(&mut Model::new(&Cluster::new(&after)), moves).1;
    (after, failures)
}

type Placed = (Vec<(Ref, Text)>, Vec<(usize, Obstacle)>);

/// Gives the pods of each move in turn a node.
fn place_all(model: &mut Model<'_>, moves: &[ProvedMove]) -> Placed {
    let (cluster, mut placed) = (model.cluster, Placed::default());
    for (index, proposal) in moves.iter().enumerate() {
        let pods = proposal.pods.iter().filter_map(|it| cluster.find_pod(it));
        let pods = pods.collect_vec();
        pods.iter().for_each(|pod| _ = model.evict(*pod));
        for id in pods {
            let placement = model.place(id);
            let (pod, usable) = (placement.pod.reference(), placement.usable());
            let usable = match successor::among(cluster, id, usable) {
                Ok(usable) => usable,
                Err(why) => {
                    placed.1.push((index, Obstacle::Unplaceable { pod, why }));
                    break;
                }
            };
            let chosen = cluster.node_id(&proposal.node).filter(|node| usable.contains(*node));
            let Some(node) = chosen.or(usable.first()) else {
                let why = obstacles(model, &placement);
                placed.1.push((index, Obstacle::Unplaceable { pod, why }));
                break;
            };
            model.assign(id, node);
            placed.0.push((pod, cluster.node(node).name().clone()));
        }
    }
    placed
}

/// Binds a claim to its target, or to a new volume in the node's place.
fn rebind(
    cluster: &Cluster<'_>,
    after: &mut Snapshot,
    transfer: &Transfer,
    node: &Text,
) -> Option<()> {
    let Transfer { claim, volume, size, class, target, .. } = transfer;
    cluster.objects.claims.find(claim)?;
    let spec = transfer.claim_spec();
    merge(
        after,
        claim,
        &json!({"metadata": {"annotations": {keys::BETA_CLASS: null}}, "spec": spec}),
    )
    .ok()?;
    let claim = after.objects.claims.find(claim)?.clone();
    let new = match target {
        Some(name) => after.objects.volumes.named(name)?.clone(),
        None => {
            let name = format!("new-volume-of-{}-{}", claim.namespace(), claim.name());
            let (class, node) = (cluster.objects.classes.named(class)?, cluster.node_id(node)?);
            let mut new = provision(cluster, &claim, class, name.into(), Some(node));
            new.spec.capacity = [("storage".into(), *size)].into_iter().collect();
            new
        }
    };
    after.objects.extend(bind(claim, new));
    if let Some(old) = volume {
        cluster.attachments_of(old).iter().for_each(|it| _ = after.objects.remove(&it.reference()));
        let spec = json!({"persistentVolumeReclaimPolicy": "Retain", "claimRef": {"uid": "gone"}});
        let old = Ref::cluster_scoped(Kind::PersistentVolume, old);
        merge(after, &old, &json!({"spec": spec, "status": {"phase": "Released"}})).ok()?;
    }
    Some(())
}

/// What keeps a pod off each of the nodes that were asked about.
pub(super) fn obstacles<'a>(model: &Model<'a>, placement: &Placement<'a>) -> String {
    let obstacles = model.obstacles(placement, &placement.candidates);
    let each = obstacles
        .iter()
        .map(|it| format!("{} ({})", it.reason, model.cluster.list_nodes(&it.nodes)));
    Some(each.format("; ").to_string())
        .filter(|it| !it.is_empty())
        .unwrap_or("no node is left".to_owned())
}
