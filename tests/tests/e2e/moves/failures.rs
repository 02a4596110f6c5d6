//! A move that cannot be made says why, and leaves the pod on its disk.

use anyhow::Result;
use serde_json::json;

use super::{Lab, MOVE};
use crate::fix::assert_says;
use crate::gate::Moment::After;

#[test]
#[ignore = "needs a control plane"]
fn a_move_that_fails_is_rolled_back() -> Result<()> {
    let lab = Lab::start(&["db"])?;
    let (old, pod) = (lab.volume()?, lab.uid_of("db-0")?);
    let fails = |flags: &str, words: &[&str]| {
        assert_says(&lab.run(&format!("{MOVE}{flags}"), 1)?, words);
        lab.assert_tidy()?;
        assert_eq!((lab.volume()?, lab.node_of("db-0")?), (old.clone(), json!("a")));
        anyhow::Ok(())
    };

    let limit = json!({"hard": {"persistentvolumeclaims": "2"}});
    let metadata = json!({"namespace": "app", "name": "few"});
    lab.create(
        &json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": limit}),
    )?;
    lab.wait("ResourceQuota", "app/few", |it| it["status"]["used"].is_object())?;
    fails("", &["ResourceQuota few is 1 short", "Raise the quota"])?;
    lab.delete("ResourceQuota", "app/few")?;

    // No kubelet here runs a command.
    fails(" --by copy --timeout 1s", &["rolled back"])?;

    let allow = |count| {
        lab.patch("PodDisruptionBudget", "app/db", &json!({"spec": {"maxUnavailable": count}}))?;
        lab.wait("PodDisruptionBudget", "app/db", |it| it["status"]["disruptionsAllowed"] == count)
    };
    allow(0)?;
    fails(" --timeout 5s", &["disruption budget", "rolled back"])?;
    allow(1)?;

    lab.cloud.disks().only_zone = Some("a");
    fails("", &["turned up where b cannot reach it", "--by copy"])?;
    lab.cloud.disks().only_zone = None;

    lab.cloud.disks().snapshot_error = Some("rpc error: code = PermissionDenied desc = no key");
    fails("", &["the snapshot failed", "no key"])?;
    lab.cloud.disks().snapshot_error = None;
    assert_eq!(lab.uid_of("db-0")?, pod, "each of those is found while the pod runs");

    let mut process = lab.gate.hold(4, After, || lab.program(MOVE)?.spawn())?;
    process.signal("INT")?;
    lab.gate.release(true);
    assert_says(&process.finish()?.expect_code(1)?, &["rolled back"]);

    lab.delete("VolumeSnapshotClass", "snapshots")?;
    fails(" --by snapshot", &["needs a VolumeSnapshotClass", "--by copy"])
}
