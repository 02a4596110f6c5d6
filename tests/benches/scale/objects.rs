//! Objects of the size that they have in production.

use serde_json::{Value, json};

pub const DRIVER: &str = "ebs.csi.aws.com";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
const CREATED: &str = "2026-01-05T08:00:00Z";

fn uid(of: &str) -> String {
    let seed =
        of.bytes().fold(0_u64, |hash, byte| hash.wrapping_mul(1_099_511_628_211) ^ u64::from(byte));
    let digits = format!("{:032x}", fastrand::Rng::with_seed(seed).u128(..));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}

pub fn object(
    api_version: &str,
    kind: &str,
    namespace: &str,
    name: &str,
    mut fields: Value,
) -> Value {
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

pub fn class(name: &str, provisioner: &str, binding: &str) -> Value {
    let fields = json!({"provisioner": provisioner, "volumeBindingMode": binding});
    object("storage.k8s.io/v1", "StorageClass", "", name, fields)
}

pub fn node(name: &str, zone: &str) -> [Value; 2] {
    let size = json!({"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "100Gi"});
    let image = |n: usize| {
        let names = [format!("@sha256:{n:064x}"), ":1.0".to_owned()];
        let names = names.map(|tag| format!("images.example/app-{n}{tag}"));
        json!({"names": names, "sizeBytes": 100_000_000})
    };
    let node = json!({
        "metadata": {"labels": {
            HOSTNAME: name,
            ZONE: zone,
            "topology.kubernetes.io/region": "eu-west-1",
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            "node.kubernetes.io/instance-type": "m6i.4xlarge",
        }},
        "spec": {"providerID": format!("aws:///{zone}/i-{name}")},
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": conditions(&["Ready"]),
            "images": (0..25).map(image).collect::<Value>(),
        },
    });
    let drivers = json!([
        {"name": DRIVER, "nodeID": name, "topologyKeys": [ZONE], "allocatable": {"count": 25}},
    ]);
    [
        object("v1", "Node", "", name, node),
        object("storage.k8s.io/v1", "CSINode", "", name, json!({"spec": {"drivers": drivers}})),
    ]
}

fn volume(owner: &str, class: &str, gibibytes: usize, (key, value): (&str, &str)) -> Value {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": format!("{gibibytes}Gi")},
        "storageClassName": class,
        "volumeMode": "Filesystem",
        "persistentVolumeReclaimPolicy": "Delete",
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    });
    let fields = json!({"spec": spec, "status": {"phase": "Available"}});
    object("v1", "PersistentVolume", "", &format!("pvc-{}", uid(owner)), fields)
}

pub fn disk(owner: &str, zone: &str) -> Value {
    let mut disk = volume(owner, "gp3", 20, (ZONE, zone));
    disk["metadata"]["annotations"] = json!({"pv.kubernetes.io/provisioned-by": DRIVER});
    disk["spec"]["csi"] =
        json!({"driver": DRIVER, "volumeHandle": format!("vol-{owner}"), "fsType": "ext4"});
    disk
}

pub fn local_volume(owner: &str, node: &str, gibibytes: usize) -> Value {
    let mut local = volume(owner, "local", gibibytes, (HOSTNAME, node));
    local["spec"]["local"] = json!({"path": format!("/mnt/disks/{owner}")});
    local
}

pub fn claim(namespace: &str, pod: &str, class: &str, gibibytes: usize) -> Value {
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": format!("{gibibytes}Gi")}},
        "storageClassName": class,
        "volumeMode": "Filesystem",
    });
    let fields = json!({"spec": spec, "status": {"phase": "Pending"}});
    object("v1", "PersistentVolumeClaim", namespace, &format!("data-{pod}"), fields)
}

pub fn bound(namespace: &str, pod: &str, mut volume: Value) -> [Value; 2] {
    let class = volume["spec"]["storageClassName"].as_str().unwrap_or_default();
    let mut claim = claim(namespace, pod, class, 20);
    claim["metadata"]["annotations"] = json!({
        "pv.kubernetes.io/bind-completed": "yes",
        "volume.kubernetes.io/storage-provisioner": DRIVER,
    });
    claim["spec"]["volumeName"] = volume["metadata"]["name"].clone();
    claim["status"] = json!({"phase": "Bound", "capacity": volume["spec"]["capacity"]});
    volume["spec"]["claimRef"] = json!({
        "kind": "PersistentVolumeClaim",
        "namespace": namespace,
        "name": claim["metadata"]["name"],
        "uid": claim["metadata"]["uid"],
    });
    volume["status"]["phase"] = json!("Bound");
    [claim, volume]
}

pub fn attachment(pod: &str, node: &str) -> Value {
    let source = json!({"persistentVolumeName": format!("pvc-{}", uid(pod))});
    let fields = json!({
        "spec": {"attacher": DRIVER, "nodeName": node, "source": source},
        "status": {"attached": true},
    });
    object("storage.k8s.io/v1", "VolumeAttachment", "", &format!("csi-{}", uid(pod)), fields)
}

fn container(app: &str) -> Value {
    let probe = json!({
        "httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"},
        "periodSeconds": 10,
        "timeoutSeconds": 1,
    });
    let setting = |n: usize| {
        let (name, value) = (format!("APP_SETTING_{n}"), format!("value-{n}-for-{app}"));
        json!({"name": name, "value": value})
    };
    json!({
        "name": "app",
        "image": format!("images.example/{app}:1.0"),
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "env": (0..15).map(setting).collect::<Value>(),
        "livenessProbe": probe,
        "readinessProbe": probe,
        "resources": {"requests": {"cpu": "200m", "memory": "512Mi"}, "limits": {"memory": "1Gi"}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
    })
}

fn running(app: &str) -> Value {
    json!({
        "phase": "Running",
        "conditions": conditions(&["Initialized", "Ready", "ContainersReady", "PodScheduled"]),
        "containerStatuses": [{
            "name": "app",
            "ready": true,
            "restartCount": 0,
            "state": {"running": {"startedAt": CREATED}},
            "image": format!("images.example/{app}:1.0"),
            "imageID": format!("images.example/{app}@sha256:{:064x}", 1),
            "containerID": format!("containerd://{:064x}", 1),
        }],
    })
}

/// A stateful pod has a claim, and keeps off the nodes of its peers.
pub fn pod(namespace: &str, name: &str, node: Option<&str>, stateful: bool) -> Value {
    let app = name.rsplit_once('-').map_or(name, |(app, _)| app);
    let tolerations = ["not-ready", "unreachable"].map(|taint| {
        let key = format!("node.kubernetes.io/{taint}");
        json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
    });
    let config = json!({"name": "config", "configMap": {"name": app}});
    let data = json!({"claimName": format!("data-{name}")});
    let data = stateful.then(|| json!({"name": "data", "persistentVolumeClaim": data}));
    let volumes: Value = [config].into_iter().chain(data).collect();
    let mut spec =
        json!({"containers": [container(app)], "tolerations": tolerations, "volumes": volumes});
    if stateful {
        spec["affinity"] = apart_from(&json!({"matchLabels": {"app": app}}));
    }
    if let Some(node) = node {
        spec["nodeName"] = json!(node);
    }
    let kind = if stateful { "StatefulSet" } else { "ReplicaSet" };
    let owners = json!([
        {"apiVersion": "apps/v1", "kind": kind, "name": app, "uid": uid(app), "controller": true},
    ]);
    let fields = json!({
        "metadata": {"labels": {"app": app, "team": namespace}, "ownerReferences": owners},
        "spec": spec,
        "status": node.map_or_else(|| json!({"phase": "Pending"}), |_| running(app)),
    });
    object("v1", "Pod", namespace, name, fields)
}

/// Keeps a pod off the nodes of its peers, and spreads them over the zones.
pub fn spread(mut pod: Value) -> Value {
    let peers = json!({"matchLabels": {"app": pod["metadata"]["labels"]["app"]}});
    pod["spec"]["affinity"] = apart_from(&peers);
    pod["spec"]["topologySpreadConstraints"] = json!([{
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": peers,
    }]);
    pod
}

fn apart_from(peers: &Value) -> Value {
    let term = json!({"labelSelector": peers, "topologyKey": HOSTNAME});
    json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
}
