use serde_json::{Value, json};
use voltopo::objects::{Kind, Objects, Ref};

use super::*;
use crate::dashboard::content::Subject;

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";

fn decoded(objects: Vec<(Kind, Value)>) -> Objects {
    objects.iter().map(|(kind, it)| kind.decode_value(it).unwrap()).collect()
}

/// Each workload has a replica on each of its nodes, with a disk that the label `key` pins there.
async fn grid(nodes: usize, key: &str, workloads: &[Vec<usize>]) -> User {
    let labels = |node: usize| json!({HOST: format!("n{node:04}"), ZONE: format!("z{}", node % 3)});
    let ready = json!([{"type": "Ready", "status": "True"}]);
    let node = |node| {
        let metadata = json!({"name": labels(node)[HOST], "labels": labels(node)});
        let room = json!({"pods": "110"});
        let status = json!({"conditions": ready, "allocatable": room});
        (Kind::Node, json!({"metadata": metadata, "status": status}))
    };
    let mut objects = (0..nodes).map(node).collect_vec();
    for (set, nodes) in workloads.iter().enumerate() {
        for (ordinal, node) in nodes.iter().enumerate() {
            let name = format!("db{set:04}-{ordinal}");
            let owner =
                json!({"kind": "Database", "name": format!("db{set:04}"), "controller": true});
            let term = json!({"key": key, "operator": "In", "values": [labels(*node)[key]]});
            let bound = json!({"pv.kubernetes.io/bind-completed": "yes"});
            objects.extend([
                (Kind::Pod, json!({
                    "metadata": {"namespace": "app", "name": name, "ownerReferences": [owner]},
                    "spec": {
                        "nodeName": labels(*node)[HOST],
                        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}],
                    },
                    "status": {"phase": "Running", "conditions": ready},
                })),
                (Kind::PersistentVolumeClaim, json!({
                    "metadata": {"namespace": "app", "name": name, "annotations": bound},
                    "spec": {"volumeName": name}, "status": {"phase": "Bound"},
                })),
                (Kind::PersistentVolume, json!({"metadata": {"name": name}, "spec": {
                    "capacity": {"storage": "10Gi"}, "claimRef": {"namespace": "app", "name": name},
                    "local": {"path": format!("/{name}")},
                    "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [term]}]}},
                }})),
            ]);
        }
    }
    let mut user = User::start(false, |snapshot| snapshot.objects = decoded(objects)).await;
    user.press("2").see("WORKLOAD").await;
    user
}

fn line(screen: &str, name: &str) -> String {
    let line = screen.lines().find(|line| line.contains(name));
    line.unwrap_or_else(|| panic!("no {name} in\n{screen}")).split_whitespace().join(" ")
}

#[tokio::test]
async fn what_one_zone_would_take_is_marked_and_comes_first() {
    let mut workloads = vec![vec![0, 1, 2]; 1000];
    workloads[700] = vec![0, 3, 6];
    workloads[800] = vec![1, 4, 2];
    workloads[900] = vec![0, 1];
    let mut user = grid(300, ZONE, &workloads).await;
    let screen = user.screen();
    assert!(line(&screen, "WORKLOAD").contains("ONE ZONE z0 z1 z2"), "{screen}");
    assert!(line(&screen, "disks").contains("1001 (9.7Ti) 1000 (9.7Ti) 998 (9.7Ti)"), "{screen}");
    assert!(line(&screen, "app/db0700").contains("▲ 3 of 3"), "{screen}");
    assert!(line(&screen, "app/db0800").contains("▲ 2 of 3"), "{screen}");
    assert!(!line(&user.press("/0900\r").screen(), "app/db0900").contains(" of "));
}

#[tokio::test]
async fn local_disks_have_nodes_for_columns_and_the_selected_ones_stay_in_sight() {
    let mut user = grid(300, HOST, &[vec![0, 1, 2], vec![100, 200, 299]]).await;
    let screen = user.press("G").screen();
    assert!(line(&screen, "WORKLOAD").contains("n0000 n0001 n0100 n0002"), "{screen}");
    let screen = user.press("g/db0001\rGlll").screen();
    assert!(line(&screen, "WORKLOAD").contains("n0100 n0200 n0299"), "{screen}");
    let pod = Ref::new(Kind::Pod, &"app".into(), &"db0001-2".into());
    assert_eq!(user.session.app.list().chosen().unwrap().subject, Subject::Object(pod));
}

#[tokio::test]
async fn a_large_workload_takes_a_few_lines() {
    let user = grid(300, ZONE, &[(0..300).collect()]).await;
    assert_eq!(user.screen().matches("and 95 more").count(), 3, "{}", user.screen());
}

#[tokio::test]
async fn the_example_on_a_large_screen_with_a_move_under_way() {
    let mut user = User::of_example().await;
    user.session.app.resize(Size::new(200, 50));
    user.press("2/kafka\rGl").see("Warming ~1m16s, 12Gi left, 18Gi sent  pvc/data-kafka-2").await;
    insta::assert_snapshot!("grid", user.press("\x1b").see("╭ pod/kafka-2").await);
}

#[tokio::test]
async fn the_selection_follows_a_replica_that_moves() {
    let mut user = User::of_example().await;
    user.press("2/nats\rGlm").see("✓ fsn1-dc14").await;
    user.press("\r").see("DISRUPTIVE").await;
    user.press("yes\r").see("✓ Moved.").await;
    user.press("\r").see("✗ 4 errors").await;
    let spot = user.session.app.list().spot().unwrap();
    assert!(spot.place == 0 && spot.detail.starts_with("nats-1 on fsn1"), "{}", user.screen());
}
