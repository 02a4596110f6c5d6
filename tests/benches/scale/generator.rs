//! Large clusters with objects of ordinary size: 30 pods a node, ten of them with a bound volume.

use serde_json::{Value, json};

const DRIVER: &str = "ebs.csi.aws.com";
const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONES: [&str; 3] = ["eu-west-1a", "eu-west-1b", "eu-west-1c"];
const CREATED: &str = "2026-01-05T08:00:00Z";
const PODS_PER_NODE: usize = 30;
const STATEFUL_PER_NODE: usize = 10;

/// What a cluster has that is hard on the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One pod for every 50 nodes waits for a zone that has no node. All else is healthy.
    Ordinary,
    /// Two more pods for each node wait, because their selector excludes their volume's zone.
    Waiting,
    /// Each node has a local volume in use.
    LocalVolumes,
    /// Every pod has anti-affinity and a spread constraint.
    Spread,
    /// Each node has ten unbound local volumes, and two waiting claims of different sizes.
    StaticVolumes,
}

impl Shape {
    pub const ALL: [Self; 5] =
        [Self::Ordinary, Self::Waiting, Self::LocalVolumes, Self::Spread, Self::StaticVolumes];

    /// The pods that `check` must report as blocked.
    pub fn planted(self, nodes: usize) -> usize {
        nodes.div_ceil(50) + if self == Self::Waiting { 2 * nodes } else { 0 }
    }
}

/// The whole cluster.
pub fn cluster(nodes: usize, shape: Shape) -> impl Iterator<Item = Value> {
    storage().into_iter().chain((0..nodes).flat_map(move |index| node_and_workloads(index, shape)))
}

pub fn storage() -> [Value; 3] {
    let class = |name, provisioner| {
        object(
            "storage.k8s.io/v1",
            "StorageClass",
            "",
            name,
            json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}),
        )
    };
    let driver = object(
        "storage.k8s.io/v1",
        "CSIDriver",
        "",
        DRIVER,
        json!({"spec": {"attachRequired": true}}),
    );
    [driver, class("gp3", DRIVER), class("local", "kubernetes.io/no-provisioner")]
}

pub fn node_name(index: usize) -> String {
    format!("node-{index:05}")
}

/// The namespace and name of a running pod on a node.
pub fn pod_name(index: usize, slot: usize) -> (String, String) {
    (format!("team-{}", index / 3 % 200), format!("app-{}-{slot}-{}", index / 3, index % 3))
}

/// One node with all that is on it. Each workload has a replica in each zone.
pub fn node_and_workloads(index: usize, shape: Shape) -> Vec<Value> {
    let (node, zone) = (node_name(index), ZONES[index % 3]);
    let mut objects = Vec::from(self::node(&node, zone));
    let namespace = pod_name(index, 0).0;
    for slot in 0..PODS_PER_NODE {
        let (name, stateful) = (pod_name(index, slot).1, slot < STATEFUL_PER_NODE);
        if slot == 0 && shape == Shape::LocalVolumes {
            objects.extend(bound(&namespace, &name, local_volume(&name, &node, 20)));
        } else if stateful {
            objects.extend(bound(&namespace, &name, disk(&name, zone)));
            objects.push(attachment(&name, &node));
        }
        objects.push(pod(&namespace, &name, Some(&node), stateful, shape));
    }
    if index.is_multiple_of(50) {
        objects.extend(stranded(&namespace, &format!("stranded-{index}-0")));
    }
    for extra in 0..2 {
        let name = format!("waiting-{index}-{extra}");
        let mut waiting = pod(&namespace, &name, None, true, shape);
        match shape {
            Shape::Waiting => {
                waiting["spec"]["nodeSelector"] = json!({ZONE: ZONES[(index + 1) % 3]});
                objects.extend(
                    bound(&namespace, &name, disk(&name, zone)).into_iter().chain([waiting]),
                );
            }
            Shape::StaticVolumes => {
                objects.extend([
                    claim(&namespace, &name, "local", 1 + (2 * index + extra) % 100),
                    waiting,
                ]);
                objects.extend(
                    (0..5).map(|disk| {
                        local_volume(&format!("{name}-{disk}"), &node, 25 * (disk + 1))
                    }),
                );
            }
            _ => {}
        }
    }
    objects
}

/// A waiting pod whose volume is in a zone that has no node.
pub fn stranded(namespace: &str, name: &str) -> Vec<Value> {
    let pod = pod(namespace, name, None, true, Shape::Ordinary);
    bound(namespace, name, disk(name, "eu-west-1d")).into_iter().chain([pod]).collect()
}

fn uid(of: &str) -> String {
    let seed =
        of.bytes().fold(0_u64, |hash, byte| hash.wrapping_mul(1_099_511_628_211) ^ u64::from(byte));
    let digits = format!("{:032x}", fastrand::Rng::with_seed(seed).u128(..));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = json!(api_version);
    fields["kind"] = json!(kind);
    fields["metadata"]["name"] = json!(name);
    fields["metadata"]["uid"] = json!(uid(&format!("{kind}{name}")));
    fields["metadata"]["creationTimestamp"] = json!(CREATED);
    if !namespace.is_empty() {
        fields["metadata"]["namespace"] = json!(namespace);
    }
    fields
}

fn conditions(types: &[&str]) -> Value {
    types
        .iter()
        .map(|name| json!({"type": name, "status": "True", "lastTransitionTime": CREATED}))
        .collect()
}

fn node(name: &str, zone: &str) -> [Value; 2] {
    let size = json!({"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "100Gi"});
    let image = |n: usize| json!({"names": [format!("images.example/app-{n}@sha256:{n:064x}"), format!("images.example/app-{n}:1.0")], "sizeBytes": 100_000_000});
    let node = json!({
        "metadata": {"labels": {
            HOSTNAME: name, ZONE: zone, "topology.kubernetes.io/region": "eu-west-1", "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "m6i.4xlarge",
        }},
        "spec": {"providerID": format!("aws:///{zone}/i-{name}")},
        "status": {"capacity": size, "allocatable": size, "conditions": conditions(&["Ready"]), "images": (0..25).map(image).collect::<Value>()},
    });
    let driver = json!({"name": DRIVER, "nodeID": name, "topologyKeys": [ZONE], "allocatable": {"count": 25}});
    [
        object("v1", "Node", "", name, node),
        object("storage.k8s.io/v1", "CSINode", "", name, json!({"spec": {"drivers": [driver]}})),
    ]
}

fn volume(owner: &str, class: &str, gibibytes: usize, (key, value): (&str, &str)) -> Value {
    let spec = json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": format!("{gibibytes}Gi")}, "storageClassName": class,
        "volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Delete",
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]}},
    });
    object(
        "v1",
        "PersistentVolume",
        "",
        &format!("pvc-{}", uid(owner)),
        json!({"spec": spec, "status": {"phase": "Available"}}),
    )
}

fn disk(owner: &str, zone: &str) -> Value {
    let mut disk = volume(owner, "gp3", 20, (ZONE, zone));
    disk["metadata"]["annotations"] = json!({"pv.kubernetes.io/provisioned-by": DRIVER});
    disk["spec"]["csi"] =
        json!({"driver": DRIVER, "volumeHandle": format!("vol-{owner}"), "fsType": "ext4"});
    disk
}

fn local_volume(owner: &str, node: &str, gibibytes: usize) -> Value {
    let mut local = volume(owner, "local", gibibytes, (HOSTNAME, node));
    local["spec"]["local"] = json!({"path": format!("/mnt/disks/{owner}")});
    local
}

fn claim(namespace: &str, pod: &str, class: &str, gibibytes: usize) -> Value {
    let spec = json!({
        "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": format!("{gibibytes}Gi")}},
        "storageClassName": class, "volumeMode": "Filesystem",
    });
    object(
        "v1",
        "PersistentVolumeClaim",
        namespace,
        &format!("data-{pod}"),
        json!({"spec": spec, "status": {"phase": "Pending"}}),
    )
}

fn bound(namespace: &str, pod: &str, mut volume: Value) -> [Value; 2] {
    let mut claim =
        claim(namespace, pod, volume["spec"]["storageClassName"].as_str().unwrap_or_default(), 20);
    claim["metadata"]["annotations"] = json!({"pv.kubernetes.io/bind-completed": "yes", "volume.kubernetes.io/storage-provisioner": DRIVER});
    claim["spec"]["volumeName"] = volume["metadata"]["name"].clone();
    claim["status"] = json!({"phase": "Bound", "capacity": volume["spec"]["capacity"]});
    let named = &claim["metadata"];
    volume["spec"]["claimRef"] = json!({"kind": "PersistentVolumeClaim", "namespace": namespace, "name": named["name"], "uid": named["uid"]});
    volume["status"]["phase"] = json!("Bound");
    [claim, volume]
}

fn attachment(pod: &str, node: &str) -> Value {
    let spec = json!({"attacher": DRIVER, "nodeName": node, "source": {"persistentVolumeName": format!("pvc-{}", uid(pod))}});
    object(
        "storage.k8s.io/v1",
        "VolumeAttachment",
        "",
        &format!("csi-{}", uid(pod)),
        json!({"spec": spec, "status": {"attached": true}}),
    )
}

fn container(app: &str) -> Value {
    let probe = json!({"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10, "timeoutSeconds": 1});
    let setting = |n: usize| json!({"name": format!("APP_SETTING_{n}"), "value": format!("value-{n}-for-{app}")});
    json!({
        "name": "app", "image": format!("images.example/{app}:1.0"), "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "env": (0..15).map(setting).collect::<Value>(), "livenessProbe": probe, "readinessProbe": probe,
        "resources": {"requests": {"cpu": "200m", "memory": "512Mi"}, "limits": {"memory": "1Gi"}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
    })
}

fn pod(namespace: &str, name: &str, node: Option<&str>, stateful: bool, shape: Shape) -> Value {
    let app = name.rsplit_once('-').map_or(name, |(app, _)| app);
    let toleration = |taint| json!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
    let data = stateful.then(
        || json!({"name": "data", "persistentVolumeClaim": {"claimName": format!("data-{name}")}}),
    );
    let volumes: Value =
        [json!({"name": "config", "configMap": {"name": app}})].into_iter().chain(data).collect();
    let mut spec = json!({"containers": [container(app)], "tolerations": (["not-ready", "unreachable"].map(toleration)), "volumes": volumes});
    let peers = json!({"matchLabels": {"app": app}});
    if stateful || shape == Shape::Spread {
        let term = json!({"labelSelector": peers, "topologyKey": HOSTNAME});
        spec["affinity"] =
            json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    }
    if shape == Shape::Spread {
        spec["topologySpreadConstraints"] = json!([{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": peers}]);
    }
    let mut status = json!({"phase": "Pending"});
    if let Some(node) = node {
        spec["nodeName"] = json!(node);
        let running = json!({
            "name": "app", "ready": true, "restartCount": 0, "state": {"running": {"startedAt": CREATED}},
            "image": spec["containers"][0]["image"], "imageID": format!("images.example/{app}@sha256:{:064x}", 1), "containerID": format!("containerd://{:064x}", 1),
        });
        status = json!({"phase": "Running", "conditions": conditions(&["Initialized", "Ready", "ContainersReady", "PodScheduled"]), "containerStatuses": [running]});
    }
    let owner = json!({"apiVersion": "apps/v1", "kind": if stateful { "StatefulSet" } else { "ReplicaSet" }, "name": app, "uid": uid(app), "controller": true});
    let metadata = json!({"labels": {"app": app, "team": namespace}, "ownerReferences": [owner]});
    object(
        "v1",
        "Pod",
        namespace,
        name,
        json!({"metadata": metadata, "spec": spec, "status": status}),
    )
}
