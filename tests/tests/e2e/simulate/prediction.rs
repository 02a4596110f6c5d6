//! Exactly the pods that are predicted as stranded stay Pending under the real scheduler.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use voltopo_tests::{ControlPlane, qualified_name, roomy_cluster, seeds, wait_for};

#[test]
#[ignore = "needs a control plane"]
fn drains_and_removals_strand_the_predicted_pods() -> Result<()> {
    seeds(1..=1)?.try_for_each(|seed| comes_true(seed).with_context(|| format!("seed {seed}")))
}

fn comes_true(seed: u64) -> Result<()> {
    let mut plane = ControlPlane::start()?;
    plane.load(&roomy_cluster(seed))?;
    plane.start_scheduler()?;
    settle(&plane)?;

    // A removal follows the drain, so it also meets nodes that were cordoned beforehand.
    let node = |offset: u64| format!("n{:02}", (seed + offset) % 10);
    for (action, nodes) in
        [("drain", [node(0), node(3), node(4)]), ("remove", [node(1), node(2), node(7)])]
    {
        let predicted =
            plane.voltopo()?.args(["simulate", action, "-o", "json"]).args(&nodes).run()?;
        let report = predicted.json()?;
        // Where the made-up driver keeps its data is not known, which only a removal must ask.
        let (gaps, is_removal) = (&report["notChecked"], action == "remove");
        ensure!(gaps.as_array().map(Vec::len) == Some(is_removal.into()), "{report:#}");
        ensure!(gaps.to_string().contains("keep data off the nodes") == is_removal, "{report:#}");
        ensure!(report["blocked"] == json!([]), "{report:#}");
        let pods = plane.list("Pod")?;
        let evicted: Vec<&Value> = pods
            .iter()
            .filter(|pod| nodes.iter().any(|node| pod["spec"]["nodeName"] == *node))
            .collect();
        let listed = |list: &str, pod: &Value| {
            report[list]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| it["name"] == pod["metadata"]["name"])
        };
        let stranded = identities(evicted.iter().copied().filter(|pod| listed("stranded", pod)));
        ensure!(
            evicted.iter().all(|pod| listed("stranded", pod) != listed("moved", pod)),
            "{report:#}"
        );
        predicted.expect_code(i32::from(is_removal || !stranded.is_empty()))?;

        // A scheduler that starts afresh cannot see a new pod before it sees the nodes change.
        plane.stop_scheduler();
        nodes.iter().try_for_each(|node| take_out(&plane, action, node))?;
        evicted.iter().try_for_each(|pod| recreate(&plane, pod))?;
        plane.start_scheduler()?;
        let pending = identities(settle(&plane)?.iter());

        println!("seed {seed}, {action}: {} evicted, {} stranded", evicted.len(), stranded.len());
        ensure!(
            stranded == pending,
            "{action}: predicted {stranded:?}, and {pending:?} stayed Pending\n{report:#}"
        );
        ensure!(
            seed != 1 || (1..evicted.len()).contains(&stranded.len()),
            "too few of either kind to tell"
        );
    }
    Ok(())
}

/// The pods' names. Which of some rivals gets the last place is chance, so they go by their app.
fn identities<'p>(pods: impl Iterator<Item = &'p Value>) -> Vec<String> {
    let identity = |pod: &Value| {
        let (metadata, labels) = (&pod["metadata"], &pod["metadata"]["labels"]);
        if labels["rivals"].is_null() { &metadata["name"] } else { &labels["app"] }.to_string()
    };
    let mut all: Vec<String> = pods.map(identity).collect();
    all.sort();
    all
}

fn take_out(plane: &ControlPlane, action: &str, node: &str) -> Result<()> {
    if action == "remove" {
        return plane.delete("Node", node).map(drop);
    }
    plane.kubectl()?.args(["cordon", node]).run()?.expect_code(0)?;
    // The node controller would add this, and would also evict from nodes that have no kubelet.
    let taint = "node.kubernetes.io/unschedulable:NoSchedule";
    plane.kubectl()?.args(["taint", "node", node, taint]).run()?.expect_code(0).map(drop)
}

/// Does what a StatefulSet's controller does.
fn recreate(plane: &ControlPlane, pod: &Value) -> Result<()> {
    let (old, mut spec) = (&pod["metadata"], pod["spec"].clone());
    plane.delete("Pod", &qualified_name(old))?;
    spec["nodeName"] = json!("");
    let metadata = json!({
        "namespace": old["namespace"],
        "name": old["name"],
        "labels": old["labels"],
        "ownerReferences": old["ownerReferences"],
    });
    plane
        .create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
        .map(drop)
}

/// Deletes and returns the pods that stay Pending even when tried again after all others.
fn settle(plane: &ControlPlane) -> Result<Vec<Value>> {
    let refused = |pod: &Value| pod["status"]["conditions"][0]["reason"] == "Unschedulable";
    let mut before = usize::MAX;
    loop {
        let pending = wait_for("a verdict on every pod", || {
            let mut pods = plane.list("Pod")?;
            pods.retain(|pod| pod["spec"]["nodeName"].is_null());
            Ok(pods.iter().all(refused).then_some(pods))
        })?;
        if pending.len() == before {
            for pod in &pending {
                plane.delete("Pod", &qualified_name(&pod["metadata"]))?;
            }
            return Ok(pending);
        }
        before = pending.len();
        pending.iter().try_for_each(|pod| recreate(plane, pod))?;
    }
}
