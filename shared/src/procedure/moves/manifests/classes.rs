//! The classes that a move makes for its own use.

use serde_json::{Value, json};

use super::{Blueprint, object};
use crate::drivers;
use crate::objects::Kind;
use crate::procedure::raw;

impl Blueprint<'_> {
    /// The `real` class, as the recipe changes it for the sake of the `old` volume.
    pub fn class(self, real: &Value, old: &Value) -> Value {
        let recipe = &self.claim.transfer.recipe;
        let mut changes = json!({
            "metadata": null,
            "parameters": recipe.parameters,
            "provisioner": recipe.provisioner,
        });
        let secrets = [("stage", "nodeStageSecretRef"), ("publish", "nodePublishSecretRef")];
        for (step, secret) in secrets.into_iter().filter(|_| recipe.keeps_secrets) {
            for field in ["name", "namespace"] {
                let key = format!("csi.storage.k8s.io/node-{step}-secret-{field}");
                changes["parameters"][key] = old["spec"]["csi"][secret][field].clone();
            }
        }
        // An in-tree class names its zones by keys that the driver does not report.
        if real["provisioner"] != *recipe.provisioner {
            changes["allowedTopologies"] = Value::Null;
            changes["volumeBindingMode"] = json!("WaitForFirstConsumer");
        }
        object(self.record, &self.own(Kind::StorageClass), &raw::merged(real, &changes))
    }

    pub fn snapshot_class(self) -> Value {
        let driver = &self.claim.transfer.recipe.provisioner;
        let parameters = drivers::profile(driver).snapshots.own_class.unwrap_or_default();
        let parameters = Value::from_iter(parameters.iter().copied());
        let fields =
            json!({"driver": driver, "deletionPolicy": "Delete", "parameters": parameters});
        object(self.record, &self.own(Kind::VolumeSnapshotClass), &fields)
    }
}
