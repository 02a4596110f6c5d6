//! A move locks only its own objects, and holds only its own pod.

use anyhow::Result;
use serde_json::{Value, json};

use super::{HOLDS, Lab, WORKLOAD};
use crate::fix::assert_says;

fn move_of(pod: &str) -> String {
    format!("move pod/{pod} -n app --to-zone b --yes")
}

#[test]
#[ignore = "needs a control plane"]
fn a_fix_and_another_move_do_not_wait_for_a_move() -> Result<()> {
    let lab = Lab::with_workloads(&["db", "queue"])?;
    let first = lab.move_until("/eviction", "")?;

    let default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    for class in ["slow", "fast"] {
        lab.patch("StorageClass", class, &json!({"metadata": {"annotations": default}}))?;
    }
    let direct = |line: &str| lab.voltopo()?.args(line.split(' ')).run()?.expect_code(0);
    assert_says(&direct("fix --grace=0s --yes")?, &["fixed[multiple-default-classes]"]);
    assert_says(&direct(&move_of("queue-0"))?, &["moved  pvc/data-queue-0"]);

    // Another replica of the same workload has to wait.
    let mut sibling = lab.voltopo()?.args(move_of("db-1").split(' ')).spawn()?;
    sibling.wait_for_output("for the repair by")?;
    sibling.signal("INT")?;
    sibling.finish()?;
    lab.proxy.release(true);
    first.finish()?.expect_code(0)?;
    assert_eq!((lab.node_of("db-0")?, lab.node_of("db-1")?), (json!("b"), json!("a")));
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_killed_move_is_resumed_while_another_runs() -> Result<()> {
    let lab = Lab::with_workloads(&["db", "queue"])?;
    let allow = |pods: u8| {
        lab.patch("PodDisruptionBudget", "app/queue", &json!({"spec": {"maxUnavailable": pods}}))
    };
    allow(0)?;
    let mut running = lab.voltopo()?.args(move_of("queue-0").split(' ')).spawn()?;
    running.wait_for_output("may not be evicted now")?;
    drop(lab.move_until("/eviction", "")?);
    lab.proxy.release(true);

    let resumed = lab.voltopo()?.args(["move", "--resume", "--yes"]).run()?.expect_code(0)?;
    assert_says(&resumed, &["moved  pvc/data-db-0"]);
    assert!(!resumed.stdout.contains("queue"), "{}", resumed.stdout);
    allow(1)?;
    running.finish()?.expect_code(0)?;
    assert_eq!((lab.node_of("db-0")?, lab.node_of("queue-0")?), (json!("b"), json!("b")));
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_sibling_that_dies_comes_back_during_the_move() -> Result<()> {
    let lab = Lab::with_workloads(&["queue"])?;
    let ordered = lab.run(&format!("{} --dry-run", move_of("queue-0")), 0)?;
    assert_says(&ordered, &["is OrderedReady", "would not replace pod/queue-1"]);

    lab.cordon("b", true)?;
    let parallel = WORKLOAD.replace("replicas: 2", "replicas: 2\n  podManagementPolicy: Parallel");
    lab.load_yaml(&parallel.replace("NAME", "db"))?;
    lab.await_replicas("db")?;
    lab.cordon("b", false)?;
    let (evicted, lost) = (lab.uid_of("db-0")?, lab.uid_of("db-1")?);
    // Not within the swap: for the instant in which a claim is missing, a StatefulSet makes no pod.
    let moving = lab.move_until("/eviction", "")?;
    lab.wait("Pod", "app/db-0", |pod| pod["metadata"]["uid"] != evicted)?;
    lab.delete("Pod", "app/db-1")?;
    let is_back =
        |pod: &Value| pod["metadata"]["uid"] != lost && pod["status"]["phase"] == "Running";
    lab.wait("Pod", "app/db-1", is_back)?;
    assert_eq!((lab.list(HOLDS[0])?.len(), lab.node_of("db-0")?), (1, Value::Null));

    lab.proxy.release(true);
    let moved = moving.finish()?.expect_code(0)?;
    assert!(!moved.stdout.contains("OrderedReady"), "{}", moved.stdout);
    assert_eq!(lab.node_of("db-0")?, "b");
    lab.assert_tidy()
}
