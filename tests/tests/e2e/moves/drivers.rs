//! What a plan makes of each driver's and operator's ways.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::offline::{Change, plan_on};
use crate::fix::assert_says;
use voltopo_tests::{fixture, read_objects};

const CLASS: &str = "StorageClass";
const VOLUME: &str = "PersistentVolume";

fn says(file: &str, changes: &[Change], arguments: &str, code: i32, words: &[&str]) -> Result<()> {
    let outcome = plan_on(&format!("moves/{file}"), changes, arguments)?.expect_code(code);
    assert_says(&outcome.with_context(|| format!("{file} {arguments}"))?, words);
    Ok(())
}

/// What happens to the first claim.
fn transfer(file: &str, changes: &[Change], arguments: &str) -> Result<Value> {
    let plan = plan_on(&format!("moves/{file}"), changes, &format!("{arguments} -o json"))?;
    Ok(plan.expect_code(0)?.json()?["moves"][0]["claims"][0].take())
}

fn parameters(class: &'static str, parameters: Value) -> Change {
    (CLASS, class, json!({"parameters": parameters}))
}

#[test]
fn a_class_whose_folder_need_not_be_new_is_refused() -> Result<()> {
    let (file, arguments) = ("nfs-subdir-annotation-path.json", "pvc/data --class nfs-client");
    says(file, &[], &format!("{arguments} --force"), 1, &["pathPattern"])?;
    let by_claim =
        parameters("nfs-client", json!({"pathPattern": "${.PVC.namespace}/${.PVC.name}"}));
    says(file, &[by_claim], arguments, 0, &["puts a claim's name in pathPattern"])?;

    let (file, arguments) = ("nfs-snapshot-drops-owners.json", "pvc/data --class nfs-new");
    says(file, &[parameters("nfs-new", json!({"subDir": "shared"}))], arguments, 1, &["subDir"])?;
    let by_volume = parameters("nfs-new", json!({"subDir": "${pv.metadata.name}"}));
    says(file, &[by_volume], arguments, 0, &["by copy"])
}

#[test]
fn data_are_copied_where_a_snapshot_would_be_read_otherwise() -> Result<()> {
    for (file, arguments, why) in [
        ("scaleway-to-encrypted.json", "--class sbs-enc", "is not encrypted the way"),
        ("fstype-differs.json", "--class gp3", "keeps the file system ext4"),
        ("nfs-snapshot-drops-owners.json", "--class nfs-new", "without their owners"),
        ("encryption-by-annotation.json", "--class px-repl3", "keeps the old disk's settings"),
        ("cinder-other-zone.json", "--to-zone b", "by copy"),
    ] {
        says(file, &[], &format!("pvc/data {arguments}"), 0, &["by copy", why])?;
    }
    let insisting = |arguments| format!("pvc/data --by snapshot {arguments}");
    says(
        "scaleway-to-encrypted.json",
        &[],
        &insisting("--class sbs-enc --force"),
        1,
        &["--by copy"],
    )?;
    says("nfs-snapshot-drops-owners.json", &[], &insisting("--class nfs-new"), 1, &["--force"])
}

#[test]
fn a_restored_volume_keeps_its_file_system() -> Result<()> {
    let kept = |file, arguments| {
        let recipe = transfer(file, &[], arguments)?["recipe"].take();
        assert_eq!(recipe["fileSystem"], recipe["parameters"]["csi.storage.k8s.io/fstype"]);
        anyhow::Ok(recipe["fileSystem"].clone())
    };
    assert_eq!(kept("ebs-xfs-to-ext4-class.yaml", "pod/xfs-0 --class gp3")?, "xfs");
    assert_eq!(kept("fstype-differs.json", "pvc/data --class gp3 --by snapshot")?, "ext4");
    Ok(())
}

#[test]
fn encrypted_data_are_not_put_in_the_clear() -> Result<()> {
    let file = "fstype-differs.json";
    let encrypted = [parameters("gp2", json!({"encrypted": "true"}))];
    says(file, &encrypted, "pvc/data --class gp3", 1, &["in the clear", "--force"])?;
    says(file, &encrypted, "pvc/data --class gp3 --force", 0, &["will NOT be"])?;
    says(file, &encrypted, "pvc/data --class gp3 --by snapshot", 0, &["stays encrypted"])?;

    let luks = json!({"spec": {"csi": {"volumeAttributes": {"encrypted": "true"}}}});
    let file = "longhorn-two-snapshot-classes.json";
    says(file, &[(VOLUME, "pv-data", luks)], "pvc/data --class longhorn-2", 1, &["in the clear"])
}

#[test]
fn secrets_and_tags_get_the_real_claims_name() -> Result<()> {
    let (file, arguments) = ("secret-by-claim-name.json", "pvc/data --class luks-fast");
    says(file, &[], arguments, 1, &["luks-${pvc.name}", "--force"])?;
    let forced = transfer(file, &[], &format!("{arguments} --force"))?;
    assert_eq!(
        forced["recipe"]["parameters"]["csi.storage.k8s.io/node-stage-secret-name"],
        "luks-data"
    );

    let tag = "claim={{ .PVCNamespace }}/{{ .PVCName }}";
    let tagging = [parameters("secure", json!({"tagSpecification_1": tag}))];
    let tagged = transfer(
        "ebs-tags-name-the-staging-claim.yaml",
        &tagging,
        "pod/sec-0 --to-zone us-east-1b",
    )?;
    let filled = r#"claim={{ .PVCNamespace }}/{{ "data-sec-0" }}"#;
    assert_eq!(tagged["recipe"]["parameters"]["tagSpecification_1"], filled);

    let arguments = "pod/vac-0 --class gp3-encrypted";
    says(
        "ebs-attributes-class-dropped.yaml",
        &[],
        arguments,
        0,
        &["keeps its attributes class fast"],
    )
}

#[test]
fn the_plan_names_a_plain_snapshot_class_or_makes_one() -> Result<()> {
    let (file, arguments) = ("longhorn-two-snapshot-classes.json", "pvc/data --class longhorn-2");
    says(file, &[], arguments, 0, &["VolumeSnapshotClass longhorn-snapshot-vsc"])?;
    let chosen = format!("{arguments} --snapshot-class longhorn-backup-vsc");
    says(file, &[], &chosen, 0, &["VolumeSnapshotClass longhorn-backup-vsc uploads"])?;
    says(
        file,
        &[],
        &format!("{arguments} --snapshot-class longhorn-backup-vs"),
        2,
        &["did you mean"],
    )?;

    let other = [("VolumeSnapshotClass", "longhorn-snapshot-vsc", json!({"driver": "other"}))];
    says(file, &other, arguments, 0, &["a VolumeSnapshotClass of its own"])?;
    let wrong = format!("{arguments} --snapshot-class longhorn-snapshot-vsc");
    says(file, &other, &wrong, 1, &["is not for driver.longhorn.io"])
}

#[test]
fn an_in_tree_disk_moves_by_snapshot_of_its_twin() -> Result<()> {
    for (flags, has_own_class) in [("--class gp3", false), ("", true)] {
        let moved = transfer("ebs-in-tree-zone-gone.yaml", &[], &format!("pod/tree-0 {flags}"))?;
        let recipe = &moved["recipe"];
        assert_eq!(
            json!([moved["by"], recipe["twin"], recipe["provisioner"], recipe["hasOwnClass"]]),
            json!(["snapshot", "vol-35430fea72ce0cd5f", "ebs.csi.aws.com", has_own_class])
        );
    }
    Ok(())
}

#[test]
fn a_volume_that_mounts_once_is_copied_after_the_eviction() -> Result<()> {
    let mounts_once = |changes: &[Change]| {
        let moved = transfer("lvm-one-mount.json", changes, "pvc/data --to-node n2")?;
        anyhow::Ok(moved["recipe"]["mountsOnce"] == true)
    };
    assert!(mounts_once(&[])? && !mounts_once(&[parameters("lvm", json!({"shared": "yes"}))])?);
    Ok(())
}

#[test]
fn what_is_known_to_fail_is_refused_before_anything_stops() -> Result<()> {
    for (file, arguments, words) in [
        ("unready-snapshot-holds-claim.json", "pvc/data --to-zone b", "volumesnapshot/nightly"),
        ("two-budgets.json", "pvc/data --to-zone b", "poddisruptionbudget/one and"),
        ("windows-copy.json", "pvc/data --to-zone b", "Windows"),
        ("many-writers-onto-a-disk-class.yaml", "pvc/uploads --class gp3", "--access-mode"),
        (
            "cnpg-by-empty.json",
            "pod/pg-2 --to-node n3 --by empty",
            "kubectl delete pvc/pg-2 pod/pg-2",
        ),
    ] {
        says(file, &[], &format!("{arguments} --force"), 1, &[words])?;
    }
    Ok(())
}

#[test]
fn the_last_ready_replica_stays_up_and_a_primary_hands_over() -> Result<()> {
    let (file, arguments) = ("last-ready-replica.yaml", "pod/prom-1 --to-zone eu-west-1b");
    says(file, &[], arguments, 1, &["only ready replica"])?;
    says(file, &[], &format!("{arguments} --force"), 0, &["NO ready replica"])?;

    let labels = json!({"cnpg.io/cluster": "pg", "cnpg.io/instanceRole": "primary"});
    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let replica = json!({"metadata": {"labels": {"cnpg.io/cluster": "pg"}}, "spec": {"nodeName": "n2"}, "status": ready});
    let changes =
        [("Pod", "pg-1", json!({"metadata": {"labels": labels}})), ("Pod", "pg-2", replica)];
    says(
        "cnpg-by-empty.json",
        &changes,
        "pod/pg-1 --to-node n3",
        0,
        &["CloudNativePG switches over first"],
    )
}

#[test]
fn karpenter_keeps_the_chosen_node_or_adds_one() -> Result<()> {
    let file = "karpenter-removes-chosen-node.yaml";
    says(file, &[], "pod/kar-0 --class gp3", 0, &["karpenter.sh/do-not-disrupt"])?;
    says(file, &[], "pod/kar-0 --to-zone us-east-1c", 0, &["NodePool main in us-east-1c"])?;
    says(file, &[], "pod/kar-0 --to-zone us-east-1x", 2, &["no node is in zone"])?;
    let full = [("NodePool", "main", json!({"spec": {"limits": {"cpu": "0"}}}))];
    says(file, &full, "pod/kar-0 --to-zone us-east-1c", 1, &["NodePool main has reached its limit"])
}

#[test]
fn a_type_of_disk_goes_only_to_a_machine_that_takes_it() -> Result<()> {
    let (file, driver) = ("cinder-other-zone.json", "pd.csi.storage.gke.io");
    let registered = json!({"spec": {"drivers": [{"name": driver, "nodeID": "n2"}]}});
    let class = json!({
        "apiVersion": "storage.k8s.io/v1", "provisioner": driver, "parameters": {"type": "pd-balanced"},
    });
    for (labels, code) in [
        (json!({"node.kubernetes.io/instance-type": "n2-standard-4"}), 0),
        (json!({"node.kubernetes.io/instance-type": "c4-standard-4"}), 1),
        (json!({"disk-type.gke.io/pd-balanced": "true"}), 0),
        (json!({"disk-type.gke.io/hyperdisk-balanced": "true"}), 1),
    ] {
        let node = ("Node", "n2", json!({"metadata": {"labels": labels}}));
        let changes = [node, ("CSINode", "n2", registered.clone()), (CLASS, "pd", class.clone())];
        says(file, &changes, "pvc/data --class pd --to-node n2", code, &["class pd"])?;
    }
    Ok(())
}

#[test]
fn a_volume_type_can_stand_for_encryption() -> Result<()> {
    let plain =
        json!({"apiVersion": "storage.k8s.io/v1", "provisioner": "cinder.csi.openstack.org"});
    let changes =
        [parameters("cinder", json!({"type": "high-speed-luks"})), (CLASS, "plain", plain)];
    says("cinder-other-zone.json", &changes, "pvc/data --class plain", 1, &["in the clear"])
}

#[test]
fn moves_add_up_in_the_quota_of_their_new_class() -> Result<()> {
    let limit = "other.storageclass.storage.k8s.io/persistentvolumeclaims";
    let quota = json!({
        "apiVersion": "v1", "metadata": {"namespace": "app"},
        "status": {"hard": {limit: "1"}, "used": {limit: "0"}},
    });
    let class = json!({"apiVersion": "storage.k8s.io/v1", "provisioner": "ebs.csi.aws.com"});
    let changes = [("ResourceQuota", "few", quota), (CLASS, "other", class)];
    let words = ["move  pod/prom-0", "after the moves before it"];
    says("last-ready-replica.yaml", &changes, "statefulset/prom --class other --force", 1, &words)
}

#[test]
fn a_copy_that_could_not_start_is_refused() -> Result<()> {
    let (file, arguments) = ("nfs-snapshot-drops-owners.json", "pvc/data --class nfs-new");
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    let restricted =
        [("Namespace", "app", json!({"apiVersion": "v1", "metadata": {"labels": labels}}))];
    says(file, &restricted, arguments, 1, &["enforce=baseline"])?;
    says(file, &restricted, &format!("{arguments} --by copy --force"), 0, &["by copy"])?;
    let device = ("PersistentVolumeClaim", "data", json!({"spec": {"volumeMode": "Block"}}));
    says(file, &[device], arguments, 1, &["is a block volume"])
}

#[test]
fn the_plan_says_what_the_stopped_pod_waits_for() -> Result<()> {
    let (file, arguments) = ("fstype-differs.json", "pvc/data --class gp3");
    says(file, &[], &format!("{arguments} --max-downtime 30s"), 0, &["warm: ", "more than 30s"])?;
    let claim = |spec| [("PersistentVolumeClaim", "data", json!({"spec": spec}))];
    says(file, &claim(json!({"volumeMode": "Block"})), arguments, 0, &["ALL of it"])?;
    for (mode, is_warm) in [("ReadWriteOnce", true), ("ReadWriteOncePod", false)] {
        let changes = claim(json!({"accessModes": [mode]}));
        let plan = plan_on(&format!("moves/{file}"), &changes, &format!("{arguments} -o json"))?;
        assert_eq!(plan.json()?["moves"][0]["warm"], is_warm);
    }
    Ok(())
}

#[test]
fn moves_share_what_a_pools_limit_leaves() -> Result<()> {
    let file = "karpenter-removes-chosen-node.yaml";
    let objects = read_objects(fixture(&format!("moves/{file}")))?;
    let twin = |kind, name| -> Result<Change> {
        let original = objects.iter().find(|it| it["kind"] == kind).context("no such object")?;
        let text = original.to_string().replace("kar-0", "kar-1");
        let text = text.replace("pvc-6877be4e-5882-44c6-af67-537c016b1274", "second");
        Ok((kind, name, serde_json::from_str(&text.replace("vol-", "vol-0"))?))
    };
    let with = |cpu| -> Result<Vec<Change>> {
        let asking = json!({"spec": {"containers": [{"resources": {"requests": {"cpu": cpu}}}]}});
        Ok(vec![
            twin("Pod", "kar-1")?,
            twin("PersistentVolumeClaim", "data-kar-1")?,
            twin(VOLUME, "second")?,
            ("Pod", "kar-0", asking.clone()),
            ("Pod", "kar-1", asking),
            ("NodePool", "main", json!({"spec": {"limits": {"cpu": "4"}}})),
        ])
    };
    let line = "sts/kar --to-zone us-east-1c";
    says(file, &with("100m")?, line, 0, &["data-kar-0", "data-kar-1"])?;
    says(file, &with("1200m")?, line, 1, &["NodePool main has reached its limit"])
}

#[test]
fn a_pool_whose_nodes_would_lack_the_driver_is_no_way_out() -> Result<()> {
    let taints = json!([{"key": "db", "effect": "NoSchedule"}]);
    let fresh = json!({"apiVersion": "karpenter.sh/v1", "spec": {"template": {
        "metadata": {"labels": {"team": "k"}}, "spec": {"taints": taints},
    }}});
    let tolerant = json!({"spec": {"tolerations": [{"operator": "Exists"}]}});
    let mut changes = vec![
        ("NodePool", "main", json!({"spec": {"limits": {"cpu": "0"}}})),
        ("NodePool", "fresh", fresh),
        ("Pod", "kar-0", tolerant),
    ];
    let zone =
        json!([{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["us-east-1c"]}]);
    changes.push((
        "NodePool",
        "fresh",
        json!({"spec": {"template": {"spec": {"requirements": zone}}}}),
    ));
    let (file, line) = ("karpenter-removes-chosen-node.yaml", "pod/kar-0 --to-zone us-east-1c");
    says(file, &changes, line, 0, &["NodePool fresh"])?;
    let intolerant = json!({"spec": {"template": {"spec": {"tolerations": null}}}});
    changes.push(("DaemonSet", "ebs-csi-node", intolerant));
    says(file, &changes, line, 1, &["gp2csi"])
}

#[test]
fn a_strict_local_volume_is_read_where_it_lies() -> Result<()> {
    let strict = json!({"spec": {"csi": {"volumeAttributes": {"dataLocality": "strict-local"}}}});
    let changes = [
        (VOLUME, "pv-data", strict),
        ("VolumeAttachment", "csi-data-n1", json!({"spec": {"nodeName": "n2"}})),
        ("Pod", "db-0", json!({"spec": {"volumes": null}})),
    ];
    let line = "pvc/data --class longhorn-2 --by copy";
    says("longhorn-two-snapshot-classes.json", &changes, line, 0, &["by copy from n2"])
}

#[test]
fn a_disk_that_each_node_has_its_own_of_is_not_read_on_any() -> Result<()> {
    let local = json!({"spec": {"csi": {"volumeHandle": "local-ebs://dev/xvdbz"}}});
    let changes = [(VOLUME, "pv-data", local), ("Pod", "db-0", json!({"spec": {"volumes": null}}))];
    let line = "pvc/data --class longhorn-2 --by copy";
    says("longhorn-two-snapshot-classes.json", &changes, line, 1, &["no working node"])
}
