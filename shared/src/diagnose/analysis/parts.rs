//! A pod with very many volumes is examined in parts.
//!
//! A rule may weigh one volume against each of the others, so one pod could cost the square of its
//! size. A part has a few of the mounts, and what all the rest demand as one constraint for each check.

use itertools::Itertools;

use crate::model::cluster::NodeSet;
use crate::model::placement::{Check, Constraint, Mount, Placement, Source};
use crate::objects::Resource;

/// How many mounts a part examines.
pub(crate) const MOUNTS_AT_ONCE: usize = 32;
/// The index of the mount that stands for those of other parts.
const ELSEWHERE: usize = usize::MAX;

pub(super) struct Part<'a> {
    pub placement: Placement<'a>,
    /// How many of its first mounts are only there to be compared with.
    pub repeated: usize,
}

/// None for a pod that is small enough.
pub(super) fn of<'a>(whole: &Placement<'a>) -> Vec<Part<'a>> {
    if whole.mounts.len() <= MOUNTS_AT_ONCE {
        return Vec::new();
    }
    let (mut common, mut own) = (Vec::new(), vec![Vec::new(); whole.mounts.len()]);
    for constraint in &whole.constraints {
        match constraint.source {
            Source::Mount(index, check) => {
                own.get_mut(index).into_iter().for_each(|it| it.push((check, &constraint.allows)));
            }
            _ => common.push(constraint.clone()),
        }
    }
    let checks_of = |mount: &Mount<'a>| own.get(mount.index).into_iter().flatten().copied();
    // Mounts of one disk become neighbours, and each part repeats the mount before it.
    let mounts = whole.mounts.iter().copied().sorted_by_cached_key(disk).collect_vec();
    let demands =
        mounts.chunks(MOUNTS_AT_ONCE).map(|it| merged(it.iter().flat_map(checks_of))).collect_vec();
    let part = |(number, examined): (usize, &[Mount<'a>])| {
        let previous = (number * MOUNTS_AT_ONCE).checked_sub(1).and_then(|at| mounts.get(at));
        let others = demands.iter().enumerate().filter(|(other, _)| *other != number);
        let others = merged(others.flat_map(|(_, it)| it).map(|(check, nodes)| (*check, nodes)));
        let repeated = usize::from(previous.is_some());
        let checks = (repeated..).zip(examined).flat_map(|(index, mount)| {
            checks_of(mount).map(move |(check, nodes)| (index, check, nodes.clone()))
        });
        let checks =
            checks.chain(others.into_iter().map(|(check, nodes)| (ELSEWHERE, check, nodes)));
        let checks = checks.map(|(index, check, allows)| Constraint {
            source: Source::Mount(index, check),
            allows,
        });
        let mounts = previous.into_iter().chain(examined).enumerate();
        let placement = Placement {
            mounts: mounts.map(|(index, mount)| Mount { index, ..*mount }).collect(),
            candidates: whole.candidates.clone(),
            constraints: common.iter().cloned().chain(checks).collect(),
            ..*whole
        };
        Part { placement, repeated }
    };
    mounts.chunks(MOUNTS_AT_ONCE).enumerate().map(part).collect()
}

/// The nodes that pass each kind of check.
fn merged<'n>(checks: impl Iterator<Item = (Check, &'n NodeSet)>) -> Vec<(Check, NodeSet)> {
    let mut all: Vec<(Check, NodeSet)> = Vec::new();
    for (check, allows) in checks {
        match all.iter_mut().find(|(known, _)| *known == check) {
            Some((_, nodes)) => *nodes &= allows,
            None => all.push((check, allows.clone())),
        }
    }
    all
}

fn disk<'a>(mount: &Mount<'a>) -> Option<&'a crate::Text> {
    let handle = mount.volume().and_then(|it| it.spec.csi.as_ref()).map(|it| &it.volume_handle);
    handle.or(mount.claim().map(Resource::name))
}
