//! Several moves that were agreed to at once: their plan, their interruption and their report.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::{Api, StandIn, definition};

use super::Lab;
use crate::fix::assert_says;

const RETIRE: &str = "move --from-zone a --parallel 1 --reason CHG-7";

#[test]
#[ignore = "needs a control plane"]
fn a_killed_batch_goes_on_and_ends_in_a_report() -> Result<()> {
    let lab = Lab::with_workloads(&["db", "queue"])?;
    let ticket = lab.run(&format!("{RETIRE} -o markdown"), 0)?;
    assert_says(
        &ticket,
        &[
            "## Volume moves: CHG-7",
            "4 disks, 4Gi, in 4 waves",
            "now 2 in a; then 2 in b",
            "dry run",
        ],
    );
    assert_eq!(lab.run(&format!("{RETIRE} -o markdown"), 0)?.stdout, ticket.stdout);

    lab.kill_move(
        lab.proxy.hold_at("/eviction", || lab.program(&format!("{RETIRE} --yes"))?.spawn())?,
    )?;
    assert_says(&lab.run("move --list", 0)?, &["a batch of 4 moves", "CHG-7"]);
    assert_says(&lab.run("fix --resume --yes", 0)?, &["Nothing is half made"]);
    let other = lab.run("move pod/queue-0 -n app --to-zone b --yes", 0)?;
    assert_says(&other, &["Z app/data-queue-0  done  evict pod/queue-0", "has 2 moves left"]);

    let report = lab.run("move --resume --yes -o markdown", 0)?;
    assert_says(&report, &["DOWNTIME", "db-1=", "queue-1="]);
    for pod in ["db-0", "db-1", "queue-0", "queue-1"] {
        assert_eq!(lab.node_of(pod)?, "b");
    }
    let runs = lab.run("undo --list -o json", 0)?.json()?["entries"].take();
    let seen = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["user"], it["reason"], it["batch"].is_string()]));
    let (of_batch, alone) = (json!(["admin", "CHG-7", true]), json!(["admin", null, false]));
    assert_eq!(Value::from_iter(seen), json!([of_batch, alone, of_batch, of_batch]));
    lab.assert_tidy()?;

    assert_says(&lab.run("move --prune --older-than 7d --yes", 0)?, &["No old disk"]);
    assert_says(&lab.run("move --prune --older-than 0s --yes", 0)?, &["DELETES 4 disks"]);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_resumed_batch_stops_no_replica_while_the_one_before_is_unwell() -> Result<()> {
    let lab = Lab::with_replicas(3, &["db"], &["a", "b"])?;
    let next = lab.uid_of("db-1")?;
    let moving = || lab.program(&format!("{RETIRE} --yes"))?.spawn();
    let swap = "DELETE /api/v1/namespaces/app/persistentvolumeclaims/data-db-0";
    lab.kill_move(lab.proxy.hold_at(swap, moving)?)?;
    lab.disks().fails_to_mount = true;
    let resumed = lab.run("move --resume --yes --timeout 15s", 1)?;
    assert_says(&resumed, &["unverified", "not ready after the move before it"]);
    assert_eq!(lab.uid_of("db-1")?, next);
    Ok(())
}

/// What CloudNativePG does once its target primary has changed.
fn switch_over(api: &Api) -> Result<()> {
    let status = api.get("Cluster", "app/db")?["status"].take();
    let (old, new) =
        (status["currentPrimary"].as_str().unwrap(), status["targetPrimary"].as_str().unwrap());
    for (pod, role) in
        [(old, "replica"), (new, "primary")].into_iter().skip(usize::from(old == new))
    {
        let labels = json!({"cnpg.io/cluster": "db", "cnpg.io/instanceRole": role});
        api.patch("Pod", &format!("app/{pod}"), &json!({"metadata": {"labels": labels}}))?;
    }
    if old != new {
        api.patch_status(
            "Cluster",
            "app/db",
            &json!({"currentPrimary": new, "phase": "Cluster in healthy state"}),
        )?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_primary_moves_last_and_only_once_it_is_a_replica() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let mut clusters = definition("Cluster", "postgresql.cnpg.io", "v1");
    clusters["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    lab.load(&[clusters, json!({
        "apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "metadata": {"namespace": "app", "name": "db"},
        "status": {"currentPrimary": "db-0", "targetPrimary": "db-0"},
    })])?;
    switch_over(&lab)?;
    let _operator = StandIn::<()>::start(&lab, Duration::from_secs(1), |(), api| switch_over(api))?;

    lab.proxy.writes();
    assert_says(&lab.run("move --from-zone a --yes", 0)?, &["CloudNativePG switches over first"]);
    let paths =
        lab.proxy.writes().into_iter().map(|it| it.split([' ', '?']).nth(1).unwrap().to_owned());
    let steps = paths.filter(|it| it.ends_with("/eviction") || it.ends_with("/status"));
    let mut steps = Vec::from_iter(steps.map(|it| it.split("/app/").nth(1).unwrap().to_owned()));
    steps.dedup();
    assert_eq!(steps, ["pods/db-1/eviction", "clusters/db/status", "pods/db-0/eviction"]);
    assert_eq!(lab.get("Cluster", "app/db")?["status"]["currentPrimary"], "db-1");
    lab.assert_tidy()
}
