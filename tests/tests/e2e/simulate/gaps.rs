//! What was not checked fails a run if it bears on the answer, and only then.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::Program;

use crate::cli::{case, run_on};

/// A cluster in which every node can go.
fn healthy() -> Result<Vec<Value>> {
    let mut objects = case("healthy-regional-disk")?;
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "controller": true});
    let pods = objects.iter_mut().filter(|it| it["kind"] == "Pod");
    pods.for_each(|pod| pod["metadata"]["ownerReferences"] = json!([owner]));
    let volumes = objects.iter_mut().filter(|it| it["kind"] == "PersistentVolume");
    volumes.for_each(|volume| volume["spec"]["nodeAffinity"] = Value::Null);
    Ok(objects)
}

fn without(objects: &[Value], kind: &str) -> Vec<Value> {
    objects.iter().filter(|it| it["kind"] != kind).cloned().collect()
}

fn a_node(objects: &[Value]) -> &str {
    let node = objects.iter().find(|it| it["kind"] == "Node").unwrap();
    node["metadata"]["name"].as_str().unwrap()
}

#[test]
fn a_check_without_the_volumes_does_not_pass() -> Result<()> {
    let whole = healthy()?;
    for kind in ["PersistentVolume", "PersistentVolumeClaim", "Node"] {
        let partial = without(&whole, kind);
        let report = run_on(&partial, "check -o json")?.expect_code(1)?.json()?;
        assert_eq!(report["notChecked"][0]["decisive"], true, "{kind}");
        assert!(run_on(&partial, "check -o junit")?.stdout.contains("<failure"), "{kind}");
        run_on(&partial, "check --fail-on never")?.expect_code(0)?;
    }
    run_on(&without(&whole, "CSINode"), "check")?.expect_code(0).map(drop)
}

#[test]
fn a_stuck_pod_that_cannot_be_judged_does_not_pass() -> Result<()> {
    let mut objects = healthy()?;
    let has_volumes = |it: &&mut Value| it["kind"] == "Pod" && it["spec"]["volumes"].is_array();
    let pod = objects.iter_mut().find(has_volumes).unwrap();
    (pod["spec"]["nodeName"], pod["spec"]["schedulerName"]) = (Value::Null, json!("other"));
    pod["status"] = json!({"phase": "Pending"});
    assert!(run_on(&objects, "check")?.expect_code(1)?.stdout.contains("scheduler other"));

    let said = json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
        "message": "0/3 nodes are available: 3 node(s) had volume node affinity conflict."}]);
    objects.iter_mut().find(has_volumes).unwrap()["status"]["conditions"] = said;
    let unread = run_on(&without(&objects, "PersistentVolumeClaim"), "check")?.expect_code(1)?;
    assert!(unread.stdout.contains("since a claim could not be read"), "{}", unread.stdout);
    Ok(())
}

#[test]
fn a_drain_needs_the_budgets_or_word_that_there_are_none() -> Result<()> {
    let (objects, folder) = (healthy()?, tempfile::tempdir()?);
    fs::write(folder.path().join("cluster.json"), json!(objects).to_string())?;
    fs::write(folder.path().join("unrelated.yaml"), "a: b: c")?;
    let drain = || {
        let line = ["simulate", "drain", a_node(&objects), "-f"];
        Program::plugin()?.args(line).arg(folder.path()).run()
    };
    assert!(drain()?.expect_code(1)?.stdout.contains("/apis/policy/v1/poddisruptionbudgets"));

    let none = json!({"kind": "PodDisruptionBudgetList", "apiVersion": "policy/v1",
        "metadata": {"resourceVersion": "7"}, "items": []});
    fs::write(folder.path().join("budgets.json"), none.to_string())?;
    drain()?.expect_code(0).map(drop)
}

#[test]
fn an_unknown_driver_may_keep_its_data_on_the_nodes() -> Result<()> {
    let known = healthy()?;
    let text = json!(known).to_string().replace("pd.csi.storage.gke.io", "disks.example.com");
    let (unknown, line): (Vec<Value>, _) =
        (serde_json::from_str(&text)?, "simulate remove --each node");
    run_on(&known, line)?.expect_code(0)?;
    assert!(run_on(&unknown, line)?.expect_code(1)?.stdout.contains("disks.example.com"));
    Ok(())
}

#[test]
fn a_manifest_that_cannot_be_tried_fails_if_it_has_storage() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let custom = |spec| {
        format!("{{apiVersion: example.com/v1, kind: Queue, metadata: {{name: q}}, spec: {spec}}}")
    };
    let hook = "{apiVersion: batch/v1, kind: Job, \
        metadata: {name: j, annotations: {helm.sh/hook: pre-delete}}}";
    for (manifest, code) in [
        ("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}".to_owned(), 0),
        (hook.to_owned(), 0),
        (custom("{replicas: 3, resources: {requests: {ephemeral-storage: 1Gi}}}"), 0),
        (custom("{brokers: [{persistence: {size: 1Gi}}]}"), 1),
        (custom(r#"{values: "db:\n  storageClass: fast"}"#), 1),
    ] {
        fs::write(folder.path().join("a.yaml"), &manifest)?;
        let line = ["simulate", "apply", "--demo", "--fail-on=error"];
        let ended = Program::plugin()?.args(line).arg(folder.path()).run()?;
        assert_eq!(ended.code, code, "{manifest}: {}", ended.stdout);
    }
    Ok(())
}
