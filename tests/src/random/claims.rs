//! A pod's volumes, and the claims behind them in every state.

use serde_json::{Value, json};

use super::Generator;
use super::storage::{DELAYED_CLASSES, terminate};

/// The pod that volumes are made for.
pub(super) struct Consumer {
    pub(super) namespace: &'static str,
    pub(super) name: String,
    pub(super) waiting: bool,
}

impl Generator<'_> {
    pub(super) fn pod_volume(&mut self, pod: &Consumer, name: &str) -> Value {
        let dice = self.dice;
        let mut volume = match dice.percentile() {
            0..20 => self.inline_source(),
            20..30 => self.ephemeral_source(pod, name),
            30..31 => claim_source("missing"),
            31..50 if let Some(claim) = self.shared_claim(pod.namespace) => claim_source(claim),
            _ => {
                let claim = self.fresh_name("claim");
                self.add_claim(pod, json!({"namespace": pod.namespace, "name": claim}));
                self.claims.push((pod.namespace, claim.clone()));
                claim_source(&claim)
            }
        };
        volume["name"] = json!(name);
        volume
    }

    fn shared_claim(&self, namespace: &str) -> Option<&str> {
        let claims: Vec<_> = self.claims.iter().filter(|claim| claim.0 == namespace).collect();
        (!claims.is_empty()).then(|| self.dice.pick(&claims).1.as_str())
    }

    fn ephemeral_source(&mut self, pod: &Consumer, volume: &str) -> Value {
        let dice = self.dice;
        // A foreign claim under an assigned pod makes the scheduler give up on every other pod.
        let foreign = pod.waiting && dice.chance(12);
        let uid = if foreign { "an-earlier-pod" } else { &pod.name };
        let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": uid, "controller": true});
        if dice.chance(90) {
            let name = format!("{}-{volume}", pod.name);
            self.add_claim(
                pod,
                json!({"namespace": pod.namespace, "name": name, "ownerReferences": [owner]}),
            );
        }
        let spec = json!({
            "storageClassName": "disk",
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
        });
        json!({"ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
    }

    fn add_claim(&mut self, pod: &Consumer, mut metadata: Value) {
        let dice = self.dice;
        metadata["uid"] = json!(self.fresh_name("uid"));
        let access_modes = match dice.percentile() {
            0..76 => &["ReadWriteOnce"][..],
            76..82 => &["ReadWriteMany"],
            82..86 => &["ReadWriteOnce", "ReadWriteMany"],
            _ => &["ReadWriteOncePod"],
        };
        let mut claim = json!({
            "metadata": metadata,
            "spec": {
                "accessModes": access_modes,
                "resources": {"requests": {"storage": dice.pick(&["1Gi", "2Gi", "5Gi", "5G", "10Gi"])}},
            },
            "status": {"phase": "Pending"},
        });
        match dice.percentile() {
            0..3 => {
                let class = dice.maybe(75, || dice.pick(&["", "missing", "immediate"]));
                self.set_class(&mut claim, class);
            }
            3..50 if pod.waiting || dice.chance(30) => self.delay(&mut claim),
            _ => self.bind(&mut claim),
        }
        if dice.chance(2) {
            terminate(&mut claim);
        }
        self.add("v1", "PersistentVolumeClaim", claim);
    }

    fn delay(&mut self, claim: &mut Value) {
        let dice = self.dice;
        let class = if dice.chance(25) { "static" } else { dice.pick(&DELAYED_CLASSES).0 };
        self.set_class(claim, Some(class));
        claim["spec"]["volumeMode"] = self.volume_mode();
        claim["spec"]["volumeAttributesClassName"] = self.attributes_class();
        claim["spec"]["selector"] = json!(dice.maybe(15, || match dice.percentile() {
            0..20 => json!({}),
            20..70 => json!({"matchLabels": {"tier": "gold"}}),
            _ => json!({"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["gold"]}]}),
        }));
        claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] =
            json!(dice.maybe(10, || self.any_node()));

        if dice.chance(15) {
            let mut reserved = self.static_volume(if dice.chance(85) { class } else { "other" });
            reserved["spec"]["claimRef"] = reference(claim);
            match dice.percentile() {
                0..40 => reserved["spec"]["claimRef"]["uid"] = Value::Null,
                40..55 => reserved["spec"]["claimRef"]["uid"] = json!("an-earlier-claim"),
                55..65 => terminate(&mut reserved),
                _ => reserved["status"]["phase"] = json!("Bound"),
            }
            self.add("v1", "PersistentVolume", reserved);
        }
    }

    fn bind(&mut self, claim: &mut Value) {
        let dice = self.dice;
        let class =
            dice.maybe(85, || dice.pick(&["disk", "in-tree-ebs", "immediate", "missing", ""]));
        let mut volume = self.any_volume();
        self.set_class(&mut volume, class);
        volume["spec"]["claimRef"] = reference(claim);
        volume["status"] = json!({"phase": "Bound"});

        self.set_class(claim, class);
        claim["spec"]["volumeName"] = volume["metadata"]["name"].clone();
        claim["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] =
            json!(dice.maybe(97, || dice.pick(&["yes", "yes", "no"])));
        claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] =
            json!(dice.maybe(10, || self.any_node()));
        claim["status"]["phase"] = json!(match dice.percentile() {
            0..2 => "Lost",
            2..8 => "Pending",
            _ => "Bound",
        });

        for _ in 0..dice.maybe(25, || dice.within(1..=3)).unwrap_or(0) {
            self.add_attachment(&volume);
        }
        if dice.chance(97) {
            self.add("v1", "PersistentVolume", volume);
        }
    }
}

fn claim_source(name: &str) -> Value {
    json!({"persistentVolumeClaim": {"claimName": name}})
}

fn reference(claim: &Value) -> Value {
    let metadata = &claim["metadata"];
    json!({"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]})
}
