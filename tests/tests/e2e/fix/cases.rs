//! Every recorded case that has a fix.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use voltopo::Version;
use voltopo_tests::{Outcome, Program, fixture, read_json};

use super::{CLAIM, CLASS, KINDS, Lab, POLICY, VOLUME, assert_says, content};
use crate::fault_proxy::is_step;

type Test = fn(&Lab, &str) -> Result<()>;

const CASES: [(&str, Test); 17] = [
    ("hetzner-robot-node", |lab, case| releases(lab, case, &["cloud-1", "cloud-2"])),
    ("selected-node-deleted", |lab, case| releases(lab, case, &["node-a", "node-b"])),
    ("beta-key-in-affinity", schedules),
    ("ga-label-beta-node", schedules),
    ("class-key-unknown-to-driver", |lab, case| releases(lab, case, &["node-1"])),
    ("immediate-binding-anti-affinity", recreates_the_class),
    ("hostname-label-differs", replaces_the_volume_where_that_helps),
    ("retained-volume-remembers-old-claim", binds),
    ("plugin-does-not-tolerate-taint", waits_for_the_driver),
    ("rollout-deadlock", waits_for_the_old_pod),
    ("class-zone-typo", corrects_the_zone),
    ("node-name-bypasses-scheduler", chooses_for_the_scheduler),
    ("affinity-by-match-fields", settles),
    ("class-omits-location", settles),
    ("safe-to-evict-with-space", settles),
    ("two-default-classes", settles),
    ("zonal-disk-without-affinity", settles),
];

#[test]
fn every_case_that_has_a_fix_is_tested_here() -> Result<()> {
    let mut fixable = BTreeSet::new();
    for case in read_json(fixture("cases/expected.json"))?.as_object().unwrap().keys() {
        let plan =
            Program::plugin()?.args(["fix", "--disruptive", "--grace=0s", "-o", "json", "-f"]);
        let plan =
            plan.arg(fixture(&format!("cases/{case}.yaml"))).run()?.expect_code(0)?.json()?;
        fixable.extend((plan["fixes"] != json!([])).then(|| case.clone()));
    }
    assert_eq!(fixable, CASES.iter().map(|(case, _)| (*case).to_owned()).collect());
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn each_fix_works_and_settles_and_its_dry_run_writes_nothing() -> Result<()> {
    let lab = Lab::start()?;
    for (case, test) in CASES {
        test(&lab, case).and_then(|()| lab.assert_settled()).with_context(|| case)?;
    }
    Ok(())
}

/// A dry run, and then the real one, while `controllers` stands in for those that are not running.
fn fix(lab: &Lab, flags: &str, controllers: Option<&dyn Fn() -> Result<()>>) -> Result<Outcome> {
    let before = traces(lab)?;
    assert_says(&lab.run(&format!("fix --dry-run{flags}"), 0)?, &["valid[", "Nothing was changed"]);
    assert_eq!((lab.proxy.writes(), traces(lab)?), (Vec::new(), before));
    assert!(!lab.state().exists());

    let mut process = lab.program(&format!("fix --yes --timeout=60s{flags}"))?.spawn()?;
    if let Some(act) = controllers {
        process.wait_for_output("for the cluster to act")?;
        act()?;
    }
    let outcome = process.finish()?.expect_code(0)?;
    let (steps, others): (Vec<_>, Vec<_>) =
        lab.proxy.writes().into_iter().partition(|it| is_step(it));
    for step in &steps {
        let is_guarded = step.contains(r#""uid":"#) && step.contains(r#""resourceVersion":"#);
        assert!(step.starts_with("POST") || is_guarded, "{step}");
        assert!(step.starts_with("DELETE") || step.contains("fieldManager=voltopo"), "{step}");
    }
    let events = others.iter().filter(|it| it.contains("VoltopoFix")).count();
    assert!(
        events > 0 && events >= outcome.stdout.matches("  done  ").count(),
        "{}",
        outcome.stdout
    );
    assert!(!outcome.stdout.contains("  warn  "), "{}", outcome.stdout);
    Ok(outcome)
}

/// What any write of ours would change, and the scheduler's and controllers' would not.
fn traces(lab: &Lab) -> Result<Vec<Value>> {
    let mut traces = Vec::new();
    for kind in KINDS {
        traces.extend(lab.list(kind)?.iter().map(|object| {
            let metadata = &object["metadata"];
            let is_ours = metadata["managedFields"].to_string().contains("voltopo");
            json!([metadata["uid"], metadata["deletionTimestamp"], is_ours])
        }));
    }
    Ok(traces)
}

fn settles(lab: &Lab, case: &str) -> Result<()> {
    lab.case(case)?;
    fix(lab, " --disruptive", None)?;
    lab.run("check --fail-on=warning", 0).map(drop)
}

fn releases(lab: &Lab, case: &str, with_driver: &[&str]) -> Result<()> {
    lab.case(case)?;
    assert_says(&fix(lab, "", None)?, &["fixed[", "the scheduler chose"]);
    let node = lab.selected_node()?;
    assert!(with_driver.iter().any(|name| node == *name), "{node}");
    Ok(())
}

fn schedules(lab: &Lab, case: &str) -> Result<()> {
    lab.case(case)?;
    assert_says(&fix(lab, "", None)?, &["pod/db-0 -n app is scheduled on node-"]);
    assert!(lab.node_of_pod()?.is_string());
    assert!(
        !lab.get(CLAIM, "app/data")?["metadata"]["annotations"].to_string().contains("voltopo")
    );
    Ok(())
}

fn corrects_the_zone(lab: &Lab, case: &str) -> Result<()> {
    lab.case(case)?;
    assert_says(
        &fix(lab, " --disruptive", None)?,
        &["eu-west-1a for eu-west1a", "the scheduler chose"],
    );
    Ok(())
}

fn chooses_for_the_scheduler(lab: &Lab, case: &str) -> Result<()> {
    lab.case(case)?;
    let provision = || {
        assert_eq!(lab.selected_node()?, "node-a");
        let claim = lab.get(CLAIM, "app/data")?;
        let volume = json!({"apiVersion": "v1", "kind": VOLUME, "metadata": {"name": "made"}, "spec": {
            "accessModes": claim["spec"]["accessModes"],
            "capacity": claim["spec"]["resources"]["requests"],
            "claimRef": {"namespace": "app", "name": "data", "uid": claim["metadata"]["uid"]},
            "nfs": {"server": "files.example", "path": "/"},
            "storageClassName": claim["spec"]["storageClassName"],
        }});
        lab.create(&volume).map(drop)
    };
    assert_says(&fix(lab, " --disruptive", Some(&provision))?, &["is scheduled on node-a"]);
    Ok(())
}

fn binds(lab: &Lab, case: &str) -> Result<()> {
    lab.case(case)?;
    assert_says(&fix(lab, " --disruptive", None)?, &["pvc/data -n app is bound to pv/share"]);
    assert_eq!(lab.node_of_pod()?, "node-1");
    Ok(())
}

fn recreates_the_class(lab: &Lab, case: &str) -> Result<()> {
    lab.case_with(case, |object| {
        if object["kind"] == CLASS {
            object["metadata"]["labels"] = json!({"team": "db"});
            object["metadata"]["annotations"] =
                json!({"storageclass.kubernetes.io/is-default-class": "true", "note": "keep"});
            object["parameters"] = json!({"type": "io2", "encrypted": "true"});
            object["mountOptions"] = json!(["noatime"]);
            object["allowVolumeExpansion"] = json!(true);
        }
    })?;
    let (original, volumes) = (content(lab.get(CLASS, "fast")?), lab.list(VOLUME)?);
    assert_says(&lab.run("fix --yes", 0)?, &["needs --disruptive"]);
    assert_eq!(lab.proxy.writes(), Vec::<String>::new());

    let outcome = fix(lab, " --disruptive", None)?;
    assert_says(&outcome, &["2 existing volumes did not move; still stuck: pod/etcd-1 -n app"]);
    let mut expected = original.clone();
    expected["volumeBindingMode"] = json!("WaitForFirstConsumer");
    assert_eq!((content(lab.get(CLASS, "fast")?), lab.list(VOLUME)?), (expected, volumes));

    lab.run("undo --yes", 0)?;
    assert_eq!(content(lab.get(CLASS, "fast")?), original);
    lab.run("fix --yes --disruptive", 0).map(drop)
}

/// Some schedulers look a volume's hostname up as a node's name, and would refuse the new one too.
fn replaces_the_volume_where_that_helps(lab: &Lab, case: &str) -> Result<()> {
    let version: Version = lab.version()?.parse()?;
    let is_before_remedy =
        |minor, remedy: &str| (Version::minor(minor)..remedy.parse().unwrap()).contains(&version);
    if !is_before_remedy(30, "1.30.7") && !is_before_remedy(31, "1.31.3") {
        return replaces_the_volume(lab, case);
    }
    lab.case(case)?;
    let outcome = lab.run("fix pv/pv-data --yes --disruptive", 1)?;
    assert_says(&outcome, &["it fails its proof", "looks it up as a node's name"]);
    assert_eq!((lab.proxy.writes(), lab.node_of_pod()?), (Vec::new(), Value::Null));
    Ok(())
}

fn replaces_the_volume(lab: &Lab, case: &str) -> Result<()> {
    lab.case_with(case, |object| {
        if object["kind"] == VOLUME {
            object["metadata"]["annotations"] =
                json!({"pv.kubernetes.io/provisioned-by": "x", "a": "b"});
            object["spec"]["mountOptions"] = json!(["noatime"]);
            object["spec"]["local"]["fsType"] = json!("xfs");
        }
    })?;
    let old = lab.get(VOLUME, "pv-data")?;
    assert_says(&fix(lab, " --disruptive", None)?, &["is scheduled on vm-1"]);

    let mut new = lab.get(VOLUME, "pv-data")?;
    assert_ne!(new["metadata"]["uid"], old["metadata"]["uid"]);
    assert_eq!(
        (&new["spec"][POLICY], &new["status"]["phase"]),
        (&json!("Delete"), &json!("Bound"))
    );
    assert_eq!(lab.get(CLAIM, "app/data")?["status"]["phase"], "Bound");
    assert_eq!(lab.node_of_pod()?, "vm-1");
    assert_ne!(new["spec"]["nodeAffinity"], old["spec"]["nodeAffinity"]);
    new["spec"]["nodeAffinity"] = old["spec"]["nodeAffinity"].clone();
    assert_eq!(content(new), content(old));
    Ok(())
}

/// Does what the kubelet does when the driver registers.
fn register(lab: &Lab, node: &str) -> Result<()> {
    let mut entry = lab.get("CSINode", "node-b")?["spec"]["drivers"][0].clone();
    entry["nodeID"] = json!(node);
    let zone = &lab.get("Node", node)?["metadata"]["labels"]["topology.kubernetes.io/zone"];
    lab.patch(
        "Node",
        node,
        &json!({"metadata": {"labels": {"topology.ebs.csi.aws.com/zone": zone}}}),
    )?;
    lab.patch("CSINode", node, &json!({"spec": {"drivers": [entry]}})).map(drop)
}

fn waits_for_the_driver(lab: &Lab, case: &str) -> Result<()> {
    lab.case(case)?;
    let untouched = || {
        let node = lab.get("Node", "user-1")?;
        assert!(!node.to_string().contains("topology.ebs"), "an assumed label was written: {node}");
        register(lab, "user-1")
    };
    assert_says(&fix(lab, " --disruptive", Some(&untouched))?, &["the scheduler chose user-1"]);
    Ok(())
}

fn waits_for_the_old_pod(lab: &Lab, case: &str) -> Result<()> {
    lab.case(case)?;
    let roll_out = || {
        assert_eq!(
            lab.get("Deployment", "app/web")?["spec"]["strategy"],
            json!({"type": "Recreate"})
        );
        lab.delete("Pod", "app/web-old-1")?;
        lab.delete("VolumeAttachment", "csi-data-node-a").map(drop)
    };
    assert_says(
        &fix(lab, " --disruptive", Some(&roll_out))?,
        &["pod/web-new-1 -n app is scheduled"],
    );
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn restarts_the_plugin() -> Result<()> {
    let lab = &Lab::start()?;
    lab.case("plugin-does-not-tolerate-taint")?;
    lab.patch(
        "Node",
        "node-a",
        &json!({"metadata": {"labels": {"topology.ebs.csi.aws.com/zone": null}}}),
    )?;
    let plugin = lab.list("DaemonSet")?.remove(0);
    let (metadata, mut pod) = (&plugin["metadata"], plugin["spec"]["template"].clone());
    let owner = json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "controller": true,
        "name": metadata["name"], "uid": metadata["uid"],
    });
    pod["metadata"] =
        json!({"namespace": metadata["namespace"], "name": "plugin", "ownerReferences": [owner]});
    (pod["apiVersion"], pod["kind"], pod["spec"]["nodeName"]) =
        (json!("v1"), json!("Pod"), json!("node-a"));
    let name = voltopo_tests::qualified_name(&lab.create(&pod)?["metadata"]);

    let restart = || {
        assert!(lab.get("Pod", &name)?["metadata"]["deletionTimestamp"].is_string());
        register(lab, "node-a")
    };
    let outcome =
        fix(lab, " node/node-a --rule=topology-label-missing --disruptive", Some(&restart))?;
    assert_says(&outcome, &["fixed[topology-label-missing]", "cannot be undone"]);
    Ok(())
}
