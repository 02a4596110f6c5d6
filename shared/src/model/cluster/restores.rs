//! The objects that fill a claim before it is bound.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Cluster;
use crate::Text;
use crate::objects::{Claim, DataDownload, Kind, PodState, Ref, Resource};

/// What populators call the claim that they fill in place of the user's, before that one's UID.
const STAND_IN_PREFIXES: [&str; 3] = ["prime-", "vs-prime-", "tmp-pvc-"];

pub(super) struct RestoreIndex {
    /// By the UID of the claim that each stands in for.
    stand_ins: FxHashMap<Text, Ref>,
    /// The newest for each claim.
    downloads: FxHashMap<(Text, Text), Ref>,
    has_data_mover: bool,
}

impl RestoreIndex {
    fn new(cluster: &Cluster<'_>) -> Self {
        let stand_in = |claim: &Claim| {
            let uid = STAND_IN_PREFIXES.iter().find_map(|it| claim.name().strip_prefix(it))?;
            Some((uid.into(), claim.reference()))
        };
        let downloads = cluster.objects.downloads.iter();
        let downloads = downloads.sorted_by_key(|it| it.metadata.creation_timestamp).map(|it| {
            let target = &it.spec.target_volume;
            ((target.namespace.clone(), target.pvc.clone()), it.reference())
        });
        Self {
            stand_ins: cluster.objects.claims.iter().filter_map(stand_in).collect(),
            downloads: downloads.collect(),
            has_data_mover: cluster.pods().any(|(_, pod)| {
                pod.state() == PodState::Running
                    && pod.metadata.controller_of_kind(Kind::DataDownload).is_some()
            }),
        }
    }
}

impl<'a> Cluster<'a> {
    /// The claim that a populator fills, and whose volume it then hands to this one.
    pub(crate) fn stand_in_for(&self, claim: &Claim) -> Option<&'a Claim> {
        let found = self.restores().stand_ins.get(&claim.metadata.uid)?;
        self.claim(&found.namespace, &found.name)
    }

    /// Velero's record of filling a claim.
    pub(crate) fn download_for(&self, claim: &Claim) -> Option<&'a DataDownload> {
        let key = (claim.namespace().clone(), claim.name().clone());
        let found = self.restores().downloads.get(&key)?;
        self.objects.downloads.find(found)
    }

    /// Whether Velero is writing to any volume.
    pub(crate) fn has_data_mover(&self) -> bool {
        self.restores().has_data_mover
    }

    fn restores(&self) -> &RestoreIndex {
        self.restores.get_or_init(|| RestoreIndex::new(self))
    }
}
