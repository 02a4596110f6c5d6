//! Existing volumes, as candidates for a claim.

use itertools::Itertools;

use super::Context;
use crate::Text;
use crate::model::placement::mismatches;
use crate::objects::{Claim, Resource, Volume};

/// Beyond this many volumes, a nearer miss is not worth the search.
const SEARCHED: usize = 200;

pub fn class_name<'a>(cx: &Context<'a>, claim: &'a Claim) -> Text {
    let class = cx.cluster.class_of(claim).map(Resource::name);
    class.or(claim.class_name()).cloned().unwrap_or_default()
}

/// Whether the volume controller has a volume for a claim, and is about to bind it.
pub fn is_about_to_bind<'a>(cx: &Context<'a>, claim: &'a Claim) -> bool {
    cx.model.has_volume_for(claim, &class_name(cx, claim))
}

/// Everything that keeps a claim from a volume.
pub fn objections<'a>(cx: &Context<'a>, volume: &'a Volume, claim: &'a Claim) -> Vec<String> {
    misfits(cx, volume, claim).into_iter().chain(nowhere(cx, volume)).collect()
}

/// What the volume controller holds against a volume. It does not look at nodes.
pub fn misfits<'a>(cx: &Context<'a>, volume: &'a Volume, claim: &'a Claim) -> Vec<String> {
    let wanted = class_name(cx, claim);
    let class = (*volume.class_name() != wanted)
        .then(|| format!("has class {:?}, and the claim wants {wanted:?}", volume.class_name()));
    let others = mismatches(volume, claim).map(|mismatch| mismatch.describe(volume, claim));
    class.into_iter().chain(others).collect()
}

/// Why a volume's affinity admits no node.
fn nowhere(cx: &Context<'_>, volume: &Volume) -> Option<String> {
    let (cluster, nodes) = (cx.cluster, cx.cluster.all_nodes());
    let affinity = volume.affinity()?;
    (!nodes.is_empty() && cluster.matching_labels(affinity).is_empty())
        .then(|| format!("matches no node: it wants {}", cluster.unmet(affinity, nodes)))
}

/// The volume that comes closest to fitting a claim, and what is wrong with it.
pub fn nearest_miss<'a>(cx: &Context<'a>, claim: &'a Claim) -> Option<String> {
    let class = class_name(cx, claim);
    let of_class = cx.model.unclaimed_volumes(&class).iter().rev().copied().take(SEARCHED);
    let others = cx.cluster.objects.volumes.iter().take(SEARCHED).filter(|volume| {
        match &volume.spec.claim_ref {
            None => *volume.class_name() != class,
            Some(_) => *volume.class_name() == class,
        }
    });
    let distance = |volume: &&Volume| {
        let misses = mismatches(volume, claim).count() + usize::from(*volume.class_name() != class);
        (volume.spec.claim_ref.is_some() && !volume.is_released(), misses)
    };
    let nearest = of_class.chain(others).min_by_key(distance)?;
    let objections = objections(cx, nearest, claim);
    let why = if objections.is_empty() {
        "fits, but no node has a volume for each of the pod's claims".to_owned()
    } else {
        objections.iter().join("; it ")
    };
    Some(format!("the nearest miss, {}, {why}", nearest.reference()))
}
