//! JuiceFS.

use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "csi.juicefs.com",
    makes: Makes::Volumes,
    folder: Some(Folder {
        parameters: &["pathPattern"],
        volume_name: &[],
        claim_name: &["${.pvc.name}", "${.PVC.name}"],
        is_made_unique: |_| false,
    }),
    ..Profile::UNKNOWN
};
