//! Moves that go well.

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::wait_until;

use super::{CLAIM, Lab, VOLUME, WORKLOAD};
use crate::fix::{assert_says, role};

#[test]
#[ignore = "needs a control plane"]
fn a_stranded_pod_gets_its_data_and_the_old_disk_is_kept_until_it_is_pruned() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let (old, claim) = (lab.volume()?, lab.get(CLAIM, "app/data-db-0")?);
    lab.cordon("a", true)?;
    lab.delete("Pod", "app/db-0")?;
    lab.wait("Pod", "app/db-0", |pod| pod["status"]["conditions"][0]["status"] == "False")?;
    let line = "move pod/db-0 -n app";
    assert_says(&lab.run("check --grace=0s", 1)?, &[&format!("kubectl voltopo {line}")]);
    assert_says(&lab.run("simulate drain a", 1)?, &["kubectl voltopo move "]);

    assert_says(&lab.run(&format!("{line} --dry-run"), 0)?, &["accepts every step"]);
    assert_says(&lab.run(line, 2)?, &["--yes"]);
    let mut rules = [role("reader-role.yaml")?, role("journal-role.yaml")?].concat();
    let reader = lab.voltopo()?.kubeconfig(lab.kubeconfig_with_rules("reader", &json!(rules))?);
    let refused = reader.args(line.split(' ')).arg("--yes").run()?.expect_code(2)?;
    assert_says(&refused, &["validatingadmissionpolicies", "volumesnapshots"]);
    assert_eq!((lab.proxy.writes(), lab.volume()?), (Vec::new(), old.clone()));

    rules.extend(role("move-role.yaml")?);
    let mover = lab.voltopo()?.kubeconfig(lab.kubeconfig_with_rules("mover", &json!(rules))?);
    let moved = mover.args(line.split(' ')).arg("--yes").run()?.expect_code(0)?;
    assert_says(&moved, &["by snapshot", "pod/db-0 -n app is", "on b"]);
    lab.assert_tidy()?;
    let kept =
        |it: &Value| json!([it["metadata"]["labels"], it["metadata"]["annotations"]["team"]]);
    assert_eq!(kept(&lab.get(CLAIM, "app/data-db-0")?), kept(&claim));
    assert_says(&lab.run(&format!("{line} --yes"), 0)?, &["Nothing to move"]);

    assert_says(&lab.run("undo --dry-run", 0)?, &["pod/db-0 will be STUCK there"]);

    let listing = lab.run("move --list -o json", 0)?.json()?;
    assert_eq!(
        (&listing["kept"][0]["volume"], &listing["kept"][0]["size"]),
        (&json!(old), &json!("1Gi"))
    );
    assert_says(&lab.run("move --prune pvc/data-db-0 --yes", 0)?, &["DELETES 1 disk"]);
    wait_until("the old disk to go", || Ok(lab.find(VOLUME, &old)?.is_none()))?;
    let undo = format!("undo {} --yes", listing["kept"][0]["id"].as_str().unwrap());
    assert_says(&lab.run(&undo, 2)?, &[&format!("pv/{old} is no longer kept")]);
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_claim_that_never_bound_is_made_again() -> Result<()> {
    let lab = Lab::with_workloads(&[])?;
    let mistaken = WORKLOAD.replace("NAME", "db").replace("slow", "typo").replace("Once", "Many");
    lab.load_yaml(&mistaken)?;
    lab.wait("Pod", "app/db-0", |pod| pod["status"]["conditions"][0]["status"] == "False")?;
    let moved = lab.run("move pod/db-0 -n app --class fast --access-mode RWO --yes", 0)?;
    assert_says(&moved, &["there is no old disk"]);
    let spec = &lab.get(CLAIM, "app/data-db-0")?["spec"];
    assert_eq!(
        json!([spec["storageClassName"], spec["accessModes"]]),
        json!(["fast", ["ReadWriteOnce"]])
    );
    assert!(lab.node_of("db-0")?.is_string());
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn many_move_at_once_and_replicas_take_turns() -> Result<()> {
    let lab = Lab::with_workloads(&["db", "queue"])?;
    let columns = "jsonpath={.metadata.name}={.status.currentHealthy};";
    let mut budgets =
        lab.kubectl()?.args(["get", "pdb", "-n", "app", "--watch", "-o", columns]).spawn()?;
    budgets.wait_for_output("queue=2;")?;
    let outcomes = lab.run("move --from-zone a --yes -o json", 0)?.json()?["outcomes"].take();
    assert_eq!(outcomes.as_array().map(Vec::len), Some(4));
    lab.await_replicas("queue")?;
    lab.assert_tidy()?;
    assert!(lab.list("Pod")?.iter().all(|pod| pod["spec"]["nodeName"] == "b"));
    let history = budgets.stdout()?;
    assert!(history.contains("db=1;") && !history.contains("=0;"), "{history}");

    let changed = lab.run("move --from-class slow --class fast -l app=db --yes", 0)?;
    assert_says(&changed, &["storageClassName: fast", "claim template"]);
    lab.assert_tidy()?;
    let classes = lab.list(CLAIM)?.into_iter().map(|it| it["spec"]["storageClassName"].clone());
    assert_eq!(Value::from_iter(classes), json!(["fast", "fast", "slow", "slow"]));

    let all = lab.run("move statefulset/db -n app --to-zone a --by empty --yes", 1)?;
    assert_says(&all, &["every replica of statefulset/db would start empty"]);
    let old = lab.volume()?;
    let emptied = lab.run("move pod/db-0 -n app --to-zone a --by empty --yes", 0)?;
    assert_says(&emptied, &["1 of 1 sibling ready"]);
    assert_eq!(lab.take_losses()?, ["app/data-db-0"]);
    let pruning = lab.run("move --prune --dry-run", 1)?;
    assert_says(&pruning, &[&format!("pv/{old} may be the only good copy")]);
    let warnings = lab.run("move --prune --dry-run -o json", 1)?.json()?["warnings"].to_string();
    assert!(warnings.contains(&format!("pv/{old} may be the only good copy")), "{warnings}");
    assert_eq!(lab.run("undo -o json", 2)?.json()?["undone"], false);
    assert_says(&lab.run("undo --yes", 0)?, &["is lost to the pod"]);
    assert_eq!(
        (lab.take_losses()?.len(), lab.volume()?, lab.node_of("db-0")?),
        (1, old, json!("b"))
    );
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn the_dashboard_moves_a_volume_and_takes_that_back() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let old = lab.volume()?;
    lab.cordon("a", true)?;
    lab.delete("Pod", "app/db-0")?;
    let mut terminal = lab.voltopo()?.args(["--grace", "0s"]).in_terminal(120, 36)?;
    terminal.see("1 pod blocked")?;
    terminal.press("4/db-0\rm")?;
    terminal.see("✓ b  no running pod stops")?;
    let mut agree = |keys, plan, journal| {
        terminal.press(keys)?;
        terminal.see(plan)?;
        terminal.see("type yes")?;
        terminal.press("yes\r")?;
        terminal.see("✓ Moved.")?;
        terminal.press("\r6")?;
        terminal.see(journal)
    };
    agree("\r", "by snapshot", "u shows how")?;
    assert_eq!(lab.node_of("db-0")?, "b");
    lab.assert_tidy()?;

    lab.cordon("a", false)?;
    agree("u", "is lost to the pod", "state    undone")?;
    assert_eq!(lab.volume()?, old);
    Ok(())
}
