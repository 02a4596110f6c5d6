//! Volumes in a zone that has no node, and that a changed NodePool would no longer give one.
//!
//! A check is quiet about such a volume while no pod wants it, and it cannot tell which pool served it.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::POOL_DROPS_ZONE;
use crate::diagnose::analysis::{Data, Finding};
use crate::diagnose::overview::Place;
use crate::diagnose::rules::node_pool_drops_zone::way_out;
use crate::model::cluster::Cluster;
use crate::model::growth::Pools;
use crate::model::placement::Model;
use crate::objects::{Ref, Resource, StoragePhase, Volume};
use crate::words;

/// Those that are not `told` of already.
pub(super) fn abandoned(before: &Model<'_>, after: &Model<'_>, told: &[Finding]) -> Vec<Finding> {
    let told = told.iter().filter(|it| it.rule == POOL_DROPS_ZONE).flat_map(|it| &it.affects);
    let told: BTreeSet<&Ref> = told.collect();
    let (old, new, after) = (Pools::new(before), Pools::new(after), after.cluster);
    let last_pool = |volume: &Volume| {
        let place = after.demands(volume)?;
        let pool = old.suiting(None, Some(&place)).next()?;
        new.suiting(None, Some(&place)).next().is_none().then(|| pool.reference())
    };
    let bound = after.unreachable_volumes.iter().filter(|it| it.phase() == StoragePhase::Bound);
    let untold = bound.filter(|it| !told.contains(&it.reference()));
    let by_pool = untold.filter_map(|it| Some((last_pool(it)?, *it))).into_group_map();
    by_pool.into_iter().map(|(pool, volumes)| finding(after, pool, &volumes)).collect()
}

fn finding(cluster: &Cluster<'_>, pool: Ref, volumes: &[&Volume]) -> Finding {
    let claims = volumes.iter().filter_map(|volume| volume.claim()).collect_vec();
    let places = volumes.iter().filter_map(|volume| cluster.demands(volume));
    let message = format!(
        "It would add no node with {} any more, and no other pool does. None could reach the disk of {}.",
        words::listed(places.map(|place| place.to_string()).unique()),
        words::listed(&claims)
    );
    let zones = volumes.iter().flat_map(|it| Place::of(cluster, it).zones);
    let fix = way_out(&pool, zones.unique().exactly_one().ok().as_ref());
    let finding = Finding::new(pool, message, Data::intact(), fix).affecting(claims);
    Finding { rule: POOL_DROPS_ZONE, ..finding }
}
