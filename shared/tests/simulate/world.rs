//! Nodes `a1` and `a2` in zone `a` and `b1` in zone `b`, with 4 CPUs, a driver and a default class.

use serde_json::{Value, json};
use voltopo::model::cluster::{Cluster, NodeSet};
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Objects, Ref};
use voltopo::simulate::{Simulator, Stuck};
use voltopo::{Gap, Snapshot, Text, keys};

pub const DRIVER: &str = "ebs.csi.aws.com";
pub const NOW: &str = "2026-03-02T12:00:00Z";
pub const RUNNING: &str = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";

#[derive(Clone)]
pub struct World(pub Snapshot);

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(&format!("{{{text}}}")).unwrap_or_else(|error| panic!("{text}: {error}"))
}

pub fn owned_by(api_version: &str, kind: &str, name: &str) -> String {
    format!(
        "metadata: {{ownerReferences: [{{apiVersion: {api_version}, kind: {kind}, name: {name}, controller: true}}]}}"
    )
}

pub fn cpu(amount: &str) -> String {
    format!("containers: [{{resources: {{requests: {{cpu: '{amount}'}}}}}}]")
}

pub fn apart(app: &str) -> String {
    let term =
        json!({"topologyKey": keys::HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}});
    format!(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
    )
}

pub fn mounts(claim: &str) -> String {
    format!("volumes: [{{name: data, persistentVolumeClaim: {{claimName: {claim}}}}}]")
}

/// Each entry as `name reason rule`.
pub fn brief(entries: &[Stuck]) -> Vec<String> {
    let line =
        |it: &Stuck| format!("{} {:?} {}", it.object.name, it.reason, it.rule.unwrap_or_default());
    entries.iter().map(|it| line(it).trim_end().to_owned()).collect()
}

impl World {
    pub fn empty() -> Self {
        Self(Snapshot {
            taken: NOW.parse().unwrap(),
            version: "1.34".parse().ok(),
            ..Snapshot::default()
        })
    }

    pub fn new() -> Self {
        let class = format!("provisioner: {DRIVER}, volumeBindingMode: WaitForFirstConsumer");
        (["a1", "a2", "b1"].into_iter().fold(Self::empty(), Self::node))
            .set("StorageClass/disk", &class)
            .annotate("StorageClass/disk", keys::DEFAULT_CLASS, "true")
    }

    /// A node in the zone that its name begins with.
    pub fn node(self, name: &str) -> Self {
        let labels = json!({keys::HOSTNAME: name, keys::ZONE: name[..1]});
        let size = "status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}";
        self.set(&format!("Node/{name}"), &format!("metadata: {{labels: {labels}}}, {size}")).set(
            &format!("CSINode/{name}"),
            &format!("spec: {{drivers: [{{name: {DRIVER}, topologyKeys: [{}]}}]}}", keys::ZONE),
        )
    }

    /// Merges YAML into `Kind/name` in namespace `app`, or into `Kind/namespace/name`.
    pub fn set(mut self, path: &str, patch: &str) -> Self {
        let (kind, rest) = path.split_once('/').unwrap();
        let kind = Kind::from_kubectl_name(kind).unwrap();
        let (namespace, name) =
            rest.split_once('/').unwrap_or((if kind.is_namespaced() { "app" } else { "" }, rest));
        let before = self.0.objects.get(&Ref::new(kind, &namespace.into(), &name.into()));
        let mut object = before
            .map_or(json!({"metadata": {"namespace": namespace, "name": name}}), |it| json!(it));
        json_patch::merge(&mut object, &yaml(patch));
        self.0.objects.insert(kind.decode(&object).unwrap());
        self
    }

    pub fn annotate(self, path: &str, key: &str, value: &str) -> Self {
        self.set(path, &format!("metadata: {{annotations: {}}}", json!({key: value})))
    }

    /// A running pod `APP-N` of the StatefulSet `APP`.
    pub fn pod(self, name: &str, node: &str, spec: &str) -> Self {
        let (path, app) =
            (format!("Pod/{name}"), name.rsplit('/').next().unwrap().split('-').next().unwrap());
        self.set(&path, &format!("metadata: {{labels: {{app: {app}}}}}, spec: {{nodeName: '{node}', {spec}}}, {RUNNING}"))
            .set(&path, &owned_by("apps/v1", "StatefulSet", app))
    }

    /// A claim and its disk, both called `name`.
    pub fn disk(self, name: &str, zone: &str) -> Self {
        self.bound(
            name,
            keys::ZONE,
            zone,
            &format!("csi: {{driver: {DRIVER}, volumeHandle: {name}}}"),
        )
    }

    pub fn local(self, name: &str, node: &str) -> Self {
        self.bound(name, keys::HOSTNAME, node, "local: {path: /mnt/data}")
    }

    fn bound(self, name: &str, key: &str, value: &str, source: &str) -> Self {
        let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
        let place = format!("nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}");
        let (claim, bound) = (format!("pvc/{name}"), "status: {phase: Bound}");
        let volume = format!(
            "accessModes: [ReadWriteOnce], claimRef: {{namespace: app, name: {name}}}, {source}, {place}"
        );
        self.set(&format!("pv/{name}"), &format!("spec: {{{volume}}}, {bound}"))
            .set(&claim, &format!("spec: {{volumeName: {name}, storageClassName: disk}}, {bound}"))
            .annotate(&claim, keys::BIND_COMPLETED, "yes")
    }

    pub fn budget(self, name: &str, app: &str, allowed: usize) -> Self {
        let spec = format!("spec: {{selector: {{matchLabels: {{app: {app}}}}}}}");
        self.set(
            &format!("pdb/{name}"),
            &format!("{spec}, status: {{disruptionsAllowed: {allowed}}}"),
        )
    }

    pub fn unread(mut self, kind: Kind) -> Self {
        self.0.objects.replace_kind(kind, &Objects::default());
        self.0.gaps.push(Gap::of_kind(kind, "forbidden"));
        self
    }

    /// Asks a simulator about the nodes in a list such as `a1 b1`.
    pub fn ask<T>(
        &self,
        names: &str,
        ask: impl FnOnce(&mut Simulator<'_, '_>, &NodeSet) -> T,
    ) -> T {
        let cluster = Cluster::new(&self.0);
        let names: Vec<Text> = names.split_whitespace().map(Text::from).collect();
        ask(&mut Simulator::new(&mut Model::new(&cluster)), &cluster.nodes_named(&names))
    }
}
