//! What the chart renders, with no cluster.

use std::{env, fs};

use anyhow::Result;
use serde_json::{Value, json};
use voltopo::drivers;
use voltopo_tests::{Program, fixture, objects, read_objects};

use super::helm;

pub fn rendered(values: &[&str]) -> Result<Vec<Value>> {
    let template = helm("template voltopo -n ops --kube-version 1.30.0", values)?;
    let mut all = objects(&template.run()?.expect_code(0)?.stdout)?;
    all.retain(|object| !object.is_null());
    Ok(all)
}

/// Helm reads nothing outside a chart's folder, and links do not survive every checkout.
#[test]
fn the_charts_files_are_copies_of_those_in_deploy() -> Result<()> {
    let deploy = fixture("../../deploy");
    for copy in fs::read_dir(deploy.join("chart/files"))? {
        let (copy, name) = copy.map(|it| (it.path(), it.file_name()))?;
        let places = [deploy.join(&name), deploy.join("serve").join(&name)];
        let original = places.into_iter().find(|it| it.exists()).unwrap();
        if env::var_os("VOLTOPO_REWRITE").is_some() {
            fs::copy(&original, &copy)?;
        }
        let is_same = fs::read(original)? == fs::read(&copy)?;
        assert!(is_same, "{} is stale: run this test with VOLTOPO_REWRITE=1", copy.display());
    }
    let chart = &read_objects(deploy.join("chart/Chart.yaml"))?[0];
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
    Ok(())
}

#[test]
fn the_drivers_that_are_warned_of_are_the_zonal_ones() -> Result<()> {
    let values = &read_objects(fixture("../../deploy/chart/values.yaml"))?[0];
    let names = values["admissionWarnings"]["zonalDrivers"].as_array().unwrap();
    assert_eq!(json!(names), json!(std::collections::BTreeSet::from_iter(drivers::zonal())));

    let template = fs::read_to_string(fixture("../../deploy/chart/templates/warnings.yaml"))?;
    let in_tree = std::collections::BTreeSet::from_iter(drivers::zonal_in_tree());
    let in_tree = Vec::from_iter(in_tree.iter().map(|it| format!("{it:?}"))).join(" ");
    let keys = format!("{:?}", drivers::ZONE_PARAMETERS).replace('"', "'");
    for list in [format!(":= list {in_tree} }}}}"), keys] {
        assert!(template.contains(&list), "the template lacks {list}");
    }
    Ok(())
}

#[test]
#[ignore = "needs Helm"]
fn the_charts_agent_is_the_one_that_the_plugin_prints() -> Result<()> {
    let comparable = |mut objects: Vec<Value>| {
        for labels in objects.iter_mut().filter_map(|it| it["metadata"]["labels"].as_object_mut()) {
            labels.retain(|key, _| key == "app.kubernetes.io/name");
        }
        objects.sort_by_key(|object| object["kind"].to_string());
        objects
    };
    let chart = rendered(&[
        "controller.enabled=false,roles.enabled=false",
        "image.repository=example/a",
        "image.tag=7",
    ])?;
    let manifest = Program::plugin()?.args("agent manifest -n ops --image example/a:7".split(' '));
    assert_eq!(comparable(chart), comparable(objects(&manifest.run()?.expect_code(0)?.stdout)?));
    Ok(())
}

#[test]
#[ignore = "needs Helm"]
fn each_value_reaches_its_field_and_a_mistaken_one_is_refused() -> Result<()> {
    let all = rendered(&[
        "imagePullSecrets[0].name=key,agent.kubeletDir=/data/k,agent.seLinuxType=spc_t",
        "agent.priorityClassName=high,controller.tolerations[0].key=infra",
        "controller.resources.limits.memory=1Gi,agent.nodeInfoDrivers={a.example,b.example}",
        "serviceMonitor.enabled=true,prometheusRule.enabled=true,prometheusRule.labels.team=a",
        "prometheusRule.docsURL=https://wiki.example/v/,grafanaDashboard.enabled=true",
        "controller.podAnnotations.team=a,agent.podAnnotations.team=b",
        "controller.affinity.podAffinity.x=1,agent.affinity.podAffinity.x=2",
        // What YAML makes of a bare `off`.
        "controller.fix=false",
    ])?;
    let of_kind = |kind: &str| all.iter().find(|it| it["kind"] == kind).unwrap();
    let [agent, controller] =
        ["DaemonSet", "Deployment"].map(|it| &of_kind(it)["spec"]["template"]["spec"]);
    let arguments =
        ["--host-root=/host", "--kubelet-dir=/data/k", "--node-info=a.example,b.example"];
    let file = |name| fs::read_to_string(fixture(&format!("../../deploy/serve/{name}")));
    let rules =
        &objects(&file("alerts.rules")?.replace(": docs/", ": https://wiki.example/v/"))?[0];
    for (found, expected) in [
        (&agent["imagePullSecrets"], json!([{"name": "key"}])),
        (&controller["imagePullSecrets"], json!([{"name": "key"}])),
        (&of_kind("Deployment")["spec"]["template"]["metadata"]["annotations"]["team"], json!("a")),
        (&of_kind("DaemonSet")["spec"]["template"]["metadata"]["annotations"]["team"], json!("b")),
        (&controller["affinity"], json!({"podAffinity": {"x": 1}})),
        (&agent["affinity"]["podAffinity"], json!({"x": 2})),
        (&agent["priorityClassName"], json!("high")),
        (&agent["containers"][0]["args"], json!(arguments)),
        (&agent["containers"][0]["securityContext"]["seLinuxOptions"]["type"], json!("spc_t")),
        (&controller["tolerations"], json!([{"key": "infra"}])),
        (&controller["containers"][0]["resources"]["limits"], json!({"memory": "1Gi"})),
        (&of_kind("ServiceMonitor")["spec"]["endpoints"][0]["honorLabels"], json!(true)),
        (&of_kind("PrometheusRule")["metadata"]["labels"]["team"], json!("a")),
        (&of_kind("PrometheusRule")["spec"], rules.clone()),
        (&of_kind("ConfigMap")["metadata"]["labels"]["grafana_dashboard"], json!("1")),
        (&of_kind("ConfigMap")["data"]["voltopo.json"], json!(file("grafana.json")?)),
    ] {
        assert_eq!(*found, expected);
    }
    assert!(
        !controller.to_string().contains("--fix") && !controller.to_string().contains("--moves")
    );
    assert!(agent["affinity"]["nodeAffinity"].is_object());

    let from_file = helm("template voltopo --values -", &[])?.stdin("image: {tag: 20261229}");
    assert!(from_file.run()?.expect_code(0)?.stdout.contains("voltopo-agent:20261229\""));

    for mistake in ["controller.fix=disruptive", "controller.fixes=safe", "agent.kubeletDir=k"] {
        let refusal = helm("template voltopo", &[mistake])?.run()?.expect_code(1)?.stderr;
        assert!(refusal.contains("schema"), "{mistake}: {refusal}");
    }
    helm("lint --strict", &[])?.run()?.expect_code(0).map(drop)
}

#[test]
#[ignore = "needs promtool"]
fn the_alerts_fire_when_they_should() -> Result<()> {
    let promtool = Program::tool("promtool")?.args(["test", "rules"]);
    promtool.arg(fixture("alerts.yaml")).run()?.expect_code(0).map(drop)
}

#[test]
#[ignore = "needs Helm"]
fn the_controller_may_change_every_hold_and_no_other_policy() -> Result<()> {
    let all = rendered(&["controller.moves=true"])?;
    let role = all.iter().find(|it| {
        it["metadata"]["name"] == "voltopo-controller-moves" && it["kind"] == "ClusterRole"
    });
    let rules = role.unwrap()["rules"].as_array().unwrap().iter();
    let of_policies = rules.filter(|it| it["apiGroups"][0] == "admissionregistration.k8s.io");
    let names = json!(Vec::from_iter(voltopo::procedure::moves::manifests::possible_holds()));
    assert_eq!(
        Value::from_iter(of_policies.map(|it| json!([it["verbs"], it["resourceNames"]]))),
        json!([[["get", "create"], null], [["patch", "delete"], names]])
    );
    Ok(())
}
