//! What programs read: SARIF, JUnit, and the JSON of `explain` and `nodes`.

use anyhow::Result;
use quick_xml::events::Event;
use serde_json::{Value, json};

use crate::cli::{case, column, run, run_on};

/// The name of each element, in a document that must be well formed.
fn elements(xml: &str) -> Result<Vec<String>> {
    let (mut reader, mut names) = (quick_xml::Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event()? {
            Event::Start(tag) | Event::Empty(tag) => {
                tag.attributes().try_for_each(|attribute| attribute.map(drop))?;
                names.extend(tag.split(' ').next().map(str::to_owned));
            }
            Event::Eof => return Ok(names),
            _ => {}
        }
    }
}

fn without(kind: &str, mut objects: Vec<Value>) -> Vec<Value> {
    objects.retain(|object| object["kind"] != kind);
    objects
}

#[test]
fn sarif_has_a_located_result_for_each_finding() -> Result<()> {
    let objects = case("hetzner-robot-node")?;
    let log = run_on(&objects, "check -o sarif")?.expect_code(1)?.json()?;
    let (results, rules) = (&log["runs"][0]["results"], &log["runs"][0]["tool"]["driver"]["rules"]);
    assert_eq!(column(results, "level"), json!(["error", "warning"]));
    let error = &results[0];
    assert_eq!(rules[error["ruleIndex"].as_u64().unwrap() as usize]["id"], error["ruleId"]);
    assert_eq!(
        error["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "cluster/app/PersistentVolumeClaim/data"
    );
    assert_eq!(
        error["partialFingerprints"]["primaryLocationLineHash"],
        "selected-node-lacks-driver/app/PersistentVolumeClaim/data"
    );

    let partial = run_on(&without("CSINode", objects), "check -o sarif")?.json()?;
    let notice = &partial["runs"][0]["invocations"][0]["toolExecutionNotifications"][0];
    assert!(notice["message"]["text"].as_str().unwrap().starts_with("Not checked: csinodes"));
    Ok(())
}

#[test]
fn junit_fails_as_the_status_does_and_skips_gaps() -> Result<()> {
    let (broken, healthy) = (case("hetzner-robot-node")?, case("healthy-regional-disk")?);
    for (objects, least, cases) in [
        (&broken, "error", "testcase failure testcase system-out"),
        (&broken, "warning", "testcase failure testcase failure"),
        (&broken, "never", "testcase system-out testcase system-out"),
        (&healthy, "error", "testcase"),
        (&without("CSINode", healthy.clone()), "error", "testcase skipped"),
    ] {
        let outcome = run_on(objects, &format!("check -o junit --fail-on {least}"))?;
        assert_eq!(elements(&outcome.stdout)?.join(" "), format!("testsuites testsuite {cases}"));
        let failures = cases.matches("failure").count();
        assert!(outcome.stdout.contains(&format!("failures=\"{failures}\"")));
        outcome.expect_code(i32::from(failures > 0))?;
    }
    Ok(())
}

#[test]
fn hostile_names_stay_text_in_every_format() -> Result<()> {
    let hostile = json!("x\u{1b}[2J\n\u{202e}\"/><evil>&]]>[a](b)").to_string();
    let text = json!(case("hetzner-robot-node")?).to_string();
    let text = text.replace("\"robot-1\"", &hostile).replace("\"data\"", &hostile);
    let objects: Vec<Value> = serde_json::from_str(&text)?;
    for (command, formats) in [
        ("check", "text json yaml sarif junit"),
        ("explain", "text json yaml"),
        ("nodes", "text wide json yaml"),
    ] {
        for format in formats.split(' ') {
            let out = run_on(&objects, &format!("{command} -o {format}"))?.stdout;
            assert!(out.contains("x�") && !out.contains(['\u{1b}', '\u{202e}']), "{format}: {out}");
            match format {
                "json" | "sarif" => drop(serde_json::from_str::<Value>(&out)?),
                "yaml" => drop(serde_saphyr::from_str::<Value>(&out)?),
                "junit" => assert!(!elements(&out)?.contains(&"evil".to_owned())),
                _ => assert!(!out.contains("2J\n")),
            }
        }
    }
    Ok(())
}

#[test]
fn a_workload_claim_or_volume_lists_its_pods() -> Result<()> {
    let explain = |target: &str| run(&format!("explain --demo -o json {target}"))?.json();
    let set = explain("sts/postgres")?;
    assert_eq!(column(&set["pods"], "name"), json!(["postgres-1", "postgres-0"]));
    assert_eq!(column(&set["pods"], "usableNodes"), json!([[], ["fsn1-a", "fsn1-b"]]));
    let next = &set["objects"][0]["next"];
    assert_eq!(next["feasibleNodes"], json!(["fsn1-a", "fsn1-b", "nbg1-a", "nbg1-b", "robot-1"]));
    assert_eq!(next["usableNodes"], json!(["fsn1-a", "fsn1-b", "nbg1-a", "nbg1-b"]));
    for target in ["pvc/data-postgres-0", "pv/pvc-4f1c9a"] {
        assert_eq!(explain(target)?["pods"], json!([set["pods"][1]]));
    }
    Ok(())
}

#[test]
fn a_crowd_with_one_cause_is_told_once() -> Result<()> {
    let mut objects = case("hetzner-robot-node")?;
    let is_waiting = |it: &&Value| it["kind"] == "Pod" && it["metadata"]["name"] == "db-0";
    let pod = objects.iter().find(is_waiting).unwrap().clone();
    objects.extend((1..200).map(|number| {
        let mut copy = pod.clone();
        copy["metadata"]["name"] = json!(format!("db-{number}"));
        copy
    }));
    let text = run_on(&objects, "explain")?.expect_code(1)?.stdout;
    assert_eq!(text.matches("error[").count(), 1, "{text}");
    assert!(text.contains("194 more wait for the same reason"), "{text}");

    let data = run_on(&objects, "explain -o json")?.json()?;
    assert_eq!((data["pods"].as_array().unwrap().len(), &data["abridged"]), (200, &json!(true)));
    assert_eq!(column(&data["pods"][0]["findings"][0]["blocks"], "name"), json!(["db-0"]));
    assert_eq!(data["findings"][0]["blocks"].as_array().unwrap().len(), 200);
    Ok(())
}

#[test]
fn nodes_tell_unread_from_absent() -> Result<()> {
    let states = |objects: &[Value]| {
        let nodes = run_on(objects, "nodes robot-1 -o json")?.expect_code(0)?.json()?;
        anyhow::Ok(column(&nodes["nodes"][0]["drivers"], "state"))
    };
    let objects = case("hetzner-robot-node")?;
    assert_eq!(states(&objects)?, json!(["absent"]));
    assert_eq!(states(&without("CSINode", objects.clone()))?, json!(["unknown"]));
    run_on(&without("Node", objects), "nodes")?.expect_code(2)?;
    Ok(())
}

#[test]
fn only_a_fresh_report_gives_the_agents_view() -> Result<()> {
    let driver = json!({"name": "csi.hetzner.cloud", "watched": true, "health": "Healthy"});
    for (beat, state, cell) in [
        ("2999-01-01T00:00:00Z", "fresh", "absent,agent:unregistered"),
        ("2001-01-01T00:00:00Z", "stale", "absent"),
    ] {
        let mut objects = case("hetzner-robot-node")?;
        objects.push(json!({
            "apiVersion": "voltopo.dev/v1alpha1", "kind": "NodeReport", "metadata": {"name": "robot-1"},
            "status": {"heartbeat": beat, "heartbeatSeconds": 600, "drivers": [driver]},
        }));
        let table = run_on(&objects, "nodes robot-1")?.stdout;
        assert!(table.split_whitespace().collect::<Vec<_>>().ends_with(&[state, cell]), "{table}");
        let story = run_on(&objects, "explain node/robot-1")?.stdout;
        assert_eq!(story.contains("by the agent: healthy"), state == "fresh", "{story}");
    }
    Ok(())
}

#[test]
fn a_pod_is_given_no_usable_node_on_trust() -> Result<()> {
    let explain = |kind| {
        let objects = without(kind, case("hetzner-robot-node")?);
        anyhow::Ok(run_on(&objects, "explain pod/db-0 -o json")?.json()?["pods"][0].take())
    };
    let blind = explain("PersistentVolumeClaim")?;
    assert_eq!(
        blind["verdict"],
        "Pending. Not checked: its volumes or the nodes could not be read."
    );
    assert_eq!(blind["nodes"], json!([]));
    let verdict = explain("CSINode")?["verdict"].to_string();
    assert!(verdict.contains("Not checked: whether its driver runs there"), "{verdict}");
    Ok(())
}

#[test]
fn a_deployment_has_its_pods_without_the_replica_set_between() -> Result<()> {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d", "controller": true});
    let pod = json!({"name": "web-5d-x", "labels": {"pod-template-hash": "5d"}, "ownerReferences": [owner]});
    let objects = [
        json!({"kind": "Deployment", "metadata": {"name": "web"}}),
        json!({"kind": "Pod", "metadata": pod}),
    ];
    let explained = run_on(&objects, "explain deploy/web -o json")?.json()?;
    assert_eq!(column(&explained["pods"], "name"), json!(["web-5d-x"]));
    Ok(())
}
