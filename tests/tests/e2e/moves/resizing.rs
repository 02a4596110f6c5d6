//! `resize`, and the StatefulSet that is made again after its claims.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use voltopo_tests::fixture;

use super::CLAIM;
use super::offline::run_on;
use crate::fault_proxy::Moment;
use crate::fix::assert_says;
use crate::lab::Lab;

const SET: &str = "StatefulSet";
const REMAKE: &str = "fix sts/db -n app --rule claim-template-outdated --disruptive --yes";

impl Lab {
    fn with_expansion() -> Result<Self> {
        let lab = Self::with_workloads(&["db"])?;
        lab.patch("StorageClass", "slow", &json!({"allowVolumeExpansion": true}))?;
        Ok(lab)
    }

    fn sizes(&self) -> Result<Value> {
        let of_claim =
            |name| anyhow::Ok(self.get(CLAIM, name)?["status"]["capacity"]["storage"].take());
        let template = &self.get(SET, "app/db")?["spec"]["volumeClaimTemplates"][0];
        assert_eq!(template["metadata"]["annotations"]["team"], "storage");
        Ok(json!([
            of_claim("app/data-db-0")?,
            of_claim("app/data-db-1")?,
            template["spec"]["resources"]["requests"]["storage"]
        ]))
    }

    fn uids(&self) -> Result<Vec<Value>> {
        Ok([self.list("Pod")?, self.list(CLAIM)?]
            .concat()
            .iter()
            .map(|it| it["metadata"]["uid"].clone())
            .collect())
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_set_grows_in_place_and_only_an_offline_driver_costs_a_restart() -> Result<()> {
    let lab = Lab::with_expansion()?;
    let before = lab.uids()?;
    assert_says(
        &lab.run("resize sts/db -n app --size 2Gi --dry-run", 0)?,
        &["deleted and made again"],
    );
    assert_eq!(lab.sizes()?, json!(["1Gi", "1Gi", "1Gi"]));
    lab.run("resize sts/db -n app --size 2Gi --yes", 0)?;
    assert_eq!((lab.sizes()?, lab.uids()?), (json!(["2Gi", "2Gi", "2Gi"]), before));
    assert!(
        lab.run("resize sts/db -n app --size 2Gi --yes", 0)?.stdout.contains("Nothing to resize")
    );

    lab.disks().grows_offline = true;
    let pods = (lab.uid_of("db-0")?, lab.uid_of("db-1")?);
    lab.run("resize pod/db-0 -n app --size 3Gi --yes", 0)?;
    assert_eq!(lab.sizes()?, json!(["3Gi", "2Gi", "2Gi"]));
    assert!(lab.uid_of("db-0")? != pods.0 && lab.uid_of("db-1")? == pods.1);

    lab.cordon("a", true)?;
    let stuck = lab.run("resize pod/db-1 -n app --size 3Gi --yes", 1)?;
    assert_says(&stuck, &["unverified"]);
    assert_eq!((lab.sizes()?, lab.uid_of("db-1")?), (json!(["3Gi", "2Gi", "2Gi"]), pods.1));
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn the_dashboard_offers_the_restart_and_the_template_in_turn() -> Result<()> {
    let lab = Lab::with_expansion()?;
    lab.run("resize pvc/data-db-1 -n app --size 2Gi --yes", 0)?;
    lab.disks().grows_offline = true;
    let pod = lab.uid_of("db-0")?;
    let mut terminal =
        lab.voltopo()?.args(["dashboard", "pvc/data-db-0", "-n", "app"]).in_terminal(140, 50)?;
    terminal.see("Bound")?;
    for (keys, shown) in [
        ("r", "Type a size"),
        ("2Gi\r", "Apply this"),
        ("y", "restart its pods"),
        ("yes\r", "claim-template-outdated"),
        ("yes\r", "Fixed."),
    ] {
        terminal.press(keys)?;
        terminal.see(shown)?;
    }
    assert_eq!(lab.sizes()?, json!(["2Gi", "2Gi", "2Gi"]));
    assert_ne!(lab.uid_of("db-0")?, pod);
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_class_that_cannot_grow_means_a_move_and_a_blind_shrink_is_refused() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let refused = lab.run("resize pvc/data-db-0 -n app --size 500Mi --yes", 1)?;
    assert!(refused.stdout.contains("not known whether the data"), "{}", refused.stdout);
    let old = lab.volume()?;
    lab.direct("resize sts/db -n app --size 2Gi --yes")?.run()?.expect_code(0)?;
    assert_eq!(lab.sizes()?, json!(["2Gi", "2Gi", "2Gi"]));
    assert_ne!(lab.volume()?, old);
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_set_that_collects_its_claims_loses_none_wherever_the_run_is_killed() -> Result<()> {
    let lab = Lab::with_expansion()?;
    let policy = json!({"whenDeleted": "Delete", "whenScaled": "Delete"});
    lab.patch(SET, "app/db", &json!({"spec": {"persistentVolumeClaimRetentionPolicy": policy}}))?;
    let is_owned = |it: &Value| it["metadata"]["ownerReferences"].is_array();
    let (before, template) = (lab.uids()?, lab.get(SET, "app/db")?["spec"]["template"].take());
    for step in 1..=3 {
        let size = format!("{}Gi", step + 1);
        for claim in ["app/data-db-0", "app/data-db-1"] {
            lab.wait(CLAIM, claim, is_owned)?;
            lab.patch(
                CLAIM,
                claim,
                &json!({"spec": {"resources": {"requests": {"storage": size}}}}),
            )?;
            lab.wait(CLAIM, claim, |it| it["status"]["capacity"]["storage"] == size)?;
        }
        lab.wait(SET, "app/db", |it| {
            it["status"]["observedGeneration"] == it["metadata"]["generation"]
        })?;
        lab.kill_move(lab.proxy.hold(step, Moment::After, || lab.program(REMAKE)?.spawn())?)?;
        // Each run is as on another machine, with only the shared journal.
        lab.run("fix --resume --yes", 0)?;
        lab.run(REMAKE, 0)?;
        let spec = lab.get(SET, "app/db")?["spec"].take();
        assert_eq!(
            (&spec["template"], &spec["persistentVolumeClaimRetentionPolicy"]),
            (&template, &policy)
        );
        assert_eq!((lab.sizes()?, &lab.uids()?), (json!([size, size, size]), &before));
    }
    assert!(!json!(lab.list("ConfigMap")?).to_string().contains(r#"\"image\""#));
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_claim_shrinks_once_its_data_are_known_to_fit() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let usage = json!({"usedBytes": 100 << 20, "availableBytes": 900 << 20});
    let mount = json!({"podUID": lab.uid_of("db-0")?, "volume": lab.volume()?, "state": "Mounted", "usage": usage});
    let status = json!({"heartbeat": format!("{:.0}", Timestamp::now()), "heartbeatSeconds": 600, "mounts": [mount]});
    lab.load_file(fixture("../../deploy/crd.yaml"))?;
    lab.load(&[json!({"apiVersion": "voltopo.dev/v1alpha1", "kind": "NodeReport", "metadata": {"name": "a"}, "status": status})])?;
    assert_says(
        &lab.run("resize pvc/data-db-0 -n app --size 110Mi --yes", 1)?,
        &["less than a fifth"],
    );
    lab.direct("resize pvc/data-db-0 -n app --size 500Mi --yes")?.run()?.expect_code(0)?;
    assert_eq!(lab.sizes()?, json!(["500Mi", "1Gi", "1Gi"]));
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_claim_that_is_too_small_to_be_made_keeps_its_source() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    lab.disks().least_size = Some("4Gi");
    lab.load_yaml(
        "{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {namespace: app, name: nightly},
          spec: {source: {persistentVolumeClaimName: data-db-0}}}\n---\n\
         {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: app, name: data-db-2}, spec: {
          accessModes: [ReadWriteOnce], storageClassName: slow, resources: {requests: {storage: 1Gi}},
          dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}}}",
    )?;
    lab.patch(SET, "app/db", &json!({"spec": {"replicas": 3}}))?;
    let is_asked = |it: &Value| {
        it["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string()
    };
    let source = lab.wait(CLAIM, "app/data-db-2", is_asked)?["spec"]["dataSource"].take();
    lab.run("resize pvc/data-db-2 -n app --size 4Gi --yes", 0)?;
    let claim = lab.get(CLAIM, "app/data-db-2")?;
    assert_eq!(
        (&claim["status"]["capacity"]["storage"], &claim["spec"]["dataSource"]),
        (&json!("4Gi"), &source)
    );
    assert_eq!(lab.get("Pod", "app/db-2")?["status"]["phase"], "Running");
    Ok(())
}

#[test]
fn no_pod_is_restarted_for_an_error_that_could_keep_it_from_starting() -> Result<()> {
    let restarts = |error: &str| {
        let condition = |kind, message| json!({"type": kind, "status": "True", "message": message, "lastTransitionTime": "2026-12-20T00:00:00Z"});
        let conditions =
            [condition("FileSystemResizePending", ""), condition("NodeResizeError", error)];
        let changes = [(CLAIM, "data-db-0", json!({"status": {"conditions": conditions}}))];
        let file = "lifecycle/healthy-online-resize-under-way.yaml";
        let plan = run_on(file, &changes, "resize pvc/data-db-0 --size 20Gi")?;
        anyhow::Ok(plan.stdout.contains("restart pod/db-0"))
    };
    assert!(restarts("rpc error: code = FailedPrecondition desc = it is in use")?);
    assert!(!restarts("rpc error: code = Internal desc = Bad magic number in super-block")?);
    Ok(())
}

#[test]
fn a_growth_that_is_refused_counts_beside_a_move_that_is_not() -> Result<()> {
    let argo = json!({"argocd.argoproj.io/tracking-id": "pg:/PersistentVolumeClaim:app/data-pg-0"});
    let fixed = json!({"apiVersion": "storage.k8s.io/v1", "provisioner": "ebs.csi.aws.com"});
    let changes = [
        ("StatefulSet", "pg", json!({"spec": {"volumeClaimTemplates": null}})),
        ("StorageClass", "fixed", fixed),
        (CLAIM, "data-pg-0", json!({"metadata": {"annotations": argo}})),
        (CLAIM, "data-pg-1", json!({"spec": {"storageClassName": "fixed"}})),
    ];
    let line = "resize pvc/data-pg-0 pvc/data-pg-1 --size 2Ti -o json";
    let data =
        run_on("lifecycle/replicas-in-one-zone.yaml", &changes, line)?.expect_code(1)?.json()?;
    assert_eq!(data["moves"].as_array().map(Vec::len), Some(1));
    assert!(data["warnings"].to_string().contains("data-pg-0 -n app is not resized"), "{data}");
    Ok(())
}

#[test]
fn a_pods_scratch_volume_grows_only_if_it_is_named() -> Result<()> {
    let data = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}});
    let scratch = json!({"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}});
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "db-0", "controller": true});
    let claim =
        json!({"apiVersion": "v1", "metadata": {"namespace": "app", "ownerReferences": [owner]}});
    let changes = [
        ("Pod", "db-0", json!({"spec": {"volumes": [data, scratch]}})),
        ("PersistentVolumeClaim", "db-0-tmp", claim),
    ];
    let said = |flags| -> Result<String> {
        let file = "lifecycle/healthy-online-resize-under-way.yaml";
        let outcome = run_on(file, &changes, &format!("resize pod/db-0 --size 500Gi {flags}"))?;
        Ok(outcome.stdout + &outcome.stderr)
    };
    assert!(said("")?.contains("pvc/data-db-0"), "{}", said("")?);
    assert!(said("--claim tmp")?.contains("db-0-tmp"));
    Ok(())
}
