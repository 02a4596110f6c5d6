//! Puts an existing volume behind a claim as it is, and makes the claim if that is gone.

use std::borrow::Cow;

use serde_json::json;

use super::{
    Method, Obstacle, Plan, ProvedMove, Recipe, Refusal, Request, Transfer, Waivers, going_back,
};
use crate::model::cluster::Cluster;
use crate::objects::{AccessMode, Ref, Resource, Volume};
use crate::whatif::merge;
use crate::{Snapshot, Text};

pub(super) fn plan(snapshot: &Snapshot, request: &Request, volume: &Text) -> Plan {
    let mut plan = Plan::default();
    for claim in &request.selection.objects {
        match propose(snapshot, request.waivers, claim, volume) {
            Ok(Some(proposal)) => plan.moves.push(proposal),
            Ok(None) => plan.settled.push(claim.clone()),
            Err(obstacle) => plan.refused.push(Refusal { object: claim.clone(), obstacle }),
        }
    }
    plan
}

pub(super) fn propose(
    snapshot: &Snapshot,
    waivers: Waivers,
    name: &Ref,
    wanted: &Text,
) -> Result<Option<ProvedMove>, Obstacle> {
    let objects = &snapshot.objects;
    let (claim, volume) = (objects.claims.find(name), objects.volumes.named(wanted));
    let volume = volume.ok_or_else(|| Obstacle::Changed(name.clone()))?;
    let present = claim.and_then(|claim| {
        objects.volumes.named(&claim.spec.volume_name).filter(|it| it.is_reserved_for(claim))
    });
    if present.is_some_and(|it| it.name() == wanted) {
        return Ok(None);
    }
    let modes = claim
        .map(|it| &it.spec.access_modes)
        .filter(|modes| modes.iter().all(|it| volume.spec.access_modes.contains(it)));
    let modes = modes.unwrap_or(&volume.spec.access_modes).clone();
    let is_resized = claim.is_some_and(|it| it.size() > volume.size());
    let transfer = Transfer::back(name, present.map(Resource::name), volume, modes, is_resized);
    let snapshot = with_claims(snapshot, std::slice::from_ref(&transfer));
    let cluster = Cluster::new(&snapshot);
    let is_foreign =
        volume.claim().is_some_and(|it| it.namespace != name.namespace) && !waivers.force;
    let is_other_mode = claim.is_some_and(|it| it.spec.volume_mode != volume.spec.volume_mode);
    let unfit = |why| Err(Obstacle::Unfit(volume.reference(), why));
    if is_foreign {
        return unfit("has the data of another namespace; --force takes it all the same");
    } else if is_other_mode {
        return unfit("has another volumeMode than the claim");
    }
    let proposal = going_back(&cluster, vec![transfer], waivers)?;
    match proposal.caveats.last().filter(|_| proposal.strands && !waivers.force) {
        Some(stuck) => Err(Obstacle::NoPlace(stuck.trim_end_matches('.').to_owned())),
        None => Ok(Some(proposal)),
    }
}

/// Why no claim may be given a volume now.
pub(super) fn unavailability(cluster: &Cluster<'_>, volume: &Volume) -> Option<&'static str> {
    let holder = volume.claim().and_then(|it| cluster.claim(&it.namespace, &it.name));
    [
        (volume.metadata.is_terminating(), "is being deleted"),
        (holder.is_some_and(|claim| volume.is_reserved_for(claim)), "belongs to another claim"),
        (volume.deletes_its_disk(), "may be deleted at any moment; set its policy to Retain first"),
        (!cluster.attachments_of(volume.name()).is_empty(), "is still attached to a node"),
    ]
    .into_iter()
    .find_map(|(holds, why)| holds.then_some(why))
}

/// The objects, with an unbound claim in the place of each that a transfer is to make.
pub(super) fn with_claims<'s>(snapshot: &'s Snapshot, transfers: &[Transfer]) -> Cow<'s, Snapshot> {
    let mut whole = Cow::Borrowed(snapshot);
    let is_new = |it: &&Transfer| {
        it.method.is_back() && it.volume.is_none() && snapshot.objects.get(&it.claim).is_none()
    };
    for transfer in transfers.iter().filter(is_new) {
        let volume = transfer.target.as_ref().and_then(|it| snapshot.objects.volumes.named(it));
        _ = merge(
            whole.to_mut(),
            &transfer.claim,
            &transfer.new_claim(&json!(volume.map(|it| it.spec.volume_mode))),
        );
    }
    whole
}

impl Transfer {
    /// Puts a volume behind a claim as it is, in the place of the `present` one.
    pub fn back(
        claim: &Ref,
        present: Option<&Text>,
        volume: &Volume,
        access_modes: Vec<AccessMode>,
        is_resized: bool,
    ) -> Self {
        Self {
            claim: claim.clone(),
            volume: present.cloned(),
            size: volume.size(),
            is_resized,
            usage: None,
            method: Method::Back,
            class: volume.class_name().clone(),
            access_modes,
            target: Some(volume.name().clone()),
            recipe: Recipe::default(),
        }
    }

    /// What it sets in its claim's spec, beside the volume.
    pub fn claim_spec(&self) -> serde_json::Value {
        let mut spec = json!({"storageClassName": self.class, "accessModes": self.access_modes});
        if self.is_resized {
            spec["resources"] = json!({"requests": {"storage": self.size}});
        }
        spec
    }

    /// The claim for one that is gone.
    pub fn new_claim(&self, volume_mode: &serde_json::Value) -> serde_json::Value {
        json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"namespace": self.claim.namespace, "name": self.claim.name},
            "spec": {
                "accessModes": self.access_modes,
                "resources": {"requests": {"storage": self.size}},
                "storageClassName": self.class,
                "volumeMode": volume_mode,
            },
        })
    }
}
