//! `check` and `simulate` as a pipeline runs them: on files, strictly, with results at their lines.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::{Outcome, Program, fixture};

use crate::cli::{case, column, run_on};

const MANIFESTS: &str = "\
apiVersion: v1
kind: Service
metadata: {name: db}
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: db}
spec: {instances: 1, storage: {size: 1Gi, storageClass: hcloud-volume}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: csi.hetzner.clod
---
apiVersion: example.com/v1
kind: Queue
metadata: {name: jobs}
";

fn apply(manifests: &Path, flags: &str) -> Result<Outcome> {
    let line = ["simulate", "apply", "--demo", "--fail-on=error"];
    Program::plugin()?.args(line).arg(manifests).args(flags.split_whitespace()).run()
}

/// Each result of a SARIF log as `rule file:line`.
fn located(log: &Value) -> Vec<String> {
    let describe = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let file = place["artifactLocation"]["uri"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{} {file}:{}", result["ruleId"].as_str().unwrap(), place["region"]["startLine"])
    };
    log["runs"][0]["results"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn each_result_of_a_deploy_is_at_its_manifest() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("db.yaml");
    fs::write(&path, MANIFESTS)?;
    let expected =
        ["class-not-found db.yaml:5", "driver-not-installed db.yaml:10", "not-checked db.yaml:15"];
    assert_eq!(located(&apply(folder.path(), "-o sarif")?.expect_code(1)?.json()?), expected[..2]);
    assert_eq!(located(&apply(folder.path(), "-o sarif --strict")?.json()?), expected);

    let xml = apply(folder.path(), "-o junit")?.expect_code(1)?.stdout;
    assert!(xml.contains(r#"tests="3" failures="2" errors="0" skipped="1""#), "{xml}");
    assert!(
        xml.contains(&format!(r#"name="pod/db-1 -n default" file="{}" line="5""#, path.display()))
    );

    let report = apply(folder.path(), "-o json")?.json()?;
    assert_eq!(report["passedOver"], json!([{"kind": "Service", "name": "db"}]));
    assert!(apply(folder.path(), "")?.stdout.contains("with a volume now: Service (1)."));
    Ok(())
}

#[test]
fn each_finding_in_files_is_at_its_object() -> Result<()> {
    let path = fixture("cases/hetzner-robot-node.yaml");
    let log = Program::plugin()?.args(["check", "-o", "sarif", "-f"]).arg(&path).run()?.json()?;
    let (text, results) = (fs::read_to_string(&path)?, located(&log));
    let kind_at = |result: &String| {
        let line: usize = result.rsplit(':').next().unwrap().parse().unwrap();
        text.lines().nth(line).unwrap().trim()
    };
    let kinds: Vec<&str> = results.iter().map(kind_at).collect();
    assert_eq!(kinds, ["kind: PersistentVolumeClaim", "kind: StorageClass"], "{results:?}");
    Ok(())
}

#[test]
fn strict_fails_on_what_was_not_checked() -> Result<()> {
    let mut whole = case("healthy-regional-disk")?;
    whole.push(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "idle"}}));
    let partial: Vec<Value> = whole.iter().filter(|it| it["kind"] != "CSINode").cloned().collect();
    let node =
        whole.iter().find(|it| it["kind"] == "Node").unwrap()["metadata"]["name"].as_str().unwrap();
    let simulations = [format!("drain {node}"), "remove --each node".into(), "scale-down".into()];
    for command in
        simulations.map(|it| format!("simulate {it}")).into_iter().chain(["check".into()])
    {
        let line = format!("{command} --fail-on never");
        run_on(&partial, &line)?.expect_code(0)?;
        run_on(&partial, &format!("{line} --strict"))?.expect_code(1)?;
        run_on(&whole, &format!("{line} --strict"))?.expect_code(0)?;
    }
    let xml = run_on(&partial, "check --strict -o junit")?.stdout;
    assert!(xml.contains(r#"failures="1" errors="0" skipped="0""#), "{xml}");
    assert!(
        run_on(&whole, "simulate scale-down -o sarif")?
            .expect_code(2)?
            .stderr
            .contains("only `apply`")
    );
    Ok(())
}

#[test]
fn a_namespace_that_was_left_out_is_neither_safe_nor_absent() -> Result<()> {
    let mut objects = case("healthy-regional-disk")?;
    let volume = objects.iter().find(|it| it["kind"] == "PersistentVolume").unwrap().clone();
    let (claim, name) = (&volume["spec"]["claimRef"], volume["metadata"]["name"].as_str().unwrap());
    let namespace = claim["namespace"].as_str().unwrap();
    objects.retain(|it| it["metadata"]["namespace"] != namespace && it["kind"] != "Namespace");
    objects.extend(["Pod", "PersistentVolumeClaim"].map(|kind| {
        json!({"kind": kind, "metadata": {"name": "dns", "namespace": "dns"}, "status": {"phase": "Failed"}})
    }));

    let drain = run_on(&objects, "simulate drain -l kubernetes.io/hostname")?.stdout;
    let gap = format!("pods and persistentvolumeclaims in namespace {namespace}: left out");
    assert!(drain.contains(&gap) && !drain.contains("safe to drain"), "{drain}");
    let chain = run_on(&objects, &format!("explain pv/{name}"))?.stdout;
    assert!(chain.contains("could not be read") && !chain.contains("does not exist"), "{chain}");
    let error =
        run_on(&objects, &format!("explain pod/any -n {namespace}"))?.expect_code(2)?.stderr;
    assert!(error.contains("could not be read"), "{error}");
    let report = run_on(&objects, &format!("check -n {namespace} -o json"))?.json()?;
    assert_eq!(
        column(&report["notChecked"], "object")[0],
        json!({"kind": "Namespace", "name": namespace})
    );
    Ok(())
}

#[test]
fn the_nodes_annotations_show_a_missing_driver_without_csinodes() -> Result<()> {
    let (csi_nodes, mut objects): (Vec<_>, Vec<_>) =
        case("hetzner-robot-node")?.into_iter().partition(|it| it["kind"] == "CSINode");
    assert_eq!(run_on(&objects, "check -o json")?.json()?["summary"]["warnings"], 0);
    for node in objects.iter_mut().filter(|it| it["kind"] == "Node") {
        let own = csi_nodes.iter().find(|it| it["metadata"]["name"] == node["metadata"]["name"]);
        if let Some(driver) = own.and_then(|it| it["spec"]["drivers"][0]["name"].as_str()) {
            let ids = json!({driver: "1"}).to_string();
            node["metadata"]["annotations"]["csi.volume.kubernetes.io/nodeid"] = ids.into();
        }
    }
    let report = run_on(&objects, "check -o json")?.expect_code(1)?.json()?;
    assert_eq!(report["findings"][0]["rule"], "selected-node-lacks-driver");
    assert_eq!(
        report["findings"][0]["fix"]["safety"], "manual",
        "a restriction needs the driver's keys"
    );
    assert_eq!(column(&report["notChecked"], "kind"), json!(["CSINode"]));
    Ok(())
}

#[test]
fn the_manuals_jobs_run_as_they_are_written() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("k8s"))?;
    fs::write(folder.path().join("k8s/db.yaml"), MANIFESTS)?;
    let plugin = Program::plugin()?;
    let program = format!("'{}'", plugin.path().display());
    plugin
        .args(["snapshot", "--demo"])
        .arg(folder.path().join("cluster.json.gz"))
        .run()?
        .expect_code(0)?;

    for line in include_str!("../../../../docs/ci.md").lines() {
        let Some((_, arguments)) = line.split_once("kubectl voltopo simulate") else { continue };
        let script = format!("cd '{}' && {program} simulate{arguments}", folder.path().display());
        Program::at("/bin/sh")?.args(["-c", &script]).run()?.expect_code(1)?;
    }
    for (report, place) in
        [("voltopo.sarif", r#""uri": "k8s/db.yaml""#), ("voltopo.xml", r#"file="k8s/db.yaml""#)]
    {
        assert!(fs::read_to_string(folder.path().join(report))?.contains(place), "{report}");
    }
    Ok(())
}
