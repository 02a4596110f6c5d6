//! The staging claim, the twin of an in-tree volume, and the claim's successor.

use serde_json::{Map, Value, json};

use super::{Blueprint, object};
use crate::objects::{Kind, Quantity};
use crate::procedure::raw;
use crate::procedure::volume::{POLICY, RETAIN};
use crate::{Text, drivers, keys};

/// What the cluster has written on a claim about the volume that it had.
const BINDING_ANNOTATIONS: [&str; 7] = [
    keys::BIND_COMPLETED,
    keys::BOUND_BY_CONTROLLER,
    keys::SELECTED_NODE,
    keys::STORAGE_PROVISIONER,
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/storage-resizer",
    "pv.kubernetes.io/migrated-to",
];

/// How the annotations begin by which a tool would take a staging claim for one of its own, to
/// prune, fill, resize or back it up.
const OWNERS_ANNOTATIONS: [&str; 16] = [
    keys::BETA_CLASS,
    "argocd.argoproj.io/",
    "cdi.kubevirt.io/",
    "cnpg.io/",
    "csiaddons.openshift.io/",
    "k10.kasten.io/",
    "k8s.io/Clone",
    "kubectl.kubernetes.io/",
    "meta.helm.sh/",
    "objectset.rio.cattle.io/",
    "reclaimspace.csiaddons.openshift.io/",
    "replication.storage.openshift.io/",
    "resize.topolvm.io/",
    "resources.gardener.cloud/",
    "velero.io/",
    "voltopo.dev/",
];

impl Blueprint<'_> {
    /// A claim that names its node is provisioned there, with no pod and no scheduler.
    ///
    /// It has the annotations of the `present` claim, since drivers read them, and not its labels,
    /// since operators find their claims by those.
    pub fn staging(self, present: &Value, snapshot: Option<&Value>) -> Value {
        let (transfer, spec) = (&self.claim.transfer, &present["spec"]);
        let restored = snapshot.map(|it| raw::quantity(&it["status"]["restoreSize"]));
        let asked = (!transfer.is_resized).then(|| raw::requested_size(present));
        let size: Quantity = transfer.size.max(asked.max(restored).unwrap_or_default());
        let source = snapshot.map(|snapshot| {
            let name = &snapshot["metadata"]["name"];
            json!({"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name})
        });
        let attributes = &spec["volumeAttributesClassName"];
        let own_class = self.own(Kind::StorageClass).name;

        let mut annotations = for_the_driver(&present["metadata"]["annotations"]);
        annotations["k8up.io/backup"] = json!("false");
        if transfer.target.is_none() {
            annotations[keys::SELECTED_NODE] = json!(self.record.node_name());
        }
        let labels = json!({"velero.io/exclude-from-backup": "true"});
        let fields = json!({
            "metadata": {"annotations": annotations, "labels": labels},
            "spec": {
                "accessModes": transfer.access_modes,
                "dataSource": source,
                "resources": {"requests": {"storage": size}},
                "storageClassName": if transfer.recipe.has_own_class { &own_class } else { &transfer.class },
                "volumeAttributesClassName": (!transfer.recipe.drops_attributes_class).then_some(attributes),
                "volumeMode": spec["volumeMode"],
                "volumeName": transfer.target,
            },
        });
        object(self.record, &self.own(Kind::PersistentVolumeClaim), &fields)
    }

    /// A second volume object for the old disk. No pod mounts it, and no policy deletes its disk.
    pub fn twin_volume(self, handle: &Text) -> Value {
        let (transfer, claim) = (&self.claim.transfer, self.twin_name(Kind::PersistentVolumeClaim));
        let spec = json!({
            POLICY: RETAIN,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": transfer.size},
            "claimRef": {"namespace": claim.namespace, "name": claim.name},
            "csi": {"driver": transfer.recipe.provisioner, "volumeHandle": handle},
            "volumeMode": self.claim.original["spec"]["volumeMode"],
        });
        object(self.record, &self.twin_name(Kind::PersistentVolume), &json!({"spec": spec}))
    }

    pub fn twin_claim(self) -> Value {
        let fields = json!({
            "metadata": {"labels": {"velero.io/exclude-from-backup": "true"}},
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "resources": {"requests": {"storage": self.claim.transfer.size}},
                "storageClassName": "",
                "volumeMode": self.claim.original["spec"]["volumeMode"],
                "volumeName": self.twin_name(Kind::PersistentVolume).name,
            },
        });
        object(self.record, &self.twin_name(Kind::PersistentVolumeClaim), &fields)
    }

    /// The claim as it last was, on its new volume and with those `owners` that still exist.
    pub fn successor(self, volume: Option<&Value>, owners: &[&Value]) -> Value {
        let (claim, transfer) = (self.claim, &self.claim.transfer);
        let mut annotations = Value::from_iter(BINDING_ANNOTATIONS.map(|key| (key, Value::Null)));
        let name = claim.new.as_ref().map(|disk| &disk.name);
        let mut spec = transfer.claim_spec();
        spec["volumeName"] = json!(name);
        if claim.changes_class() {
            annotations[keys::BETA_CLASS] = Value::Null;
            if transfer.recipe.drops_attributes_class || transfer.method.is_back() {
                let own = volume.map(|volume| &volume["spec"]["volumeAttributesClassName"]);
                spec["volumeAttributesClassName"] = json!(own);
            }
        } else {
            // It may name its class by the annotation, or name none.
            spec["storageClassName"] = claim.original["spec"]["storageClassName"].clone();
        }
        let owners = Some(owners).filter(|owners| !owners.is_empty());
        let metadata =
            json!({"annotations": annotations, "finalizers": null, "ownerReferences": owners});
        raw::manifest(&claim.original, &json!({"metadata": metadata, "spec": spec}))
    }
}

fn for_the_driver(annotations: &Value) -> Value {
    let is_passed_on = |key: &str| {
        !BINDING_ANNOTATIONS.contains(&key)
            && !OWNERS_ANNOTATIONS.iter().any(|start| key.starts_with(start))
            && !drivers::is_private_annotation(key)
    };
    let mut passed_on: Map<String, Value> = annotations.as_object().cloned().unwrap_or_default();
    passed_on.retain(|key, _| is_passed_on(key));
    passed_on.into()
}
