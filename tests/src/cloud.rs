//! A stand-in for a cloud's disks, its sidecars and its kubelets, around a real control plane.
//!
//! Each running replica writes to its disk all the time. A disk holds the number of its claim's writes
//! that it has, so one that is empty, half filled or out of date shows as soon as a pod starts on it.
//! That number is also a file in a folder for each disk, which the real helpers of a copy work on.

use std::collections::HashMap;
use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::MutexGuard;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use voltopo::objects::Quantity;

use crate::api::Api;
use crate::containers::Containers;
use crate::control_plane::ControlPlane;
use crate::fixtures::{definition, qualified_name};
use crate::stand_in::{PodProgress, StandIn, play_kubelets};

/// Its lists are much of what a test costs. A benchmark must not wait for them.
const ROUND: Duration = Duration::from_millis(if cfg!(debug_assertions) { 150 } else { 80 });
const CLAIM: &str = "PersistentVolumeClaim";
const VOLUME: &str = "PersistentVolume";
const SNAPSHOT: &str = "VolumeSnapshot";
const ZONE: &str = "topology.kubernetes.io/zone";

/// It runs until it is dropped.
pub struct Cloud(StandIn<Disks>);

/// What the cloud has, and how it behaves.
#[derive(Default)]
pub struct Disks {
    /// How many writes each disk and snapshot has, by name.
    pub contents: HashMap<String, usize>,
    /// The claims on whose disks a pod has missed earlier writes.
    pub losses: Vec<String>,
    /// The zone that new disks are made in, whichever was asked for.
    pub only_zone: Option<&'static str>,
    /// The error with which snapshots fail.
    pub snapshot_error: Option<&'static str>,
    /// Whether no pod gets past mounting.
    pub fails_to_mount: bool,
    /// Whether pods that are told to stop go on writing.
    pub is_slow_to_stop: bool,
    /// Whether no pod can connect to another.
    pub isolates_pods: bool,
    /// Whether a snapshot is restored only in zone `a`.
    pub restores_in_place: bool,
    /// Whether snapshots are begun, and do not get ready.
    pub is_slow_to_snapshot: bool,
    /// Whether a file system grows only as a new pod mounts it.
    pub grows_offline: bool,
    /// No smaller disk is made.
    pub least_size: Option<&'static str>,
    /// Each request for a disk: its claim, and the parameters of its class.
    pub requests: Vec<(Value, Value)>,
    /// How many writes each claim has had.
    written: HashMap<String, usize>,
    /// The pods that there were when a claim's disk grew.
    grown_under: HashMap<String, Vec<Value>>,
    folders: PathBuf,
    containers: Option<Containers>,
}

impl Cloud {
    /// The name of its driver.
    pub const DRIVER: &str = "disks.csi.example.com";

    /// Adds a node named after each zone, and the snapshot API.
    pub fn start(plane: &ControlPlane, zones: &[&str]) -> Result<Self> {
        let group = "snapshot.storage.k8s.io";
        let mut classes = definition("VolumeSnapshotClass", group, "v1");
        classes["spec"]["scope"] = json!("Cluster");
        let driver = json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver",
            "metadata": {"name": Self::DRIVER}, "spec": {"attachRequired": false},
        });
        plane.load(&[definition(SNAPSHOT, group, "v1"), classes, driver])?;
        zones.iter().try_for_each(|zone| plane.load(&Self::node(zone)))?;
        let containers = Containers::start(plane)?;
        let kubelet = json!({"status": {
            "addresses": [{"type": "InternalIP", "address": Ipv4Addr::LOCALHOST}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": containers.port}},
        }});
        for zone in zones {
            plane.request("PATCH", &format!("/api/v1/nodes/{zone}/status"), Some(&kubelet))?;
        }
        let cloud = Self(StandIn::start(plane, ROUND, Disks::serve)?);
        let mut disks = cloud.disks();
        (disks.folders, disks.containers) = (plane.file("disks"), Some(containers));
        drop(disks);
        Ok(cloud)
    }

    /// The Node and CSINode of a zone.
    pub fn node(zone: &str) -> [Value; 2] {
        let room = json!({"cpu": "8", "memory": "8Gi", "pods": "100"});
        let ready = json!([{"type": "Ready", "status": "True"}]);
        let driver = json!({"name": Self::DRIVER, "nodeID": zone, "topologyKeys": [ZONE]});
        [
            json!({
                "apiVersion": "v1", "kind": "Node", "metadata": {"name": zone, "labels": {ZONE: zone}},
                "status": {"capacity": room, "allocatable": room, "conditions": ready},
            }),
            json!({
                "apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": zone},
                "spec": {"drivers": [driver]},
            }),
        ]
    }

    /// Holds the cloud still.
    pub fn disks(&self) -> MutexGuard<'_, Disks> {
        self.0.state()
    }
}

impl Disks {
    /// The folder of a disk, by the name of its volume.
    pub fn folder(&self, disk: &str) -> PathBuf {
        self.folders.join(disk)
    }

    /// Breaks every exec stream that is open.
    pub fn cut_streams(&self) {
        self.containers.iter().for_each(Containers::cut_streams);
    }

    fn serve(&mut self, api: &Api) -> Result<()> {
        play_kubelets(api, &api.list("Pod")?, |pod| self.run(api, pod))?;
        api.list(SNAPSHOT)?.iter().try_for_each(|snapshot| self.cut(api, snapshot))?;
        for claim in api.list(CLAIM)? {
            self.provision(api, &claim)?;
            self.expand(api, &claim)?;
        }
        for volume in api.list(VOLUME)? {
            let policy = &volume["spec"]["persistentVolumeReclaimPolicy"];
            if policy == "Delete" && volume["status"]["phase"] == "Released" {
                self.contents.remove(&name(&volume));
                api.delete(VOLUME, &name(&volume))?;
            }
        }
        Ok(())
    }

    /// A pod that is told to stop gets one more write in.
    fn run(&mut self, api: &Api, pod: &Value) -> Result<PodProgress> {
        let claim = &pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"];
        if pod["spec"]["containers"][0]["name"] == "copy" {
            let disk = claim.as_str().map(|_| disk_of(api, &beside(pod, claim))).transpose()?;
            let (folder, containers) =
                (self.folder(&disk.unwrap_or_default()), self.containers.as_ref());
            let address = (!self.isolates_pods).then_some(Ipv4Addr::LOCALHOST);
            containers.context("no runtime")?.run(api, pod, &folder, address)?;
            return Ok(PodProgress { mounts: false, stops: true, goes: true });
        }
        if pod["status"]["phase"] == "Running" && pod["metadata"]["ownerReferences"].is_array() {
            let claim = beside(pod, claim);
            let disk = disk_of(api, &claim)?;
            let file = self.folder(&disk).join("writes");
            let copied =
                fs::read_to_string(&file).ok().map(|text| text.parse().unwrap_or(usize::MAX));
            let written = self.written.entry(claim.clone()).or_default();
            if copied.or(self.contents.get(&disk).copied()) != Some(*written) {
                self.losses.push(claim);
            }
            *written += 1;
            self.contents.insert(disk, *written);
            fs::write(file, written.to_string())?;
        }
        Ok(PodProgress { mounts: !self.fails_to_mount, stops: !self.is_slow_to_stop, goes: true })
    }

    fn cut(&mut self, api: &Api, snapshot: &Value) -> Result<()> {
        let status = &snapshot["status"];
        if !status.is_null()
            && (self.is_slow_to_snapshot
                || status["readyToUse"] == true
                || status["error"].is_object())
        {
            return Ok(());
        }
        let claim = beside(snapshot, &snapshot["spec"]["source"]["persistentVolumeClaimName"]);
        let content = *self.contents.get(&disk_of(api, &claim)?).context("no disk")?;
        self.contents.insert(name(snapshot), content);
        let status = match self.snapshot_error {
            Some(message) => json!({"readyToUse": false, "error": {"message": message}}),
            None => {
                let time = &snapshot["metadata"]["creationTimestamp"];
                json!({"readyToUse": !self.is_slow_to_snapshot, "creationTime": time})
            }
        };
        api.patch(SNAPSHOT, &name(snapshot), &json!({"status": status})).map(drop)
    }

    /// The resizer and the kubelet.
    fn expand(&mut self, api: &Api, claim: &Value) -> Result<()> {
        let (asked, has) = (&claim["spec"]["resources"]["requests"], &claim["status"]["capacity"]);
        if has.is_null() || storage(asked) <= storage(has) {
            return Ok(());
        }
        api.patch(VOLUME, &disk_of(api, &name(claim))?, &json!({"spec": {"capacity": asked}}))?;
        let pods = api.list("Pod")?.into_iter().filter(|pod| pod["status"]["phase"] == "Running");
        let pods: Vec<Value> = pods.map(|pod| pod["metadata"]["uid"].clone()).collect();
        let earlier = self.grown_under.entry(name(claim)).or_insert_with(|| pods.clone());
        let status = if !self.grows_offline || pods.iter().any(|it| !earlier.contains(it)) {
            self.grown_under.remove(&name(claim));
            json!({"capacity": asked, "conditions": null})
        } else if claim["status"]["conditions"].is_null() {
            let condition = |kind, message| json!({"type": kind, "status": "True", "message": message, "lastTransitionTime": format!("{:.0}", jiff::Timestamp::now())});
            let refusal = "rpc error: code = FailedPrecondition desc = it is mounted";
            json!({"conditions": [condition("FileSystemResizePending", ""), condition("NodeResizeError", refusal)]})
        } else {
            return Ok(());
        };
        api.patch_status(CLAIM, &name(claim), &status).map(drop)
    }

    fn provision(&mut self, api: &Api, claim: &Value) -> Result<()> {
        let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
        let annotation =
            |key: &str| metadata["annotations"][format!("volume.kubernetes.io/{key}")].as_str();
        let disk = format!("pvc-{}", metadata["uid"].as_str().unwrap_or_default());
        let is_due = annotation("storage-provisioner") == Some(Cloud::DRIVER)
            && spec["volumeName"].is_null()
            && !self.contents.contains_key(&disk);
        let Some(zone) = annotation("selected-node").filter(|_| is_due) else { return Ok(()) };
        if storage(&spec["resources"]["requests"]) < self.least_size.and_then(|it| it.parse().ok())
        {
            return Ok(());
        }
        let zone =
            if self.restores_in_place && spec["dataSource"].is_object() { "a" } else { zone };
        fs::create_dir_all(self.folder(&disk))?;
        let there =
            json!({"key": ZONE, "operator": "In", "values": [self.only_zone.unwrap_or(zone)]});
        let class =
            api.get("StorageClass", spec["storageClassName"].as_str().unwrap_or_default())?;
        let file_system =
            class["parameters"]["csi.storage.k8s.io/fstype"].as_str().unwrap_or("ext4");
        self.requests.push((claim.clone(), class["parameters"].clone()));
        api.create(&json!({"apiVersion": "v1", "kind": VOLUME, "metadata": {"name": disk}, "spec": {
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
            "csi": {"driver": Cloud::DRIVER, "volumeHandle": disk, "fsType": file_system},
            "mountOptions": class["mountOptions"],
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [there]}]}},
            "persistentVolumeReclaimPolicy": class["reclaimPolicy"],
            "storageClassName": spec["storageClassName"],
        }}))?;
        let content = self.contents.get(&beside(claim, &spec["dataSource"]["name"])).copied();
        self.contents.insert(disk, content.unwrap_or_default());
        Ok(())
    }
}

fn storage(resources: &Value) -> Option<Quantity> {
    resources["storage"].as_str()?.parse().ok()
}

fn name(object: &Value) -> String {
    qualified_name(&object["metadata"])
}

/// The full name of something in an object's namespace.
fn beside(object: &Value, name: &Value) -> String {
    qualified_name(&json!({"namespace": object["metadata"]["namespace"], "name": name}))
}

fn disk_of(api: &Api, claim: &str) -> Result<String> {
    Ok(serde_json::from_value(api.get(CLAIM, claim)?["spec"]["volumeName"].take())?)
}
