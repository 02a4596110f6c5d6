//! Kubernetes' sample driver. Its nodes may share one folder, so where it restores is not known.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "hostpath.csi.k8s.io",
    image: Some("hostpathplugin"),
    reach: Some(Locality::Node),
    makes: Makes::Volumes,
    node_info_is_harmless: true,
    snapshots: Snapshots { restore: Restore::Unknown, own_class: Some(&[]), ..Snapshots::UNKNOWN },
    ..Profile::UNKNOWN
};
