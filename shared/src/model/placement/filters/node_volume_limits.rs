//! NodeVolumeLimits: a node can have only so many of a driver's volumes attached.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::model::cluster::{Cluster, NodeId};
use crate::model::placement::slots::{Pool, Slot, Slots};
use crate::model::placement::{Check, Model, Placement};
use crate::objects::Resource;

pub(super) fn filter<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    let Model { cluster, slots, changes, memos, .. } = model;
    let by_driver = |slot: &Slot<'a>| Slot { pool: slot.pool.driver(), ..*slot };
    let mounts =
        placement.mounts.iter().filter_map(|mount| Some((*mount, Slot::of(cluster, mount)?)));
    let mut needs = mounts.collect_vec();
    while let Some((mount, first)) = needs.first().copied() {
        let same_driver =
            needs.extract_if(.., |(_, slot)| slot.pool.driver() == first.pool.driver());
        let wanted = same_driver.map(|(_, slot)| slot).collect_vec();

        // Most nodes hold none of these volumes, so pods with as many new ones share one answer.
        let key = match wanted[..] {
            [only] => vec![only.pool],
            _ => wanted.iter().unique_by(|slot| by_driver(slot)).map(|slot| slot.pool).collect(),
        };
        let mut room = memos.attachments.passing(key, changes, &placement.candidates, |node| {
            has_room(cluster, slots, node, &wanted, |_| true)
        });
        let sharing = wanted
            .iter()
            .flat_map(|slot| slots.sharing(*slot).chain(slots.sharing(by_driver(slot))));
        for node in sharing.filter(|node| placement.candidates.contains(*node)).sorted().dedup() {
            room.set(
                node,
                has_room(cluster, slots, node, &wanted, |slot| {
                    !slots.sharing(slot).contains(&node)
                }),
            );
        }
        placement.check(&mount, Check::AttachLimit, room);
    }
}

/// A driver can ask that nodes without it be refused. A server keeps that wish only while its
/// scheduler heeds it, and it covers only the volumes that count against a limit.
pub(super) fn drivers<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let cluster = model.cluster;
    for driver in cluster.drivers().filter(|driver| driver.is_required_by_scheduler()) {
        let own = Pool::Driver(&driver.name);
        for mount in placement.mounts.clone() {
            let Some(slot) = Slot::of(cluster, &mount).filter(|it| it.pool.driver() == own) else {
                continue;
            };
            let lacking = (cluster.all_nodes() - &driver.registered).filter(|node| {
                slot.pool.on(cluster, node) == own && !cluster.csi_node_is_unread(node)
            });
            placement.check(&mount, Check::DriverRequired, cluster.all_nodes() - &lacking);
        }
    }
}

/// An assigned pod's volume is not attached while the node has its fill of others.
pub(super) fn attachable<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let cluster = model.cluster;
    let Some(node) = model.location(placement.id) else { return };
    let name = cluster.node(node).name();
    let attached = cluster.attachments_to(name).iter().filter(|it| it.status.attached);
    let by_driver = attached.counts_by(|it| &it.spec.attacher);
    for mount in placement.mounts.clone() {
        let (Some(volume), Some(driver)) = (mount.volume(), mount.driver(cluster)) else {
            continue;
        };
        let taken = by_driver.get(&driver.name).copied().unwrap_or_default();
        let is_full = cluster.attach_limit(node, &driver.name).is_some_and(|limit| taken >= limit);
        let has_slot = cluster.attachments_of(volume.name()).iter().any(|it| {
            it.status.attached && it.spec.node_name == *name && it.spec.attacher == driver.name
        });
        if is_full && !has_slot {
            placement.check(&mount, Check::AttachLimit, cluster.no_nodes());
        }
    }
}

fn has_room<'a>(
    cluster: &Cluster<'a>,
    slots: &Slots<'a>,
    node: NodeId,
    wanted: &[Slot<'a>],
    is_new: impl Fn(Slot<'a>) -> bool,
) -> bool {
    let here = |slot: &Slot<'a>| Slot { pool: slot.pool.on(cluster, node), ..*slot };
    let fits = |pool: Pool<'a>, added: usize| {
        pool.limit(cluster, node).is_none_or(|limit| slots.taken(pool, node) + added <= limit)
    };
    match wanted {
        // Nearly every pod, and hashing would not pay.
        [only] => !is_new(here(only)) || fits(here(only).pool, 1),
        _ => {
            let distinct: FxHashSet<Slot<'a>> = wanted.iter().map(here).collect();
            let added = distinct.into_iter().filter(|slot| is_new(*slot)).counts_by(|it| it.pool);
            added.into_iter().all(|(pool, added)| fits(pool, added))
        }
    }
}
