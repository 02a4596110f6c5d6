//! A copy's helpers, and the pod for which Karpenter adds a node.

use serde_json::{Value, json};

use super::{Blueprint, Move, name, object};
use crate::keys;
use crate::objects::{Kind, Ref};
use crate::plan::moves::NewNode;
use crate::procedure::raw;

/// A helper's container, and where it sees its file system or its device.
pub const CONTAINER: &str = "copy";
pub const MOUNT: &str = "/volume";

const IDLE: [&str; 3] = ["sh", "-c", "trap exit TERM; sleep infinity & wait"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Source,
    /// On the source's node and without its volume, to show that a helper can start there.
    Scout,
    /// Each turn has a pod of its own, which no earlier turn knows.
    Target(u64),
}

impl Blueprint<'_> {
    pub fn helper_name(self, side: Side) -> Ref {
        match side {
            Side::Source => self.named(Kind::Pod, "-from"),
            Side::Scout => self.named(Kind::Pod, "-scout"),
            Side::Target(turn) => self.named(Kind::Pod, &format!("-to-{turn}")),
        }
    }

    /// A pod that only waits to be given commands. It is root, to keep owners.
    pub fn helper(self, side: Side, source_node: &str) -> Value {
        let staging = self.own(Kind::PersistentVolumeClaim);
        let (node, claim) = match side {
            Side::Source => (source_node, Some(&self.claim.transfer.claim)),
            Side::Scout => (source_node, None),
            Side::Target(_) => (self.record.node_name(), Some(&staging)),
        };
        let mut container = json!({
            "name": CONTAINER,
            "image": self.record.image,
            "command": IDLE,
            "resources": self.record.helper_resources,
            "securityContext": {"runAsUser": 0, "allowPrivilegeEscalation": false},
        });
        let mut spec = json!({"nodeName": node, "tolerations": [{"operator": "Exists"}]});
        if let Some(claim) = claim {
            let is_source = side == Side::Source;
            let source = json!({"claimName": claim.name, "readOnly": is_source});
            spec["volumes"] = json!([{"name": "volume", "persistentVolumeClaim": source}]);
            if self.claim.is_block() {
                container["volumeDevices"] = json!([{"name": "volume", "devicePath": MOUNT}]);
            } else {
                container["volumeMounts"] =
                    json!([{"name": "volume", "mountPath": MOUNT, "readOnly": is_source}]);
            }
        }
        spec["containers"] = json!([container]);
        pod(self.record, &self.helper_name(side), &spec)
    }
}

pub fn placeholder_name(record: &Move) -> Ref {
    Ref::new(Kind::Pod, &record.namespace(), &name(record, "-node"))
}

/// A pod that asks for what the `real` one does, in the zone where that cannot go yet.
pub fn placeholder(record: &Move, NewNode { pool, zone, .. }: &NewNode, real: &Value) -> Value {
    let real = &real["spec"];
    let sizes = raw::items(&real["containers"]).map(|container| &container["resources"]);
    let mut sizes = Vec::from_iter(sizes);
    if sizes.is_empty() {
        sizes.push(&record.helper_resources);
    }
    let container = |(index, resources): (usize, &Value)| {
        json!({
            "name": format!("room-{index}"),
            "image": record.image,
            "command": IDLE,
            "resources": {"requests": resources["requests"], "limits": resources["limits"]},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        })
    };
    let place = json!({keys::ZONE: zone, keys::NODE_POOL: pool});
    let anywhere = json!([{"operator": "Exists", "effect": "NoSchedule"}]);
    let spec = json!({
        "affinity": {"nodeAffinity": real["affinity"]["nodeAffinity"]},
        "containers": Value::from_iter(sizes.into_iter().enumerate().map(container)),
        "nodeSelector": raw::merged(&real["nodeSelector"], &place),
        "securityContext": {
            "runAsNonRoot": true, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"},
        },
        "tolerations": if real.is_null() { &anywhere } else { &real["tolerations"] },
    });
    pod(record, &placeholder_name(record), &spec)
}

fn pod(record: &Move, name: &Ref, spec: &Value) -> Value {
    let common = json!({
        "automountServiceAccountToken": false,
        "dnsPolicy": "Default",
        "enableServiceLinks": false,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 5,
    });
    let annotations = json!({
        keys::SAFE_TO_EVICT: "false",
        keys::DO_NOT_DISRUPT: "true",
        "linkerd.io/inject": "disabled",
    });
    let metadata =
        json!({"annotations": annotations, "labels": {"sidecar.istio.io/inject": "false"}});
    object(record, name, &json!({"metadata": metadata, "spec": raw::merged(&common, spec)}))
}
