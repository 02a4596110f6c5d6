//! The same disks on the nodes of EKS Auto Mode.

use super::aws_ebs;
use super::prelude::*;

pub(super) const PROFILE: Profile = Profile {
    name: "ebs.csi.eks.amazonaws.com",
    image: Some("eks-ebs-csi-driver"),
    counterpart: Some("ebs.csi.aws.com"),
    zone_key: Some("topology.ebs.csi.eks.amazonaws.com/zone"),
    unreported_keys: &["eks.amazonaws.com/compute-type"],
    migration: None,
    ..aws_ebs::PROFILE
};
