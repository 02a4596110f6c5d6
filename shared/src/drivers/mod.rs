//! What objects cannot say about drivers. Everything else comes from the cluster.
//!
//! Each driver is one file in `known/`. One that has none works all the same, with less to go on.

pub(crate) mod errors;
mod known;
mod migration;
mod profile;
pub(crate) mod settings;
mod snapshots;

use std::sync::LazyLock;

pub(crate) use self::known::aws_ebs::LOCAL_HANDLE;
pub(crate) use self::known::hetzner::NAME as HETZNER;
pub(crate) use self::known::longhorn::NAME as LONGHORN;
pub(crate) use self::known::nfs::NAME as NFS;
pub use self::migration::InTree;
pub(crate) use self::migration::Migration;
pub use self::profile::Locality;
use self::profile::Naming;
pub(crate) use self::profile::{Extent, Folder, Holders, Makes, Profile};
pub(crate) use self::settings::Settings;
pub use self::settings::ZONES as ZONE_PARAMETERS;
pub(crate) use self::snapshots::{Reencryption, Restore};

fn find(driver: &str) -> Option<&'static Profile> {
    known::ALL.iter().find(|profile| profile.is_named(driver))
}

pub(crate) fn profile(driver: &str) -> &'static Profile {
    find(driver).unwrap_or(&Profile::UNKNOWN)
}

/// The driver with this name, or else each that may be installed under it.
pub(crate) fn candidates(driver: &str) -> impl Iterator<Item = &'static Profile> + use<> {
    let found = find(driver);
    let may_be_it = move |profile: &&Profile| found.is_none() && profile.naming == Naming::Free;
    found.into_iter().chain(known::ALL.iter().filter(may_be_it))
}

/// Whether a driver's `NodeGetInfo` is known to only read.
pub fn node_info_is_harmless(driver: &str) -> bool {
    profile(driver).node_info_is_harmless
}

/// The names of the drivers whose disks are each tied to a zone.
pub fn zonal() -> impl Iterator<Item = &'static str> {
    known::ALL.iter().filter(|profile| profile.reach == Some(Locality::Zone)).map(|it| it.name)
}

/// The in-tree provisioners that those have taken over from.
pub fn zonal_in_tree() -> impl Iterator<Item = &'static str> {
    zonal().filter_map(|name| Some(profile(name).migration.as_ref()?.plugin))
}

/// Whether Karpenter reads a driver's key as the standard one for a zone.
pub(crate) fn is_zone_key(key: &str) -> bool {
    static KEYS: LazyLock<Vec<&str>> =
        LazyLock::new(|| known::ALL.iter().filter_map(|profile| profile.zone_key).collect());
    KEYS.contains(&key)
}

/// Whether some driver encrypts the volume of a claim that has this annotation.
pub(crate) fn is_encrypting_annotation(key: &str) -> bool {
    static KEYS: LazyLock<Vec<&str>> =
        LazyLock::new(|| known::ALL.iter().filter_map(|it| it.encrypting_annotation).collect());
    KEYS.contains(&key)
}

/// Whether some driver would give a claim with this annotation storage that exists.
pub(crate) fn is_private_annotation(key: &str) -> bool {
    let mut starts = known::ALL.iter().flat_map(|profile| profile.private_annotations);
    starts.any(|start| key.starts_with(start))
}

/// Whether a provisioner that nothing in the cluster describes is a CSI driver.
pub(crate) fn is_csi_name(provisioner: &str) -> bool {
    !provisioner.contains('/')
        && (find(provisioner).is_some() || provisioner.split(['.', '-']).any(|part| part == "csi"))
}

/// Whether a driver's mounts may be served by a process in its plugin's pod, as FUSE mounts are.
///
/// Such drivers are many, so they are told by the words in their names.
pub(crate) fn mounts_die_with_plugin(driver: &str, has_host_network: bool) -> bool {
    const BY_FUSE: [&str; 14] = [
        "alluxio",
        "blob",
        "cosfs",
        "cubefs",
        "cvmfs",
        "fuse",
        "gluster",
        "juicefs",
        "moosefs",
        "ossplugin",
        "rclone",
        "s3",
        "seaweedfs",
        "sshfs",
    ];
    // The kernel's connection to a file server is in the network of the pod that mounted it.
    const BY_NETWORK: [&str; 4] = ["ceph", "file.csi.azure", "nfs", "smb"];
    let is_named = |words: &[&str]| words.iter().any(|word| driver.contains(word));
    is_named(&BY_FUSE) || !has_host_network && is_named(&BY_NETWORK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_driver_is_found_by_its_own_names_alone() {
        for known in known::ALL {
            for name in known.aliases.iter().chain([&known.name]) {
                assert_eq!(profile(name).name, known.name);
            }
        }
        assert_eq!(profile("rook-ceph.rbd.csi.ceph.com").name, "rbd.csi.ceph.com");
        assert_eq!(profile("other.topolvm.io").name, "");
    }
}
