//! What `simulate` says that the API server would refuse, it does refuse.

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::{ControlPlane, fixture, read_objects};

fn blocked(report: &Value) -> Vec<&str> {
    report["blocked"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["name"].as_str())
        .collect()
}

fn hetzner_cluster() -> Result<ControlPlane> {
    let plane = ControlPlane::start()?;
    plane.load_file(fixture("live/hetzner-cluster.yaml"))?;
    Ok(plane)
}

#[test]
#[ignore = "needs a control plane"]
fn the_server_refuses_the_predicted_evictions() -> Result<()> {
    let plane = hetzner_cluster()?;
    // A pod's name, phase and readiness; then its budgets' number, policy, allowance and health.
    let cases = [
        ("allowed", "Running", "True", 1, "IfHealthyBudget", 1, 3),
        ("exhausted", "Running", "True", 1, "IfHealthyBudget", 0, 2),
        ("pending", "Pending", "False", 1, "IfHealthyBudget", 0, 1),
        ("sick-among-healthy", "Running", "False", 1, "IfHealthyBudget", 0, 2),
        ("sick-among-sick", "Running", "False", 1, "IfHealthyBudget", 0, 1),
        ("sick-and-waived", "Running", "False", 1, "AlwaysAllow", 0, 1),
        ("twice-covered", "Running", "True", 2, "IfHealthyBudget", 1, 3),
    ];
    let mut refused = Vec::new();
    for (name, phase, ready, budgets, policy, allowed, healthy) in cases {
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": true});
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"namespace": "guarded", "name": name, "labels": {"app": name}, "ownerReferences": [owner]},
            "spec": {"nodeName": "robot-1", "containers": [{"name": "main", "image": "none"}]},
            "status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]},
        });
        let budget = |index| {
            json!({
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"namespace": "guarded", "name": format!("{name}-{index}")},
                "spec": {"selector": {"matchLabels": {"app": name}}, "minAvailable": 2, "unhealthyPodEvictionPolicy": policy},
                "status": {"observedGeneration": 1, "disruptionsAllowed": allowed, "currentHealthy": healthy, "desiredHealthy": 2, "expectedPods": 3},
            })
        };
        plane.load(&(0..budgets).map(budget).chain([pod]).collect::<Vec<_>>())?;
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
        let path = format!("/api/v1/namespaces/guarded/pods/{name}/eviction?dryRun=All");
        if let Err(refusal) = plane.request("POST", &path, Some(&eviction)) {
            assert!(format!("{refusal:#}").to_lowercase().contains("budget"), "{refusal:#}");
            refused.push(name);
        }
    }
    let drain = plane.voltopo()?.args(["simulate", "drain", "robot-1", "-o", "json"]).run()?;
    assert_eq!(refused, ["exhausted", "sick-among-sick", "twice-covered"]);
    assert_eq!(blocked(&drain.expect_code(1)?.json()?), refused);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn the_server_refuses_the_predicted_changes() -> Result<()> {
    let plane = hetzner_cluster()?;
    let objects = read_objects(fixture("live/shop.yaml"))?;
    plane.load(&objects)?;
    let apply = |manifest: &Value| {
        let arguments = ["simulate", "apply", "-", "-o", "json"];
        plane.voltopo()?.args(arguments).stdin(manifest.to_string()).run()?.json()
    };

    // The defaults that the server has filled in are no change.
    let again = apply(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?;
    assert!(
        again.as_object().is_some_and(|lists| lists.values().all(|list| *list == json!([]))),
        "{again:#}"
    );

    let zones = "/spec/nodeAffinity/required/nodeSelectorTerms/0/matchExpressions/0";
    let edits = [
        ("StorageClass", "/volumeBindingMode", json!("Immediate"), true),
        (
            "StorageClass",
            "/allowedTopologies/0/matchLabelExpressions/0/values",
            json!(["nbg1"]),
            false,
        ),
        ("PersistentVolume", &format!("{zones}/values"), json!(["elsewhere"]), true),
        ("PersistentVolume", &format!("{zones}/key"), json!("topology.kubernetes.io/zone"), false),
        ("PersistentVolumeClaim", "/spec/storageClassName", json!("other"), true),
        ("PersistentVolumeClaim", "/spec/accessModes", json!(["ReadWriteMany"]), true),
        (
            "StatefulSet",
            "/spec/volumeClaimTemplates/0/spec/resources/requests/storage",
            json!("2Gi"),
            true,
        ),
        ("StatefulSet", "/spec/replicas", json!(2), false),
    ];
    for (kind, field, value, immutable) in edits {
        let mut manifest =
            objects.iter().find(|object| object["kind"] == kind).cloned().unwrap_or_default();
        *manifest.pointer_mut(field).unwrap_or_else(|| panic!("no {field}")) = value;
        let really = plane
            .kubectl()?
            .args(["apply", "--dry-run=server", "-f", "-"])
            .stdin(manifest.to_string());
        really.run()?.expect_code(i32::from(immutable))?;
        assert_eq!(blocked(&apply(&manifest)?).len(), usize::from(immutable), "{kind} {field}");
    }
    Ok(())
}
