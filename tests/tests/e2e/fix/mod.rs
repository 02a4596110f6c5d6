//! `fix` and `undo` against the real server, scheduler and volume controllers.

mod batches;
mod by_hand;
mod cases;
mod dependents;
mod guards;
mod interruptions;
mod journal;
mod lifecycle;
mod offline;
mod outages;
mod random;
mod ways_out;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use voltopo_tests::{Outcome, fixture, qualified_name, read_objects, wait_until};

use crate::lab::Lab;

const FIX: &str = "fix --yes --disruptive --timeout=60s";
const UNDO: &str = "undo --yes --timeout=60s";
const CLAIM: &str = "PersistentVolumeClaim";
const VOLUME: &str = "PersistentVolume";
const CLASS: &str = "StorageClass";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const POLICY: &str = "persistentVolumeReclaimPolicy";
const HETZNER: &str = "hetzner-robot-node";
const HCLOUD: &str = "hcloud-volumes";

/// Every kind that a case has, those that use others first.
const KINDS: [&str; 11] = [
    "Pod",
    "Deployment",
    "ReplicaSet",
    "DaemonSet",
    "VolumeAttachment",
    CLAIM,
    VOLUME,
    CLASS,
    "CSIDriver",
    "CSINode",
    "Node",
];

impl Lab {
    fn start() -> Result<Self> {
        let mut lab = Self::without_controllers()?;
        lab.start_collector().map(|()| lab)
    }

    /// Starts the volume controllers with the garbage collector.
    fn start_collector(&mut self) -> Result<()> {
        self.start_controllers(&["garbagecollector"])?;
        self.await_collector()
    }

    /// Waits until the garbage collector has caught up, which it shows by collecting a stray.
    fn await_collector(&self) -> Result<()> {
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": "none", "uid": "none"});
        let metadata = json!({"namespace": "default", "name": "stray", "ownerReferences": [owner]});
        self.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))?;
        wait_until("the collector", || Ok(self.find("ConfigMap", "default/stray")?.is_none()))
    }

    fn case(&self, name: &str) -> Result<()> {
        self.case_with(name, |_| {})
    }

    /// Empties the cluster and the journal, and loads a recorded case with each object edited.
    fn case_with(&self, name: &str, edit: impl FnMut(&mut Value)) -> Result<()> {
        for kind in KINDS {
            wait_until(&format!("every {kind} to go"), || {
                let objects = self.list(kind)?;
                for name in objects.iter().map(|object| qualified_name(&object["metadata"])) {
                    // Either fails only for an object that has just gone.
                    self.delete(kind, &name).ok();
                    self.patch(kind, &name, &json!({"metadata": {"finalizers": null}})).ok();
                }
                Ok(objects.is_empty())
            })?;
        }
        fs::remove_dir_all(self.state()).ok();
        self.forget_runs()?;

        let mut objects = read_objects(fixture(&format!("cases/{name}.yaml")))?;
        objects.iter_mut().for_each(edit);
        // The volume controller would take a claim that arrives before its volume for Lost.
        let is_bound = |it: &&Value| it["kind"] == CLAIM && it["status"]["phase"] == "Bound";
        self.load(&objects)?;
        for claim in objects.iter().filter(is_bound) {
            let name = qualified_name(&claim["metadata"]);
            self.patch(CLAIM, &name, &json!({"metadata": {"annotations": {"loaded": "yes"}}}))?;
            self.wait(CLAIM, &name, |claim| claim["status"]["phase"] == "Bound")?;
        }
        self.proxy.writes();
        Ok(())
    }

    /// Loads a volume that misnames its node and so blocks its pod, and returns it. It does so
    /// under another key than the hostname's, which some schedulers take for a node's name.
    fn misnamed(&self) -> Result<Value> {
        self.case_with("hostname-label-differs", |object| {
            let text = object.to_string().replace("kubernetes.io/hostname", "openebs.io/nodename");
            *object = text.parse().unwrap();
        })?;
        self.get(VOLUME, "pv-data")
    }

    /// The ConfigMaps of the cluster's journal.
    fn runs(&self) -> Result<Vec<String>> {
        let names = self.list("ConfigMap")?.into_iter().map(|it| qualified_name(&it["metadata"]));
        Ok(names.filter(|name| name.contains("/voltopo-")).collect())
    }

    /// Empties the cluster's journal, and frees its Lease.
    fn forget_runs(&self) -> Result<()> {
        self.delete("Lease", "kube-system/voltopo-repair").ok();
        self.runs()?.iter().try_for_each(|name| self.delete("ConfigMap", name).map(drop))
    }

    /// The file of the only entry in this machine's journal.
    fn entry_file(&self) -> Result<PathBuf> {
        let cluster = self.get("Namespace", "kube-system")?;
        let folder = self.state().join("voltopo/journal");
        let files = fs::read_dir(folder.join(cluster["metadata"]["uid"].as_str().unwrap()))?;
        files.flatten().map(|it| it.path()).find(|it| it.extension().is_some()).context("no entry")
    }

    /// The state of each journal entry, oldest first.
    fn journal(&self) -> Result<Vec<String>> {
        let listing = self.run("undo --list -o json", 0)?.json()?;
        let entries = listing["entries"].as_array().unwrap().iter();
        Ok(entries.map(|entry| entry["state"].as_str().unwrap().to_owned()).collect())
    }

    fn selected_node(&self) -> Result<Value> {
        Ok(self.get(CLAIM, "app/data")?["metadata"]["annotations"][SELECTED_NODE].clone())
    }

    fn node_of_pod(&self) -> Result<Value> {
        Ok(self.get("Pod", "app/db-0")?["spec"]["nodeName"].clone())
    }

    /// Asserts that another run finds nothing to do, and writes nothing.
    fn assert_settled(&self) -> Result<()> {
        self.proxy.writes();
        let again = self.run("fix --yes --disruptive -o json", 0)?.json()?;
        assert_eq!((&again["fixes"], self.proxy.writes()), (&json!([]), Vec::new()));
        Ok(())
    }
}

/// The rules of a role in `deploy/`.
pub fn role(file: &str) -> Result<Vec<Value>> {
    let objects = read_objects(format!("{}/../deploy/{file}", env!("CARGO_MANIFEST_DIR")))?;
    Ok(objects[0]["rules"].as_array().context("no rules")?.clone())
}

#[track_caller]
pub fn assert_says(outcome: &Outcome, phrases: &[&str]) {
    let text = format!("{}{}", outcome.stdout, outcome.stderr);
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

fn attachment() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": {"name": "late"},
        "spec": {"attacher": "x", "nodeName": "vm-1", "source": {"persistentVolumeName": "pv-data"}},
    })
}

/// An object without what the server assigns.
fn content(mut object: Value) -> Value {
    let metadata = object["metadata"].as_object_mut().unwrap();
    for assigned in ["uid", "resourceVersion", "creationTimestamp", "managedFields"] {
        metadata.remove(assigned);
    }
    object.as_object_mut().unwrap().remove("status");
    object
}

/// The labels that a volume's affinity asks of a node.
fn wanted_labels(volume: &Value) -> Value {
    let term = &volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"][0];
    let wanted = term["matchExpressions"].as_array().unwrap().iter();
    wanted.map(|it| (it["key"].as_str().unwrap(), it["values"][0].clone())).collect()
}
