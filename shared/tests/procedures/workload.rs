//! One replica that writes all the time, and the controllers that race a move for its claim.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use voltopo::keys;
use voltopo::objects::{Claim, Kind, Ref};
use voltopo::procedure::moves::manifests::{BINDING, POLICY as HOLD};
use voltopo::procedure::moves::{Copied, Copying, Helper, Task};
use voltopo::procedure::volume::{self, POLICY};
use voltopo::procedure::{Query, Request, Write, raw};

use crate::cluster::{Cluster, Conflict};

const KUBELET: &str = "kubelet";
const IN_A_SNAPSHOT: &str = "snapshot.storage.kubernetes.io/pvc-as-source-protection";
/// The replica's grace period, in ticks.
const GRACE: i64 = 60;

#[derive(Default)]
pub struct Workload {
    pub cluster: Cluster,
    /// How many of the replica's writes each disk and snapshot has, by handle or name.
    contents: BTreeMap<String, usize>,
    written: usize,
    /// The snapshot that each disk is filled from, which happens only when it is first mounted.
    restores: BTreeMap<String, Ref>,
    /// The disk to which a pod that was deleted by force still writes, and until when.
    ghost: Option<(String, i64)>,
    /// Until when the API server has heard that pods are held.
    held_until: Option<i64>,
    /// The highest turn that each helper has heard, by its UID.
    turns: BTreeMap<String, u64>,
    /// The node that new disks are tied to, whichever was asked for.
    pub misplaces: Option<&'static str>,
    /// The folder that the provisioner hands out for every claim, in place of a new disk.
    pub shares: Option<String>,
    /// Whether the replica may start on a disk that lacks its writes.
    pub rebuilds: bool,
    /// Whether an autoscaler removes a node that has no pod and no guard.
    pub consolidates: bool,
    /// Whether the node refuses every new disk.
    pub cannot_attach: bool,
    /// Whether a volume that is made from a snapshot is tied to the old node.
    pub restores_in_place: bool,
    pub evictions: usize,
    pub passes: u64,
}

pub fn claim() -> Ref {
    Ref::new(Kind::PersistentVolumeClaim, &"app".into(), &"data".into())
}

pub fn pod() -> Ref {
    Ref::new(Kind::Pod, &"app".into(), &"db-0".into())
}

pub fn owner() -> Ref {
    Ref::new(Kind::StatefulSet, &"app".into(), &"db".into())
}

pub fn node() -> Ref {
    Ref::cluster_scoped(Kind::Node, &"new".into())
}

pub fn backup() -> Ref {
    Ref::new(Kind::VolumeSnapshot, &"app".into(), &"nightly".into())
}

fn claim_of(pod: &Value) -> Ref {
    let name = raw::text(&pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]);
    Ref { name: name.into(), ..claim() }
}

impl Workload {
    pub fn new(dice: &mut Rng) -> Self {
        let mut world = Self::default();
        world.cluster.create(&owner(), &json!({}), "helm");
        world.cluster.create(&node(), &json!({"metadata": {"labels": {"node": "new"}}}), KUBELET);
        world.settle(dice);
        world
    }

    pub fn answer(&self, query: &Query) -> Vec<Value> {
        match query {
            Query::Users(claims) => {
                self.all(Kind::Pod).filter(|it| claims.contains(&claim_of(it))).collect()
            }
            Query::Snapshots(_) => self.all(Kind::VolumeSnapshot).collect(),
            Query::Object(object) | Query::Owner(_, object) => {
                self.cluster.get(object).cloned().into_iter().collect()
            }
            Query::Listed(object) => {
                let now =
                    json!({"metadata": {"resourceVersion": self.cluster.revision.to_string()}});
                self.cluster.get(object).map(|it| raw::merged(it, &now)).into_iter().collect()
            }
            Query::History(object, after) => {
                self.cluster.history(object, after).into_iter().map(|it| it.object).collect()
            }
            Query::Clock => vec![json!(self.cluster.clock)],
            Query::Refusal { .. } if self.is_held() => vec![json!({})],
            Query::Refusal { .. } | Query::Attachments(_) | Query::Failures(..) => Vec::new(),
        }
    }

    fn is_held(&self) -> bool {
        self.held_until.is_some_and(|until| self.cluster.clock <= until)
    }

    pub fn write(&mut self, write: &Write) -> Result<Value, Conflict> {
        self.evictions += usize::from(matches!(write.request, Request::Evict(_)));
        self.cluster.write(write)
    }

    pub fn copy(&mut self, Copying { task, helpers }: &Copying) -> Option<Copied> {
        let target = self.steer(&helpers[0].target, helpers[0].turn)?;
        if *task == Task::Inspect {
            return Some(Copied::Inspected(vec![
                (self.contents[&target] > 0).then(|| "data".into()),
            ]));
        }
        let source = self.steer(helpers[0].source.as_ref().unwrap(), helpers[0].turn)?;
        self.contents.insert(target, self.contents[&source]);
        self.passes += 1;
        Some(Copied::Passed { milliseconds: 9000 / self.passes })
    }

    /// A copy that had stalled wakes up, and truncates what it can get at.
    pub fn wake(&mut self, Copying { helpers, .. }: &Copying) {
        if let Some(disk) = self.steer(&helpers[0].target, helpers[0].turn) {
            self.contents.insert(disk, 0);
        }
    }

    /// The disk of a helper that exists, and obeys this turn.
    fn steer(&mut self, helper: &Helper, turn: u64) -> Option<String> {
        let pod = self.cluster.get(&helper.pod).filter(|it| raw::uid(it) == helper.uid)?;
        let highest = self.turns.entry(helper.uid.clone()).or_default();
        *highest = turn.max(*highest);
        (*highest == turn).then(|| self.disk_of(&claim_of(pod))).flatten()
    }

    pub fn delete_pod_by_force(&mut self) {
        if self.is_running() {
            self.ghost = self.disk_of(&claim()).map(|disk| (disk, self.cluster.clock + GRACE));
            self.cluster.remove(&pod());
        }
    }

    /// Gives the provisioner's server a folder that has someone's data.
    pub fn fill(&mut self, folder: &str) {
        self.contents.entry(folder.to_owned()).or_insert(1);
    }

    /// The handle of the disk that a claim is bound to.
    pub fn disk_of(&self, claim: &Ref) -> Option<String> {
        let volume = self.cluster.get(&self.volume_of(claim)?)?;
        Some(raw::text(&volume["spec"]["csi"]["volumeHandle"]).to_owned())
    }

    pub fn volume_of(&self, claim: &Ref) -> Option<Ref> {
        let bound = self.cluster.get(claim).filter(|it| it["status"]["phase"] == "Bound")?;
        let name = bound["spec"]["volumeName"].as_str()?;
        Some(Ref::cluster_scoped(Kind::PersistentVolume, &name.into()))
    }

    pub fn is_running(&self) -> bool {
        self.cluster.get(&pod()).is_some_and(|it| it["status"]["phase"] == "Running")
    }

    pub fn settle(&mut self, dice: &mut Rng) {
        (0..40).for_each(|_| self.tick(dice));
    }

    pub fn tick(&mut self, dice: &mut Rng) {
        self.cluster.clock += 1;
        self.cluster.tick(dice);
        if let Some((disk, _)) =
            self.ghost.clone().filter(|(_, until)| self.cluster.clock <= *until)
        {
            self.write_to(&disk);
        }
        if dice.bool() {
            let names = self.cluster.names();
            let find = |kind| self.cluster.get(names.iter().rfind(|it| it.kind == kind)?);
            self.held_until = find(BINDING).and(find(HOLD)).map(|policy| {
                raw::time(&policy["metadata"]["annotations"][keys::HELD_UNTIL]).unwrap_or(i64::MAX)
            });
        }
        if dice.bool() && !self.is_held() {
            self.keep_the_replica();
        }
        for object in self.cluster.names() {
            let Some(found) = self.cluster.get(&object).cloned().filter(|_| dice.bool()) else {
                continue;
            };
            match object.known_kind() {
                Some(Kind::Pod) => self.run(&object, &found),
                Some(Kind::PersistentVolumeClaim) => self.serve(&object, &found),
                Some(Kind::PersistentVolume) => {
                    let handle = raw::text(&found["spec"]["csi"]["volumeHandle"]).to_owned();
                    if self.cluster.destroyed.contains(&handle) {
                        self.cluster.delete(&object, &[]);
                    }
                }
                Some(Kind::VolumeSnapshot)
                    if found["status"]["readyToUse"] != true && object != backup() =>
                {
                    let content = self.contents[&self.disk_of(&claim()).unwrap()];
                    self.contents.insert(object.name.to_string(), content);
                    self.cluster.patch(&object, &json!({"status": {"readyToUse": true}}), "cloud");
                }
                Some(Kind::VolumeAttachment) => {
                    let refusal =
                        json!({"message": "rpc error: code = InvalidArgument desc = type"});
                    let status = json!({"attached": !self.cannot_attach, "attachError": refusal});
                    self.cluster.patch(&object, &json!({"status": status}), "attacher");
                }
                Some(Kind::Node) if self.consolidates && !self.is_running() => {
                    let guard = &found["metadata"]["annotations"][keys::DO_NOT_DISRUPT];
                    if guard.is_null() {
                        self.cluster.delete(&object, &[]);
                    }
                }
                _ => {}
            }
        }
    }

    fn all(&self, kind: Kind) -> impl Iterator<Item = Value> {
        let names = self.cluster.names().into_iter().filter(move |it| it.kind == kind.name());
        names.map(|name| self.cluster.get(&name).unwrap().clone())
    }

    /// As a StatefulSet does, with an empty claim if there is none.
    fn keep_the_replica(&mut self) {
        let Some(set) = self.cluster.get(&owner()) else { return };
        let owners = json!([{"kind": owner().kind, "name": owner().name, "uid": raw::uid(set), "controller": true}]);
        let new_claim = json!({
            "metadata": {"annotations": {keys::SELECTED_NODE: "old"}, "ownerReferences": owners},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        });
        let new_pod = json!({
            "metadata": {"ownerReferences": owners},
            "spec": {
                "terminationGracePeriodSeconds": GRACE,
                "volumes": [{"persistentVolumeClaim": {"claimName": claim().name}}],
            },
        });
        for (object, manifest) in [(claim(), new_claim), (pod(), new_pod)] {
            if self.cluster.get(&object).is_none() {
                self.cluster.create(&object, &manifest, "statefulset");
            }
        }
    }

    /// The scheduler and the kubelet. A replica that is told to stop gets one more write in.
    fn run(&mut self, name: &Ref, found: &Value) {
        let disk = self.disk_of(&claim_of(found));
        if let Some(disk) =
            disk.as_ref().filter(|_| found["status"]["phase"] == "Running" && *name == pod())
        {
            self.write_to(disk);
        }
        let is_going = self.cluster.get(&claim_of(found)).is_some_and(raw::is_terminating);
        let can_mount = disk.is_some() && !is_going || claim_of(found).name.is_empty();
        if raw::is_terminating(found) {
            self.cluster.patch(name, &json!({"status": {"phase": "Succeeded"}}), KUBELET);
            self.cluster.set_finalizer(name, KUBELET, false);
        } else if can_mount && (!self.is_held() || *name != pod()) {
            if let Some(snapshot) = disk.and_then(|disk| self.restores.remove(&disk)) {
                assert!(
                    self.cluster.get(&snapshot).is_some(),
                    "{snapshot} went before its restore"
                );
            }
            let status =
                json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
            let node = found["spec"]["nodeName"].as_str().unwrap_or("any");
            self.cluster.patch(
                name,
                &json!({"spec": {"nodeName": node}, "status": status}),
                KUBELET,
            );
            self.cluster.set_finalizer(name, KUBELET, true);
        }
    }

    fn write_to(&mut self, disk: &str) {
        let content = self.contents.get_mut(disk).unwrap();
        assert!(*content == self.written || self.rebuilds, "{disk} lacks data");
        assert!(!self.cluster.destroyed.iter().any(|it| it == disk));
        self.written += 1;
        *content = self.written;
    }

    /// The garbage collector, the claim's protections, and the provisioner.
    fn serve(&mut self, name: &Ref, found: &Value) {
        let living = self.cluster.get(&owner()).map(raw::uid);
        let mut owners = raw::items(&found["metadata"]["ownerReferences"]);
        if owners.any(|it| it["uid"].as_str() != living) && !raw::is_terminating(found) {
            self.cluster.delete(name, &[]);
            return;
        }
        self.provision(name, found);
        let is_used = self
            .all(Kind::Pod)
            .any(|it| claim_of(&it) == *name && it["spec"]["nodeName"].is_string());
        let is_read = *name == claim()
            && self.all(Kind::VolumeSnapshot).any(|it| it["status"]["readyToUse"] != true);
        let is_protected = is_used || !raw::is_terminating(found);
        for (finalizer, is_wanted) in [(Claim::PROTECTION, is_protected), (IN_A_SNAPSHOT, is_read)]
        {
            if self.cluster.get(name).is_some() {
                self.cluster.set_finalizer(name, finalizer, is_wanted);
            }
        }
    }

    /// It is asked only if no volume is reserved.
    fn provision(&mut self, name: &Ref, found: &Value) {
        let has_volume = self.all(Kind::PersistentVolume).any(|volume| {
            let uid = &volume["spec"]["claimRef"]["uid"];
            volume::claim(&volume).as_ref() == Some(name)
                && (uid.is_null() || uid == raw::uid(found))
        });
        if has_volume || !found["spec"]["volumeName"].is_null() {
            return;
        }
        let volume = format!("disk-{}", raw::uid(found));
        let disk = self.shares.clone().unwrap_or(volume.clone());
        let source = found["spec"]["dataSource"]["name"].as_str();
        let content = source.map_or(0, |it| self.contents[it]);
        self.contents.entry(disk.clone()).or_insert(content);
        self.restores.extend(source.map(|it| (disk.clone(), Ref { name: it.into(), ..backup() })));
        let node = raw::text(&found["metadata"]["annotations"][keys::SELECTED_NODE]);
        let node = if self.restores_in_place && source.is_some() { "old" } else { node };
        let there =
            json!({"key": "node", "operator": "In", "values": [self.misplaces.unwrap_or(node)]});
        let spec = json!({
            POLICY: "Delete", "csi": {"driver": "disks", "volumeHandle": disk},
            "capacity": found["spec"]["resources"]["requests"],
            "claimRef": {"namespace": name.namespace, "name": name.name, "uid": raw::uid(found)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [there]}]}},
        });
        let volume = Ref::cluster_scoped(Kind::PersistentVolume, &volume.into());
        self.cluster.create(&volume, &json!({"spec": spec}), "provisioner");
    }
}
