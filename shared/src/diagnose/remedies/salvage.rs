//! The steps by hand for a damaged file system.

use serde_json::json;

use super::commands::comment;
use crate::Text;
use crate::diagnose::evidence::snapshot_classes;
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Command, Resource};

pub fn steps(cluster: &Cluster<'_>, claim: &Claim, node: &Text, error: &str) -> Vec<Command> {
    let volume = cluster.volume(&claim.spec.volume_name);
    let driver = volume.and_then(|it| cluster.driver_of_volume(it));
    let class = driver.and_then(|it| snapshot_classes::best(cluster, &it.name));
    let warning = class.and_then(|it| Some((it.name(), snapshot_classes::side_effect(it)?)));
    let warning =
        warning.map(|(name, effect)| comment(format!("VolumeSnapshotClass {name} {effect}")));
    let snapshot = match class {
        Some(class) => {
            let manifest = json!({
                "apiVersion": "snapshot.storage.k8s.io/v1",
                "kind": "VolumeSnapshot",
                "metadata": {"namespace": claim.namespace(), "generateName": format!("{}-before-fsck-", claim.name())},
                "spec": {"volumeSnapshotClassName": class.name(), "source": {"persistentVolumeClaimName": claim.name()}},
            });
            Command::kubectl("create -f -").reading(&manifest.to_string())
        }
        None => comment("it has no VolumeSnapshotClass, so take a snapshot at the provider"),
    };
    let mut words = error.split(|c: char| c.is_whitespace() || "\"',:".contains(c));
    let device = words.find(|word| word.starts_with("/dev/")).unwrap_or("DEVICE");
    let is_xfs = volume.and_then(|it| cluster.file_system_of(it)).is_some_and(|it| it == "xfs")
        || error.contains("-t xfs");
    let repair: &[&str] = if is_xfs { &["xfs_repair", device] } else { &["fsck", "-f", device] };
    let pod = Command::kubectl("debug").args([
        &format!("node/{node}"),
        "-it",
        "--profile=sysadmin",
        "--image=busybox",
    ]);
    let steps = [
        snapshot,
        comment(
            "once that is ready, and if lsblk on the node shows this to be its device and not mounted:",
        ),
        pod.args(["--", "chroot", "/host"]).args(repair).commented(),
    ];
    warning.into_iter().chain(steps).collect()
}
