//! A plan as orders that can be stored, and the same moves from those on newer objects.

use itertools::Itertools;

use super::planner::{Planner, main_user};
use super::{
    By, Method, Obstacle, Plan, Preferences, ProvedMove, Refusal, Transfer, Waivers, new_node,
    rebinding, review,
};
use crate::model::cluster::{Cluster, NodeSet};
use crate::objects::volume_move::{ClaimOrder, Order};
use crate::objects::{Claim, Ref, Resource};
use crate::{Snapshot, Text};

impl ProvedMove {
    pub fn order(&self) -> Order {
        Order {
            namespace: self.subject().map(|it| it.namespace.clone()).unwrap_or_default(),
            workloads: self.workloads.iter().map(|it| it.short().into()).collect(),
            to: self.place.clone(),
            node: if self.new_node.is_some() { Text::EMPTY } else { self.node.clone() },
            claims: self.claims.iter().map(Transfer::order).collect(),
        }
    }
}

impl Transfer {
    fn order(&self) -> ClaimOrder {
        let (by, snapshot) = match &self.method {
            Method::Snapshot(way) => (Some(By::Snapshot), Some(way)),
            Method::Copy(_) => (Some(By::Copy), None),
            Method::Empty => (Some(By::Empty), None),
            Method::Back => (None, None),
        };
        ClaimOrder {
            name: self.claim.name.clone(),
            volume: self.volume.clone().unwrap_or_default(),
            by,
            or_copy: snapshot.is_some_and(|it| it.fallback.is_some()),
            snapshot_class: snapshot.and_then(|it| it.snapshot_class.clone()).unwrap_or_default(),
            class: self.class.clone(),
            access_modes: self.access_modes.clone(),
            size: self.is_resized.then_some(self.size),
            to_volume: self.target.clone().unwrap_or_default(),
        }
    }
}

impl Plan {
    /// Each order is proved as a new move is. One that no longer holds is refused, and never changed.
    pub fn approved(snapshot: &Snapshot, orders: &[Order], waivers: Waivers) -> Self {
        let snapshot = &*new_node::offered_in(snapshot, orders.iter().map(|it| &it.to).unique());
        let cluster = &Cluster::new(snapshot);
        let (mut planner, mut plan) = (Planner::new(cluster, waivers), Self::default());
        for order in orders {
            let Some(object) = order.claim_names().next() else { continue };
            match propose(&mut planner, order, waivers).and_then(|it| as_approved(it, order)) {
                Ok(Some(proposal)) => plan.moves.push(proposal),
                Ok(None) => plan.settled.extend(order.claim_names()),
                Err(obstacle) => plan.refused.push(Refusal { object, obstacle }),
            }
        }
        plan.proved(&planner, waivers)
    }

    /// Why one of the orders is refused, if it is.
    pub fn obstacle_to(&self, snapshot: &Snapshot, order: &Order) -> Option<&Obstacle> {
        let is_its = |name: &Text| order.claims.iter().any(|it| it.name == *name);
        let is_about_it =
            |Refusal { object, .. }: &&Refusal| match snapshot.objects.pods.find(object) {
                Some(pod) if object.kind == pod.kind().name() => {
                    pod.claim_names().any(|it| is_its(&it))
                }
                _ => is_its(&object.name),
            };
        let here = self.refused.iter().filter(|it| it.object.namespace == order.namespace);
        here.filter(is_about_it).map(|it| &it.obstacle).next()
    }
}

fn propose(
    planner: &mut Planner<'_>,
    order: &Order,
    waivers: Waivers,
) -> Result<Option<ProvedMove>, Obstacle> {
    let cluster = planner.model.cluster;
    let mut claims = Vec::new();
    for (name, wanted) in order.claim_names().zip(&order.claims) {
        if wanted.by.is_none() {
            return rebinding::propose(cluster.snapshot, waivers, &name, &wanted.to_volume);
        }
        claims.push((cluster.objects.claims.find(&name).ok_or(Obstacle::Changed(name))?, wanted));
    }
    let Some(&(first, ClaimOrder { class, .. })) = claims.first() else { return Ok(None) };
    let class =
        cluster.objects.classes.named(class).ok_or_else(|| Obstacle::NoClass(first.reference()))?;
    let place =
        cluster.all_nodes().filter(|node| review::place_name(cluster, class, node) == order.to);
    if claims.iter().all(|(claim, wanted)| has_moved(cluster, claim, wanted, &place)) {
        return Ok(None);
    } else if let Some((claim, _)) =
        claims.iter().find(|(claim, it)| volume_of(cluster, claim) != it.volume)
    {
        return Err(Obstacle::Changed(claim.reference()));
    } else if place.is_empty() {
        return Err(Obstacle::PlaceGone(order.to.clone()));
    }
    let used = claims.iter().map(|(claim, _)| *claim).find(|it| main_user(cluster, it).is_some());
    let mut problem = planner.problem(used.unwrap_or(first), &place)?;
    problem.favourite = cluster.node_id(&order.node);
    // A pod may be gone, and with it what tied the claims together.
    for (claim, _) in &claims {
        if problem.needs.iter().all(|need| need.claim.name() != claim.name()) {
            problem.needs.extend(planner.problem(claim, &place)?.needs);
        }
    }
    for need in &mut problem.needs {
        match claims.iter().find(|(claim, _)| claim.name() == need.claim.name()) {
            Some((claim, wanted)) => {
                (need.stays, need.preferences) =
                    (cluster.no_nodes(), Some(preferences(claim, wanted)));
            }
            None => problem.nodes &= &need.stays,
        }
    }
    if problem.nodes.is_empty() {
        return Err(Obstacle::NoPlace(format!(
            "it has another volume that {} does not reach",
            order.to
        )));
    }
    planner.solve(&problem, &Preferences::default())
}

fn volume_of(cluster: &Cluster<'_>, claim: &Claim) -> Text {
    let volume = cluster.volume(&claim.spec.volume_name).filter(|it| it.is_reserved_for(claim));
    volume.map(|it| it.name().clone()).unwrap_or_default()
}

/// So the same orders can be given again, and change nothing.
fn has_moved(cluster: &Cluster<'_>, claim: &Claim, wanted: &ClaimOrder, place: &NodeSet) -> bool {
    let is_there = match cluster.volume(&claim.spec.volume_name) {
        Some(volume) => *volume.name() != wanted.volume && cluster.reach(volume).intersects(place),
        None => claim.spec.volume_name.is_empty() && wanted.volume.is_empty(),
    };
    is_there
        && claim.class_name() == Some(&wanted.class)
        && claim.spec.access_modes == wanted.access_modes
        && wanted.size.is_none_or(|size| claim.size() == size)
}

fn preferences(claim: &Claim, wanted: &ClaimOrder) -> Preferences {
    let is_other_mode = claim.spec.access_modes != wanted.access_modes;
    Preferences {
        by: wanted.by.filter(|_| !wanted.or_copy),
        class: Some(wanted.class.clone()),
        access_mode: wanted.access_modes.first().copied().filter(|_| is_other_mode),
        snapshot_class: wanted.snapshot_class.non_empty().cloned(),
        size: wanted.size,
        volume: None,
        target: wanted.to_volume.non_empty().cloned(),
    }
}

fn as_approved(
    proposal: Option<ProvedMove>,
    order: &Order,
) -> Result<Option<ProvedMove>, Obstacle> {
    let Some(proposal) = proposal else { return Ok(None) };
    let is_approved = |workload: &&Ref| order.workloads.iter().any(|it| *it == *workload.short());
    if let Some(stranger) =
        proposal.workloads.iter().find(|it| !is_approved(it) && !proposal.evicts.is_empty())
    {
        return Err(Obstacle::NotApproved(stranger.clone()));
    }
    let differs = |transfer: &&Transfer| {
        let now = transfer.order();
        let is_it = |it: &ClaimOrder| {
            (&it.name, &it.volume, &it.to_volume, &it.access_modes)
                == (&now.name, &now.volume, &now.to_volume, &now.access_modes)
        };
        !order.claims.iter().any(is_it)
    };
    match proposal.claims.iter().find(differs) {
        Some(transfer) => Err(Obstacle::Changed(transfer.claim.clone())),
        None => Ok(Some(proposal)),
    }
}
