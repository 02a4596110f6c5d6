//! One file for each driver, with all that is known of it.

mod alibaba;
mod aws_auto_mode;
pub(super) mod aws_ebs;
mod aws_efs;
mod aws_fsx;
mod aws_s3;
mod azure_blob;
mod azure_disk;
mod azure_file;
mod ceph_fs;
mod ceph_nfs;
mod ceph_rbd;
mod cinder;
mod digitalocean;
mod directpv;
mod gce_pd;
mod gcp_filestore;
mod gcs_fuse;
mod gluster;
pub(super) mod hetzner;
mod host_path;
mod juicefs;
mod linode;
mod linstor;
mod local_path;
pub(super) mod longhorn;
mod mayastor;
pub(super) mod nfs;
mod nfs_subdir;
mod openebs_cstor;
mod openebs_device;
mod openebs_jiva;
mod openebs_lvm;
mod openebs_rawfile;
mod openebs_zfs;
mod oracle;
mod portworx;
mod proxmox;
mod scaleway;
mod seaweedfs;
mod smb;
mod storageos;
mod topolvm;
mod trident;
mod vitastor;
mod vsphere;

use super::Profile;

pub(super) static ALL: &[Profile] = &[
    alibaba::PROFILE,
    aws_auto_mode::PROFILE,
    aws_ebs::PROFILE,
    aws_efs::PROFILE,
    aws_fsx::PROFILE,
    aws_s3::PROFILE,
    azure_blob::PROFILE,
    azure_disk::PROFILE,
    azure_file::PROFILE,
    ceph_fs::PROFILE,
    ceph_nfs::PROFILE,
    ceph_rbd::PROFILE,
    cinder::PROFILE,
    digitalocean::PROFILE,
    directpv::PROFILE,
    gce_pd::PROFILE,
    gcp_filestore::PROFILE,
    gcs_fuse::PROFILE,
    gluster::PROFILE,
    hetzner::PROFILE,
    host_path::PROFILE,
    juicefs::PROFILE,
    linode::PROFILE,
    linstor::PROFILE,
    local_path::PROFILE,
    longhorn::PROFILE,
    mayastor::PROFILE,
    nfs::PROFILE,
    nfs_subdir::PROFILE,
    openebs_cstor::PROFILE,
    openebs_device::PROFILE,
    openebs_jiva::PROFILE,
    openebs_lvm::PROFILE,
    openebs_rawfile::PROFILE,
    openebs_zfs::PROFILE,
    oracle::PROFILE,
    portworx::PROFILE,
    proxmox::PROFILE,
    scaleway::PROFILE,
    seaweedfs::PROFILE,
    smb::PROFILE,
    storageos::PROFILE,
    topolvm::PROFILE,
    trident::PROFILE,
    vitastor::PROFILE,
    vsphere::PROFILE,
];

/// What a driver's file is written with.
mod prelude {
    pub(super) use crate::drivers::errors::Cause::*;
    pub(super) use crate::drivers::errors::Meaning;
    pub(super) use crate::drivers::errors::Operation::*;
    pub(super) use crate::drivers::errors::common::*;
    pub(super) use crate::drivers::migration::*;
    pub(super) use crate::drivers::profile::*;
    pub(super) use crate::drivers::settings::Settings;
    pub(super) use crate::drivers::snapshots::*;
    pub(super) use crate::{Provider, Text, Version, keys};
}
