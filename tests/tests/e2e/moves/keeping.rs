//! A new volume and its claim have all that the user did not ask to change.

use anyhow::Result;
use serde_json::json;

use super::{CLAIM, Lab, MOVE, STORAGE, VOLUME, WORKLOAD};
use crate::fix::assert_says;

const DATA: &str = "app/data-db-0";

#[test]
#[ignore = "needs a control plane"]
fn a_volume_keeps_its_file_system_policy_options_and_annotations() -> Result<()> {
    let lab = Lab::with_workloads(&[])?;
    lab.delete("StorageClass", "slow")?;
    lab.delete("StorageClass", "fast")?;
    lab.delete("VolumeSnapshotClass", "snapshots")?;
    let xfs = "metadata: {name: slow}\nparameters: {csi.storage.k8s.io/fstype: xfs}";
    let tagged = "metadata: {name: fast}\nparameters: {tags: 'claim=${pvc.name}'}";
    lab.load_yaml(
        &STORAGE.replace("metadata: {name: slow}", xfs).replace("metadata: {name: fast}", tagged),
    )?;
    lab.load_yaml(&WORKLOAD.replace("NAME", "db"))?;
    lab.await_replicas("db")?;
    let own = json!({"persistentVolumeReclaimPolicy": "Retain", "mountOptions": ["noatime"]});
    lab.patch(VOLUME, &lab.volume()?, &json!({"spec": own}))?;

    let moved = lab.run("move pod/db-0 -n app --class fast --yes", 0)?;
    assert_says(&moved, &["keeps its file system, xfs", "keeps its reclaim policy"]);
    let spec = lab.get(VOLUME, &lab.volume()?)?["spec"].take();
    assert_eq!(
        json!([
            spec["csi"]["fsType"],
            spec["storageClassName"],
            spec["mountOptions"],
            spec["persistentVolumeReclaimPolicy"]
        ]),
        json!(["xfs", "fast", ["noatime"], "Retain"])
    );
    let (staging, parameters) = lab.disks().requests.pop().unwrap();
    assert_eq!(staging["metadata"]["annotations"]["team"], "storage");
    assert_eq!(parameters["tags"], "claim=data-db-0");
    assert!(staging["metadata"]["labels"]["app"].is_null());
    assert_eq!((lab.list("StorageClass")?.len(), lab.take_losses()?), (2, Vec::new()));
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_claim_keeps_its_field_managers_and_what_was_done_to_it_meanwhile() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let apply = |version: &str| {
        let metadata =
            json!({"namespace": "app", "name": "data-db-0", "labels": {"chart": version}});
        let claim = json!({"apiVersion": "v1", "kind": CLAIM, "metadata": metadata});
        let helm =
            lab.kubectl()?.args(["apply", "--server-side", "--field-manager=helm", "-f", "-"]);
        helm.stdin(claim.to_string()).run()?.expect_code(0)
    };
    apply("1")?;
    let process = lab.move_until("/eviction", "")?;
    lab.patch(CLAIM, DATA, &json!({"metadata": {"labels": {"tier": "gold"}}}))?;
    lab.proxy.release(true);
    process.finish()?.expect_code(0)?;
    assert_eq!(lab.get(CLAIM, DATA)?["metadata"]["labels"]["tier"], "gold");
    apply("2")?;
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_claim_outlives_a_stateful_set_that_is_made_again_while_it_is_gone() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let policy = json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
    lab.patch("StatefulSet", "app/db", &json!({"spec": policy}))?;
    lab.wait(CLAIM, DATA, |claim| claim["metadata"]["ownerReferences"].is_array())?;
    lab.kill_move(
        lab.move_until("DELETE /api/v1/namespaces/app/persistentvolumeclaims/data-db-0", "")?,
    )?;

    let orphaning = ["delete", "statefulset/db", "pdb/db", "-n", "app", "--cascade=orphan"];
    lab.kubectl()?.args(orphaning).run()?.expect_code(0)?;
    lab.load_yaml(&WORKLOAD.replace("NAME", "db"))?;
    lab.run(MOVE, 0)?;
    assert_eq!(lab.node_of("db-0")?, "b");
    lab.assert_tidy()
}
