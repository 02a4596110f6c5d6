//! Healthy clusters with room to spare, in which only topology can keep a pod from a node.

use serde_json::{Value, json};

use super::{DISK, Dice, Generator, HOSTNAME, ZONE, ZONES, node_name};

const NODES: usize = 10;
const WORKLOADS: usize = 30;
const POOLS: [&str; 3] = ["general", "general", "batch"];

/// Nodes, bound claims, and pods that are yet to be scheduled.
///
/// Each pod is named `APP-N` and labelled `app`. Those that can take each other's place, through
/// anti-affinity, spread or a host port, are also labelled `rivals`.
pub fn roomy_cluster(seed: u64) -> Vec<Value> {
    let dice = Dice::new(seed);
    let mut cluster = Generator { dice: &dice, minor: 0, objects: Vec::new(), claims: Vec::new() };
    (0..NODES).for_each(|index| cluster.add_roomy_node(index));
    (0..WORKLOADS).for_each(|index| cluster.add_replicas(index));
    cluster.objects
}

fn one_of(key: &str, values: Value) -> Value {
    json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]})
}

impl Generator<'_> {
    fn add_roomy_node(&mut self, index: usize) {
        let (dice, name) = (self.dice, node_name(index));
        let zone = ZONES.get(index).copied().unwrap_or_else(|| dice.pick(&ZONES));
        let labels = json!({HOSTNAME: name, ZONE: zone, "pool": dice.pick(&POOLS)});
        let taint = dice.maybe(20, || json!({"key": "dedicated", "effect": "NoSchedule"}));
        let size = json!({"cpu": "64", "memory": "256Gi", "pods": "500"});
        let node = json!({
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [taint]},
            "status": {"capacity": size, "allocatable": size},
        });
        self.add("v1", "Node", node);
        let driver = json!({"name": DISK.name, "nodeID": name, "topologyKeys": [ZONE]});
        self.add(
            "storage.k8s.io/v1",
            "CSINode",
            json!({"metadata": {"name": name}, "spec": {"drivers": [driver]}}),
        );
    }

    fn add_replicas(&mut self, index: usize) {
        let (dice, app) = (self.dice, format!("app{index}"));
        let (rivalry, storage) = (dice.percentile(), dice.percentile());
        let peers = json!({"matchLabels": {"app": app}});
        let apart = json!([{"topologyKey": dice.pick(&[HOSTNAME, HOSTNAME, ZONE]), "labelSelector": peers}]);
        let spread = json!({
            "topologyKey": ZONE,
            "maxSkew": 1,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": peers,
            "nodeTaintsPolicy": dice.pick(&["Ignore", "Honor"]),
        });
        let port = (40..48)
            .contains(&rivalry)
            .then(|| json!({"containerPort": 80, "hostPort": 8000 + index}));
        let spec = json!({
            "containers": [{"name": "main", "image": "none", "ports": [port], "resources": {"requests": {"cpu": "100m"}}}],
            "nodeSelector": dice.maybe(30, || json!({"pool": dice.pick(&POOLS)})),
            "tolerations": [dice.maybe(40, || json!({"key": "dedicated", "operator": "Exists"}))],
            "affinity": (rivalry < 22).then(|| json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}})),
            "topologySpreadConstraints": [(22..40).contains(&rivalry).then_some(spread)],
        });
        let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": app, "uid": app, "controller": true});
        let labels = json!({"app": app, "rivals": (rivalry < 48).then_some("true")});
        for ordinal in 0..dice.within(1..=5) {
            let (name, mut spec) = (format!("{app}-{ordinal}"), spec.clone());
            let affinity = match storage {
                ..40 => Some(one_of(ZONE, json!([dice.pick(&ZONES)]))),
                40..55 => Some(one_of(HOSTNAME, json!([node_name(dice.within(0..=NODES - 1))]))),
                // Among rivals, who takes which of two zones would decide how many are left out.
                55..70 if rivalry >= 48 => Some(one_of(ZONE, json!(dice.sample(2..=2, &ZONES)))),
                _ => None,
            };
            if let Some(affinity) = affinity {
                self.add_bound_claim(&name, &affinity);
                spec["volumes"] =
                    json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}]);
            }
            let metadata = json!({"namespace": "app", "name": name, "labels": labels, "ownerReferences": [owner]});
            self.add("v1", "Pod", json!({"metadata": metadata, "spec": spec}));
        }
    }

    fn add_bound_claim(&mut self, name: &str, affinity: &Value) {
        let volume = json!({
            "metadata": {"name": name},
            "spec": {
                "capacity": {"storage": "1Gi"},
                "accessModes": ["ReadWriteOnce"],
                "csi": {"driver": DISK.name, "volumeHandle": name},
                "claimRef": {"namespace": "app", "name": name},
                "nodeAffinity": {"required": affinity},
            },
            "status": {"phase": "Bound"},
        });
        let claim = json!({
            "metadata": {"namespace": "app", "name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": name},
            "status": {"phase": "Bound"},
        });
        self.add("v1", "PersistentVolume", volume);
        self.add("v1", "PersistentVolumeClaim", claim);
    }
}
