//! The pods and claims that common operators make of their resources.
//!
//! Only what bears on volumes is read: how many pods, their claims, and the nodes that they ask for.

mod known;

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

pub(super) use self::known::Operator;
use self::known::{Disk, OPERATORS, items, text};
use super::manifests::Fate;
use super::rollout::MOST_REPLICAS;
use crate::Text;
use crate::model::cluster::Cluster;
use crate::model::expand;
use crate::objects::{Claim, Kind, Object, Pod, Ref, Resource};

const KAFKA_LABEL: &str = "strimzi.io/cluster";

impl Operator {
    pub fn of(group: &str, kind: &str) -> impl Iterator<Item = &'static Self> {
        OPERATORS.iter().filter(move |it| (it.group, it.kind) == (group, kind))
    }

    /// What the rows for a resource's kind make of it.
    pub fn fate(rows: &[&Self], cluster: &Cluster<'_>, name: &Ref, manifest: &Value) -> Fate {
        let sets = rows.iter().flat_map(|row| row.sets_in(name, manifest));
        let sets = sets.filter(Set::has_storage).collect_vec();
        if sets.is_empty() {
            return Fate::PassedOver;
        } else if name.name.is_empty() {
            return Fate::NotChecked("it has no metadata.name".to_owned());
        }
        let made = sets.iter().map(|set| set.new_objects(cluster)).flatten_ok().try_collect();
        made.map_or_else(Fate::NotChecked, Fate::Makes)
    }

    fn sets_in<'a>(&'a self, owner: &'a Ref, manifest: &'a Value) -> impl Iterator<Item = Set<'a>> {
        let found = manifest.pointer(self.sets).unwrap_or(&Value::Null);
        let kafka = text(&manifest["metadata"]["labels"][KAFKA_LABEL]);
        let sets = items(found).chain(found.is_object().then_some(found));
        sets.map(move |spec| Set { operator: self, owner, kafka, spec })
    }
}

struct Set<'a> {
    operator: &'a Operator,
    owner: &'a Ref,
    kafka: &'a str,
    spec: &'a Value,
}

impl Set<'_> {
    fn filled_in(&self, pattern: &str) -> String {
        (pattern.replace("{name}", &self.owner.name))
            .replace("{set}", text(&self.spec["name"]))
            .replace("{cluster}", self.kafka)
    }

    fn disks(&self) -> Vec<Disk> {
        (self.operator.disks)(self.spec, &self.filled_in(self.operator.pods))
    }

    /// Also if that cannot be told, so that the reason is heard.
    fn has_storage(&self) -> bool {
        self.pod("any").map_or(true, |pod| matches!(pod, Object::Pod(it) if it.needs_storage()))
    }

    /// The pods that it lacks or must make again, with their new claims; or why that is not known.
    fn new_objects(&self, cluster: &Cluster<'_>) -> Result<Vec<Object>, String> {
        if self.operator.pods.contains("{cluster}") && self.kafka.is_empty() {
            return Err(format!("it lacks the label {KAFKA_LABEL}, which names its Kafka"));
        } else if self.disks().iter().any(|disk| disk.is_overridden) {
            return Err("it has `overrides` of classes, which only older operators honour".into());
        }
        let prefix = format!("{}-", self.filled_in(self.operator.pods));
        let live = cluster.objects.pods.starting_with(&self.owner.namespace, &prefix);
        let live: BTreeMap<usize, &Pod> = live
            .filter_map(|pod| Some((pod.name().strip_prefix(&prefix)?.parse().ok()?, pod)))
            .collect();
        let wanted = self.replicas()?;
        let missing = wanted.saturating_sub(live.len());
        if let Some(last) = live.values().next_back().filter(|_| missing == 0) {
            self.ensure_same_classes(cluster, last.name())?;
        }

        let mut made = Vec::new();
        for old in live.values().take(wanted) {
            let new = self.pod(old.name())?;
            made.extend(must_move(cluster, old, &new).then_some(new));
        }
        for number in
            (self.operator.first_number..).filter(|it| !live.contains_key(it)).take(missing)
        {
            let pod = format!("{prefix}{number}");
            // A claim that was kept from an earlier pod is used again.
            let claims = self.claims(&pod)?.into_iter();
            made.extend(claims.filter(|it| cluster.objects.get(&it.reference()).is_none()));
            made.push(self.pod(&pod)?);
        }
        Ok(made)
    }

    fn replicas(&self) -> Result<usize, String> {
        let (path, default) = self.operator.replicas;
        let count = self.spec.pointer(path).map_or(Some(default), Value::as_u64);
        let count = count.and_then(|it| it.try_into().ok()).filter(|it| *it <= MOST_REPLICAS);
        let field = path.trim_start_matches('/');
        count.ok_or_else(|| format!("its `{field}` is not a number up to {MOST_REPLICAS}"))
    }

    /// Another class shows only when a claim is made, which no new pod would bring about here.
    fn ensure_same_classes(&self, cluster: &Cluster<'_>, pod: &str) -> Result<(), String> {
        self.disks().iter().try_for_each(|disk| {
            let name = Text::from(disk.name.replace("{pod}", pod));
            let live = cluster.claim(&self.owner.namespace, &name).and_then(Claim::class_name);
            match (live, disk.spec["storageClassName"].as_str()) {
                (Some(live), Some(wanted)) if live != wanted => Err(format!(
                    "pvc/{name} has class {live}, and the operator will use {wanted} only for a later claim, or refuse it"
                )),
                (None, _) => Err(format!("the operator has yet to give pod/{pod} the claim {name}")),
                _ => Ok(()),
            }
        })
    }

    fn claims(&self, pod: &str) -> Result<Vec<Object>, String> {
        let claim = |Disk { name, spec, .. }| {
            let metadata = json!({"name": name.replace("{pod}", pod)});
            self.decode(Kind::PersistentVolumeClaim, metadata, &spec)
        };
        self.disks().into_iter().map(claim).collect()
    }

    fn pod(&self, name: &str) -> Result<Object, String> {
        let given = (self.operator.pod)(self.spec, &self.owner.name);
        let claims = self.disks().into_iter().map(|disk| disk.name.replace("{pod}", name));
        let volumes = claims
            .map(|claim| json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}}))
            .chain(items(&given["volumes"]).cloned());
        let spec = json!({
            "nodeSelector": given["nodeSelector"],
            "tolerations": given["tolerations"],
            "affinity": given["affinity"],
            "volumes": volumes.collect_vec(),
        });
        let labels: BTreeMap<&str, String> =
            self.operator.labels.iter().map(|(key, it)| (*key, self.filled_in(it))).collect();
        self.decode(Kind::Pod, json!({"name": name, "labels": labels}), &spec)
    }

    fn decode(&self, kind: Kind, mut metadata: Value, spec: &Value) -> Result<Object, String> {
        json_patch::merge(&mut metadata, &json!({"namespace": self.owner.namespace}));
        let object = kind.decode_value(&json!({"metadata": metadata, "spec": spec}));
        object.map_err(|error| format!("the {kind} that it describes is not valid: {error}"))
    }
}

/// Whether the change takes from a pod the node that it has.
fn must_move(cluster: &Cluster<'_>, old: &Pod, new: &Object) -> bool {
    let is_home = |pod: &Pod| {
        let home = cluster.node_id(&old.spec.node_name);
        home.is_some_and(|node| expand::admitting(cluster, &pod.spec).contains(node))
    };
    is_home(old) && matches!(new, Object::Pod(new) if !is_home(new))
}
