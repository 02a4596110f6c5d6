//! The plans of `move`, from files and on the example.

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::{Outcome, Program, fixture, read_objects};

use crate::cli::run;
use crate::fix::assert_says;

const TWO_ZONES: &str = "two-volumes-two-zones";

/// A merge patch for the object of a kind and name, which is made if there is none.
pub type Change = (&'static str, &'static str, Value);

/// Plans for `db-0` of a recorded case.
fn plan(case: &str, changes: &[Change], flags: &str) -> Result<Outcome> {
    plan_on(&format!("cases/{case}.yaml"), changes, &format!("pod/db-0 {flags}"))
}

pub fn plan_on(file: &str, changes: &[Change], arguments: &str) -> Result<Outcome> {
    run_on(file, changes, &format!("move {arguments}"))
}

pub fn run_on(file: &str, changes: &[Change], line: &str) -> Result<Outcome> {
    let mut objects = read_objects(fixture(file))?;
    for (kind, name, patch) in changes {
        let is_it = |it: &Value| it["kind"] == *kind && it["metadata"]["name"] == *name;
        if !objects.iter().any(is_it) {
            objects.push(json!({"kind": kind, "metadata": {"name": name}}));
        }
        objects.iter_mut().filter(|it| is_it(it)).for_each(|it| json_patch::merge(it, patch));
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let program = Program::plugin()?.args(["-n", "app", "-f", "-"]);
    program.args(line.split_whitespace()).stdin(list.to_string()).run()
}

fn size(name: &'static str, size: &str) -> Change {
    ("PersistentVolume", name, json!({"spec": {"capacity": {"storage": size}}}))
}

#[test]
fn the_fewest_bytes_move_and_by_snapshot_if_there_is_a_class() -> Result<()> {
    let driver = json!({"apiVersion": "snapshot.storage.k8s.io/v1", "driver": "ebs.csi.aws.com"});
    let snapshots = ("VolumeSnapshotClass", "ebs", driver);
    for (changes, claim, by) in [
        (vec![size("pv-data", "500Gi")], "logs", "copy"),
        (vec![size("pv-logs", "500Gi"), snapshots], "data", "snapshot"),
    ] {
        let moves = plan(TWO_ZONES, &changes, "-o json")?.expect_code(0)?.json()?["moves"].take();
        let [transfer] = &moves[0]["claims"].as_array().unwrap()[..] else { panic!("{moves:#}") };
        assert_eq!((&transfer["claim"]["name"], &transfer["by"]), (&json!(claim), &json!(by)));
    }
    Ok(())
}

#[test]
fn pods_that_share_a_disk_move_together() -> Result<()> {
    let uses = |claims: &[&str]| {
        let volume = |it| json!({"name": it, "persistentVolumeClaim": {"claimName": it}});
        Value::from_iter(claims.iter().map(volume))
    };
    let other = json!({
        "apiVersion": "v1", "metadata": {"namespace": "app"},
        "spec": {"containers": [{"name": "main"}], "volumes": uses(&["data", "logs"])},
    });
    let cordon = ("Node", "node-a", json!({"spec": {"unschedulable": true}}));
    let logs = json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["eu-west-1a"]}]},
    ]}}}});
    let changes = [
        ("Pod", "db-0", json!({"spec": {"volumes": uses(&["data"])}})),
        ("Pod", "other", other),
        ("PersistentVolume", "pv-logs", logs),
        cordon,
    ];
    let moves = plan(TWO_ZONES, &changes, "-o json")?.expect_code(0)?.json()?["moves"].take();
    let count = |field: &str| moves[0][field].as_array().map(Vec::len);
    assert_eq!((count("claims"), count("pods")), (Some(2), Some(2)), "{moves:#}");
    Ok(())
}

#[test]
fn what_cannot_be_moved_safely_is_refused_with_the_way_out() -> Result<()> {
    let refuses = |case, changes: &[_], flags, words: &str| {
        assert_says(&plan(case, changes, flags)?.expect_code(1)?, &[words]);
        anyhow::Ok(())
    };
    refuses("last-node-left-the-zone", &[], "", "no working node is known to reach the disk")?;
    refuses(TWO_ZONES, &[], "--by empty", "no other replica is ready")?;
    plan(TWO_ZONES, &[], "--by empty --force")?.expect_code(0)?;

    let nowhere = ("Pod", "db-0", json!({"spec": {"nodeSelector": {"pool": "none"}}}));
    refuses(TWO_ZONES, &[nowhere], "", "no move would help")?;

    let running = json!({
        "metadata": {"ownerReferences": null}, "spec": {"nodeName": "node-a"}, "status": {"phase": "Running"},
    });
    refuses(
        TWO_ZONES,
        &[("Pod", "db-0", running)],
        "--to-node node-b",
        "no controller would make",
    )?;

    let job = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "j", "controller": true}]);
    let running = json!({
        "metadata": {"ownerReferences": job}, "spec": {"nodeName": "node-a"}, "status": {"phase": "Running"},
    });
    refuses(TWO_ZONES, &[("Pod", "db-0", running)], "--to-node node-b", "belongs to a Job")?;

    let flux = json!({"metadata": {"labels": {
        "kustomize.toolkit.fluxcd.io/name": "db", "kustomize.toolkit.fluxcd.io/namespace": "flux",
    }}});
    let managed = [("PersistentVolumeClaim", "data", flux)];
    refuses(TWO_ZONES, &managed, "--access-mode RWOP", "--force-managed")?;
    let forced = plan(TWO_ZONES, &managed, "--access-mode RWOP --force-managed")?.expect_code(0)?;
    assert_says(&forced, &["ReadWriteOncePod"]);
    assert_says(&plan(TWO_ZONES, &[], "--class gp4")?.expect_code(2)?, &["did you mean gp3"]);
    Ok(())
}

#[test]
fn the_example_moves_in_memory() -> Result<()> {
    let moved = run("move pod/nats-1 -n queue --demo --yes")?.expect_code(0)?;
    assert_says(&moved, &["pod/nats-1 -n queue is running on", "in memory only"]);
    Ok(())
}

#[test]
fn a_plan_tells_of_damage_a_quota_and_a_safe_fix() -> Result<()> {
    let damaged = run("move pod/mysql-0 -n wiki --to-zone nbg1 --demo")?.expect_code(0)?;
    assert_says(&damaged, &["AT RISK", "it may be damaged"]);
    let mislabelled = run("move pod/prometheus-0 -n monitoring --demo")?.expect_code(1)?;
    assert_says(&mislabelled, &["safe fix of deprecated-topology-key"]);

    let claims = json!({"persistentvolumeclaims": "2"});
    let full = json!({
        "apiVersion": "v1", "metadata": {"namespace": "app"}, "status": {"hard": claims, "used": claims},
    });
    let limited = plan(TWO_ZONES, &[("ResourceQuota", "few", full)], "")?.expect_code(1)?;
    assert_says(&limited, &["ResourceQuota few is 1 short"]);
    Ok(())
}

#[test]
fn replicas_are_spread_with_the_fewest_moves_and_a_primary_stays() -> Result<()> {
    let places = |changes: &[Change], arguments: &str| {
        let arguments = format!("{arguments} -o json");
        let plan = plan_on("lifecycle/replicas-in-one-zone.yaml", changes, &arguments)?;
        let moves = plan.expect_code(0)?.json()?["moves"].take();
        let each = moves.as_array().unwrap().iter();
        anyhow::Ok(Value::from_iter(each.map(|it| json!([it["pods"][0]["name"], it["place"]]))))
    };
    let (b, c) = ("eu-west-1b", "eu-west-1c");
    assert_eq!(places(&[], "sts/pg --spread")?, json!([["pg-0", b], ["pg-1", c]]));
    let primary = [("Pod", "pg-0", json!({"metadata": {"labels": {"spilo-role": "master"}}}))];
    assert_eq!(places(&primary, "sts/pg --spread")?, json!([["pg-1", b], ["pg-2", c]]));
    let leaving = places(&primary, "--from-zone eu-west-1a")?;
    assert_eq!(leaving, json!([["pg-1", b], ["pg-2", c], ["pg-0", b]]));
    Ok(())
}

const ONE_ZONE: &str = "lifecycle/replicas-in-one-zone.yaml";

/// The same patch for each node outside the replicas' zone.
fn elsewhere(patch: &Value) -> Result<Vec<Change>> {
    let is_elsewhere = |it: &Value| {
        it["kind"] == "Node"
            && it["metadata"]["labels"]["topology.kubernetes.io/zone"] != "eu-west-1a"
    };
    let nodes = read_objects(fixture(ONE_ZONE))?.into_iter().filter(is_elsewhere);
    let name = |node: Value| &*node["metadata"]["name"].as_str().unwrap().to_owned().leak();
    Ok(nodes.map(|node| ("Node", name(node), patch.clone())).collect())
}

#[test]
fn a_spread_says_so_if_the_other_zones_are_closed_but_not_if_they_are_for_others() -> Result<()> {
    let cordoned = elsewhere(&json!({"spec": {"unschedulable": true}}))?;
    let refused = plan_on(ONE_ZONE, &cordoned, "sts/pg --spread")?.expect_code(1)?;
    assert_says(&refused, &["stays uneven", "cordoned"]);
    let taints = json!([{"key": "gpu", "effect": "NoSchedule"}]);
    let dedicated = elsewhere(&json!({"spec": {"taints": taints}}))?;
    assert_says(&plan_on(ONE_ZONE, &dedicated, "sts/pg --spread")?.expect_code(0)?, &["can stay"]);
    Ok(())
}

#[test]
fn a_set_takes_along_the_claim_of_a_replica_that_is_gone() -> Result<()> {
    let gone = [(
        "Pod",
        "pg-2",
        json!({"status": {"phase": "Succeeded"}, "metadata": {"ownerReferences": null}}),
    )];
    let plan = plan_on(ONE_ZONE, &gone, "sts/pg --to-zone eu-west-1b")?.expect_code(0)?;
    assert_says(&plan, &["3 disks", "move  pvc/data-pg-2"]);
    Ok(())
}

#[test]
fn a_budget_holds_an_unready_pod_unless_it_lets_those_go() -> Result<()> {
    let is_warned = |policy: &str| {
        let budget = json!({
            "apiVersion": "policy/v1", "metadata": {"namespace": "app"},
            "spec": {"minAvailable": 3, "selector": {}, "unhealthyPodEvictionPolicy": policy},
            "status": {"currentHealthy": 2, "desiredHealthy": 3, "disruptionsAllowed": 0},
        });
        let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
        let changes = [("PodDisruptionBudget", "all", budget), ("Pod", "pg-0", unready)];
        let plan = plan_on(ONE_ZONE, &changes, "pod/pg-0 --to-zone eu-west-1b")?.expect_code(0)?;
        anyhow::Ok(plan.stdout.contains("waits in vain"))
    };
    assert_eq!([is_warned("IfHealthyBudget")?, is_warned("AlwaysAllow")?], [true, false]);
    Ok(())
}

#[test]
fn a_disk_goes_only_where_the_next_pod_can() -> Result<()> {
    let line = "pod/pg-0 --to-zone eu-west-1b";
    let selector = json!({"nodeSelector": {"topology.kubernetes.io/zone": "eu-west-1a"}});
    let pin = json!({"nodeName": "node-a1"});
    for (spec, why) in [(pin, "template allows only"), (selector, "newer template's nodeSelector")]
    {
        let set = [("StatefulSet", "pg", json!({"spec": {"template": {"spec": spec}}}))];
        assert_says(&plan_on(ONE_ZONE, &set, line)?.expect_code(1)?, &[why]);
    }
    let pinned = |zone| json!({"spec": {"nodeSelector": {"topology.kubernetes.io/zone": zone}}});
    let turned = [
        ("Pod", "pg-0", pinned("eu-west-1a")),
        ("StatefulSet", "pg", json!({"spec": {"template": pinned("eu-west-1b")}})),
    ];
    plan_on(ONE_ZONE, &turned, line)?.expect_code(0)?;
    let foreign = [("Pod", "pg-0", json!({"spec": {"schedulerName": "volcano"}}))];
    assert_says(&plan_on(ONE_ZONE, &foreign, line)?, &["NOT proved", "another scheduler"]);
    Ok(())
}

#[test]
fn a_manifest_tells_its_reviewer_what_is_left_out_and_what_would_block_it() -> Result<()> {
    let budget = json!({
        "apiVersion": "policy/v1", "metadata": {"namespace": "app"},
        "spec": {"maxUnavailable": 0, "selector": {}},
    });
    let changes = [
        ("PodDisruptionBudget", "never", budget),
        (
            "PersistentVolumeClaim",
            "data-pg-2",
            json!({"metadata": {"finalizers": ["a.example/b"]}}),
        ),
        ("Pod", "pg-1", json!({"spec": {"nodeName": null}, "status": null})),
    ];
    let arguments = "--from-zone eu-west-1a -o manifest";
    let partial = plan_on(ONE_ZONE, &changes[..2], arguments)?.expect_code(1)?;
    assert_says(&partial, &["# BLOCKED: poddisruptionbudget/never", "# LEFT OUT: pod/pg-2"]);
    assert!(partial.stderr.contains("allows no eviction"), "{}", partial.stderr);
    let waiting = plan_on(ONE_ZONE, &changes[2..], arguments)?.expect_code(0)?;
    assert_says(&waiting, &["now 3 in eu-west-1a"]);
    Ok(())
}

#[test]
fn a_pod_goes_where_it_prefers() -> Result<()> {
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    let (zone, own) = ("topology.kubernetes.io/zone", json!({"matchLabels": {"team": "a"}}));
    let place = |spec: Value, neighbour: &str| {
        let nodes = read_objects(fixture("lifecycle/replicas-in-one-zone.yaml"))?;
        let node = nodes
            .iter()
            .find(|it| it["kind"] == "Node" && it["metadata"]["labels"][zone] == neighbour);
        let other = json!({
            "apiVersion": "v1", "metadata": {"namespace": "app", "labels": {"team": "a"}},
            "spec": {"nodeName": node.unwrap()["metadata"]["name"]}, "status": {"phase": "Running"},
        });
        let changes = [("Pod", "pg-0", json!({"spec": spec})), ("Pod", "other", other)];
        let plan = plan_on(
            "lifecycle/replicas-in-one-zone.yaml",
            &changes,
            "pod/pg-0 --from-zone eu-west-1a -o json",
        )?;
        anyhow::Ok(plan.expect_code(0)?.json()?["moves"][0]["place"].take())
    };
    let pods = json!({PREFERRED: [{"weight": 1, "podAffinityTerm": {"topologyKey": zone, "labelSelector": own}}]});
    let spread = json!([{"maxSkew": 1, "topologyKey": zone, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": own}]);
    for (near, far) in [("eu-west-1b", "eu-west-1c"), ("eu-west-1c", "eu-west-1b")] {
        let there =
            json!({"matchExpressions": [{"key": zone, "operator": "In", "values": [near]}]});
        let nodes = json!({PREFERRED: [{"weight": 1, "preference": there}]});
        assert_eq!(place(json!({"affinity": {"nodeAffinity": nodes}}), near)?, near);
        assert_eq!(place(json!({"affinity": {"podAffinity": pods}}), near)?, near);
        assert_eq!(place(json!({"affinity": {"podAntiAffinity": pods}}), near)?, far);
        assert_eq!(place(json!({"topologySpreadConstraints": spread}), near)?, far);
    }
    Ok(())
}

#[test]
fn a_plan_is_a_ticket_and_a_manifest() -> Result<()> {
    let plan = |flags: &str| {
        plan_on(
            "lifecycle/replicas-in-one-zone.yaml",
            &[],
            &format!("--from-zone eu-west-1a {flags}"),
        )
    };
    insta::assert_snapshot!(plan("-o markdown")?.expect_code(0)?.stdout);
    insta::assert_snapshot!(
        plan("-o manifest --window 2099-03-06T02:00Z/2h --max-downtime 1m")?.expect_code(0)?.stdout
    );
    assert_says(
        &plan("--window 2099-03-06T02:00Z/2h")?.expect_code(2)?,
        &["add --detach or -o manifest"],
    );
    assert_says(
        &plan("-o manifest --window 2099-03-06T02:00/2h")?.expect_code(2)?,
        &["with its offset"],
    );
    Ok(())
}

#[test]
fn the_node_that_is_left_may_be_named_as_kubectl_lists_it() -> Result<()> {
    let of = |flags| anyhow::Ok(plan(TWO_ZONES, &[], flags)?.stdout);
    assert_eq!(of("--from-node node/node-a -o json")?, of("--from-node node-a -o json")?);
    assert!(of("--from-node node/node-a")?.contains("pvc/"));
    Ok(())
}
