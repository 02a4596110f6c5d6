//! OpenEBS's replicated volumes.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "io.openebs.csi-mayastor",
    image: Some("mayastor-csi"),
    reach: Some(Locality::Optional),
    makes: Makes::Disks,
    parameters: &["thin"],
    replication: Some(Replication {
        lists: "kubectl mayastor get volume-replica-topologies",
        counts: &["repl"],
        holders: Holders::Unknown,
    }),
    file_system: "xfs",
    snapshots: Snapshots {
        flaw: |class| (!class.has("thin", "true")).then_some("restores only into a thin class"),
        clones: true,
        ..Snapshots::UNKNOWN
    },
    ..Profile::UNKNOWN
};
