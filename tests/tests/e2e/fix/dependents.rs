//! What a recreated class or a replaced volume owns outlives it.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use voltopo_tests::{VOLUME_CONTROLLERS, read_objects};

use super::{CLASS, Lab, VOLUME, assert_says};

const FIX: &str = "fix --yes --disruptive";

/// A case, and the kind and name of the object that its fix makes again.
type Swap = (&'static str, &'static str, &'static str);
const SWAPS: [Swap; 2] = [
    ("immediate-binding-anti-affinity", CLASS, "fast"),
    ("affinity-by-match-fields", VOLUME, "pv-data"),
];

impl Lab {
    /// Gives an object a dependent of a kind that voltopo does not read, and returns the object.
    fn give_dependent(&self, kind: &str, name: &str, dependent: &str) -> Result<Value> {
        let owner = self.get(kind, name)?;
        let reference = json!({
            "apiVersion": owner["apiVersion"], "kind": kind,
            "name": name, "uid": owner["metadata"]["uid"],
        });
        let metadata =
            json!({"namespace": "app", "name": dependent, "ownerReferences": [reference]});
        self.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))?;
        Ok(owner)
    }

    fn assert_made_again(&self, kind: &str, name: &str, old: &Value) -> Result<()> {
        let new = &self.get(kind, name)?["metadata"];
        assert_ne!(new["uid"], old["metadata"]["uid"]);
        assert_eq!(new["deletionTimestamp"], Value::Null);
        Ok(())
    }

    /// With no owner left, it will never be collected.
    fn assert_released(&self, dependent: &str) -> Result<()> {
        let metadata = &self.get("ConfigMap", &format!("app/{dependent}"))?["metadata"];
        assert_eq!(metadata["ownerReferences"], Value::Null);
        Ok(())
    }
}

#[test]
#[ignore = "needs a control plane"]
fn dependents_outlive_their_owner_with_or_without_a_garbage_collector() -> Result<()> {
    let mut lab = Lab::without_controllers()?;
    lab.plane.start_controllers(VOLUME_CONTROLLERS)?;
    for (case, kind, name) in SWAPS {
        lab.case(case)?;
        let old = lab.get(kind, name)?;
        lab.run(FIX, 0).with_context(|| case)?;
        lab.assert_made_again(kind, name, &old)?;
    }

    // A user who may not search everything is warned, and no class is left half-deleted.
    let (case, kind, name) = SWAPS[0];
    lab.case(case)?;
    let old = lab.get(kind, name)?;
    let reader = read_objects(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/reader-role.yaml"))?;
    let mut rules = reader[0]["rules"].as_array().unwrap().clone();
    let (resources, verbs) = (["storageclasses", "events"], ["get", "delete", "create"]);
    rules.push(json!({"apiGroups": ["*"], "resources": resources, "verbs": verbs}));
    let user = lab.voltopo()?.kubeconfig(lab.kubeconfig_with_rules("least", &json!(rules))?);
    let outcome = user.args(FIX.split(' ')).arg("--grace=0s").run()?.expect_code(0)?;
    assert_says(
        &outcome,
        &["Not everything could be searched", "done  recreate storageclass/fast"],
    );
    lab.assert_made_again(kind, name, &old)?;

    // Neither Ctrl-C nor a short timeout ends the wait, after which the class would be missing.
    lab.case(case)?;
    let old = lab.give_dependent(kind, name, "waited-for")?;
    let mut process = lab.program(&format!("{FIX} --timeout=1s"))?.spawn()?;
    process.wait_for_output("has not acted; storageclass/fast owns configmap/waited-for -n app")?;
    process.signal("INT")?;
    process.wait_for_output("Stopping at the next safe point")?;
    assert_eq!(lab.get(kind, name)?["metadata"]["uid"], old["metadata"]["uid"]);
    lab.start_collector()?;
    assert_says(&process.finish()?, &["done  recreate storageclass/fast"]);
    lab.assert_made_again(kind, name, &old)?;
    lab.assert_released("waited-for")?;

    for (case, kind, name) in SWAPS {
        lab.case(case)?;
        for (command, dependent) in
            [(FIX, format!("{name}-1")), ("undo --yes", format!("{name}-2"))]
        {
            let old = lab.give_dependent(kind, name, &dependent)?;
            lab.await_collector()?;
            lab.run(command, 0).with_context(|| case)?;
            lab.assert_made_again(kind, name, &old)?;
            lab.assert_released(&dependent)?;
        }
    }
    Ok(())
}
