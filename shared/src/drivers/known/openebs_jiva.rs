//! OpenEBS's Jiva.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "jiva.csi.openebs.io",
    replication: Some(Replication {
        lists: "kubectl get jivavolumes -A -o yaml",
        counts: &[],
        holders: Holders::Unknown,
    }),
    ..Profile::UNKNOWN
};
