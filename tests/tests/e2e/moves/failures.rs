//! A move that cannot be made says why, and leaves the pod on its disk.

use anyhow::Result;
use serde_json::json;

use super::{Lab, MOVE};
use crate::fault_proxy::Moment::After;
use crate::fix::assert_says;

/// Asserts that the move fails with these words while the pod still runs, and leaves nothing.
fn fails(lab: &Lab, flags: &str, words: &[&str]) -> Result<()> {
    let (old, pod) = (lab.volume()?, lab.uid_of("db-0")?);
    assert_says(&lab.run(&format!("{MOVE}{flags}"), 1)?, words);
    lab.assert_tidy()?;
    assert_eq!((lab.volume()?, lab.node_of("db-0")?), (old, json!("a")));
    assert_eq!(lab.uid_of("db-0")?, pod, "it is found while the pod runs");
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_full_quota_refuses_it() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let limit = json!({"hard": {"persistentvolumeclaims": "2"}});
    let metadata = json!({"namespace": "app", "name": "few"});
    lab.create(
        &json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": limit}),
    )?;
    lab.wait("ResourceQuota", "app/few", |it| it["status"]["used"].is_object())?;
    fails(&lab, "", &["ResourceQuota few is 1 short", "Raise the quota"])
}

#[test]
#[ignore = "needs a control plane"]
fn a_spent_disruption_budget_rolls_it_back() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    lab.patch("PodDisruptionBudget", "app/db", &json!({"spec": {"maxUnavailable": 0}}))?;
    lab.wait("PodDisruptionBudget", "app/db", |it| it["status"]["disruptionsAllowed"] == 0)?;
    fails(&lab, " --timeout 5s", &["disruption budget", "rolled back"])
}

#[test]
#[ignore = "needs a control plane"]
fn a_disk_in_the_wrong_zone_rolls_it_back() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    lab.disks().only_zone = Some("a");
    fails(&lab, " --by snapshot", &["turned up where b cannot reach it", "--by copy"])
}

#[test]
#[ignore = "needs a control plane"]
fn a_failed_snapshot_rolls_it_back() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    lab.disks().snapshot_error = Some("rpc error: code = PermissionDenied desc = no key");
    fails(&lab, " --by snapshot", &["the snapshot failed", "no key"])
}

#[test]
#[ignore = "needs a control plane"]
fn an_interrupt_rolls_it_back() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let old = lab.volume()?;
    let mut process = lab.proxy.hold(4, After, || lab.program(MOVE)?.spawn())?;
    process.signal("INT")?;
    lab.proxy.release(true);
    assert_says(&process.finish()?.expect_code(1)?, &["rolled back"]);
    lab.assert_tidy()?;
    assert_eq!((lab.volume()?, lab.node_of("db-0")?), (old, json!("a")));
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_snapshot_needs_its_class() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    lab.delete("VolumeSnapshotClass", "snapshots")?;
    fails(&lab, " --by snapshot", &["needs a VolumeSnapshotClass", "--by copy"])
}
