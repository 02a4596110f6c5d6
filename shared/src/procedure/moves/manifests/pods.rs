//! A copy's helpers, and the pod for which Karpenter adds a node.

use serde_json::{Value, json};

use super::{Blueprint, Move, name, object};
use crate::keys;
use crate::objects::{Kind, Ref};
use crate::plan::moves::NewNode;
use crate::procedure::raw;

pub const CONTAINER: &str = "copy";
/// Where voltopo's own image has the program.
pub const OWN_PROGRAM: &str = "/kubectl-voltopo";
/// Where a helper sees its file system or its device, and where it keeps its own files.
const MOUNT: &str = "/volume";
const HOME: &str = "/voltopo";

const IDLE: [&str; 3] = ["sh", "-c", "trap exit TERM; sleep infinity & wait"];
/// Waits to be sent the program, for as long as that would wait for an order.
const AWAIT: &str = r#"trap 'exit 0' TERM; n=0
until [ -e program ]; do [ -e busy ] || [ $((n += 1)) -le 500 ] || exit 0; sleep 0.2; done
exec sh program/run "$@""#;
/// Says whether it needs the program, takes an archive of so many bytes if it does, and runs it.
pub const INSTALL: &str = r#"set -e; size=$1; shift
if [ -e program ]; then echo has; else
  trap 'rm -f busy' EXIT; : >busy; mkdir "new$$"; echo needs
  head -c "$size" | tar -x -C "new$$"; ln -sn "new$$" program || :; rm -f busy
fi
exec sh program/run "$@""#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Source,
    /// On the source's node and without its volume, to show that a helper can start there.
    Scout,
    Target,
}

impl Blueprint<'_> {
    pub fn helper_name(self, side: Side) -> Ref {
        match side {
            Side::Source => self.named(Kind::Pod, "-send"),
            Side::Scout => self.named(Kind::Pod, "-scout"),
            Side::Target => self.named(Kind::Pod, "-receive"),
        }
    }

    /// A pod that runs the mover. It is root, to keep owners.
    pub fn helper(self, side: Side, source_node: &str) -> Value {
        let staging = self.own(Kind::PersistentVolumeClaim);
        let (node, claim, role) = match side {
            Side::Source => (source_node, Some(&self.claim.transfer.claim), "send"),
            Side::Scout => (source_node, None, "send"),
            Side::Target => (self.record.node_name(), Some(&staging), "receive"),
        };
        let command = match self.record.has_own_image {
            true => json!([OWN_PROGRAM, "mover", role, MOUNT]),
            false => json!(["sh", "-c", AWAIT, "sh", role, MOUNT]),
        };
        let mut volumes = vec![json!({"name": "home", "emptyDir": {}})];
        let mut mounts = vec![json!({"name": "home", "mountPath": HOME})];
        let mut devices = None;
        if let Some(claim) = claim {
            let is_source = side == Side::Source;
            let source = json!({"claimName": claim.name, "readOnly": is_source});
            volumes.insert(0, json!({"name": "volume", "persistentVolumeClaim": source}));
            if self.claim.is_block() {
                devices = Some(json!([{"name": "volume", "devicePath": MOUNT}]));
            } else {
                mounts.push(json!({"name": "volume", "mountPath": MOUNT, "readOnly": is_source}));
            }
        }
        let container = json!({
            "name": CONTAINER,
            "image": self.record.image,
            "command": command,
            "workingDir": HOME,
            "volumeDevices": devices,
            "volumeMounts": mounts,
            "resources": self.record.helper_resources,
            "securityContext": {"runAsUser": 0, "allowPrivilegeEscalation": false},
            "terminationMessagePolicy": "FallbackToLogsOnError",
        });
        let spec = json!({
            "containers": [container],
            "nodeName": node,
            "tolerations": [{"operator": "Exists"}],
            "volumes": volumes,
        });
        pod(self.record, &self.helper_name(side), &spec)
    }
}

pub fn placeholder_name(record: &Move) -> Ref {
    Ref::new(Kind::Pod, &record.namespace(), &name(record, "-node"))
}

/// A pod that asks for what the `real` one does, in the zone where that cannot go yet.
pub fn placeholder(record: &Move, NewNode { pool, zone, .. }: &NewNode, real: &Value) -> Value {
    let real = &real["spec"];
    let container = |name: String, real: &Value| {
        let resources = &real["resources"];
        json!({
            "name": name,
            "image": record.image,
            "command": IDLE,
            "resources": {"requests": resources["requests"], "limits": resources["limits"]},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        })
    };
    let stand_in = json!([{"resources": record.helper_resources}]);
    let plain = raw::items(if real.is_null() { &stand_in } else { &real["containers"] });
    let plain = plain.enumerate().map(|(index, it)| container(format!("room-{index}"), it));
    // One for each, so that they add up, and meet a LimitRange, as the real ones do.
    let early = raw::items(&real["initContainers"]).enumerate().map(|(index, it)| {
        let kind = match it["restartPolicy"] == "Always" {
            true => json!({"restartPolicy": "Always"}),
            false => json!({"command": ["sh", "-c", ":"]}),
        };
        raw::merged(&container(format!("init-{index}"), it), &kind)
    });
    let place = json!({keys::ZONE: zone, keys::NODE_POOL: pool});
    let anywhere = json!([{"operator": "Exists", "effect": "NoSchedule"}]);
    let spec = json!({
        "affinity": {"nodeAffinity": real["affinity"]["nodeAffinity"]},
        "containers": Value::from_iter(plain),
        "initContainers": Some(Vec::from_iter(early)).filter(|it| !it.is_empty()),
        "resources": real["resources"],
        "runtimeClassName": real["runtimeClassName"],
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
