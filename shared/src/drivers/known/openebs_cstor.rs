//! OpenEBS's cStor.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "cstor.csi.openebs.io",
    replication: Some(Replication {
        lists: "kubectl get cstorvolumereplicas -A",
        counts: &[],
        holders: Holders::Unknown,
    }),
    ..Profile::UNKNOWN
};
