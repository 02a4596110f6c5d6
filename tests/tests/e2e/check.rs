//! `check` on a real control plane, through the real kubectl.

use anyhow::Result;
use serde_json::json;
use voltopo_tests::{ControlPlane, VOLUME_CONTROLLERS, fixture, wait_until};

const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

#[test]
#[ignore = "needs a control plane"]
fn finds_a_claim_that_the_scheduler_sent_to_a_node_without_the_driver() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    plane.load_file(fixture("live/hetzner-cluster.yaml"))?;
    let check = |plane: &ControlPlane, arguments: &[&str]| {
        plane.voltopo()?.args(["check", "--grace", "0s"]).args(arguments).run()
    };

    let before = check(&plane, &[])?.expect_code(0)?;
    assert!(before.stdout.contains("class-allows-driverless-nodes"), "{}", before.stdout);

    plane.load_file(fixture("live/hetzner-database.yaml"))?;
    plane.start_controllers(VOLUME_CONTROLLERS)?;
    plane.start_scheduler()?;
    let claim = plane.wait("PersistentVolumeClaim", "app/data", |claim| {
        claim["metadata"]["annotations"][SELECTED_NODE].is_string()
    })?;
    assert_eq!(claim["metadata"]["annotations"][SELECTED_NODE], "robot-1");

    let text = check(&plane, &[])?.expect_code(1)?.stdout;
    for words in ["error[selected-node-lacks-driver]", "robot-1", "csi.hetzner.cloud", "db-0"] {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }

    let report = check(&plane, &["-o", "json"])?.expect_code(1)?.json()?;
    let findings = report["findings"].as_array().into_iter().flatten();
    let errors: Vec<_> = findings.filter(|finding| finding["severity"] == "error").collect();
    let [error] = errors[..] else { panic!("expected one error in {report:#}") };
    assert_eq!(error["rule"], "selected-node-lacks-driver");
    assert_eq!(
        error["object"],
        json!({"kind": "PersistentVolumeClaim", "namespace": "app", "name": "data"})
    );
    assert_eq!(error["affects"], json!([{"kind": "Pod", "namespace": "app", "name": "db-0"}]));
    assert_eq!(report["notChecked"], json!([]));
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_snapshot_checks_as_the_cluster_does_for_an_administrator_and_a_tenant() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.load_file(fixture("cases/hetzner-robot-node.yaml"))?;
    let run = |line: &str| plane.voltopo()?.args(line.split(' ')).run();
    for grant in [
        "create role own -n app --verb list --resource pods,persistentvolumeclaims",
        "create rolebinding own -n app --role own --user tenant",
    ] {
        plane.kubectl()?.args(grant.split(' ')).run()?.expect_code(0)?;
    }
    wait_until("the binding to apply", || Ok(run("check -n app --as tenant")?.code != 2))?;

    for user in ["-A", "-n app --as tenant"] {
        let check = format!("check --grace 0s -o json {user}");
        let live = run(&check)?.expect_code(1)?.stdout;
        // Commands for a live cluster also say who is to run them.
        assert_eq!(live.contains(" --as=tenant"), user != "-A");
        let live: serde_json::Value =
            live.replace(" --as=tenant", "").replace(" --grace=0s", "").parse()?;
        let saved = run(&format!("snapshot {user}"))?.expect_code(0)?.stdout;
        let offline =
            plane.voltopo()?.args(check.split(' ')).args(["-f", "-"]).stdin(saved).run()?;
        assert_eq!(offline.expect_code(1)?.json()?, live);
    }

    let text = run("check --grace 0s -n app --as tenant")?.stdout;
    for words in ["no permission to list nodes", "error[claim-not-bound]", "pod/db-0"] {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }
    assert_eq!(text.matches("no permission").count(), 1, "{text}");
    assert!(run("nodes -n app --as tenant")?.expect_code(2)?.stderr.contains("no permission"));
    Ok(())
}
